use std::collections::HashMap;
use std::time::Instant;

use adit_core::Batch;
use pools::{BoxedSession, Event, PoolConfig};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::nonce_allocator::MAX_SAVED_CURSORS;
use super::*;

static TOKEN: WorkerToken = WorkerToken::new(0);

fn create_specs(algorithm: Algorithm) -> Vec<Option<WorkerSpec>> {
    vec![Some(WorkerSpec { algorithm, config: WorkerConfig::default() })]
}

fn create_dispatcher() -> Dispatcher {
    let dispatcher = Dispatcher::default();
    dispatcher.dispatch_job(create_specs(registry::find_algorithm("sha256d").unwrap()), None);
    dispatcher
}

impl Dispatcher {
    /// Keeps the worker configuration, as a group does for pools with the same settings.
    fn set_test_job(&self, job: Option<(usize, Arc<Job>)>) {
        match job {
            Some((_, ref new_job)) => self.dispatch_job(create_specs(new_job.algorithm), job),
            None => self.clear_job(),
        }
    }

    fn get_assignment(&self) -> Assignment {
        self.wait_for_assignment(&TOKEN, |_| true).unwrap()
    }
}

/// Returns the job that a session parses from `lines`. It is withdrawn when the session is dropped.
fn receive_job(algorithm: &str, lines: &str) -> (BoxedSession, Arc<Job>) {
    let algorithm = registry::find_algorithm(algorithm).unwrap();
    let config =
        PoolConfig::new("127.0.0.1:1".parse().unwrap(), "user", algorithm, registry::get_catalog())
            .unwrap();
    let mut session = BoxedSession::new(config, Instant::now());
    session.receive(lines.as_bytes());
    match session.poll(Instant::now()) {
        Ok(Some(Event::Job(job))) => (session, job),
        other => panic!("{other:?}"),
    }
}

fn create_blob_job(algorithm: &str, nonce: &str) -> (BoxedSession, Arc<Job>) {
    let blob = format!("{0}{nonce}{0}", "11".repeat(39));
    let job = format!(r#"{{"job_id":"1","target":"ffffff00","blob":"{blob}"}}"#);
    receive_job(algorithm, &(format!(r#"{{"id":1,"result":{{"id":"a","job":{job}}}}}"#) + "\n"))
}

/// Returns a Stratum job that is never withdrawn, and whose headers depend on `content` alone.
fn create_stratum_job(id: u8, content: u8, difficulty: u8, extranonce2_bytes: u8) -> Arc<Job> {
    let lines = format!(
        r#"{{"id":1,"result":[[],"01",{extranonce2_bytes}]}}
        {{"id":2,"result":true}}
        {{"method":"mining.set_difficulty","params":[{difficulty}]}}
        {{"method":"mining.notify","params":["{id}","{content:064x}","","",[],{0},{0},{0},true]}}
        "#,
        r#""1d00ffff""#
    );
    let (session, job) = receive_job("sha256d", &lines);
    std::mem::forget(session);
    job
}

fn claim_batch(dispatcher: &Dispatcher, nonce_count: u32) -> Option<Batch> {
    let assignment = dispatcher.get_assignment();
    match dispatcher.claim_batch(&TOKEN, &assignment, nonce_count, false) {
        BatchAllocation::Batch(batch) => Some(batch),
        BatchAllocation::Idle | BatchAllocation::Stop => None,
    }
}

#[test]
fn extranonce2_rolls_until_it_is_exhausted() {
    let (dispatcher, job) = (create_dispatcher(), create_stratum_job(1, 1, 1, 1));
    dispatcher.set_test_job(Some((0, Arc::clone(&job))));
    for roll in 0..256 {
        let (first, last) =
            (claim_batch(&dispatcher, u32::MAX).unwrap(), claim_batch(&dispatcher, 1000).unwrap());
        assert_eq!((first.first, last.first, last.count), (0, u32::MAX, 1));
        assert_eq!(Some(&last.work.header), job.header(roll).as_ref());
        assert_eq!(dispatcher.find_origin(&last.work).unwrap().roll, roll);
    }
    assert!(claim_batch(&dispatcher, 1).is_none());
}

#[test]
fn without_extranonce2_devices_idle_until_the_header_changes() {
    let dispatcher = create_dispatcher();
    dispatcher.set_test_job(Some((0, create_stratum_job(1, 1, 1, 0))));
    assert_eq!(std::iter::from_fn(|| claim_batch(&dispatcher, 1 << 30)).count(), 4);
    dispatcher.set_test_job(Some((0, create_stratum_job(2, 1, 2, 0))));
    assert!(claim_batch(&dispatcher, 1).is_none());
    dispatcher.set_test_job(Some((0, create_stratum_job(3, 2, 2, 0))));
    assert_eq!(claim_batch(&dispatcher, 1).unwrap().first, 0);
}

#[test]
fn nicehash_job_keeps_the_top_nonce_byte() {
    let (dispatcher, (_session, job)) = (create_dispatcher(), create_blob_job("cn/0", "010203ff"));
    dispatcher.set_test_job(Some((0, job)));
    let batches = std::iter::from_fn(|| claim_batch(&dispatcher, 0xc0_0000));
    let batches: Vec<_> = batches.map(|batch| (batch.first, batch.count)).collect();
    assert_eq!(batches, [(0xff00_0000, 0xc0_0000), (0xffc0_0000, 0x40_0000)]);
}

#[test]
fn withdrawn_job_allocates_no_nonces() {
    let (dispatcher, (session, job)) = (create_dispatcher(), create_blob_job("cn/0", "00000000"));
    dispatcher.set_test_job(Some((0, job)));
    assert!(claim_batch(&dispatcher, 1).is_some());
    drop(session);
    assert!(claim_batch(&dispatcher, 1).is_none());
}

#[test]
fn workers_stop_on_algorithm_change_and_on_work_release() {
    let (dispatcher, (_session, other)) =
        (create_dispatcher(), create_blob_job("cn/0", "00000000"));
    let must_stop = |assignment: &Assignment| {
        matches!(dispatcher.claim_batch(&TOKEN, assignment, 1, false), BatchAllocation::Stop)
    };
    let first = dispatcher.get_assignment();
    dispatcher.release_work();
    dispatcher.set_test_job(Some((0, create_stratum_job(1, 1, 1, 1))));
    assert!(!must_stop(&first));
    dispatcher.set_test_job(Some((0, Arc::clone(&other))));
    let second = dispatcher.get_assignment();
    assert!(must_stop(&first) && !must_stop(&second) && second.spec.algorithm == other.algorithm);

    let reference_count = Arc::strong_count(&other);
    dispatcher.release_work();
    assert!(must_stop(&second) && !must_stop(&dispatcher.get_assignment()));
    assert_eq!(Arc::strong_count(&other), reference_count - 2);
}

#[test]
fn saved_cursors_are_bounded_per_pool() {
    let (dispatcher, infrequent_job) = (create_dispatcher(), create_stratum_job(1, 1, 1, 7));
    dispatcher.set_test_job(Some((1, Arc::clone(&infrequent_job))));
    claim_batch(&dispatcher, 1000);
    for content in 0..=255 {
        for extranonce2_bytes in 0..6 {
            dispatcher
                .set_test_job(Some((0, create_stratum_job(1, content, 1, extranonce2_bytes))));
            claim_batch(&dispatcher, 1);
        }
    }
    assert_eq!(lock(&dispatcher.state).nonce_allocator.count_entries(), (MAX_SAVED_CURSORS + 2, 1));
    dispatcher.set_test_job(Some((1, infrequent_job)));
    assert_eq!(claim_batch(&dispatcher, 1).unwrap().first, 1000);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn nonces_are_allocated_without_gap_or_overlap(
        steps in prop::collection::vec(
            (prop::option::of((0..3u8, 0..3u8, 1..3u8, 0..2u8)), any::<[u32; 2]>()), 1..40,
        )
    ) {
        let dispatcher = create_dispatcher();
        let mut allocated_counts = HashMap::<Vec<u8>, u64>::new();
        for (job, claims) in steps {
            let job = job.map(|(id, content, difficulty, size)| {
                create_stratum_job(id, content, difficulty, size)
            });
            dispatcher.set_test_job(job.clone().map(|job| (0, job)));
            for batch in claims.into_iter().filter_map(|count| claim_batch(&dispatcher, count)) {
                prop_assert_eq!(Some(batch.work.target), job.as_ref().map(|job| job.target));
                let next = allocated_counts.entry(batch.work.header.clone()).or_default();
                prop_assert_eq!(u64::from(batch.first), *next);
                *next += u64::from(batch.count);
                prop_assert!(batch.count > 0 && *next <= 1 << 32);
            }
        }
    }
}

//! The engine with the built-in pool and faulty devices.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use adit_core::{Algorithm, Batch, Context, Digest, Target, top_word};
use devices::{BatchAllocation, DeviceError, PhysicalDevice, WorkSource, Worker, WorkerConfig};
use engine::{Engine, EngineError, GroupSettings, Settings, ShareCounts, Stats};
use pools::{Event, Pool, PoolConfig};

/// One hash in 43 is a share.
const LOW_DIFFICULTY: f64 = 1e-8;

fn get_sha256d() -> Algorithm {
    registry::find_algorithm("sha256d").unwrap()
}

fn compute_digest(header: &[u8], nonce: u32) -> Digest {
    get_sha256d()
        .hash_header(&get_sha256d().info().header.replace_nonce(header, nonce), &Default::default())
        .unwrap()
}

#[derive(Clone, Copy)]
enum MockDevice {
    /// Claims batches of this size, and reports the nonces that the function returns.
    Reports(u32, fn(&Batch) -> Vec<u32>),
    FailsWorkerCreation,
    HangsInWorkerCreation,
    HangsMining,
    Panics,
}

const CORRECT_DEVICE: MockDevice =
    MockDevice::Reports(256, |batch| list_solutions(batch).collect());
const FAULTY_DEVICE: MockDevice = MockDevice::Reports(256, |batch| {
    list_nonces(batch).filter(|&nonce| !meets_threshold(batch, nonce)).take(10).collect()
});

fn list_nonces(batch: &Batch) -> impl Iterator<Item = u32> {
    batch.first..=batch.first + (batch.count - 1)
}

fn meets_threshold(batch: &Batch, nonce: u32) -> bool {
    top_word(&compute_digest(&batch.work.header, nonce)) <= batch.work.target.threshold()
}

fn list_solutions(batch: &Batch) -> impl Iterator<Item = u32> {
    list_nonces(batch).filter(|&nonce| meets_threshold(batch, nonce))
}

fn hang() -> ! {
    loop {
        std::thread::park();
    }
}

impl PhysicalDevice for MockDevice {
    fn label(&self) -> &str {
        "mock"
    }

    fn create_worker(
        &self,
        _: Algorithm,
        _: &WorkerConfig,
    ) -> Result<Box<dyn Worker>, DeviceError> {
        match self {
            Self::FailsWorkerCreation => Err(adit_core::AlgorithmError::OutOfMemory(1).into()),
            Self::HangsInWorkerCreation => hang(),
            _ => Ok(Box::new(*self)),
        }
    }

    fn compute_digests(
        &self,
        _: Algorithm,
        _: &[(Vec<u8>, Context)],
    ) -> Result<Vec<Digest>, DeviceError> {
        unreachable!("the engine never asks for digests")
    }
}

impl Worker for MockDevice {
    fn mine(&mut self, feed: &dyn WorkSource) -> Result<(), DeviceError> {
        let (size, report) = match *self {
            Self::Reports(size, report) => (size, report),
            Self::Panics => panic!("simulated panic in a driver binding"),
            _ => hang(),
        };
        while let BatchAllocation::Batch(batch) = feed.allocate_batch(size, true) {
            feed.report_batch(&batch, &report(&batch));
        }
        Ok(())
    }
}

fn start_pool(difficulty: f64) -> PoolConfig {
    let url = mock_pool::start(get_sha256d(), difficulty).unwrap();
    PoolConfig::new(url, "user", get_sha256d(), registry::get_catalog()).unwrap()
}

fn create_settings(share_limit: u64) -> Settings {
    Settings {
        share_limit: Some(share_limit),
        time_limit: Some(Duration::from_secs(120)),
        ..Settings::default()
    }
}

async fn run_engine(
    settings: Settings,
    difficulty: f64,
    mocks: &[MockDevice],
) -> Result<Arc<Stats>, EngineError> {
    let devices = mocks.iter().map(|&mock| Arc::new(mock) as _).collect();
    Engine::new(settings, [GroupSettings::new([start_pool(difficulty)], devices)])
        .run(pending())
        .await
}

fn create_accepted_counts(accepted: u64) -> ShareCounts {
    ShareCounts { accepted, ..ShareCounts::default() }
}

#[tokio::test]
async fn several_devices_reach_exactly_the_share_limit_without_duplicates() {
    let stats =
        run_engine(create_settings(300), LOW_DIFFICULTY, &[CORRECT_DEVICE; 3]).await.unwrap();
    assert_eq!(stats.sum_shares(), create_accepted_counts(300));
    assert!(stats.devices.iter().all(|device| device.invalid_solution_count == 0));
}

#[tokio::test]
async fn correct_device_mines_beside_failed_and_hung_devices() {
    use MockDevice::{FailsWorkerCreation, HangsInWorkerCreation, HangsMining, Panics};
    let mocks = [
        FailsWorkerCreation,
        Panics,
        FAULTY_DEVICE,
        HangsInWorkerCreation,
        HangsMining,
        CORRECT_DEVICE,
    ];
    let stats = run_engine(create_settings(1000), LOW_DIFFICULTY, &mocks).await.unwrap();
    assert_eq!(stats.sum_shares(), create_accepted_counts(1000));
    assert_eq!(stats.devices[5].shares.accepted, 1000);
}

#[tokio::test]
async fn repeated_or_out_of_batch_nonce_is_never_submitted() {
    // At this difficulty every nonce is a share, so only the check against the batch can reject
    // one.
    let repeating_device = MockDevice::Reports(16, |batch| {
        list_nonces(batch).chain([batch.first, batch.first + batch.count]).collect()
    });
    let stats = run_engine(create_settings(100), 1e-30, &[repeating_device]).await.unwrap();
    assert_eq!((stats.sum_shares().accepted, stats.sum_shares().rejected), (100, 0));
    assert!(stats.devices[0].invalid_solution_count >= 12);
}

#[tokio::test]
async fn solutions_above_the_queue_capacity_are_dropped_and_counted() {
    let flooding_device = MockDevice::Reports(1 << 20, |batch| list_nonces(batch).collect());
    let stats = run_engine(create_settings(200), 1e-30, &[flooding_device]).await.unwrap();
    assert_eq!(stats.sum_shares(), create_accepted_counts(200));
    let device = &stats.devices[0];
    assert!(
        device.dropped_solution_count > 1_000_000 && device.invalid_solution_count == 0,
        "{device:?}"
    );
    assert_eq!(device.solution_count, 200 + device.shares.pending + device.dropped_solution_count);
}

#[tokio::test]
async fn solution_above_only_the_full_target_is_not_invalid() {
    // Every built-in pool starts with the same job, so the target can be set just past one digest.
    let Event::Job(job) = Pool::new(start_pool(1.0)).next_event().await else { panic!() };
    let digest = compute_digest(&job.header(0).unwrap(), 0);
    let difficulty = Target::from_digest(&digest).difficulty(1.0) * (1.0 + 1e-13);
    let target = Target::from_difficulty(difficulty, 1.0).unwrap();
    assert!(top_word(&digest) == target.threshold() && !target.is_met_by(&digest));

    let stats = run_engine(create_settings(5), difficulty, &[CORRECT_DEVICE]).await.unwrap();
    assert_eq!(
        (stats.sum_shares(), stats.devices[0].invalid_solution_count),
        (create_accepted_counts(5), 0)
    );
    assert_eq!(stats.devices[0].above_target_count, 1);
}

#[tokio::test]
async fn difficulty_follows_the_hashrate_when_a_share_interval_is_set() {
    let share_interval = Some(Duration::from_millis(50));
    let settings = Settings { share_interval, ..create_settings(5) };
    let stats = run_engine(settings, 1e6, &[CORRECT_DEVICE]).await.unwrap();
    assert_eq!(stats.sum_shares().accepted, 5);
}

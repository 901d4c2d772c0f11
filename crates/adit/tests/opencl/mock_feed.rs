//! A mock feed that allocates given nonce ranges, and verifies the reported solutions against the
//! scalar implementation.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use adit_core::{Algorithm, AlgorithmError, Batch, Context, Target, Work, top_word};
use devices::{BatchAllocation, PhysicalDevice, WorkSource, Worker};

/// The first nonce, the nonce count and the threshold.
pub type NonceRange = (u32, u32, u32);

struct MockFeed<'a> {
    algorithm: Algorithm,
    is_stale: &'a (dyn Fn(&Work) -> bool + Sync),
    state: Mutex<FeedState<'a>>,
}

struct FeedState<'a> {
    /// Advanced only after the previous work is fully claimed, so it may modify a scratchpad.
    work_items: &'a mut (dyn Iterator<Item = (NonceRange, Context)> + Send),
    unclaimed: Option<Batch>,
    is_idle: bool,
    /// The expected solutions, indexed by work ID.
    expected: Vec<Vec<u32>>,
    reports: Vec<(Batch, Vec<u32>)>,
}

impl FeedState<'_> {
    /// Each work gets a random header, with a random length if the algorithm allows several.
    fn create_next_work(&mut self, algorithm: Algorithm) -> Option<Batch> {
        let ((first, count, threshold), context) = self.work_items.next()?;
        let id = self.expected.len() as u64;
        let mut rng = fastrand::Rng::with_seed(id);
        let bytes: Vec<u8> = (0..256).map(|_| rng.u8(..)).collect();
        let min_length = algorithm.info().header.nonce_offset + 4;
        let headers = (min_length..bytes.len()).map(|length| &bytes[..length]);
        let headers: Vec<_> =
            headers.filter(|header| algorithm.info().check_header(header).is_ok()).collect();
        let header = rng.choice(headers).unwrap().to_vec();

        let mut reference_hasher = algorithm.create_reference_hasher().unwrap();
        reference_hasher.set_context(&context);
        let meets_threshold = |&nonce: &u32| match reference_hasher
            .compute_solution(&algorithm.info().header.replace_nonce(&header, nonce))
        {
            Err(AlgorithmError::Outdated) => false,
            solution => top_word(&solution.unwrap().digest) <= threshold,
        };
        self.expected.push((first..=first + (count - 1)).filter(meets_threshold).collect());
        let work = Work { id, header, context, target: Target::from_threshold(threshold) };
        Some(Batch { work: Arc::new(work), first, count })
    }
}

impl WorkSource for MockFeed<'_> {
    fn allocate_batch(&self, requested_count: u32, wait: bool) -> BatchAllocation {
        let mut state = self.state.lock().unwrap();
        if std::mem::take(&mut state.is_idle) && !wait {
            return BatchAllocation::Idle;
        }
        let Some(range) = state.unclaimed.take().or_else(|| state.create_next_work(self.algorithm))
        else {
            return BatchAllocation::Stop;
        };
        let count = requested_count.min(range.count);
        // After every second work, the next non-blocking claim returns `Claim::Idle`.
        state.is_idle = count == range.count && range.work.id % 2 == 1;
        state.unclaimed = (count < range.count).then(|| Batch {
            first: range.first + count,
            count: range.count - count,
            ..range.clone()
        });
        BatchAllocation::Batch(Batch { count, ..range })
    }

    fn report_batch(&self, batch: &Batch, solutions: &[u32]) {
        self.state.lock().unwrap().reports.push((batch.clone(), solutions.to_vec()));
    }

    fn is_stale(&self, work: &Work) -> bool {
        (self.is_stale)(work)
    }

    fn wait_for_supported_work(&self, work: &Work) {
        self.state.lock().unwrap().unclaimed.take_if(|unclaimed| unclaimed.work.id == work.id);
    }
}

pub fn prepare_miner(device: &dyn PhysicalDevice, algorithm: Algorithm) -> Box<dyn Worker> {
    device.create_default_worker(algorithm).unwrap_or_else(|error| panic!("{algorithm}: {error}"))
}

/// Mines `work_items`, verifies every report, and returns the number of nonces reported for each
/// item.
pub fn mine_and_verify(
    miner: &mut dyn Worker,
    algorithm: Algorithm,
    work_items: impl IntoIterator<Item = (NonceRange, Context), IntoIter: Send>,
    is_stale: impl Fn(&Work) -> bool + Sync,
) -> Vec<u32> {
    let work_items = &mut work_items.into_iter().fuse();
    let state = FeedState {
        work_items,
        unclaimed: None,
        is_idle: false,
        expected: vec![],
        reports: vec![],
    };
    let feed = MockFeed { algorithm, is_stale: &is_stale, state: Mutex::new(state) };
    miner.mine(&feed).unwrap_or_else(|error| panic!("{algorithm}: {error}"));

    let FeedState { expected, reports, .. } = feed.state.into_inner().unwrap();
    assert!(expected.iter().any(|solutions| !solutions.is_empty()), "{algorithm}");
    let mut hashed_nonces = vec![HashSet::new(); expected.len()];
    for (Batch { work, first, count }, mut solutions) in reports {
        let (id, nonces) = (work.id as usize, first..=first + (count - 1));
        solutions.sort_unstable();
        let expected_in_batch = expected[id].iter().filter(|nonce| nonces.contains(nonce));
        assert!(
            expected_in_batch.eq(&solutions),
            "{algorithm}: incorrect solutions in {nonces:?} of work {id}"
        );
        assert!(
            nonces.into_iter().all(|nonce| hashed_nonces[id].insert(nonce)),
            "{algorithm}: a nonce was hashed twice"
        );
    }
    hashed_nonces.iter().map(|nonces| nonces.len() as u32).collect()
}

/// Asserts that `device` hashes every nonce in `ranges`, and reports the same solutions as the
/// scalar implementation.
pub fn assert_solutions(device: &dyn PhysicalDevice, algorithm: Algorithm, ranges: &[NonceRange]) {
    let algorithm = algorithm.with_parameter("dataset", "small").unwrap_or(algorithm);
    // The kernel of the test context is built anyway, for the known-answer test.
    let context = match algorithm.has_generated_dataset() {
        true => algorithm.create_test_context().unwrap(),
        false => algorithm.create_sample_context(100_003 * adit_core::ENTRY_BYTES).unwrap(),
    };
    let work_items = ranges.iter().map(|&range| (range, context.clone()));
    let counts: Vec<u32> = ranges.iter().map(|(_, count, _)| *count).collect();
    assert_eq!(
        mine_and_verify(&mut *prepare_miner(device, algorithm), algorithm, work_items, |_| false),
        counts,
        "{algorithm}"
    );
}

//! The traits for hashing on a CPU.

use platform::Pages;

use crate::{AlgorithmError, Context, Solution};

/// One thread's hashing state.
pub trait CpuHasher: Send {
    /// Sets the context of the next headers. Setting the same one again is cheap.
    fn set_context(&mut self, context: &Context);

    /// Nonce counts that are multiples of this leave no lane unused. Any count is valid.
    fn granularity(&self) -> u32;

    /// Describes the code that runs, for the log: `avx2`, `compiled`, ….
    fn describe_backend(&self) -> &'static str;

    /// Appends to `nonces`, in order, each nonce of the range whose digest's top word is at most
    /// `threshold`.
    fn search_nonces(
        &mut self,
        header: &[u8],
        first_nonce: u32,
        nonce_count: u32,
        threshold: u32,
        nonces: &mut Vec<u32>,
    ) -> Result<(), AlgorithmError>;

    /// Hashes `header` with its own nonce, by the same code as [`Self::search_nonces`].
    fn compute_solution(&mut self, header: &[u8]) -> Result<Solution, AlgorithmError>;
}

/// The memory requirements of an algorithm on a CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuMemory {
    /// The scratch size of one hasher that is given no cache share.
    pub scratch_bytes: usize,
    /// Whether the hashrate falls when the threads' scratch exceeds the last-level cache.
    pub is_cache_bound: bool,
    /// For an algorithm that is faster with a [`CpuDataset`].
    pub dataset: Option<CpuDatasetSizes>,
}

/// The sizes by which threads that read a [`CpuDataset`] are planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuDatasetSizes {
    /// The size of the dataset.
    pub dataset_bytes: usize,
    /// The size of the shared light cache, which is needed with and without the dataset.
    pub light_cache_bytes: usize,
    /// The part of one lane's scratch that should stay in the L2 cache.
    pub l2_bytes: usize,
}

/// A precomputed dataset that CPU threads share: RandomX's fast mode.
pub trait CpuDataset: Send + Sync {
    /// Whether it is complete, and was built for `context`.
    fn is_built_for(&self, context: &Context) -> bool;

    /// Builds it for `context` on up to `thread_count` threads. Every few milliseconds
    /// `should_continue` receives the completed fraction; `false` leaves the dataset incomplete.
    fn build_for(
        &mut self,
        context: &Context,
        thread_count: usize,
        should_continue: &mut dyn FnMut(f64) -> bool,
    ) -> Result<(), AlgorithmError>;

    /// Calls `inspect` with its memory, to report on huge pages.
    fn inspect_pages(&self, inspect: &mut dyn FnMut(&Pages));

    /// Creates a hasher of at most `max_lane_count` interleaved lanes. It reads this dataset in the
    /// context that it is built for, and the light cache in any other.
    fn create_hasher(&self, max_lane_count: usize) -> Result<Box<dyn CpuHasher>, AlgorithmError>;
}

//! Read-only datasets that all lanes share: Ethash's DAG, and Wild Keccak's scratchpad.

use crate::{AlgorithmError, Context, DatasetGenerator};

/// The key, size, generator and CPU lookup of a dataset.
pub trait DatasetSpec: Send + Sync {
    /// The maximum size in any context.
    fn max_bytes(&self) -> u64;

    /// Creates the context of the block at `height`, with the dataset's key if the height gives it.
    fn create_context(&self, height: u64) -> Result<Context, AlgorithmError> {
        Ok(Context::at_height(height))
    }

    /// Creates the context of the known-answer test, whose dataset is small.
    fn create_test_context(&self) -> Result<Context, AlgorithmError>;

    /// Creates a context for benchmarks. A dataset that a pool would send gets `sample_bytes`.
    fn create_sample_context(&self, sample_bytes: usize) -> Result<Context, AlgorithmError>;

    /// Encodes the size of `context`'s dataset as the end of the first stage's input.
    fn encode_size(&self, context: &Context) -> Result<Vec<u8>, AlgorithmError>;

    /// Calls `read` with the bytes that a CPU's lookups use: the dataset, or its light cache.
    fn read_cpu_data(
        &self,
        context: &Context,
        read: &mut dyn FnMut(&[u8]),
    ) -> Result<(), AlgorithmError>;

    /// The generator of a dataset that devices compute. `None` for one that a pool sends.
    fn generator(&self) -> Option<&'static dyn DatasetGenerator> {
        None
    }
}

//! The traits that implement an algorithm.

use std::ops::RangeInclusive;

use lanes::Level;

use crate::{
    AlgorithmError, AlgorithmInfo, Context, CpuDataset, CpuHasher, CpuMemory, DatasetSpec, Digest,
    GpuProgram,
};

/// The implementation of one algorithm, with its parameters set.
pub trait Solver: Send + Sync + 'static {
    /// The algorithm's metadata.
    fn info(&self) -> &AlgorithmInfo;

    /// Returns the memory requirements of CPU mining at `level`.
    fn get_cpu_memory(&self, level: Level) -> CpuMemory;

    /// Creates one thread's hasher, which may fill `cache_bytes` of the last-level cache.
    /// [`Level::SCALAR`] gives the reference implementation that verifies shares.
    fn create_cpu_hasher(
        &'static self,
        level: Level,
        cache_bytes: usize,
    ) -> Result<Box<dyn CpuHasher>, AlgorithmError>;

    /// Allocates the dataset that [`CpuMemory::dataset`] describes. `None` if there is none.
    fn allocate_cpu_dataset(
        &'static self,
        _level: Level,
    ) -> Option<Result<Box<dyn CpuDataset>, AlgorithmError>> {
        None
    }

    /// The GPU implementation, if there is one.
    fn gpu(&self) -> Option<&dyn GpuSolver> {
        None
    }

    /// The dataset that the hash reads on every kind of device, if there is one.
    fn dataset(&self) -> Option<&dyn DatasetSpec> {
        None
    }

    /// Returns how many consecutive blocks share a program, if the height generates one.
    fn get_program_period(&self) -> Option<u64> {
        None
    }

    /// Returns the indices of the kernels that hash `header`, if the header selects them. It must
    /// have passed [`AlgorithmInfo::check_header`].
    fn compute_kernel_order(&self, _header: &[u8]) -> Option<Vec<usize>> {
        None
    }

    /// Checks the constraints between parameters, which are set one at a time.
    fn check_parameters(&self) -> Result<(), AlgorithmError> {
        Ok(())
    }

    /// Returns how many hashes, in the unit that pools count, one nonce is worth. A pool's base
    /// target times this factor is the target that digests are compared with.
    fn get_hashes_per_nonce(&self) -> u64 {
        1
    }

    /// Returns how many leading header bytes determine state that takes milliseconds to compute,
    /// such as Pearl's matrix commitments. Changing the bytes after them is cheap.
    fn get_job_prefix_bytes(&self) -> usize {
        0
    }

    /// Completes a pool's `block_header` with the fields that the miner chooses, giving a header of
    /// [`AlgorithmInfo::header`]'s layout. Nonce fields that it adds are zero.
    fn expand_header(&self, block_header: &[u8]) -> Result<Vec<u8>, AlgorithmError> {
        self.info().check_header(block_header)?;
        Ok(block_header.to_vec())
    }

    /// Returns the whole output of the hash function, in its own byte order, given the `digest`
    /// that a device computed for `header`.
    fn expand_digest(&self, _header: &[u8], digest: Digest) -> Result<Vec<u8>, AlgorithmError> {
        Ok(self.info().convert_byte_order(digest).to_vec())
    }

    /// Verifies a share that consists of a [`Solution::proof`] alone, as a pool does. Returns its
    /// digest, and [`Self::get_hashes_per_nonce`] for the parameters that `proof` declares. The
    /// caller compares the digest with the target.
    fn verify_proof(
        &self,
        _block_header: &[u8],
        _proof: &[u8],
    ) -> Result<(Digest, u64), AlgorithmError> {
        Err(AlgorithmError::Solver(format!("{} has no self-contained proofs", self.info().name)))
    }
}

/// The GPU implementation of an algorithm.
pub trait GpuSolver {
    /// Describes the kernels for a block `height`, storing every `lookup_gap`-th scratch row.
    fn describe_program(&self, height: u64, lookup_gap: u32) -> GpuProgram;

    /// Encodes a header as the input of the first kernel of a launch that hashes `nonces`.
    fn encode_input(
        &self,
        header: &[u8],
        context: &Context,
        nonces: RangeInclusive<u32>,
    ) -> Result<Vec<u8>, AlgorithmError>;
}

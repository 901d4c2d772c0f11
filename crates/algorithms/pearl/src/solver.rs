//! The `Solver` of pearlhash.

use adit_core::{
    AlgorithmError, AlgorithmInfo, CpuHasher, CpuMemory, Digest, GpuSolver, Level, Solver,
};

use crate::cpu::PearlHasher;
use crate::header::{BLOCK_HEADER_BYTES, expand_header};
use crate::parameters::Parameters;
use crate::proof::verify_proof;

/// pearlhash with its parameters set.
pub struct PearlSolver {
    /// The metadata, whose header layout is [`HEADER_LAYOUT`](crate::HEADER_LAYOUT).
    pub info: AlgorithmInfo,
    /// The parameters, which [`Solver::check_parameters`] may still reject.
    pub parameters: Parameters,
}

impl Solver for PearlSolver {
    fn info(&self) -> &AlgorithmInfo {
        &self.info
    }

    fn get_cpu_memory(&self, _level: Level) -> CpuMemory {
        // The noised A.
        let scratch_bytes = self.parameters.m as usize * self.parameters.k as usize;
        CpuMemory { scratch_bytes, is_cache_bound: false, dataset: None }
    }

    fn create_cpu_hasher(
        &'static self,
        level: Level,
        _cache_bytes: usize,
    ) -> Result<Box<dyn CpuHasher>, AlgorithmError> {
        self.check_parameters()?;
        Ok(Box::new(PearlHasher::new(&self.info, &self.parameters, level)))
    }

    fn gpu(&self) -> Option<&dyn GpuSolver> {
        Some(self)
    }

    fn check_parameters(&self) -> Result<(), AlgorithmError> {
        self.parameters.check_mining_limits().map_err(AlgorithmError::InvalidParameter)
    }

    fn get_hashes_per_nonce(&self) -> u64 {
        self.parameters.get_hashes_per_nonce()
    }

    fn get_job_prefix_bytes(&self) -> usize {
        BLOCK_HEADER_BYTES
    }

    fn expand_header(&self, block_header: &[u8]) -> Result<Vec<u8>, AlgorithmError> {
        self.check_parameters()?;
        expand_header(&self.parameters, block_header).map_err(AlgorithmError::Solver)
    }

    fn verify_proof(
        &self,
        block_header: &[u8],
        proof: &[u8],
    ) -> Result<(Digest, u64), AlgorithmError> {
        let block_header = block_header.try_into().map_err(|_| {
            let (algorithm, actual) = (self.info.name, block_header.len());
            let expected = BLOCK_HEADER_BYTES.to_string();
            AlgorithmError::InvalidHeaderLength { algorithm, expected, actual }
        })?;
        verify_proof(block_header, proof).map_err(AlgorithmError::Solver)
    }
}

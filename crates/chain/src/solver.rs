//! The [`Solver`] of a chain.

use adit_core::{
    AlgorithmError, AlgorithmInfo, CpuHasher, CpuMemory, DatasetSpec, GpuSolver, Level, Solver,
};

use crate::Chain;
use crate::cpu_hasher::ChainHasher;
use crate::step::BoundStage;

impl Solver for Chain {
    fn info(&self) -> &AlgorithmInfo {
        &self.info
    }

    fn get_cpu_memory(&self, level: Level) -> CpuMemory {
        let scratch_bytes = self.compute_scratch_bytes(level, 0);
        CpuMemory { scratch_bytes, is_cache_bound: self.is_cache_bound, dataset: None }
    }

    fn create_cpu_hasher(
        &'static self,
        level: Level,
        cache_bytes: usize,
    ) -> Result<Box<dyn CpuHasher>, AlgorithmError> {
        Ok(Box::new(ChainHasher::new(self, level, cache_bytes)?))
    }

    fn gpu(&self) -> Option<&dyn GpuSolver> {
        self.has_kernels.then_some(self)
    }

    fn dataset(&self) -> Option<&dyn DatasetSpec> {
        self.dataset.as_deref()
    }

    fn get_program_period(&self) -> Option<u64> {
        self.iter_stages().find_map(BoundStage::get_program_period)
    }

    fn compute_kernel_order(&self, header: &[u8]) -> Option<Vec<usize>> {
        // The kernel after the steps' own reports the solutions.
        Some([self.compute_step_order?(header), vec![self.steps.len()]].concat())
    }
}

//! The [`Solver`] of RandomX and its forks.

mod dataset;
mod hasher;
pub(crate) mod variant;

use adit_core::{
    AlgorithmError, AlgorithmInfo, CpuDataset, CpuDatasetSizes, CpuHasher, CpuMemory, Level, Solver,
};

use crate::backend::Backend;
use crate::memory::{CACHE_BYTES, DATASET_BYTES};
use crate::solver::dataset::RandomxDataset;
use crate::solver::hasher::RandomxHasher;
use crate::solver::variant::RandomxSolver;

impl Solver for RandomxSolver {
    fn info(&self) -> &AlgorithmInfo {
        &self.info
    }

    fn get_cpu_memory(&self, _: Level) -> CpuMemory {
        CpuMemory {
            scratch_bytes: self.parameters.scratchpad_bytes(),
            is_cache_bound: true,
            dataset: Some(CpuDatasetSizes {
                dataset_bytes: DATASET_BYTES,
                light_cache_bytes: CACHE_BYTES,
                l2_bytes: self.parameters.l2_bytes(),
            }),
        }
    }

    fn create_cpu_hasher(
        &'static self,
        level: Level,
        _: usize,
    ) -> Result<Box<dyn CpuHasher>, AlgorithmError> {
        // The reference hasher uses the interpreter, so that it shares little code with the JIT.
        let backend =
            if level == Level::SCALAR { Backend::REFERENCE } else { Backend::for_level(level) };
        Ok(Box::new(RandomxHasher::new(*self, backend, 1)?))
    }

    fn allocate_cpu_dataset(
        &'static self,
        level: Level,
    ) -> Option<Result<Box<dyn CpuDataset>, AlgorithmError>> {
        Some(
            RandomxDataset::allocate(*self, Backend::for_level(level))
                .map(|dataset| Box::new(dataset) as _),
        )
    }
}

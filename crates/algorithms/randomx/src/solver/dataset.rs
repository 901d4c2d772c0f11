//! RandomX's fast mode.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::time::Instant;

use adit_core::{AlgorithmError, Context, CpuDataset, CpuHasher, LaneCountSelector, Solution};
use platform::Pages;

use crate::backend::Backend;
use crate::dataset::Dataset;
use crate::solver::hasher::RandomxHasher;
use crate::solver::variant::RandomxSolver;

pub struct RandomxDataset {
    solver: RandomxSolver,
    backend: Backend,
    dataset: Arc<RwLock<Dataset>>,
}

impl RandomxDataset {
    pub fn allocate(solver: RandomxSolver, backend: Backend) -> Result<Self, AlgorithmError> {
        let dataset = Arc::new(RwLock::new(Dataset::allocate()?));
        Ok(Self { solver, backend, dataset })
    }
}

fn lock_for_reading(dataset: &RwLock<Dataset>) -> RwLockReadGuard<'_, Dataset> {
    dataset.read().unwrap_or_else(PoisonError::into_inner)
}

impl CpuDataset for RandomxDataset {
    fn is_built_for(&self, context: &Context) -> bool {
        let dataset = lock_for_reading(&self.dataset);
        context.seed.is_some_and(|seed| dataset.get_view(self.solver.parameters, &seed).is_some())
    }

    fn build_for(
        &mut self,
        context: &Context,
        thread_count: usize,
        should_continue: &mut dyn FnMut(f64) -> bool,
    ) -> Result<(), AlgorithmError> {
        let seed = context.seed.ok_or(AlgorithmError::MissingSeed(self.solver.info.name))?;
        let mut dataset = self.dataset.write().unwrap_or_else(PoisonError::into_inner);
        Ok(dataset.build(
            self.solver.parameters,
            &seed,
            self.backend,
            thread_count,
            should_continue,
        )?)
    }

    fn inspect_pages(&self, inspect: &mut dyn FnMut(&Pages)) {
        inspect(lock_for_reading(&self.dataset).pages());
    }

    fn create_hasher(&self, max_lane_count: usize) -> Result<Box<dyn CpuHasher>, AlgorithmError> {
        let lane_counts = (0..=max_lane_count.max(1).ilog2()).map(|exponent| 1 << exponent);
        Ok(Box::new(FastModeHasher {
            hasher: RandomxHasher::new(self.solver, self.backend, max_lane_count)?,
            dataset: self.dataset.clone(),
            selector: LaneCountSelector::new(lane_counts),
        }))
    }
}

struct FastModeHasher {
    hasher: RandomxHasher,
    dataset: Arc<RwLock<Dataset>>,
    selector: LaneCountSelector,
}

impl CpuHasher for FastModeHasher {
    fn set_context(&mut self, context: &Context) {
        self.hasher.set_context(context);
    }

    fn granularity(&self) -> u32 {
        self.hasher.granularity()
    }

    fn describe_backend(&self) -> &'static str {
        self.hasher.describe_backend()
    }

    fn search_nonces(
        &mut self,
        header: &[u8],
        first_nonce: u32,
        nonce_count: u32,
        threshold: u32,
        nonces: &mut Vec<u32>,
    ) -> Result<(), AlgorithmError> {
        let (dataset, max_lane_count) =
            (lock_for_reading(&self.dataset), self.hasher.vm.lane_count());
        // The known-answer test runs in light mode, and must exercise every lane.
        let is_fast_mode = self.hasher.get_items(&dataset).is_some();
        self.hasher.vm.set_active_lane_count(if is_fast_mode {
            self.selector.lanes()
        } else {
            max_lane_count
        });
        let (range, start) = ((first_nonce, nonce_count), Instant::now());
        self.hasher.search_with_dataset(Some(&dataset), header, range, threshold, nonces)?;
        // A smaller batch leaves lanes unused, so its duration does not measure the lane count.
        if is_fast_mode && nonce_count as usize >= max_lane_count {
            self.selector.record(nonce_count, start.elapsed());
        }
        Ok(())
    }

    fn compute_solution(&mut self, header: &[u8]) -> Result<Solution, AlgorithmError> {
        self.hasher.compute_solution(header)
    }
}

//! The CPU worker for an algorithm without a CPU dataset.

use std::thread;
use std::time::Instant;

use adit_core::{Algorithm, AlgorithmError, Context, CpuHasher, Level};

use super::thread_layout::ThreadLayout;
use crate::batch_sizer::BatchSizer;
use crate::error::DeviceError;
use crate::nonce_search::{NonceSearch, OUTDATED_RETRY_DELAY, ignore_outdated};
use crate::worker::{BatchAllocation, WorkSource, Worker};
use crate::worker_threads;

/// One [`CpuWorker`] for each thread.
pub(super) struct CpuWorkerSet(pub Vec<CpuWorker>);

impl CpuWorkerSet {
    /// Allocates a hasher for each thread of `layout`.
    pub fn new(
        algorithm: Algorithm,
        level: Level,
        layout: ThreadLayout,
    ) -> Result<Self, AlgorithmError> {
        let create_worker = |_| {
            let hasher =
                algorithm.solver().create_cpu_hasher(level, layout.bytes_per_thread as usize)?;
            Ok(CpuWorker { batch_sizer: BatchSizer::new(hasher.granularity()), hasher })
        };
        (0..layout.thread_count).map(create_worker).collect::<Result<_, _>>().map(Self)
    }
}

impl Worker for CpuWorkerSet {
    fn mine(&mut self, work_source: &dyn WorkSource) -> Result<(), DeviceError> {
        worker_threads::run_threads(&mut self.0, work_source, CpuWorker::mine)
    }
}

/// The state of one mining thread.
pub(super) struct CpuWorker {
    pub hasher: Box<dyn CpuHasher>,
    batch_sizer: BatchSizer,
}

impl CpuWorker {
    pub fn search_nonces(&mut self, search: NonceSearch) -> Result<Vec<u32>, DeviceError> {
        let NonceSearch { header, context, first_nonce, nonce_count, threshold } = search;
        let mut solutions = Vec::new();
        self.hasher.set_context(context);
        let result =
            self.hasher.search_nonces(header, first_nonce, nonce_count, threshold, &mut solutions);
        // An idle thread must not keep a scratchpad alive.
        self.hasher.set_context(&Context { scratchpad: None, ..*context });
        result?;
        Ok(solutions)
    }

    fn mine(&mut self, work_source: &dyn WorkSource) -> Result<(), DeviceError> {
        while let BatchAllocation::Batch(batch) =
            work_source.allocate_batch(self.batch_sizer.get_next_size(u32::MAX), true)
        {
            let start = Instant::now();
            let Some(solutions) =
                ignore_outdated(self.search_nonces(NonceSearch::from_batch(&batch)))?
            else {
                thread::sleep(OUTDATED_RETRY_DELAY);
                continue;
            };
            self.batch_sizer.record_batch(batch.count, start.elapsed());
            work_source.report_batch(&batch, &solutions);
        }
        Ok(())
    }
}

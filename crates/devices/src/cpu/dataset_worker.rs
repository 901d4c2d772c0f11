//! The CPU worker for an algorithm that has a CPU dataset, such as RandomX.

use std::collections::VecDeque;
use std::sync::{Once, RwLock};
use std::time::Instant;

use adit_core::{Algorithm, AlgorithmError, Batch, Context, CpuDatasetSizes, CpuHasher, Level};
use tracing::{info, warn};

use super::dataset_plan::{CpuDatasetMode, DatasetPlan};
use super::shared_dataset::SharedDataset;
use crate::batch_sizer::BatchSizer;
use crate::error::DeviceError;
use crate::nonce_search::NonceSearch;
use crate::worker::{BatchAllocation, WorkSource, Worker};
use crate::{known_answer, worker_threads};

pub(crate) struct DatasetWorkerSet {
    workers: Vec<DatasetWorker>,
    /// `None` in light mode.
    dataset: Option<SharedDataset>,
    /// The CPU affinity of threads while they are not pinned.
    cpus: Vec<usize>,
}

impl DatasetWorkerSet {
    /// Allocates memory and runs the known-answer test in light mode. The dataset is built later,
    /// from the first job's seed.
    pub fn new(
        algorithm: Algorithm,
        sizes: CpuDatasetSizes,
        level: Level,
        plan: DatasetPlan,
    ) -> Result<Self, DeviceError> {
        // The dataset is allocated first, since it gains the most from reserved huge pages.
        let dataset = (plan.mode == CpuDatasetMode::Fast)
            .then(|| algorithm.solver().allocate_cpu_dataset(level))
            .flatten()
            .and_then(|allocated| {
                allocated
                    .inspect_err(|error| warn!("cpu: {error}, so {algorithm} runs in light mode"))
                    .ok()
            });
        let lane_count = if dataset.is_some() { plan.lane_count } else { 1 };
        let worker = |index: usize| {
            Ok(DatasetWorker {
                algorithm,
                hasher: match &dataset {
                    Some(dataset) => dataset.create_hasher(lane_count)?,
                    None => algorithm.solver().create_cpu_hasher(level, 0)?,
                },
                batch_sizer: BatchSizer::new(lane_count as u32),
                pinned_cpu: plan.cpus.get(index).copied().filter(|_| plan.is_pinned),
            })
        };
        let mut workers: Vec<_> =
            (0..plan.thread_count).map(worker).collect::<Result<_, AlgorithmError>>()?;
        workers[0].run_known_answer_test()?;

        info!(
            "cpu: ready for {algorithm}: {} mode, {}, threads: {}{}",
            if dataset.is_some() { "fast" } else { "light" },
            workers[0].hasher.describe_backend(),
            plan.thread_count,
            if plan.is_pinned { ", pinned" } else { "" },
        );
        let scratch_bytes = (lane_count * algorithm.solver().get_cpu_memory(level).scratch_bytes)
            .next_multiple_of(platform::HUGE_PAGE_BYTES);
        let huge_page_bytes =
            sizes.dataset_bytes + sizes.light_cache_bytes + plan.thread_count * scratch_bytes;
        let create_shared =
            |dataset| SharedDataset { algorithm, huge_page_bytes, dataset: RwLock::new(dataset) };
        Ok(Self { workers, dataset: dataset.map(create_shared), cpus: plan.cpus })
    }
}

impl Worker for DatasetWorkerSet {
    fn mine(&mut self, work_source: &dyn WorkSource) -> Result<(), DeviceError> {
        let Self { workers, dataset, cpus } = self;
        worker_threads::run_threads(workers, work_source, |worker, work_source| {
            worker.mine(work_source, dataset.as_ref(), cpus)
        })
    }
}

struct DatasetWorker {
    algorithm: Algorithm,
    hasher: Box<dyn CpuHasher>,
    batch_sizer: BatchSizer,
    /// The logical CPU to which its thread is pinned.
    pinned_cpu: Option<usize>,
}

impl DatasetWorker {
    fn run_known_answer_test(&mut self) -> Result<(), DeviceError> {
        // While this hasher holds the light cache, the reference hasher shares it and computes no
        // second one.
        let known = self.algorithm.create_known_answer()?;
        self.hasher.set_context(&known.context);
        if self.hasher.compute_solution(&known.header)?.digest != known.digest {
            return Err(DeviceError::WrongAnswer(
                "incorrect digest in the known-answer test".into(),
            ));
        }
        let lane_count = self.hasher.granularity() as usize;
        known_answer::check_mining_code(self.algorithm, lane_count, |search| {
            self.search_nonces(search)
        })?;
        self.hasher.set_context(&Context::default());
        Ok(())
    }

    fn search_nonces(&mut self, search: NonceSearch) -> Result<Vec<u32>, DeviceError> {
        let NonceSearch { header, context, first_nonce, nonce_count, threshold } = search;
        let mut solutions = Vec::new();
        self.hasher.set_context(context);
        self.hasher.search_nonces(header, first_nonce, nonce_count, threshold, &mut solutions)?;
        Ok(solutions)
    }

    fn pin_thread(&self) {
        if let Some(pinned_cpu) = self.pinned_cpu {
            platform::set_thread_affinity(&[pinned_cpu]);
        }
    }

    fn mine(
        &mut self,
        work_source: &dyn WorkSource,
        shared_dataset: Option<&SharedDataset>,
        cpus: &[usize],
    ) -> Result<(), DeviceError> {
        self.pin_thread();
        let mut pending_batches = VecDeque::new();
        while let Some(batch) =
            pending_batches.pop_front().or_else(|| self.allocate_batch(work_source))
        {
            let Some(seed) = &batch.work.context.seed else {
                static WARNING: Once = Once::new();
                WARNING.call_once(|| {
                    warn!("cpu: {} needs a seed, and the job has none", self.algorithm)
                });
                work_source.wait_for_supported_work(&batch.work);
                continue;
            };
            let Some(shared_dataset) = shared_dataset else {
                self.hash_batch(work_source, &batch)?;
                continue;
            };
            if shared_dataset.read_if_built(seed).is_none() {
                if self.pinned_cpu.is_some() {
                    // The threads that build the dataset would inherit the single-CPU affinity.
                    platform::set_thread_affinity(cpus);
                }
                shared_dataset.build_for_seed(seed, work_source, &mut pending_batches)?;
                self.pin_thread();
            }
            if let Some(_read_guard) = shared_dataset.read_if_built(seed) {
                self.hash_batch(work_source, &batch)?;
            } else {
                // The work source has stopped or changed its seed, so only the latest batch can
                // still be valid.
                pending_batches.drain(..pending_batches.len().saturating_sub(1));
            }
        }
        Ok(())
    }

    fn allocate_batch(&self, work_source: &dyn WorkSource) -> Option<Batch> {
        match work_source.allocate_batch(self.batch_sizer.get_next_size(u32::MAX), true) {
            BatchAllocation::Batch(batch) => Some(batch),
            BatchAllocation::Idle | BatchAllocation::Stop => None,
        }
    }

    fn hash_batch(
        &mut self,
        work_source: &dyn WorkSource,
        batch: &Batch,
    ) -> Result<(), DeviceError> {
        let start = Instant::now();
        let solutions = self.search_nonces(NonceSearch::from_batch(batch))?;
        self.batch_sizer.record_batch(batch.count, start.elapsed());
        work_source.report_batch(batch, &solutions);
        Ok(())
    }
}

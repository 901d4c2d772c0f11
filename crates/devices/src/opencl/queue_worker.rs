//! The OpenCL mining loop, which keeps one launch segment queued behind the running one.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::thread::{self, Scope};
use std::time::Instant;

use adit_core::Batch;
use codegen::MAX_SOLUTIONS;
use tracing::warn;

use super::launcher::{LaunchResult, Launcher, SharedResources};
use super::queue_pipeline::QueuePipeline;
use crate::batch_sizer::BatchSizer;
use crate::error::DeviceError;
use crate::nonce_search::{NonceSearch, OUTDATED_RETRY_DELAY, ignore_outdated};
use crate::worker::{BatchAllocation, KernelProfile, WorkSource, Worker};
use crate::worker_config::WorkerConfig;
use crate::worker_threads;

pub(super) struct QueueWorkerSet(Vec<QueueWorker>);

impl QueueWorkerSet {
    pub fn new(launchers: Vec<Launcher>, config: &WorkerConfig) -> Self {
        let worker = |(queue_index, pipeline): (usize, QueuePipeline)| {
            let layout = &pipeline.shared().plan.layout;
            QueueWorker {
                max_nonce_count: layout.max_nonce_count.min(config.get_queue_limit(queue_index)),
                batch_sizer: BatchSizer::new(layout.wave)
                    .with_queue_depth(pipeline.get_queue_depth()),
                threshold: 0,
                height: None,
                pipeline,
            }
        };
        Self(QueuePipeline::from_launchers(launchers).into_iter().enumerate().map(worker).collect())
    }
}

impl Worker for QueueWorkerSet {
    fn mine(&mut self, work_source: &dyn WorkSource) -> Result<(), DeviceError> {
        // The scope joins background builds, since compilers crash if the process exits during one.
        worker_threads::run_threads(&mut self.0, work_source, |worker, work_source| {
            thread::scope(|build_scope| worker.mine(work_source, build_scope))
        })
    }

    fn take_kernel_profiles(&mut self) -> Vec<KernelProfile> {
        self.0[0].pipeline.take_profiles()
    }

    fn is_approximate(&self) -> bool {
        self.0[0].pipeline.shared().plan.program.kernels.iter().any(|kernel| kernel.is_approximate)
    }
}

/// The thread that drives one command queue, or two pipelined ones.
struct QueueWorker {
    pipeline: QueuePipeline,
    /// The maximum nonce count of a launch.
    max_nonce_count: u32,
    /// Measures launch segments, not whole launches.
    batch_sizer: BatchSizer,
    /// The threshold of the latest batch.
    threshold: u32,
    /// The first height of the latest batch's program period.
    height: Option<u64>,
}

/// A launch segment that has been enqueued.
#[derive(Clone)]
struct PendingSegment {
    batch: Batch,
    slot: usize,
    segment: usize,
}

impl QueueWorker {
    fn mine<'scope>(
        &mut self,
        work_source: &dyn WorkSource,
        build_scope: &'scope Scope<'scope, '_>,
    ) -> Result<(), DeviceError> {
        let last_segment = self.pipeline.count_segments() - 1;
        let mut supplier = BatchSupplier { work_source, is_stopped: false, overflowed: Vec::new() };
        // Never longer than the slot count, so a slot's previous launch has completed when it is
        // reused.
        let mut pending: VecDeque<PendingSegment> = VecDeque::new();
        let mut next_slot = 0;
        // The time at which the device started the oldest pending segment.
        let mut start_time = Instant::now();
        loop {
            while pending.len() < self.pipeline.get_queue_depth() {
                if let Some(latest) = pending.back()
                    && latest.segment < last_segment
                    && !work_source.is_stale(&latest.batch.work)
                {
                    let next = PendingSegment { segment: latest.segment + 1, ..latest.clone() };
                    self.pipeline.enqueue_segment(next.slot, next.segment)?;
                    pending.push_back(next);
                    continue;
                }
                let is_idle = pending.is_empty();
                let Some(batch) = supplier.next_batch(self.get_next_batch_size(), is_idle) else {
                    break;
                };
                self.threshold = batch.work.target.threshold();
                let send_heartbeat = || work_source.send_heartbeat();
                let (program_cache, height) =
                    (&self.pipeline.shared().program_cache, batch.work.context.height);
                if self.height != program_cache.get_period_start(height)
                    && !program_cache.is_built(height)
                {
                    send_heartbeat();
                }
                let started = self.pipeline.start_launch(
                    next_slot,
                    NonceSearch::from_batch(&batch),
                    &send_heartbeat,
                );
                if let Err(error @ DeviceError::DatasetTooLarge { bytes }) = &started {
                    if !is_idle {
                        break;
                    }
                    let SharedResources { label, max_rejected_bytes, .. } =
                        &**self.pipeline.shared();
                    // Only a new maximum is logged, since a pool can alternate between sizes.
                    if max_rejected_bytes.fetch_max(*bytes, Ordering::Relaxed) < *bytes {
                        warn!("{label}: {error}; idle until a job fits");
                    }
                    work_source.wait_for_supported_work(&batch.work);
                    continue;
                }
                match ignore_outdated(started)? {
                    Some(()) if is_idle => start_time = Instant::now(),
                    Some(()) => {}
                    None if is_idle => {
                        thread::sleep(OUTDATED_RETRY_DELAY);
                        continue;
                    }
                    None => break,
                }
                self.prebuild_next_program(batch.work.context.height, build_scope)?;
                pending.push_back(PendingSegment { batch, slot: next_slot, segment: 0 });
                next_slot = (next_slot + 1) % self.pipeline.count_slots();
            }
            let Some(PendingSegment { batch, slot, segment }) = pending.pop_front() else {
                return Ok(());
            };
            self.pipeline.wait_for_segment(
                slot,
                segment,
                start_time,
                self.batch_sizer.estimate_duration(batch.count),
            )?;
            self.batch_sizer.record_batch(batch.count, start_time.elapsed());
            start_time = Instant::now();
            if segment == last_segment {
                match self.pipeline.collect_solutions(slot)? {
                    LaunchResult::All(solutions) => work_source.report_batch(&batch, &solutions),
                    LaunchResult::Overflow(solution_count) => {
                        supplier.retry_overflowed(batch, solution_count)
                    }
                }
            }
        }
    }

    fn get_next_batch_size(&self) -> u32 {
        let layout = &self.pipeline.shared().plan.layout;
        let max_nonce_count = self.max_nonce_count.min(compute_max_nonce_count(self.threshold));
        layout.fixed_nonce_count.map_or_else(
            || self.batch_sizer.get_next_size(max_nonce_count),
            |fixed| fixed.min(max_nonce_count),
        )
    }

    /// When a new program period starts, builds the next period's program in the background.
    fn prebuild_next_program<'scope>(
        &mut self,
        height: u64,
        build_scope: &'scope Scope<'scope, '_>,
    ) -> Result<(), DeviceError> {
        let shared = self.pipeline.shared();
        if let Some((first, period_length)) = shared
            .program_cache
            .get_period_start(height)
            .zip(shared.algorithm.solver().get_program_period())
            && self.height.replace(first) != Some(first)
        {
            let shared = shared.clone();
            // A failed build is retried, and its error reported, when its height arrives.
            let build = move || {
                drop(
                    shared
                        .program_cache
                        .get_or_build(&shared.context, first.wrapping_add(period_length)),
                )
            };
            thread::Builder::new().spawn_scoped(build_scope, build).map_err(DeviceError::Thread)?;
        }
        Ok(())
    }
}

/// Yields the batches whose results overflowed, in smaller launches, and then those of the work
/// source.
struct BatchSupplier<'a> {
    work_source: &'a dyn WorkSource,
    is_stopped: bool,
    /// The remaining nonces of each such batch, and the nonce count of its launches.
    overflowed: Vec<(Batch, u32)>,
}

impl BatchSupplier<'_> {
    fn next_batch(&mut self, requested_nonce_count: u32, should_block: bool) -> Option<Batch> {
        self.overflowed.retain(|(remainder, _)| !self.work_source.is_stale(&remainder.work));
        if let Some((remainder, size)) = self.overflowed.pop() {
            if remainder.count > size {
                let (first, count) = (remainder.first + size, remainder.count - size);
                self.overflowed.push((Batch { first, count, ..remainder.clone() }, size));
            }
            return Some(Batch { count: remainder.count.min(size), ..remainder });
        }
        if !self.is_stopped {
            match self.work_source.allocate_batch(requested_nonce_count, should_block) {
                BatchAllocation::Batch(batch) => return Some(batch),
                BatchAllocation::Idle => {}
                BatchAllocation::Stop => self.is_stopped = true,
            }
        }
        None
    }

    /// Schedules `batch` to be hashed again, since its `solution_count` exceeded the results
    /// buffer.
    fn retry_overflowed(&mut self, batch: Batch, solution_count: u32) {
        let size = batch.count / solution_count.div_ceil(MAX_SOLUTIONS as u32 / 2);
        self.overflowed.push((batch, size));
    }
}

/// Returns the nonce count whose solutions fill three quarters of the results buffer on average,
/// and almost never overflow it.
fn compute_max_nonce_count(threshold: u32) -> u32 {
    let solution_count = MAX_SOLUTIONS as u64 * 3 / 4;
    u32::try_from((solution_count << 32) / (u64::from(threshold) + 1)).unwrap_or(u32::MAX)
}

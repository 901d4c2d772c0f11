//! One command queue with its buffers: enqueues launches, and collects their solutions.
//!
//! A launch is enqueued in *segments*, and can be abandoned after any of them. Each pass of a
//! kernel after its first starts a new segment, so most programs have only one. A launch that is
//! pipelined across two queues has two.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::thread;
use std::time::{Duration, Instant};

use adit_core::{Algorithm, Digest};
use codegen::{COUNTER_WORDS, GeneratedProgram, MAX_SOLUTIONS};

use super::dataset::DeviceDataset;
use super::driver::{ClBuffer, ClContext, ClEvent, ClKernel, ClQueue, MirroredBuffer};
use super::program_cache::{BuiltProgram, ProgramCache};
use super::sizing::Plan;
use crate::cl_error::ClError;
use crate::error::DeviceError;
use crate::nonce_search::NonceSearch;
use crate::worker::KernelProfile;

/// The number of concurrent launches: one running, and one queued behind it.
pub(super) const SLOT_COUNT: usize = 2;

/// The resources that all queues of a device share.
pub(super) struct SharedResources {
    pub label: String,
    pub algorithm: Algorithm,
    pub plan: Arc<Plan<GeneratedProgram>>,
    pub context: ClContext,
    pub program_cache: ProgramCache,
    pub dataset: Option<DeviceDataset>,
    /// The size of the largest dataset that did not fit, for which a warning has been logged.
    pub max_rejected_bytes: AtomicU64,
}

pub(super) struct Launcher {
    pub shared: Arc<SharedResources>,
    /// The program of the latest launch.
    built: Arc<BuiltProgram>,
    kernels: Vec<ClKernel>,
    /// The kernel index of each pass of a launch.
    passes: Vec<usize>,
    /// The range of passes in each segment.
    segments: Vec<Range<usize>>,
    slots: Vec<Slot>,
    state: ClBuffer,
    scratch: Vec<ClBuffer>,
    queue: ClQueue,
    /// The latest encoded input, and the job words derived from it.
    job: (Vec<u8>, Vec<u32>),
    profile: Option<Profile>,
}

/// The buffers and events of one pending launch.
struct Slot {
    nonce_count: u32,
    job: MirroredBuffer,
    /// Whether the device's copy of `job` equals the host's.
    is_job_uploaded: bool,
    results: MirroredBuffer,
    /// The kernel index and event of each enqueued pass.
    events: Vec<(usize, ClEvent)>,
}

struct Profile {
    nonce_count: u64,
    kernels: Vec<KernelTotals>,
}

/// Totals over all passes of one kernel.
#[derive(Clone, Default)]
struct KernelTotals {
    nanoseconds: u64,
    nonce_count: u64,
}

/// The solutions of a launch.
pub(super) enum LaunchResult {
    All(Vec<u32>),
    /// The solution count, which exceeded the capacity of the results buffer.
    Overflow(u32),
}

impl Launcher {
    pub fn new(
        shared: Arc<SharedResources>,
        queue: ClQueue,
        profile: bool,
    ) -> Result<Self, ClError> {
        let SharedResources { context, program_cache, plan, .. } = &*shared;
        let Plan { program, layout, .. } = &**plan;
        let state = context.create_buffer(layout.state_bytes.max(size_of::<Digest>() as u64))?;
        if let Some(workspace) = &program.workspace {
            queue.write(&state, 0, &workspace.initial_bytes)?;
        }
        // An unused kernel argument must still be a valid buffer.
        let scratch =
            layout.scratch_bytes.iter().map(|&bytes| context.create_buffer(bytes.max(16)));
        let slot = |_| {
            let job = context.create_mirrored_buffer(&queue, 1)?;
            let results = context.create_mirrored_buffer(&queue, COUNTER_WORDS + MAX_SOLUTIONS)?;
            Ok(Slot { nonce_count: 0, job, is_job_uploaded: false, results, events: Vec::new() })
        };
        let kernels = program.kernels.iter().enumerate();
        let header = vec![0; shared.algorithm.info().header.typical_bytes];
        let stage_order = shared.algorithm.solver().compute_kernel_order(&header);
        // A dataset may change between two segments, and a kernel that repeats in a stage order is
        // not a further pass.
        let can_split = program.dataset_buffers == 0 && stage_order.is_none();
        let passes = stage_order.unwrap_or_else(|| {
            kernels.flat_map(|(index, kernel)| vec![index; kernel.passes as usize]).collect()
        });
        let segments = match plan.find_overlapped_kernels() {
            Some(Range { end, .. }) => vec![0..end, end..passes.len()],
            None => split_into_segments(&passes, can_split),
        };
        let mut launcher = Self {
            built: program_cache.base.clone(),
            kernels: Vec::new(),
            segments,
            passes,
            state,
            scratch: scratch.collect::<Result<_, _>>()?,
            slots: (0..SLOT_COUNT).map(slot).collect::<Result<_, _>>()?,
            queue,
            job: Default::default(),
            profile: profile.then(|| Profile {
                nonce_count: 0,
                kernels: vec![KernelTotals::default(); program.kernels.len()],
            }),
            shared,
        };
        let kernels = (0..launcher.built.binaries.len()).map(|index| launcher.create_kernel(index));
        launcher.kernels = kernels.collect::<Result<_, _>>()?;
        Ok(launcher)
    }

    /// Returns the event of the last pass before the overlapped kernels of a pipelined launch.
    /// After it, the other queue's kernels can run concurrently.
    pub fn get_event_before_overlap(&self, slot: usize) -> Option<&ClEvent> {
        let pass = self.shared.plan.find_overlapped_kernels()?.start.checked_sub(1)?;
        self.slots[slot].events.get(pass).map(|(_, event)| event)
    }

    /// Creates a kernel of the current program, and sets the arguments that all launches share.
    fn create_kernel(&self, index: usize) -> Result<ClKernel, ClError> {
        let BuiltProgram { program, binaries } = &*self.built;
        let mut kernel = binaries[index].create_kernel(&program.kernels[index].name)?;
        kernel.set_buffer(4, &self.state)?;
        kernel.set_word(6, self.shared.plan.layout.grids[index].groups_per_buffer)?;
        for (argument, buffer) in (7..).zip(&self.scratch) {
            kernel.set_buffer(argument, buffer)?;
        }
        Ok(kernel)
    }

    /// Returns the number of segments in a launch.
    pub fn count_segments(&self) -> usize {
        self.segments.len()
    }

    /// Enqueues the first segment of a launch of at most `max_nonce_count` nonces on the free
    /// `slot`. No further segment of the previous launch may be enqueued afterwards. Calls
    /// `send_heartbeat` periodically while it builds a DAG.
    pub fn start_launch(
        &mut self,
        slot: usize,
        search: NonceSearch,
        send_heartbeat: &dyn Fn(),
    ) -> Result<(), DeviceError> {
        let shared = self.shared.clone();
        let SharedResources { algorithm, plan, context, program_cache, dataset, .. } = &*shared;
        assert!(search.nonce_count <= plan.layout.max_nonce_count, "the buffers would overflow");
        let nonces = search.first_nonce..=search.first_nonce + (search.nonce_count - 1);
        let input = algorithm.require_gpu()?.encode_input(search.header, search.context, nonces)?;
        self.set_program(program_cache.get_or_build(context, search.context.height)?)?;
        if let Some(stage_order) = algorithm.solver().compute_kernel_order(search.header) {
            self.passes = stage_order;
        }
        self.set_input(input)?;
        let loaded = dataset
            .as_ref()
            .map(|dataset| dataset.load_for_job(context, search.context, send_heartbeat));
        let loaded = loaded.transpose()?;

        let Slot { nonce_count, job, is_job_uploaded, results, events } = &mut self.slots[slot];
        *nonce_count = search.nonce_count;
        let uploaded = &mut job.wait_for_host_copy()?[..self.job.1.len()];
        if !std::mem::replace(is_job_uploaded, true) || *uploaded != self.job.1 {
            uploaded.copy_from_slice(&self.job.1);
            job.upload(self.job.1.len())?;
        }
        results.wait_for_host_copy()?[..COUNTER_WORDS].fill(0);
        results.upload(COUNTER_WORDS)?;
        events.clear();
        for kernel in &mut self.kernels {
            kernel.set_buffer(0, &job.buffer)?;
            kernel.set_word(1, search.first_nonce)?;
            kernel.set_word(2, search.nonce_count)?;
            kernel.set_word(3, search.threshold)?;
            kernel.set_buffer(5, &results.buffer)?;
            loaded
                .iter()
                .flat_map(|loaded| &loaded.buffers)
                .try_for_each(|buffers| buffers.bind(kernel))?;
        }
        let result = self.enqueue_segment(slot, 0, None);
        // A launch that reads a dataset has one segment, whose buffers the driver now retains.
        // Bound to these kernels, the dataset would stay allocated while its replacement is built.
        for buffers in loaded.iter().flat_map(|loaded| &loaded.buffers) {
            self.kernels.iter_mut().for_each(|kernel| buffers.unbind_from(kernel));
        }
        Ok(result?)
    }

    /// Replaces the kernels that differ. The driver retains the old ones for enqueued passes.
    fn set_program(&mut self, built: Arc<BuiltProgram>) -> Result<(), ClError> {
        let old = std::mem::replace(&mut self.built, built);
        if !Arc::ptr_eq(&old, &self.built) {
            self.job = Default::default();
            for (index, binary) in old.binaries.iter().enumerate() {
                if !Arc::ptr_eq(binary, &self.built.binaries[index]) {
                    self.kernels[index] = self.create_kernel(index)?;
                }
            }
        }
        Ok(())
    }

    fn set_input(&mut self, input: Vec<u8>) -> Result<(), ClError> {
        if self.job.0 != input {
            let words = self.built.program.compute_job_words(self.passes[0], &input);
            for slot in self.slots.iter_mut().filter(|slot| slot.job.word_count() < words.len()) {
                slot.job = self.shared.context.create_mirrored_buffer(&self.queue, words.len())?;
                slot.is_job_uploaded = false;
            }
            self.job = (input, words);
        }
        Ok(())
    }

    /// Enqueues the next segment of the latest launch, which first waits for `dependency`, a pass
    /// on another queue.
    pub fn enqueue_segment(
        &mut self,
        slot: usize,
        segment: usize,
        mut dependency: Option<&ClEvent>,
    ) -> Result<(), ClError> {
        let Plan { program, layout, .. } = &*self.shared.plan;
        let Slot { nonce_count, results, events, .. } = &mut self.slots[slot];
        for &index in &self.passes[self.segments[segment].clone()] {
            let (generated_kernel, grid) = (&program.kernels[index], layout.grids[index]);
            let required_group_count =
                (*nonce_count as usize).div_ceil(generated_kernel.nonces_per_group);
            let group_count = grid.group_count.map_or(required_group_count, |max_group_count| {
                required_group_count.min(max_group_count as usize)
            });
            let kernel = &self.kernels[index];
            let event = self.queue.launch_after(
                dependency.take(),
                kernel,
                group_count,
                generated_kernel.group_size,
            )?;
            events.push((index, event));
        }
        if segment + 1 == self.segments.len() {
            results.download()?;
        }
        self.queue.flush()
    }

    /// Sleeps until `segment` has completed. Polls, since NVIDIA's driver would busy-wait.
    pub fn wait_for_segment(
        &self,
        slot: usize,
        segment: usize,
        start_time: Instant,
        expected: Duration,
    ) -> Result<(), ClError> {
        let Slot { results, events, .. } = &self.slots[slot];
        let events = &events[..self.segments[segment].end];
        let is_complete = || match events.last() {
            Some((_, event)) if segment + 1 < self.segments.len() => event.is_complete(),
            _ => results.is_transfer_complete(),
        };
        while !is_complete()? {
            thread::sleep(compute_poll_delay(start_time.elapsed(), expected));
        }
        // A driver may complete a command although an earlier kernel failed.
        events.iter().try_for_each(|(_, event)| event.is_complete().map(drop))
    }

    /// Returns the solutions of a launch, and frees its slot. [`Self::wait_for_segment`] must have
    /// returned for its last segment.
    pub fn collect_solutions(&mut self, slot: usize) -> Result<LaunchResult, DeviceError> {
        let Slot { nonce_count, results, events, .. } = &mut self.slots[slot];
        let (counters, solutions) = results.wait_for_host_copy()?.split_at(COUNTER_WORDS);
        if let Some(profile) = &mut self.profile {
            profile.nonce_count += u64::from(*nonce_count);
            for (index, event) in events {
                let arm_counter = self.built.program.kernels[*index].arm_counter_index;
                let totals = &mut profile.kernels[*index];
                totals.nanoseconds += event.query_nanoseconds()?;
                totals.nonce_count +=
                    u64::from(arm_counter.map_or(*nonce_count, |counter| counters[counter]));
            }
        }
        let solution_count = counters[0];
        if solution_count > *nonce_count {
            return Err(DeviceError::WrongAnswer(format!(
                "{solution_count} solutions in {nonce_count} nonces"
            )));
        }
        Ok(solutions
            .get(..solution_count as usize)
            .map_or(LaunchResult::Overflow(solution_count), |all| LaunchResult::All(all.into())))
    }

    /// Hashes a short nonce range, one launch at a time.
    pub fn search_nonces(&mut self, search: NonceSearch) -> Result<Vec<u32>, DeviceError> {
        let launch_size = self.shared.plan.layout.max_nonce_count.min(MAX_SOLUTIONS as u32);
        let mut solutions = Vec::new();
        for offset in (0..search.nonce_count).step_by(launch_size as usize) {
            let nonce_count = launch_size.min(search.nonce_count - offset);
            self.start_launch(
                0,
                NonceSearch { first_nonce: search.first_nonce + offset, nonce_count, ..search },
                &|| {},
            )?;
            (1..self.count_segments())
                .try_for_each(|segment| self.enqueue_segment(0, segment, None))?;
            self.wait_for_segment(0, self.count_segments() - 1, Instant::now(), Duration::ZERO)?;
            match self.collect_solutions(0)? {
                LaunchResult::All(all) => solutions.extend(all),
                LaunchResult::Overflow(_) => {
                    unreachable!("the launch has at most MAX_SOLUTIONS nonces")
                }
            }
        }
        Ok(solutions)
    }

    /// Returns the duration of the longest segment of a launch. A segment that repeats the previous
    /// one is skipped, so the launch has no valid results.
    pub fn measure_longest_segment(
        &mut self,
        search: NonceSearch,
    ) -> Result<Duration, DeviceError> {
        let mut longest = Duration::ZERO;
        for segment in 0..self.segments.len() {
            let get_passes = |segment: usize| &self.passes[self.segments[segment].clone()];
            match segment {
                0 => self.start_launch(0, search, &|| {})?,
                _ if get_passes(segment) == get_passes(segment - 1) => continue,
                _ => self.enqueue_segment(0, segment, None)?,
            }
            let start = Instant::now();
            for (_, event) in &self.slots[0].events {
                while !event.is_complete()? {
                    thread::sleep(compute_poll_delay(start.elapsed(), Duration::ZERO));
                }
            }
            longest = longest.max(start.elapsed());
        }
        Ok(longest)
    }

    /// Computes the digest of `header`, whose length must be valid. The program's output must be
    /// digests.
    pub fn compute_digest(
        &mut self,
        header: &[u8],
        context: &adit_core::Context,
    ) -> Result<Digest, DeviceError> {
        let first_nonce = self.shared.algorithm.info().header.read_nonce(header);
        self.search_nonces(NonceSearch {
            header,
            context,
            first_nonce,
            nonce_count: 1,
            threshold: 0,
        })?;
        let mut digest = Digest::default();
        self.queue.read(&self.state, &mut digest)?;
        Ok(digest)
    }

    /// Returns each kernel's profile since the previous call, if profiling is enabled.
    pub fn take_profiles(&mut self) -> Vec<KernelProfile> {
        let Some(profile) = &mut self.profile else { return Vec::new() };
        let nonce_count = std::mem::take(&mut profile.nonce_count).max(1) as f64;
        let stage = |(kernel, totals): (&codegen::Kernel, KernelTotals)| KernelProfile {
            name: kernel.name.clone(),
            nanoseconds_per_hash: totals.nanoseconds as f64 / nonce_count,
            counts: kernel.counts,
            runs_per_hash: totals.nonce_count as f64 / f64::from(kernel.passes) / nonce_count,
        };
        let all_totals = profile.kernels.iter_mut().map(std::mem::take);
        self.built.program.kernels.iter().zip(all_totals).map(stage).collect()
    }
}

/// Returns the range of passes in each segment. There is one segment unless `can_split`.
fn split_into_segments(passes: &[usize], can_split: bool) -> Vec<Range<usize>> {
    let mut end = 0;
    let range = |segment: &[usize]| {
        end += segment.len();
        end - segment.len()..end
    };
    passes.chunk_by(|kernel, next| kernel != next || !can_split).map(range).collect()
}

/// Returns the delay before the next poll of a segment that started `elapsed` ago: nearly all of
/// its `expected` remaining time, and after that at most a millisecond.
fn compute_poll_delay(elapsed: Duration, expected: Duration) -> Duration {
    let min_delay = (elapsed / 16).clamp(Duration::from_micros(50), Duration::from_millis(1));
    (expected.saturating_sub(elapsed) / 40 * 39).clamp(min_delay, Duration::from_millis(20))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launch_is_split_between_the_passes_of_one_kernel() {
        assert_eq!(split_into_segments(&[0, 1, 1, 1, 2, 3], true), [0..2, 2..3, 3..6]);
        assert_eq!(split_into_segments(&[0, 1, 2], true).len(), 1);
        assert_eq!(split_into_segments(&[0, 1, 1, 1, 2, 3], false).len(), 1);
    }

    /// Returns the host's wake-up count for one launch, and its delay in observing the completion.
    fn simulate_polling(duration: u64, expected: u64) -> (u32, Duration) {
        let [duration, expected] = [duration, expected].map(Duration::from_millis);
        let (mut wake_count, mut elapsed) = (0, Duration::ZERO);
        while elapsed < duration {
            elapsed += compute_poll_delay(elapsed, expected);
            wake_count += 1;
        }
        (wake_count, elapsed - duration)
    }

    #[test]
    fn polling_wakes_rarely_and_detects_completion_promptly() {
        for duration in [19, 20, 21] {
            let (wake_count, delay) = simulate_polling(duration, 20);
            assert!(
                wake_count <= 3 && delay <= Duration::from_millis(1),
                "{wake_count}, {delay:?}"
            );
        }
        assert!(simulate_polling(1, 5000).1 < Duration::from_millis(20));
        assert!(simulate_polling(5000, 0).1 <= Duration::from_millis(1));
    }
}

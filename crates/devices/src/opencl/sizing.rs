//! Computes buffer and launch sizes from a program's declared requirements and a device's limits.

use std::ops::Range;

use adit_core::{MAX_SCRATCHPAD_BYTES, Workspace};
use codegen::{Kernel, MAX_NONCES, Options, SCRATCH_BUFFERS};

use super::device_info::{DeviceLimits, DeviceType};
use crate::error::DeviceError;

/// More queues only reduce the memory available to each.
const MAX_QUEUE_COUNT: u64 = 8;
/// Above this lookup gap, recomputing rows costs nearly all that the additional lanes gain.
const MAX_USEFUL_LOOKUP_GAP: u32 = 8;
/// A smaller work-group leaves lanes of a GPU's warp idle.
const MIN_USEFUL_GROUP_SIZE: usize = 32;
/// Kernels with persistent scratch are bound by memory latency, so more lanes help them more than
/// full warps.
const MIN_PERSISTENT_GROUP_SIZE: usize = 8;
/// The state buffer holds this many nonces for each compute unit: 20 ms at 3 MH/s per unit.
const NONCES_PER_UNIT: u64 = 1 << 16;

/// The properties of a program that determine its sizes.
pub(super) trait ProgramRequirements {
    fn kernels(&self) -> &[Kernel];
    fn state_bytes(&self) -> u64;
    fn reads_dataset(&self) -> bool;

    fn queue_count(&self) -> u64 {
        1
    }

    fn workspace(&self) -> Option<&Workspace> {
        None
    }
}

impl ProgramRequirements for codegen::GeneratedProgram {
    fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    fn state_bytes(&self) -> u64 {
        self.state_bytes as u64
    }

    fn reads_dataset(&self) -> bool {
        self.dataset_buffers > 0
    }

    fn queue_count(&self) -> u64 {
        self.queues.into()
    }

    fn workspace(&self) -> Option<&Workspace> {
        self.workspace.as_ref()
    }
}

/// Sizes that the user or the tuning file sets. No value is zero.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SizeOverrides {
    pub nonce_count: Option<u64>,
    pub group_size: Option<usize>,
    /// The number of work-items that hold scratch memory.
    pub concurrency: Option<u64>,
    pub lookup_gap: Option<u32>,
    pub queue_count: Option<u64>,
}

/// A program with its buffer and launch sizes.
pub(super) struct Plan<P = codegen::GeneratedProgram> {
    pub options: Options,
    pub program: P,
    pub queue_count: u64,
    /// The same for each queue.
    pub layout: QueueLayout,
    /// Warnings: one for each override that was reduced or risks a GPU reset.
    pub warnings: Vec<String>,
}

/// The buffer and launch sizes of one queue.
#[derive(Clone, Debug)]
pub(super) struct QueueLayout {
    /// One for each kernel.
    pub grids: Vec<KernelGrid>,
    /// The size of each scratch buffer; zero if unused.
    pub scratch_bytes: [u64; SCRATCH_BUFFERS],
    pub state_bytes: u64,
    /// The wave size: launches of a multiple of this many nonces leave no work-group idle.
    pub wave: u32,
    pub max_nonce_count: u32,
    /// The launch size, if it is overridden.
    pub fixed_nonce_count: Option<u32>,
}

/// The launch geometry of one kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct KernelGrid {
    /// The maximum work-group count, for a kernel whose work-groups loop over the nonces.
    pub group_count: Option<u64>,
    pub groups_per_buffer: u32,
    /// The work-group count with unlimited memory.
    requested_group_count: u64,
    /// `requested_group_count`, limited to what fits in memory.
    fitting_group_count: u64,
}

impl<P: ProgramRequirements> Plan<P> {
    /// Returns the kernels that run concurrently with the tail of the other queue's launch, if the
    /// two queues are pipelined.
    pub fn find_overlapped_kernels(&self) -> Option<Range<usize>> {
        let kernels = self.program.kernels();
        let has_one_segment =
            !self.program.reads_dataset() && !kernels.iter().any(|k| k.keeps_scratch);
        let start = kernels.iter().position(|kernel| kernel.runs_concurrently)?;
        let length = kernels[start..].iter().take_while(|kernel| kernel.runs_concurrently).count();
        (self.queue_count == 2 && has_one_segment).then_some(start..start + length)
    }

    /// Returns the device memory that all queues allocate.
    pub fn get_total_bytes(&self) -> u64 {
        self.queue_count * (self.layout.state_bytes + self.layout.scratch_bytes.iter().sum::<u64>())
    }
}

/// Returns the memory budget. The remainder is left to the driver and a display, or on a CPU to
/// other processes.
pub(super) fn get_memory_budget(limits: &DeviceLimits) -> u64 {
    match limits.kind {
        DeviceType::Cpu => (limits.memory_bytes / 2).min(2 << 30),
        _ => limits.memory_bytes - (limits.memory_bytes / 8).min(2 << 30),
    }
}

/// Returns the memory budget of a program together with its dataset. The dataset's size is fixed,
/// so the reserve is small.
pub(super) fn get_dataset_memory_budget(limits: &DeviceLimits) -> u64 {
    match limits.kind {
        DeviceType::Cpu => get_memory_budget(limits),
        _ => limits.memory_bytes.saturating_sub(64 << 20),
    }
}

/// Generates programs, starting from `options`, until one fits in `usable_bytes`.
pub(super) fn create_plan<P: ProgramRequirements>(
    limits: &DeviceLimits,
    usable_bytes: u64,
    overrides: &SizeOverrides,
    mut options: Options,
    generate: impl Fn(&Options) -> P,
) -> Result<Plan<P>, DeviceError> {
    options.group_size = overrides.group_size.map(|size| size.min(options.max_group_size));
    options.lookup_gap = overrides.lookup_gap.unwrap_or(1);
    let mut program = generate(&options);
    let usable_bytes = usable_bytes
        - if program.reads_dataset() { get_dataset_reserve(limits, usable_bytes) } else { 0 };
    let default_queue_count =
        if limits.kind == DeviceType::Cpu { 1 } else { program.queue_count() };
    let mut queue_count = overrides.queue_count.unwrap_or(default_queue_count).min(MAX_QUEUE_COUNT);
    loop {
        let layout = compute_layout(limits, usable_bytes / queue_count, overrides, &program);
        if layout.is_none() && queue_count > 1 {
            queue_count -= 1;
            continue;
        }
        let smaller = list_scratch_reductions(
            limits,
            overrides,
            &options,
            program.kernels(),
            layout.as_ref(),
        )
        .map(|options| (generate(&options), options))
        .find(|(smaller, _)| get_group_scratch_bytes(smaller) < get_group_scratch_bytes(&program))
        .or_else(|| {
            // Smaller work-groups may use the memory left by rounding to an equal count per
            // compute unit.
            let layout = layout.as_ref().filter(|layout| layout.is_rounded())?;
            let options =
                with_useful_smaller_groups(limits, overrides, &options, program.kernels())?;
            let smaller_program = generate(&options);
            let wave =
                compute_layout(limits, usable_bytes / queue_count, overrides, &smaller_program)?
                    .wave;
            (wave > layout.wave + layout.wave / 8).then_some((smaller_program, options))
        });
        match (smaller, layout) {
            (Some(smaller), _) => (program, options) = smaller,
            (None, Some(layout)) => {
                let mut plan = Plan { options, program, queue_count, layout, warnings: Vec::new() };
                plan.warnings = list_warnings(overrides, &plan);
                return Ok(plan);
            }
            (None, None) => {
                let needed = get_group_scratch_bytes(&program)
                    + get_group_state_bytes(&program)
                    + program.workspace().map_or(0, |workspace| workspace.bytes);
                let usable_bytes = usable_bytes.min(limits.max_buffer_bytes);
                return Err(DeviceError::TooLittleMemory { needed, usable: usable_bytes });
            }
        }
    }
}

/// Returns the memory reserved for a dataset, whose size is unknown until work arrives: the maximum
/// scratchpad size. Programs that read a DAG need almost no other memory.
fn get_dataset_reserve(limits: &DeviceLimits, usable_bytes: u64) -> u64 {
    (MAX_SCRATCHPAD_BYTES as u64).min(limits.max_buffer_bytes).min(usable_bytes / 4 * 3)
}

fn get_group_scratch_bytes(program: &impl ProgramRequirements) -> u64 {
    program.kernels().iter().map(|kernel| kernel.scratch_bytes).max().unwrap_or(0)
}

fn get_group_state_bytes(program: &impl ProgramRequirements) -> u64 {
    let nonce_count = program.kernels().iter().map(|kernel| kernel.nonces_per_group).max();
    nonce_count.unwrap_or(1) as u64 * program.state_bytes()
}

/// Divides `usable_bytes` between scratch and state. Returns `None` if no work-group fits.
fn compute_layout(
    limits: &DeviceLimits,
    usable_bytes: u64,
    overrides: &SizeOverrides,
    program: &impl ProgramRequirements,
) -> Option<QueueLayout> {
    let mut scratch_bytes = [0; SCRATCH_BUFFERS];
    let mut grids = Vec::new();
    let mut waves = Vec::new();
    // Kernels that share persistent scratch all use the grid of the one with the fewest
    // work-groups.
    let persistent_kernels = program.kernels().iter().filter(|kernel| kernel.keeps_scratch);
    let persistent_kernel = persistent_kernels.min_by_key(|kernel| kernel.groups_per_unit);
    let grid =
        |kernel| compute_grid(limits, usable_bytes, overrides, kernel, program.state_bytes());
    for kernel in program.kernels() {
        let grid = grid(persistent_kernel.filter(|_| kernel.keeps_scratch).unwrap_or(kernel))?;
        let mut remaining = grid.group_count.unwrap_or(0);
        for bytes in &mut scratch_bytes {
            let group_count = remaining.min(grid.groups_per_buffer.into());
            *bytes = (group_count * kernel.scratch_bytes).max(*bytes);
            remaining -= group_count;
        }
        waves.push((
            kernel.scratch_bytes,
            grid.get_concurrent_group_count() * kernel.nonces_per_group as u64,
        ));
        grids.push(grid);
    }
    // The kernel with the most scratch is the slowest, so launches are multiples of its wave.
    let (_, wave) = waves.into_iter().max()?;

    let remaining =
        usable_bytes.checked_sub(scratch_bytes.iter().sum())?.min(limits.max_buffer_bytes);
    let (workspace_bytes, wave, max_workspace_nonce_count) = match program.workspace() {
        Some(it) => (it.bytes, it.nonce_granularity.into(), it.max_nonce_count.into()),
        None => (0, wave, u64::MAX),
    };
    let remaining = remaining.checked_sub(workspace_bytes)?;
    let count_fitting_nonces =
        |bytes: u64| bytes.checked_div(program.state_bytes()).unwrap_or(u64::MAX);
    let default_nonce_count = match program.state_bytes() {
        0 => u64::MAX,
        _ => count_fitting_nonces(usable_bytes / 8)
            .min(limits.compute_units * NONCES_PER_UNIT)
            .max(wave),
    };
    // Work-item IDs have 32 bits, and several work-items may share a nonce.
    let items = |kernel: &Kernel| kernel.group_size.div_ceil(kernel.nonces_per_group) as u64;
    let max_indexable_nonce_count =
        ((1 << 31) / program.kernels().iter().map(items).max()?).min(MAX_NONCES.into());
    let concurrent_nonce_count = match persistent_kernel {
        Some(kernel) => grid(kernel)?.get_concurrent_group_count() * kernel.nonces_per_group as u64,
        None => u64::MAX,
    };
    let max_nonce_count = overrides
        .nonce_count
        .unwrap_or(default_nonce_count)
        .min(count_fitting_nonces(remaining))
        .min(max_indexable_nonce_count)
        .min(max_workspace_nonce_count)
        .min(concurrent_nonce_count);
    (max_nonce_count > 0).then_some(QueueLayout {
        grids,
        scratch_bytes,
        state_bytes: workspace_bytes + max_nonce_count * program.state_bytes(),
        wave: wave.min(max_nonce_count) as u32,
        max_nonce_count: max_nonce_count as u32,
        fixed_nonce_count: overrides.nonce_count.map(|_| max_nonce_count as u32),
    })
}

fn compute_grid(
    limits: &DeviceLimits,
    usable_bytes: u64,
    overrides: &SizeOverrides,
    kernel: &Kernel,
    state_bytes: u64,
) -> Option<KernelGrid> {
    let requested_group_count = match (overrides.concurrency, kernel.groups_per_unit) {
        (Some(items), _) if kernel.scratch_bytes > 0 => (items / kernel.group_size as u64).max(1),
        // A CPU core runs one work-group at a time.
        (_, Some(per_unit)) if limits.kind != DeviceType::Cpu => {
            per_unit as u64 * limits.compute_units
        }
        _ => limits.compute_units,
    };
    let Some(per_buffer) = limits.max_buffer_bytes.checked_div(kernel.scratch_bytes) else {
        let group_count = kernel.groups_per_unit.map(|_| requested_group_count);
        return Some(KernelGrid {
            group_count,
            groups_per_buffer: u32::MAX,
            requested_group_count,
            fitting_group_count: requested_group_count,
        });
    };
    let per_group = kernel.scratch_bytes + kernel.nonces_per_group as u64 * state_bytes;
    let fitting_group_count = requested_group_count
        .min(usable_bytes / per_group)
        .min(per_buffer * SCRATCH_BUFFERS as u64);
    // A launch lasts as long as its busiest compute unit, so every unit gets the same count.
    let group_count = match fitting_group_count / limits.compute_units {
        groups_per_unit if groups_per_unit > 0 && overrides.concurrency.is_none() => {
            groups_per_unit * limits.compute_units
        }
        _ => fitting_group_count,
    };
    let groups_per_buffer = per_buffer.min(group_count) as u32;
    (group_count > 0).then_some(KernelGrid {
        group_count: Some(group_count),
        groups_per_buffer,
        requested_group_count,
        fitting_group_count,
    })
}

impl QueueLayout {
    fn is_rounded(&self) -> bool {
        self.grids.iter().any(|grid| grid.get_concurrent_group_count() < grid.fitting_group_count)
    }
}

impl KernelGrid {
    fn get_concurrent_group_count(&self) -> u64 {
        self.group_count.unwrap_or(self.requested_group_count)
    }
}

/// Returns options that may need less scratch, best first, or none if `layout` is adequate.
/// Overrides are changed only if nothing fits.
fn list_scratch_reductions(
    limits: &DeviceLimits,
    overrides: &SizeOverrides,
    options: &Options,
    kernels: &[Kernel],
    layout: Option<&QueueLayout>,
) -> impl Iterator<Item = Options> {
    let largest_kernel = (0..kernels.len()).max_by_key(|&index| kernels[index].scratch_bytes);
    let group_size = largest_kernel.map_or(1, |index| kernels[index].group_size);
    let grid = layout.zip(largest_kernel).map(|(layout, index)| layout.grids[index]);
    let is_unplannable = layout.is_none();
    let is_mostly_idle = overrides.concurrency.is_none()
        && grid.is_some_and(|g| g.fitting_group_count * 2 < g.requested_group_count);
    let has_idle_units = grid.is_some_and(|g| {
        g.get_concurrent_group_count() < g.requested_group_count.min(limits.compute_units)
    });

    let is_gpu = limits.kind != DeviceType::Cpu;
    let can_raise_gap =
        is_gpu && options.lookup_gap < MAX_USEFUL_LOOKUP_GAP && overrides.lookup_gap.is_none();
    // A CPU core hashes a work-group's nonces sequentially, so a large one only lengthens a long
    // launch.
    let has_long_cpu_launches =
        !is_gpu && overrides.group_size.is_none() && kernels.iter().any(|k| k.keeps_scratch);
    let larger_gap =
        Options { lookup_gap: options.lookup_gap.saturating_mul(2), ..options.clone() };
    let max_group_size = options.max_group_size.min(MIN_PERSISTENT_GROUP_SIZE);
    [
        (has_long_cpu_launches && group_size > max_group_size)
            .then(|| Options { max_group_size, ..options.clone() }),
        (can_raise_gap && (is_unplannable || is_mostly_idle)).then(|| larger_gap.clone()),
        with_useful_smaller_groups(limits, overrides, options, kernels)
            .filter(|_| is_unplannable || has_idle_units),
        with_smaller_groups(options, group_size).filter(|_| is_unplannable),
        is_unplannable.then_some(larger_gap),
    ]
    .into_iter()
    .flatten()
}

/// Halves the work-group size of the kernel with the most scratch, unless it is overridden or
/// already at its useful minimum.
fn with_useful_smaller_groups(
    limits: &DeviceLimits,
    overrides: &SizeOverrides,
    options: &Options,
    kernels: &[Kernel],
) -> Option<Options> {
    let largest_kernel = kernels.iter().max_by_key(|kernel| kernel.scratch_bytes)?;
    let min_group_size = match limits.kind {
        DeviceType::Cpu => 1,
        _ if largest_kernel.keeps_scratch => MIN_PERSISTENT_GROUP_SIZE,
        _ => MIN_USEFUL_GROUP_SIZE,
    };
    let is_useful = largest_kernel.group_size > min_group_size && overrides.group_size.is_none();
    with_smaller_groups(options, largest_kernel.group_size).filter(|_| is_useful)
}

/// Limits the work-group size to the largest power of two below `size`, if there is one.
pub(super) fn with_smaller_groups(options: &Options, size: usize) -> Option<Options> {
    let max_group_size = 1 << (size.min(options.max_group_size) - 1).checked_ilog2()?;
    let group_size = options.group_size.map(|size| size.min(max_group_size));
    Some(Options { max_group_size, group_size, ..options.clone() })
}

fn list_warnings(overrides: &SizeOverrides, plan: &Plan<impl ProgramRequirements>) -> Vec<String> {
    let Plan { options, program, queue_count, layout, .. } = plan;
    let concurrencies = program.kernels().iter().zip(&layout.grids).filter_map(|(kernel, grid)| {
        (kernel.scratch_bytes > 0)
            .then_some(grid.get_concurrent_group_count() * kernel.group_size as u64)
    });
    let size = |size: Option<usize>| size.map(|size| size as u64);
    let gap = options.lookup_gap.into();
    [
        ("intensity (as nonces)", overrides.nonce_count, Some(layout.max_nonce_count.into())),
        ("worksize", size(overrides.group_size), size(options.group_size)),
        ("thread-concurrency", overrides.concurrency, concurrencies.min()),
        ("lookup-gap", overrides.lookup_gap.map(u64::from), Some(gap)),
        ("gpu-threads", overrides.queue_count, Some(*queue_count)),
    ]
    .into_iter()
    .filter_map(|(setting, requested, used)| {
        let (requested, used) =
            requested.zip(used).filter(|(requested, used)| requested != used)?;
        Some(format!("{setting} {requested} does not fit; using {used}"))
    })
    .collect()
}

#[cfg(test)]
mod tests;

//! Measures a device's peak throughputs with the microbenchmarks in `probes.cl`.

use codegen::KernelDialect;

use super::device::OpenClDevice;
use super::driver::{ClBuffer, ClProgram, ClQueue};
use super::roofline::Roofline;
use super::{build, sizing};
use crate::cl_error::ClError;
use crate::error::DeviceError;

/// Steps per round of an arithmetic or local-memory kernel: enough to hide the loop overhead.
const STEPS_PER_ROUND: u32 = 128;
/// Reads per round of a device-memory kernel.
const READS_PER_ROUND: u32 = 4;
const READ_BYTES: u32 = 16;
const LINE_BYTES: u64 = 128;
/// The maximum buffer size, about a hundred times the size of a GPU's caches.
const MAX_BUFFER_BYTES: u64 = 4 << 30;
const GROUP_SIZE: usize = 256;
/// Several times the work-groups that a compute unit holds, so that all units finish together.
const GROUPS_PER_UNIT: usize = 32;
const LAUNCH_SECONDS: f64 = 0.008;
/// Bounds a launch even if the driver's timer does not advance.
const MAX_ROUND_COUNT: f64 = 4096.0;
const CALIBRATION_LAUNCH_COUNT: usize = 2;
const TIMED_LAUNCH_COUNT: usize = 3;

impl OpenClDevice {
    /// Measures the peak throughput of each resource, using up to a quarter of the device's memory.
    pub fn measure_roofline(&self) -> Result<Roofline, DeviceError> {
        let limits = &self.info.limits;
        let bytes = (sizing::get_memory_budget(limits) / 4)
            .min(limits.max_buffer_bytes)
            .min(MAX_BUFFER_BYTES);
        let context = self.id.create_context()?;
        let code = include_str!("probes.cl");
        let source = format!(
            "#define STEPS_PER_ROUND {STEPS_PER_ROUND}\n\
             #define READS_PER_ROUND {READS_PER_ROUND}\n{code}"
        );
        let line_count = (bytes / LINE_BYTES).max(1);
        let probes = Probes {
            program: build::build_from_source(
                &context,
                &self.label,
                "probes",
                &source,
                build::get_build_flags(KernelDialect::Portable),
            )?,
            memory: context.create_buffer(line_count * LINE_BYTES)?,
            line_count: line_count as u32,
            group_count: limits.compute_units as usize * GROUPS_PER_UNIT,
            queue: context.create_queue(true)?,
        };
        probes.launch("fill", 1)?;
        Ok(Roofline {
            logic: probes.measure_throughput("logic", 2 * STEPS_PER_ROUND)?,
            multiplications: probes.measure_throughput("multiplications", 2 * STEPS_PER_ROUND)?,
            mixed_arithmetic: probes.measure_throughput("both", 4 * STEPS_PER_ROUND)?,
            local_words: probes.measure_throughput("local_words", STEPS_PER_ROUND)?,
            device_bytes: probes
                .measure_throughput("device_bytes", READ_BYTES * READS_PER_ROUND)?,
            scattered_accesses: probes.measure_throughput("scattered_accesses", READS_PER_ROUND)?,
        })
    }
}

struct Probes {
    program: ClProgram,
    memory: ClBuffer,
    line_count: u32,
    group_count: usize,
    queue: ClQueue,
}

impl Probes {
    /// Returns the best throughput of the kernel `name`, whose work-items each perform
    /// `work_per_round` operations in a round.
    fn measure_throughput(&self, name: &str, work_per_round: u32) -> Result<f64, ClError> {
        let mut round_count = 1;
        for _ in 0..CALIBRATION_LAUNCH_COUNT {
            let (_, seconds) = self.launch(name, round_count)?;
            round_count = (f64::from(round_count) * LAUNCH_SECONDS / seconds)
                .clamp(1.0, MAX_ROUND_COUNT) as u32;
        }
        (0..TIMED_LAUNCH_COUNT).try_fold(0.0, |best: f64, _| {
            let (work_item_count, seconds) = self.launch(name, round_count)?;
            Ok(best.max(work_item_count as f64 * f64::from(round_count * work_per_round) / seconds))
        })
    }

    /// Returns the work-item count and the duration in seconds.
    fn launch(&self, name: &str, round_count: u32) -> Result<(usize, f64), ClError> {
        let mut kernel = self.program.create_kernel(name)?;
        kernel.set_buffer(0, &self.memory)?;
        kernel.set_word(1, self.line_count)?;
        kernel.set_word(2, round_count)?;
        // With a new seed, a launch does not read the lines that the previous one left in the
        // caches.
        kernel.set_word(3, fastrand::u32(..))?;
        let size = kernel.query_max_group_size()?.clamp(1, GROUP_SIZE);
        let event = self.queue.launch(&kernel, self.group_count, size)?;
        Ok((self.group_count * size, event.query_nanoseconds()?.max(1) as f64 / 1e9))
    }
}

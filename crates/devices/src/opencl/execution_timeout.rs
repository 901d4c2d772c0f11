//! Keeps kernels well below the time after which a driver resets the GPU (TDR on Windows).
//!
//! A kernel's duration is at least the latency of one hash, which is estimated before anything is
//! launched. Beyond that it grows with the nonce count, which is bounded by measurement.

use std::iter;
use std::time::Duration;

use adit_core::Algorithm;
use codegen::{GeneratedProgram, InstructionCounts, Kernel};

use super::device::OpenClDevice;
use super::launcher::Launcher;
use super::sizing::{Plan, SizeOverrides};
use crate::error::DeviceError;
use crate::nonce_search::NonceSearch;
use crate::worker_config::WorkerConfig;

/// Windows' default `TdrDelay`.
const TIMEOUT: Duration = Duration::from_secs(2);
/// The lookup gap is reduced while the estimated latency of one hash exceeds this.
const MAX_HASH_LATENCY: Duration = Duration::from_millis(900);
/// The longest launch, unless the latency of one hash is close to it or longer.
const TARGET_LAUNCH_DURATION: Duration = Duration::from_millis(400);
/// The time of one instruction of one work-item on a slow GPU: four cycles at 1.33 GHz.
const INSTRUCTION_SECONDS: f64 = 3e-9;
/// One warp, which takes about as long as one hash.
const MAX_FIRST_PROBE_NONCES: u32 = 32;

/// Returns the plan of `create_plan` with the largest lookup gap, up to its own choice, at which
/// one hash stays below `MAX_HASH_LATENCY`. Fails if a hash would still reach `TIMEOUT`. With
/// `is_gap_explicit` the user chose the gap, and gets a warning instead of either.
pub(super) fn plan_within_timeout(
    algorithm: Algorithm,
    overrides: &SizeOverrides,
    is_gap_explicit: bool,
    create_plan: impl Fn(&SizeOverrides) -> Result<Plan, DeviceError>,
) -> Result<Plan, DeviceError> {
    let mut plan = create_plan(overrides)?;
    while !is_gap_explicit
        && plan.options.lookup_gap > 1
        && estimate_hash_latency(&plan.program) > MAX_HASH_LATENCY
    {
        let lookup_gap = plan.options.lookup_gap / 2;
        match create_plan(&SizeOverrides { lookup_gap: Some(lookup_gap), ..*overrides }) {
            Ok(reduced_plan) if reduced_plan.options.lookup_gap == lookup_gap => {
                plan = reduced_plan
            }
            // Not even one hash fits in memory at that gap.
            _ => break,
        }
    }
    let latency = estimate_hash_latency(&plan.program);
    if latency >= TIMEOUT {
        let problem = format!(
            "one hash of {algorithm} takes an estimated {:.1} s at lookup gap {}, and the driver may \
             reset this GPU when a kernel runs for {} s",
            latency.as_secs_f64(),
            plan.options.lookup_gap,
            TIMEOUT.as_secs(),
        );
        if !is_gap_explicit {
            return Err(DeviceError::UnsupportedSettings(format!(
                "{problem}; raise the driver's timeout (TdrDelay on Windows), then set \
                 --lookup-gap to run it"
            )));
        }
        plan.warnings.push(problem);
    }
    Ok(plan)
}

/// Estimates the longest kernel pass of a single hash on a slow GPU, from its instruction count.
fn estimate_hash_latency(program: &GeneratedProgram) -> Duration {
    let estimate_pass = |kernel: &Kernel| {
        let InstructionCounts { logic, additions, multiplications, local_words, .. } =
            kernel.counts;
        let items_per_hash = (kernel.group_size / kernel.nonces_per_group) as f64;
        let instructions = logic + additions + multiplications + local_words;
        let seconds =
            INSTRUCTION_SECONDS * instructions / items_per_hash / f64::from(kernel.passes);
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
    };
    program.kernels.iter().map(estimate_pass).max().unwrap_or_default()
}

/// Returns the device's launch sizes, with `queue_limits` lowered if a full wave, which is otherwise
/// the smallest launch, takes too long. An explicit intensity is never lowered.
pub(super) fn limit_launch_size(
    device: &OpenClDevice,
    launcher: &mut Launcher,
) -> Result<WorkerConfig, DeviceError> {
    let mut config = device.settings.worker.clone();
    let shared = launcher.shared.clone();
    let (algorithm, plan) = (shared.algorithm, &shared.plan);
    let is_intensity_explicit =
        config.intensity.is_some() && plan.layout.fixed_nonce_count.is_some();
    if !device.has_execution_timeout || is_intensity_explicit {
        return Ok(config);
    }
    let known = algorithm.create_known_answer()?;
    let (header, context) =
        (&algorithm.info().header.replace_nonce(&known.header, 0), &known.context);
    let max_nonce_count = find_max_nonce_count(plan.layout.wave, |nonce_count| {
        let search = NonceSearch { header, context, first_nonce: 0, nonce_count, threshold: 0 };
        // The queues share the device when they mine.
        Ok(launcher.measure_longest_segment(search)? * plan.queue_count as u32)
    })?;
    if max_nonce_count < plan.layout.wave {
        tracing::info!(
            "{}: limiting launches to {max_nonce_count} nonces, since {} would come close to the \
             driver's timeout",
            device.label,
            plan.layout.wave,
        );
        let limit_queue =
            |queue| device.settings.worker.get_queue_limit(queue).min(max_nonce_count);
        config.queue_limits = (0..plan.queue_count as usize).map(limit_queue).collect();
    }
    Ok(config)
}

/// Returns the largest of `wave`, `wave / 2`, `wave / 4`, … whose duration is acceptable. They are
/// measured in ascending order, so no probe takes more than twice an accepted one.
fn find_max_nonce_count(
    wave: u32,
    mut measure_duration: impl FnMut(u32) -> Result<Duration, DeviceError>,
) -> Result<u32, DeviceError> {
    let halve = |&nonce_count: &u32| {
        (nonce_count > MAX_FIRST_PROBE_NONCES).then(|| nonce_count.div_ceil(2))
    };
    let mut counts = Vec::from_iter(iter::successors(Some(wave), halve));
    let mut accepted_count = counts.pop().unwrap_or(wave);
    if counts.is_empty() {
        return Ok(wave);
    }
    let latency = measure_duration(accepted_count)?;
    if latency > MAX_HASH_LATENCY {
        return Ok(accepted_count);
    }
    // Where latency dominates, a smaller launch would lose hashrate and be no shorter.
    let max_duration = (latency * 5 / 4).clamp(TARGET_LAUNCH_DURATION, MAX_HASH_LATENCY);
    for nonce_count in counts.into_iter().rev() {
        // Measured twice, since another process may have delayed the first probe.
        if measure_duration(nonce_count)? > max_duration
            && measure_duration(nonce_count)? > max_duration
        {
            break;
        }
        accepted_count = nonce_count;
    }
    Ok(accepted_count)
}

#[cfg(test)]
mod tests;

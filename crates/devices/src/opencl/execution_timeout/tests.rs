use codegen::{KernelDialect, Output};

use super::*;
use crate::intensity::Intensity;
use crate::opencl::device_info::DeviceType;
use crate::opencl::generation::generate_program;
use crate::opencl::sizing;
use crate::opencl::test_support::{create_device_info, create_options, find_device};

fn create_scrypt(n_factor: u32) -> Algorithm {
    registry::find_algorithm("scrypt")
        .unwrap()
        .with_parameter("n_factor", &n_factor.to_string())
        .unwrap()
}

fn create_plan(algorithm: Algorithm, overrides: &SizeOverrides) -> Result<Plan, DeviceError> {
    let (limits, options) =
        (create_device_info(None, 64 << 10).limits, create_options(KernelDialect::Portable));
    sizing::create_plan(&limits, sizing::get_memory_budget(&limits), overrides, options, |it| {
        generate_program(algorithm.require_gpu().unwrap(), it)
    })
}

fn create_bounded_plan(
    algorithm: Algorithm,
    explicit_gap: Option<u32>,
) -> Result<Plan, DeviceError> {
    let overrides = SizeOverrides { lookup_gap: explicit_gap, ..SizeOverrides::default() };
    plan_within_timeout(algorithm, &overrides, explicit_gap.is_some(), |overrides| {
        create_plan(algorithm, overrides)
    })
}

#[test]
fn lookup_gap_is_reduced_until_one_hash_fits() {
    let unbounded = create_plan(create_scrypt(17), &SizeOverrides::default()).unwrap();
    assert_eq!(unbounded.options.lookup_gap, 8);
    for (n_factor, expected_gap) in [(14, 8), (17, 1)] {
        let algorithm = create_scrypt(n_factor);
        let plan = create_bounded_plan(algorithm, None).unwrap();
        assert_eq!(
            (plan.options.lookup_gap, plan.warnings.len()),
            (expected_gap, 0),
            "{algorithm}"
        );
    }
}

#[test]
fn hash_longer_than_the_timeout_is_refused_unless_the_gap_is_explicit() {
    let message = create_bounded_plan(create_scrypt(19), None).err().unwrap().to_string();
    assert!(message.contains("TdrDelay") && message.contains("--lookup-gap"), "{message}");
    let plan = create_bounded_plan(create_scrypt(20), Some(8)).unwrap();
    assert_eq!(plan.options.lookup_gap, 8);
    assert!(plan.warnings[0].contains("may reset this GPU"), "{:?}", plan.warnings);
}

#[test]
fn slowest_fixed_cost_algorithms_are_accepted() {
    for name in ["yescrypt", "pluck", "cn-heavy/0"] {
        let plan = create_bounded_plan(registry::find_algorithm(name).unwrap(), None).unwrap();
        let latency = estimate_hash_latency(&plan.program);
        assert!(latency < TIMEOUT / 2, "{name}: {latency:?}");
    }
}

/// Simulates a GPU on which a launch takes `latency_seconds`, or longer if `hashrate` limits it.
/// Returns the selected nonce count, its duration, and that of the longest probe.
fn simulate_calibration(wave: u32, latency_seconds: f64, hashrate: f64) -> (u32, f64, f64) {
    let compute_seconds = |count| latency_seconds.max(f64::from(count) / hashrate);
    let mut longest_probe = 0f64;
    let count = find_max_nonce_count(wave, |count| {
        longest_probe = longest_probe.max(compute_seconds(count));
        Ok(Duration::from_secs_f64(compute_seconds(count)))
    });
    let count = count.unwrap();
    (count, compute_seconds(count), longest_probe)
}

#[test]
fn throughput_bound_launch_is_shortened_without_loss_of_hashrate() {
    // Portable yescrypt on an H100, where a wave takes 2.3 s, and on slower cards.
    for (wave, hashrate) in [(33_792, 14_800.0), (3456, 1000.0), (3456, 200.0)] {
        let (count, seconds, longest_probe) = simulate_calibration(wave, 0.15, hashrate);
        assert!(seconds <= 0.4 && longest_probe <= 0.8, "{seconds} s, {longest_probe} s");
        assert!(f64::from(count) / seconds > 0.99 * hashrate);
    }
}

#[test]
fn fast_or_latency_bound_wave_is_not_limited() {
    assert_eq!(simulate_calibration(135_168, 1e-4, 2e8).0, 135_168);
    assert_eq!(simulate_calibration(2112, 0.6, 1e4).0, 2112);
}

#[test]
fn no_probe_reaches_the_timeout() {
    for latency_tenths in 0..20 {
        for hashrate in (5..20).map(|exponent| 2f64.powi(exponent)) {
            let latency = f64::from(latency_tenths) / 10.0;
            let (_, seconds, longest_probe) = simulate_calibration(16_896, latency, hashrate);
            assert!(seconds <= latency.max(0.9), "{latency} s, {hashrate} H/s: {seconds} s");
            assert!(longest_probe < TIMEOUT.as_secs_f64(), "{latency} s, {hashrate} H/s");
        }
    }
}

#[test]
fn one_delayed_probe_does_not_limit_launches() {
    let mut milliseconds = [1, 1, 700].into_iter().chain(iter::repeat(1));
    let count =
        find_max_nonce_count(4096, |_| Ok(Duration::from_millis(milliseconds.next().unwrap())));
    assert_eq!(count.unwrap(), 4096);
}

#[test]
fn limits_apply_only_to_a_device_with_a_timeout() {
    let Some(mut device) = find_device() else { return };
    device.has_execution_timeout = false;
    assert!(device.create_listing(create_scrypt(20), 0).is_ok());
    device.has_execution_timeout = true;
    assert!(matches!(
        device.create_listing(create_scrypt(20), 0),
        Err(DeviceError::UnsupportedSettings(_))
    ));

    // A wave of 2^29 nonces, which takes a CPU minutes.
    device.info.limits.compute_units = 1 << 24;
    let algorithm = registry::find_algorithm("sha256d").unwrap();
    for (has_timeout, intensity, is_limited) in
        [(true, None, true), (true, Some(Intensity::Raw(1 << 29)), false), (false, None, false)]
    {
        (device.has_execution_timeout, device.settings.worker.intensity) = (has_timeout, intensity);
        let launcher =
            &mut device.prepare_device(algorithm, Output::Solutions).unwrap().launchers[0];
        let limit = limit_launch_size(&device, launcher).unwrap().get_queue_limit(0);
        // A fast GPU completes even that wave in time.
        if device.info.limits.kind == DeviceType::Cpu {
            assert_eq!(limit < launcher.shared.plan.layout.wave, is_limited, "{limit}");
        }
    }
}

//! Every algorithm of the registry on the first OpenCL device, against test vectors and the scalar
//! implementation.

mod context_changes;
mod epochs;
mod mock_feed;
#[path = "../support/mod.rs"]
mod support;
mod vectors;

use std::fs;
use std::process::Command;

use adit_core::{Algorithm, Context, ContextInput, Level, Scratchpad};
use devices::opencl::{self, DeviceType, Dialect, Intensity, OpenClDevice, TuningFile};
use devices::{Cpu, PhysicalDevice};
use mock_feed::{NonceRange, assert_solutions};
use serde_json::{Value, json};
use support::{create_tuning_json, report_skipped_test};

fn find_first_device(test_name: &str) -> Option<OpenClDevice> {
    let device = opencl::discover(None).unwrap().into_iter().next();
    if device.is_none() {
        report_skipped_test(test_name, "an OpenCL device");
    }
    device
}

fn get_sha256d() -> Algorithm {
    registry::find_algorithm("sha256d").unwrap()
}

/// Odd nonce counts, including the first and the last 32-bit nonce.
const ODD_RANGES: &[NonceRange] = &[
    (0, 1, u32::MAX),
    (0x1234_5677, 531, 1 << 31),
    (0x7fff_fff0, 33, 1 << 30),
    (u32::MAX - 66, 67, 3 << 30),
    (u32::MAX, 1, u32::MAX),
];

/// For hashes that take many milliseconds.
const SHORT_RANGES: &[NonceRange] = &[(0x7fff_fffb, 9, 1 << 31), (u32::MAX, 1, u32::MAX)];

/// The easy targets follow a hard one, so they run in launches sized for few solutions.
const MANY_SOLUTION_RANGES: &[NonceRange] =
    &[(0, 20_000, 1 << 20), (u32::MAX - 9000, 9001, u32::MAX), (7, 9, 0), (5, 30_001, 1 << 30)];

#[test]
fn solutions_match_scalar_implementation() {
    let Some(device) = find_first_device("solutions_match_scalar_implementation") else { return };
    for algorithm in
        registry::get_catalog().iter().filter(|algorithm| algorithm.solver().gpu().is_some())
    {
        // A CPU driver takes seconds for each ProgPoW kernel. kawpow, progpowz and, in `epochs`,
        // firopow cover the three Keccak layouts.
        let name = algorithm.info().name;
        let is_covered = ["firopow", "evrprogpow", "meowpow", "progpow-epic"].contains(&name);
        if is_covered && device.info.limits.kind == DeviceType::Cpu {
            continue;
        }
        let is_slow = algorithm.solver().get_cpu_memory(Level::SCALAR).scratch_bytes >= 256 << 10
            || algorithm.has_generated_dataset();
        assert_solutions(&device, algorithm, if is_slow { SHORT_RANGES } else { ODD_RANGES });
    }
}

#[test]
fn cpu_threads_match_scalar_implementation() {
    let cpu = Cpu::new(3.try_into().ok(), None);
    assert_solutions(&cpu, get_sha256d(), &[ODD_RANGES, MANY_SOLUTION_RANGES].concat());
}

#[test]
fn launches_with_many_solutions_report_all() {
    let Some(mut device) = find_first_device("launches_with_many_solutions_report_all") else {
        return;
    };
    device.settings.worker.intensity = Some(Intensity::Raw(20_000));
    assert_solutions(&device, get_sha256d(), MANY_SOLUTION_RANGES);
    device.settings.worker.queue_count = Some(3);
    assert_solutions(&device, get_sha256d(), MANY_SOLUTION_RANGES);
}

/// Verifies the portable dialect against the scalar implementation, with the tuning parameters in
/// `stages` and two command queues.
fn assert_tuned_solutions(
    mut device: OpenClDevice,
    name: &str,
    stages: Value,
    ranges: &[NonceRange],
) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("tuning.json");
    fs::write(&path, create_tuning_json(name, json!({"stages": stages, "queues": 2}))).unwrap();
    device.settings.dialect = Some(Dialect::Portable);
    let (algorithm, untuned_device) = (registry::find_algorithm(name).unwrap(), device.clone());
    device.settings.tuning_file = Some(TuningFile::read(&path).unwrap().into());
    let format_kernels = |device: &OpenClDevice| {
        format!("{:?}", device.create_listing(algorithm, 0).unwrap().program.kernels)
    };
    assert!(
        format_kernels(&device) != format_kernels(&untuned_device),
        "the tuning file did not change the kernels"
    );
    assert_solutions(&device, algorithm, ranges);
}

#[test]
fn pipelined_launches_report_each_solution_for_its_batch() {
    let test_name = "pipelined_launches_report_each_solution_for_its_batch";
    let Some(mut device) = find_first_device(test_name) else { return };
    device.settings.worker.intensity = Some(Intensity::Raw(2000));
    // The tuned stage is inside a branch arm, first, and last.
    for (name, stage) in [("quark", "groestl512"), ("nist5", "blake512"), ("nist5", "skein512")] {
        let stages = json!({stage: {"leaves_room": 1}});
        assert_tuned_solutions(
            device.clone(),
            name,
            stages,
            &[ODD_RANGES, MANY_SOLUTION_RANGES].concat(),
        );
    }
}

#[test]
fn batched_reads_and_fused_stages_preserve_solutions() {
    let test_name = "batched_reads_and_fused_stages_preserve_solutions";
    let Some(device) = find_first_device(test_name) else { return };
    let stages = json!({"lyra2_4x4": {"reads_at_once": 2}, "blake256": {"fuse": 1}});
    assert_tuned_solutions(device, "lyra2rev2", stages, ODD_RANGES);
}

#[test]
fn scratch_is_split_across_small_buffers_with_lookup_gap() {
    let Some(mut device) =
        find_first_device("scratch_is_split_across_small_buffers_with_lookup_gap")
    else {
        return;
    };
    // A work-group needs 4 MiB, so the four buffers hold 2, 2, 2 and 1 work-groups.
    device.info.limits.max_buffer_bytes = 9 << 20;
    device.settings.worker.worksize = Some(64);
    device.settings.worker.lookup_gap = Some(2);
    device.settings.worker.thread_concurrency = Some(7 * 64);
    device.settings.worker.intensity = Some(Intensity::Exponent(10));
    assert_solutions(&device, registry::find_algorithm("scrypt").unwrap(), ODD_RANGES);
}

/// Returns a device for tests that overstate its limits. It is a CPU device, because exceeding the
/// limits can crash a GPU driver.
fn find_cpu_opencl_device(test_name: &str) -> Option<OpenClDevice> {
    let mut devices = opencl::discover(None).unwrap().into_iter();
    let device = devices.find(|device| device.info.limits.kind == DeviceType::Cpu);
    if device.is_none() {
        report_skipped_test(test_name, "an OpenCL driver for the CPU");
    }
    device
}

#[test]
fn dialect_that_fails_to_build_falls_back_to_portable() {
    let test_name = "dialect_that_fails_to_build_falls_back_to_portable";
    let Some(mut device) = find_cpu_opencl_device(test_name) else { return };
    device.info.nvidia_capability = Some((9, 0));
    assert_solutions(&device, get_sha256d(), ODD_RANGES);
}

#[test]
fn work_group_size_is_reduced_to_the_kernel_limit() {
    let Some(mut device) = find_cpu_opencl_device("work_group_size_is_reduced_to_the_kernel_limit")
    else {
        return;
    };
    device.info.limits.max_group_size *= 2;
    device.settings.worker.worksize = Some(u32::MAX);
    assert_solutions(&device, get_sha256d(), ODD_RANGES);
}

#[test]
fn failed_allocation_is_retried_with_a_smaller_size() {
    let Some(mut device) =
        find_cpu_opencl_device("failed_allocation_is_retried_with_a_smaller_size")
    else {
        return;
    };
    let limits = &mut device.info.limits;
    (limits.kind, limits.memory_bytes, limits.max_buffer_bytes) =
        (DeviceType::Gpu, 1 << 42, 1 << 42);
    device.settings.worker.thread_concurrency = Some(u32::MAX);
    device.settings.worker.intensity = Some(Intensity::Exponent(10));
    assert_solutions(&device, registry::find_algorithm("scrypt").unwrap(), ODD_RANGES);
}

#[test]
fn oclgrind_reports_no_data_race_or_invalid_access() {
    if Command::new("oclgrind").arg("--version").output().is_err() {
        return report_skipped_test("oclgrind_reports_no_data_race_or_invalid_access", "oclgrind");
    }
    let cache_directory = tempfile::tempdir().unwrap();
    // Oclgrind would need hours for algorithms with large tables that no parameter can shrink.
    let has_small_tables = |algorithm: &Algorithm| {
        algorithm.has_parameter("n_factor")
            || algorithm.solver().get_cpu_memory(Level::SCALAR).scratch_bytes < 16 << 10
    };
    // x17 and groestl cover every kernel of these algorithms, except the epilogue of the last.
    // The variants of ProgPoW access memory as kawpow does.
    let progpow_variants = ["firopow", "evrprogpow", "meowpow", "progpowz", "progpow-epic"];
    let is_covered = |name: &&str| {
        ["x11", "x13", "x14", "x15", "diamond"].contains(name) || progpow_variants.contains(name)
    };
    let names = registry::get_catalog()
        .iter()
        .filter(has_small_tables)
        .map(|algorithm| algorithm.info().name);
    let names: Vec<_> = names.filter(|name| !is_covered(name)).collect();
    // The self-test spans two work-groups and part of a third. They are small because Oclgrind is
    // an interpreter.
    let output = Command::new("oclgrind")
        .args(["--data-races", "--check-api", "--compute-units", "2", "--max-errors", "3"])
        .args([env!("CARGO_BIN_EXE_adit"), "selftest", "--opencl-loader", "liboclgrind-rt.so"])
        .args(["--devices", "0", "--worksize", "8", "--nfactor", "2", "--quiet"])
        .args(["--algorithm", &names.join(","), "--no-tuning"])
        .env("XDG_CACHE_HOME", cache_directory.path())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches(" ok\n").count(), names.len());
}

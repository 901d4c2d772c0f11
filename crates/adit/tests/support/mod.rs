//! Helpers shared by the integration tests of the `adit` binary.

#![allow(dead_code, reason = "each test target uses a subset")]

pub mod adit_process;
pub mod mock_pool_connection;

use std::io::Write;

use devices::opencl::{DeviceInfo, discover};
use serde_json::{Value, json};

/// Reports that `test_name` is skipped because `requirement` is unavailable. Panics instead if
/// `ADIT_REQUIRE_ALL=1`.
pub fn report_skipped_test(test_name: &str, requirement: &str) {
    let is_required = std::env::var_os("ADIT_REQUIRE_ALL").is_some_and(|value| value == "1");
    assert!(
        !is_required,
        "{test_name} needs {requirement}, and ADIT_REQUIRE_ALL=1 forbids skipping it"
    );
    // The test harness captures `eprintln!`, but not direct writes.
    let line = format!("SKIPPED {test_name}: needs {requirement}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether this machine has an OpenCL device.
pub fn has_opencl() -> bool {
    !discover(None).unwrap().is_empty()
}

/// Returns a tuning file whose only `entry` is for `algorithm`, in the portable kernel dialect, on
/// the first OpenCL device.
pub fn create_tuning_json(algorithm: &str, entry: Value) -> String {
    let DeviceInfo { name, limits, driver_version, .. } = &discover(None).unwrap()[0].info;
    let (compute_unit_count, gibibytes) =
        (limits.compute_units, (limits.memory_bytes + (1 << 29)) >> 30);
    let device_key =
        format!("{name}, {compute_unit_count} units, {gibibytes} GiB, driver {driver_version}");
    json!({"version": 1, "devices": {device_key: {"portable": {algorithm: entry}}}}).to_string()
}

//! Mock device descriptions and the machine's first device, for unit tests.

use std::io::Write;

use adit_core::Algorithm;
use codegen::{KernelDialect, Options, Output};

use super::device::OpenClDevice;
use super::device_info::{DeviceInfo, DeviceLimits, DeviceType};
use super::discovery::discover;

/// Describes a GPU with 36 compute units and 8 GiB.
pub(super) fn create_device_info(
    nvidia_capability: Option<(u64, u64)>,
    local_bytes: usize,
) -> DeviceInfo {
    DeviceInfo {
        name: "Card".into(),
        chip: "chip".into(),
        vendor: "vendor".into(),
        platform: "platform".into(),
        driver_version: "1.0".into(),
        opencl_version: "OpenCL 1.2".into(),
        pci_address: None,
        limits: DeviceLimits {
            kind: DeviceType::Gpu,
            compute_units: 36,
            memory_bytes: 8 << 30,
            max_buffer_bytes: 2 << 30,
            max_group_size: 1024,
        },
        local_bytes,
        nvidia_capability,
    }
}

/// Returns the default options for the GPU of [`create_facts`].
pub(super) fn create_options(kernel_dialect: KernelDialect) -> Options {
    Options {
        dialect: kernel_dialect,
        uses_extensions: true,
        output: Output::Solutions,
        group_size: None,
        max_group_size: 1024,
        height: 0,
        buffer_bytes: 2 << 30,
        lookup_gap: 1,
        tuning_overrides: Default::default(),
    }
}

pub(super) fn list_gpu_algorithms() -> impl Iterator<Item = Algorithm> {
    registry::get_catalog().iter().filter(|algorithm| algorithm.solver().gpu().is_some())
}

/// Returns the first OpenCL device. Without one, the calling test is reported as skipped, or fails
/// under `ADIT_REQUIRE_ALL=1`.
pub(super) fn find_device() -> Option<OpenClDevice> {
    let device = discover(None).unwrap().into_iter().next();
    if device.is_none() {
        let is_required = std::env::var_os("ADIT_REQUIRE_ALL").is_some_and(|value| value == "1");
        assert!(!is_required, "no OpenCL device, and ADIT_REQUIRE_ALL=1 forbids skipping");
        let thread = std::thread::current();
        // The test harness captures `eprintln!`.
        writeln!(std::io::stderr(), "SKIPPED {}: needs OpenCL", thread.name()?).unwrap();
    }
    device
}

//! NVIDIA's management library (NVML), which is loaded on first use.

use std::sync::LazyLock;

use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use nvml_wrapper::error::NvmlError;

use super::readings::Readings;
use crate::pci_address::PciAddress;

/// Never dropped, since its shutdown would block on a hung driver.
static NVML: LazyLock<Option<Nvml>> =
    LazyLock::new(|| Nvml::init().inspect_err(|error| tracing::debug!("no NVML: {error}")).ok());

/// Returns `None` unless NVIDIA's driver has a GPU at `address`.
pub(super) fn read_sensors(address: PciAddress) -> Option<Readings> {
    let gpu = NVML.as_ref()?.device_by_pci_bus_id(address.to_string()).ok()?;
    let to_float = |result: Result<u32, NvmlError>| result.ok().map(f64::from);
    Some(Readings {
        celsius: to_float(gpu.temperature(TemperatureSensor::Gpu)),
        watts: to_float(gpu.power_usage()).map(|milliwatts| milliwatts / 1e3),
        fan_percent: to_float(gpu.fan_speed(0)),
        fan_rpm: to_float(gpu.fan_speed_rpm(0)),
        core_mhz: to_float(gpu.clock_info(Clock::Graphics)),
        memory_mhz: to_float(gpu.clock_info(Clock::Memory)),
    })
}

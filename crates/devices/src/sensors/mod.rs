//! Reads a GPU's temperature, power, fan speed and clocks by PCI address. Changes no setting.

mod energy;
mod hwmon;
#[cfg(any(target_os = "linux", windows))]
mod nvml;
mod readings;
mod system;

pub use readings::Readings;
pub use system::{Sensors, SystemSensors};

//! One OpenCL device, with its device information and settings.

use codegen::KernelDialect;

use super::device_info::DeviceInfo;
use super::dialect::Dialect;
use super::driver::DeviceId;
use super::settings::Settings;

/// One OpenCL device.
#[derive(Clone)]
pub struct OpenClDevice {
    pub(super) id: DeviceId,
    pub(crate) label: String,
    /// Whether the driver may reset the device during a long kernel.
    pub(super) has_execution_timeout: bool,
    /// Its platform's index in the loader's list, which includes platforms without devices.
    pub platform_index: usize,
    /// The identity and limits that its driver reports.
    pub info: DeviceInfo,
    /// The user's settings.
    pub settings: Settings,
}

impl OpenClDevice {
    /// Returns the kernel dialects to try, in order. Never empty.
    pub(super) fn list_dialects(&self) -> Vec<KernelDialect> {
        match (self.settings.dialect, self.info.nvidia_capability) {
            (Some(Dialect::Nvidia), _) => self.info.list_nvidia_dialects(),
            (None, Some(_)) => {
                [self.info.list_nvidia_dialects(), vec![KernelDialect::Portable]].concat()
            }
            _ => vec![KernelDialect::Portable],
        }
    }
}

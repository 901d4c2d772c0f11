//! Finds the OpenCL devices of all platforms.

use std::path::Path;
use std::sync::{LazyLock, Mutex};

use tracing::{debug, warn};

use super::build_process::INITIAL_ENVIRONMENT;
use super::device::OpenClDevice;
use super::device_info::{DeviceInfo, DeviceType};
use super::driver::{ClApi, DeviceId};
use super::settings::Settings;
use crate::cl_error::ClError;
use crate::error::DeviceError;

const SYSTEM_LOADER: &str = if cfg!(windows) {
    "OpenCL.dll"
} else if cfg!(target_os = "macos") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else {
    "libOpenCL.so.1"
};

/// Lists the devices of all platforms, GPUs first. A system without OpenCL has none, but an
/// explicit `loader` must load. A platform or device whose queries fail is skipped.
pub fn discover(loader: Option<&Path>) -> Result<Vec<OpenClDevice>, DeviceError> {
    // Drivers initialise on the first call, and a concurrent call sees them partly initialised.
    static DISCOVERY_LOCK: Mutex<()> = Mutex::new(());
    let _guard = DISCOVERY_LOCK.lock();
    LazyLock::force(&INITIAL_ENVIRONMENT);
    let api = match (ClApi::open(loader.unwrap_or(Path::new(SYSTEM_LOADER))), loader) {
        (Ok(api), _) => api,
        (Err(reason), Some(path)) => return Err(DeviceError::Loader { path: path.into(), reason }),
        (Err(reason), None) => {
            debug!("no OpenCL: {reason}");
            return Ok(Vec::new());
        }
    };
    let platforms = ok_or_warn("OpenCL", api.list_platforms()).unwrap_or_default();
    let mut devices = Vec::new();
    for (platform_index, platform) in platforms.into_iter().enumerate() {
        let ids = ok_or_warn("an OpenCL platform", platform.list_devices()).unwrap_or_default();
        let query_device =
            |id| Some((id, ok_or_warn("an OpenCL device", DeviceInfo::query(id))?, platform_index));
        devices.extend(ids.into_iter().filter_map(query_device));
    }
    devices.sort_by_key(|(_, device_info, _)| device_info.limits.kind);
    let device =
        |(index, (id, device_info, platform_index)): (usize, (DeviceId, DeviceInfo, usize))| {
            let prefix = if device_info.limits.kind == DeviceType::Gpu { "gpu" } else { "opencl" };
            let label = format!("{prefix}{index}");
            let has_execution_timeout = device_info.query_execution_timeout(id);
            let settings = Settings::default();
            OpenClDevice {
                id,
                label,
                has_execution_timeout,
                platform_index,
                info: device_info,
                settings,
            }
        };
    Ok(devices.into_iter().enumerate().map(device).collect())
}

fn ok_or_warn<T>(subject: &str, result: Result<T, ClError>) -> Option<T> {
    result.inspect_err(|error| warn!("skipping {subject}: {error}")).ok()
}

//! Selects OpenCL devices by `--devices` and `--opencl-platform`.

use std::fmt::Display;

use anyhow::ensure;
use config::DeviceSelector as Selector;
use devices::opencl::{DeviceInfo, DeviceType, OpenClDevice, PciAddress};
use engine::EngineError;

/// A device's kind and PCI address.
pub type DeviceIdentity = (DeviceType, Option<PciAddress>);

/// The indices of the OpenCL devices that `selectors` name, each once.
pub fn select_devices(
    selectors: &[Selector],
    identities: &[DeviceIdentity],
) -> anyhow::Result<Vec<usize>> {
    let find_matches = |selector: Selector| -> Vec<usize> {
        let matches = |&index: &usize| match selector {
            Selector::Cpu => false,
            Selector::Gpus => identities[index].0 == DeviceType::Gpu,
            Selector::OpenCl => true,
            Selector::Index(requested) => index == requested,
            Selector::Address(requested) => identities[index].1 == Some(requested),
        };
        (0..identities.len()).filter(matches).collect()
    };
    if selectors.is_empty() {
        return Ok(find_matches(Selector::Gpus));
    }
    let mut selected = Vec::new();
    for &selector in selectors {
        let requested = match selector {
            Selector::Cpu => continue,
            Selector::Gpus => "GPU".to_owned(),
            Selector::OpenCl => "OpenCL device".to_owned(),
            Selector::Index(index) => format!("device {index}"),
            Selector::Address(address) => format!("device at {address}"),
        };
        let mut indices = find_matches(selector);
        ensure!(
            !indices.is_empty(),
            create_no_device_error(format!(
                "there is no {requested}; `adit devices` lists the available devices"
            ))
        );
        indices.retain(|index| !selected.contains(index));
        selected.extend(indices);
    }
    Ok(selected)
}

/// An error with exit code 3, after which a service restarts: the driver may not be loaded yet.
pub fn create_no_device_error(reason: impl Display) -> anyhow::Error {
    anyhow::Error::new(EngineError::NoDeviceLeft).context(reason.to_string())
}

/// The properties that `--opencl-platform` matches.
#[derive(Clone)]
pub struct PlatformInfo {
    platform_index: usize,
    kind: DeviceType,
    /// The platform name and the vendor name.
    names: String,
}

impl PlatformInfo {
    pub fn from_device(device: &OpenClDevice) -> Self {
        let DeviceInfo { platform, vendor, limits, .. } = &device.info;
        let names = format!("{platform} {vendor}");
        Self { platform_index: device.platform_index, kind: limits.kind, names }
    }
}

/// Keeps the devices of the platform whose loader index or name substring is `requested`.
pub fn filter_by_platform<D>(
    requested: &str,
    mut devices: Vec<D>,
    get_info: impl Fn(&D) -> PlatformInfo,
) -> Vec<D> {
    let has_gpu = |index: usize| {
        devices
            .iter()
            .map(&get_info)
            .any(|it| it.platform_index == index && it.kind == DeviceType::Gpu)
    };
    match requested.parse() {
        Ok(index) if has_gpu(index) => {
            devices.retain(|device| get_info(device).platform_index == index)
        }
        // A config file's index may refer to a different set of installed drivers.
        Ok(_) => {
            tracing::warn!("OpenCL platform {requested} has no GPU, so all platforms are used")
        }
        Err(_) => devices.retain(|device| {
            get_info(device).names.to_lowercase().contains(&requested.to_lowercase())
        }),
    }
    if devices.is_empty() {
        tracing::warn!(
            "OpenCL platform {requested} has no device; `adit devices` lists the available devices"
        );
    }
    devices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn platform_index_is_the_loader_index() {
        // Platform 1 has no device, and the last two share a name.
        let platforms = [
            (2, DeviceType::Gpu, "NVIDIA CUDA"),
            (3, DeviceType::Gpu, "AMD APP"),
            (4, DeviceType::Gpu, "AMD APP"),
            (3, DeviceType::Cpu, "AMD APP"),
            (0, DeviceType::Cpu, "PoCL"),
        ]
        .map(|(platform_index, kind, name)| PlatformInfo {
            platform_index,
            kind,
            names: name.into(),
        });
        let select_indices = |requested| {
            filter_by_platform(requested, (0..5).collect(), |&index: &usize| {
                platforms[index].clone()
            })
        };
        assert_eq!(select_indices("2"), [0]);
        assert_eq!(select_indices("3"), [1, 3]);
        assert_eq!(select_indices("4"), [2]);
        for without_gpu in ["0", "1", "5"] {
            assert_eq!(select_indices(without_gpu), [0, 1, 2, 3, 4], "{without_gpu}");
        }
        assert_eq!(select_indices("amd"), [1, 2, 3]);
        assert_eq!(select_indices("intel"), [0; 0]);
    }
}

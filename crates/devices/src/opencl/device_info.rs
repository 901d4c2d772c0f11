//! The identity and limits that a driver reports for a device.

use codegen::KernelDialect;
use opencl_sys::*;

use super::driver::DeviceId;
use super::local_memory::create_nvidia_dialect;
use crate::cl_error::ClError;
use crate::pci_address::PciAddress;

const MAX_NVIDIA_LOCAL_KIB: usize = 227;
/// The kernel dialect of an H100, which has the most local memory.
pub(super) const H100_DIALECT: KernelDialect = create_nvidia_dialect(MAX_NVIDIA_LOCAL_KIB << 10, 9);

/// The hardware type of an OpenCL device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceType {
    /// A graphics processor.
    Gpu,
    /// Neither a GPU nor a CPU.
    Accelerator,
    /// The host's processor, or a simulator on it.
    Cpu,
}

/// The device limits that determine launch sizes.
#[derive(Clone, Copy, Debug)]
pub struct DeviceLimits {
    /// The hardware type.
    pub kind: DeviceType,
    /// The number of compute units.
    pub compute_units: u64,
    /// The total size of global memory.
    pub memory_bytes: u64,
    /// The maximum size of one buffer.
    pub max_buffer_bytes: u64,
    /// The maximum work-group size.
    pub max_group_size: usize,
}

/// A device's identity and limits.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The board's name, or else the chip's.
    pub name: String,
    /// The chip's name.
    pub chip: String,
    /// The vendor's name.
    pub vendor: String,
    /// The name of its platform.
    pub platform: String,
    /// The driver's version.
    pub driver_version: String,
    /// The OpenCL version string.
    pub opencl_version: String,
    /// The PCI address, if the driver reports it.
    pub pci_address: Option<PciAddress>,
    /// The limits that determine launch sizes.
    pub limits: DeviceLimits,
    /// The local memory size that the driver reports.
    pub local_bytes: usize,
    /// The compute capability, on NVIDIA's own driver only.
    pub nvidia_capability: Option<(u64, u64)>,
}

impl DeviceInfo {
    pub(super) fn query(device: DeviceId) -> Result<Self, ClError> {
        let query_text = |key| device.query_info(key).map(|info| info.to_text());
        let query_integer = |key| device.query_info(key).map(|info| info.to_integer());
        let extensions = query_text(CL_DEVICE_EXTENSIONS)?;
        let query_extension = |extension, key| {
            let is_supported = extensions.split(' ').any(|name| name == extension);
            is_supported.then(|| device.query_info(key).ok()).flatten()
        };
        let query_amd = |key| query_extension("cl_amd_device_attribute_query", key);
        let query_nvidia =
            |key| Some(query_extension("cl_nv_device_attribute_query", key)?.to_integer());

        let pci_address = query_extension("cl_khr_pci_bus_info", CL_DEVICE_PCI_BUS_INFO_KHR)
            .and_then(|info| PciAddress::from_khronos(&info.0))
            .or_else(|| PciAddress::from_amd(&query_amd(CL_DEVICE_TOPOLOGY_AMD)?.0))
            .or_else(|| {
                let (bus, slot) =
                    (query_nvidia(CL_DEVICE_PCI_BUS_ID_NV), query_nvidia(CL_DEVICE_PCI_SLOT_ID_NV));
                Some(PciAddress::from_nvidia(bus?, slot?))
            });
        let kind = match query_integer(CL_DEVICE_TYPE)? {
            // Simulators report all device types at once.
            types if types & CL_DEVICE_TYPE_CPU != 0 => DeviceType::Cpu,
            types if types & CL_DEVICE_TYPE_GPU != 0 => DeviceType::Gpu,
            _ => DeviceType::Accelerator,
        };
        let chip = query_text(CL_DEVICE_NAME)?;
        let board = query_amd(CL_DEVICE_BOARD_NAME_AMD).map(|info| info.to_text());
        let platform = device.platform.query_info(CL_PLATFORM_NAME)?.to_text();
        Ok(Self {
            name: board.filter(|name| !name.is_empty()).unwrap_or_else(|| chip.clone()),
            chip,
            vendor: query_text(CL_DEVICE_VENDOR)?,
            driver_version: query_text(CL_DRIVER_VERSION)?,
            opencl_version: query_text(CL_DEVICE_VERSION)?,
            pci_address,
            limits: DeviceLimits {
                kind,
                compute_units: query_integer(CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1),
                memory_bytes: query_integer(CL_DEVICE_GLOBAL_MEM_SIZE)?,
                max_buffer_bytes: query_integer(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
                max_group_size: query_integer(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.max(1) as usize,
            },
            local_bytes: query_integer(CL_DEVICE_LOCAL_MEM_SIZE)? as usize,
            nvidia_capability: query_nvidia(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)
                .zip(query_nvidia(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV))
                .filter(|_| platform.starts_with("NVIDIA")),
            platform,
        })
    }

    /// Returns whether the driver may reset `device` during a long kernel. Only NVIDIA's driver
    /// can be queried, so every other GPU is assumed to have a timeout.
    pub(super) fn query_execution_timeout(&self, device: DeviceId) -> bool {
        let value = self
            .nvidia_capability
            .and_then(|_| device.query_info(CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV).ok());
        value.map_or(self.limits.kind == DeviceType::Gpu, |value| value.to_integer() != 0)
    }

    /// Returns the NVIDIA dialects to try: with the chip's actual local memory size, then with the
    /// reported size.
    pub(super) fn list_nvidia_dialects(&self) -> Vec<KernelDialect> {
        let actual_bytes = self.nvidia_capability.and_then(get_nvidia_local_bytes);
        let sizes =
            actual_bytes.filter(|&actual_bytes| actual_bytes > self.local_bytes).into_iter();
        let generation = self.nvidia_capability.map_or(0, |(major, _)| major);
        let kernel_dialect = |capacity_bytes| create_nvidia_dialect(capacity_bytes, generation);
        sizes.chain([self.local_bytes]).map(kernel_dialect).collect()
    }
}

/// Returns the local memory available to one work-group. The driver reports 48 KiB for all of these
/// chips.
fn get_nvidia_local_bytes(capability: (u64, u64)) -> Option<usize> {
    let kibibytes = match capability {
        (9 | 10, _) => MAX_NVIDIA_LOCAL_KIB,
        (8, 0 | 7) => 163,
        (8, 6 | 9) | (12, _) => 99,
        (7, 0) => 96,
        (7, 5) => 64,
        _ => return None,
    };
    Some(kibibytes << 10)
}

//! The trait that the CPU and OpenCL devices implement.

use adit_core::{Algorithm, Context, Digest};

use crate::error::DeviceError;
use crate::opencl::OpenClDevice;
use crate::pci_address::PciAddress;
use crate::worker::Worker;
use crate::worker_config::WorkerConfig;

/// A mining device: the CPU with all its threads, or one OpenCL device.
pub trait PhysicalDevice: Send + Sync {
    /// A short name for logs, such as `cpu` or `gpu0`.
    fn label(&self) -> &str;

    /// The vendor's product name.
    fn name(&self) -> &str {
        self.label()
    }

    /// Returns the underlying OpenCL device, with its device information and settings.
    fn opencl(&self) -> Option<&OpenClDevice> {
        None
    }

    /// The PCI address, by which the device's sensors are found.
    fn pci_address(&self) -> Option<PciAddress> {
        self.opencl()?.info.pci_address
    }

    /// Whether the device has an implementation of `algorithm`. Never calls a driver.
    fn supports(&self, _algorithm: Algorithm) -> bool {
        true
    }

    /// Builds kernels, allocates memory and runs the known-answer test, which may take seconds.
    /// `config` replaces the launch sizes in the device's own settings.
    fn create_worker(
        &self,
        algorithm: Algorithm,
        config: &WorkerConfig,
    ) -> Result<Box<dyn Worker>, DeviceError>;

    /// Calls [`Self::create_worker`] with the launch sizes in the device's own settings.
    fn create_default_worker(&self, algorithm: Algorithm) -> Result<Box<dyn Worker>, DeviceError> {
        let config = self.opencl().map(|device| device.settings.worker.clone());
        self.create_worker(algorithm, &config.unwrap_or_default())
    }

    /// Returns a counter that advances while [`Self::create_worker`] makes progress. Never blocks.
    fn count_build_steps(&self) -> u64 {
        self.opencl().map_or(0, |_| OpenClDevice::count_compiler_steps())
    }

    /// Computes the digest of each header in its context, with the code that mines.
    fn compute_digests(
        &self,
        algorithm: Algorithm,
        inputs: &[(Vec<u8>, Context)],
    ) -> Result<Vec<Digest>, DeviceError>;
}

impl PhysicalDevice for OpenClDevice {
    fn label(&self) -> &str {
        &self.label
    }

    fn name(&self) -> &str {
        &self.info.name
    }

    fn opencl(&self) -> Option<&Self> {
        Some(self)
    }

    fn supports(&self, algorithm: Algorithm) -> bool {
        algorithm.solver().gpu().is_some()
    }

    fn create_worker(
        &self,
        algorithm: Algorithm,
        config: &WorkerConfig,
    ) -> Result<Box<dyn Worker>, DeviceError> {
        self.create_queue_workers(algorithm, config)
    }

    fn compute_digests(
        &self,
        algorithm: Algorithm,
        inputs: &[(Vec<u8>, Context)],
    ) -> Result<Vec<Digest>, DeviceError> {
        self.compute_digests_on_queue(algorithm, inputs)
    }
}

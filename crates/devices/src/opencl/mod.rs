//! OpenCL devices of every vendor, through a loader that is opened at run time.

mod build;
mod build_process;
mod cache_eviction;
mod dag_builder;
mod dataset;
mod dataset_buffers;
mod device;
mod device_info;
mod dialect;
mod discovery;
mod driver;
mod execution_timeout;
mod generation;
mod hopper_target;
mod kernel_cache;
mod kernel_override;
mod launcher;
mod listing;
mod local_memory;
mod operations;
mod probes;
mod program_cache;
mod queue_pipeline;
mod queue_worker;
mod roofline;
mod settings;
mod setup;
mod sizing;
#[cfg(test)]
mod template_tests;
#[cfg(test)]
mod test_support;
mod text_file;
mod tuner;
mod tuning_file;

pub use crate::cl_error::ClError;
pub use crate::intensity::Intensity;
pub use crate::pci_address::PciAddress;
pub use build_process::BuildProcess;
pub use device::OpenClDevice;
pub use device_info::{DeviceInfo, DeviceLimits, DeviceType};
pub use dialect::Dialect;
pub use discovery::discover;
pub use kernel_cache::get_default_cache_directory;
pub use kernel_override::KernelOverride;
pub use listing::Listing;
pub use operations::create_generic_listing;
pub use roofline::{ResourceLoad, Roofline};
pub use settings::Settings;
pub use tuner::{TunedParameter, TuningBudget, TuningResult};
pub use tuning_file::{TuningFile, get_default_tuning_path};

//! The CPU as a mining device.

mod affinity;
mod dataset_plan;
mod dataset_worker;
mod device;
mod memory_budget;
mod shared_dataset;
mod thread_layout;
mod threads;
mod worker;

pub use dataset_plan::CpuDatasetMode;
pub use device::Cpu;
pub use threads::CpuThreads;

//! Mining devices, the CPU and OpenCL devices, and the workers that mine on them.

mod batch_sizer;
mod benchmark;
mod cl_error;
mod cpu;
mod device;
mod error;
mod intensity;
mod known_answer;
mod nonce_search;
pub mod opencl;
mod pci_address;
pub mod sensors;
mod worker;
mod worker_config;
mod worker_threads;

pub use benchmark::{BenchmarkResult, run_benchmark};
pub use cpu::{Cpu, CpuDatasetMode, CpuThreads};
pub use device::PhysicalDevice;
pub use error::DeviceError;
pub use worker::{BatchAllocation, KernelProfile, WorkSource, Worker};
pub use worker_config::WorkerConfig;

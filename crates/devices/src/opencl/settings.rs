//! The user's settings for one OpenCL device.

use std::path::PathBuf;
use std::sync::Arc;

use super::build_process::BuildProcess;
use super::dialect::Dialect;
use super::kernel_override::KernelOverride;
use super::tuning_file::TuningFile;
use crate::worker_config::WorkerConfig;

/// The settings of one device. By default every value is automatic, and no kernel is cached.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The only kernel dialect to try.
    pub dialect: Option<Dialect>,
    /// The launch sizes.
    pub worker: WorkerConfig,
    /// The directory of the kernel cache.
    pub cache_directory: Option<PathBuf>,
    /// The subprocess that builds long kernels in parallel with the others.
    pub build_process: Option<BuildProcess>,
    /// Tuned values for the launch sizes that are automatic.
    pub tuning_file: Option<Arc<TuningFile>>,
    /// Sources that replace the generated ones.
    pub kernel_override: Option<Arc<KernelOverride>>,
    /// Whether to measure each kernel's execution time.
    pub profile: bool,
}

impl Settings {
    /// Returns these settings with every launch size replaced by that of `config`.
    pub fn with_worker_config(&self, config: &WorkerConfig) -> Self {
        Self { worker: config.clone(), ..self.clone() }
    }
}

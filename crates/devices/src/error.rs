//! The error type of devices and workers.

use crate::cl_error::ClError;

/// A failure of a device or worker.
#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    /// The algorithm rejected an input.
    #[error(transparent)]
    Algorithm(#[from] adit_core::AlgorithmError),
    /// The OpenCL library given by `--opencl-loader` cannot be loaded.
    #[error("cannot use {} as the OpenCL loader: {reason}", .path.display())]
    Loader {
        /// The library's path.
        path: std::path::PathBuf,
        /// The operating system's error message.
        reason: String,
    },
    /// The tuning file or the kernel override file is unusable.
    #[error("cannot use {} as the {role}: {reason}", .path.display())]
    File {
        /// The kind of file, for the message.
        role: &'static str,
        /// The file's path.
        path: std::path::PathBuf,
        /// The cause.
        reason: String,
    },
    /// The device cannot run these settings: a tuner candidate that exceeds a limit, or a launch
    /// that would exceed the execution timeout.
    #[error("{0}")]
    UnsupportedSettings(String),
    /// An OpenCL call failed.
    #[error(transparent)]
    OpenCl(#[from] ClError),
    /// A kernel failed to compile.
    #[error("kernel {kernel}: {error}; the build log says:\n{log}")]
    Build {
        /// The kernel's name.
        kernel: String,
        /// The status of `clBuildProgram`.
        error: ClError,
        /// The build log.
        log: String,
    },
    /// A kernel's work-group size exceeds the resources of a compute unit.
    #[error("kernel {kernel} cannot run in work-groups of {size}")]
    GroupTooLarge {
        /// The kernel's name.
        kernel: String,
        /// Its work-group size.
        size: usize,
    },
    /// The device has insufficient memory for a single hash.
    #[error("needs {} MiB of memory, and can have only {} MiB", .needed.div_ceil(1 << 20), .usable >> 20)]
    TooLittleMemory {
        /// The bytes required by the smallest launch.
        needed: u64,
        /// The bytes that Adit may allocate.
        usable: u64,
    },
    /// A job's DAG or scratchpad exceeds the device's memory. That of another job may fit.
    #[error("the dataset takes {} MiB, which exceeds the device's available memory", .bytes.div_ceil(1 << 20))]
    DatasetTooLarge {
        /// The dataset's size.
        bytes: u64,
    },
    /// The program of a block height does not fit the buffers that all heights share.
    #[error("the kernels of height {height} differ in size from those that were tested")]
    ProgramSizeMismatch {
        /// The block height.
        height: u64,
    },
    /// The device computed an incorrect result (a hardware error).
    #[error("wrong answer: {0}")]
    WrongAnswer(String),
    /// A thread could not be spawned.
    #[error("cannot start a thread: {0}")]
    Thread(std::io::Error),
}

impl DeviceError {
    /// Whether the work exceeds the capabilities of an otherwise healthy device, so that a retry
    /// cannot succeed.
    pub fn is_unsupported_work(&self) -> bool {
        matches!(
            self,
            Self::Build { .. }
                | Self::File { .. }
                | Self::UnsupportedSettings(_)
                | Self::GroupTooLarge { .. }
                | Self::TooLittleMemory { .. }
                | Self::DatasetTooLarge { .. }
        )
    }
}

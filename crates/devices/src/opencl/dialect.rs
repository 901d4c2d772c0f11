//! The names of the kernel dialects.

use codegen::KernelDialect;

/// A kernel dialect, without the parameters that depend on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Strict OpenCL C 1.2.
    Portable,
    /// With inline PTX.
    Nvidia,
}

/// Returns the dialect's name in tuning files and kernel listings.
pub(super) fn get_dialect_name(kernel_dialect: KernelDialect) -> String {
    match kernel_dialect {
        KernelDialect::Portable => "portable".to_owned(),
        KernelDialect::Nvidia { local_bytes, .. } => {
            format!("nvidia, {} KiB", local_bytes.div_ceil(1 << 10))
        }
    }
}

/// Returns the dialect's name in log messages.
pub(super) fn describe_dialect(kernel_dialect: KernelDialect) -> String {
    match kernel_dialect {
        KernelDialect::Portable => "the portable dialect".to_owned(),
        KernelDialect::Nvidia { local_bytes, .. } => {
            format!("the NVIDIA dialect with {} KiB of local memory", local_bytes.div_ceil(1 << 10))
        }
    }
}

//! The panel kernels of each CPU level.

use adit_core::Level;

use super::kernel::PanelKernel;

impl PanelKernel {
    /// Returns the kernels that `level` permits, from the scalar definition to the fastest.
    pub fn list_available(level: Level) -> Vec<Self> {
        let mut kernels = vec![Self::SCALAR];
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        kernels.extend(super::simd::list_kernels(level));
        kernels
    }
}

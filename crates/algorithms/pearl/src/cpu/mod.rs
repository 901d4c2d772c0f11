//! Mining on a CPU.
#![allow(
    clippy::needless_range_loop,
    reason = "`zip` is not inlined across codegen units, so it keeps vectors out of registers"
)]

mod hasher;
mod kernel;
mod kernel_selection;
mod panel;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[allow(unsafe_code, reason = "vector instructions")]
mod simd;
mod tile_multiplier;

pub(crate) use hasher::PearlHasher;
pub use kernel::PanelKernel;
pub use panel::{PANEL_WIDTH, PanelWords};

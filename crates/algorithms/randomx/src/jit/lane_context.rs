//! The memory and the registers through which Rust and a compiled program exchange state.
//!
//! | Register | Contents |
//! |---|---|
//! | `rdi` | the running lane's [`LaneContext`] |
//! | `rsi` | its scratchpad |
//! | `ebx`, `ebp` | `ma`, `mx` |
//! | `r8` to `r15` | group R |
//! | `xmm0` to `xmm11` | groups F, E and A |
//! | `xmm13` to `xmm15` | `e_and_mask`, `e_or_mask`, `scale_mask` |
//! | `rax`, `rcx`, `rdx`, `xmm12` | temporaries |

use crate::memory::Line;
use crate::rounding::RoundingMode;

/// The state of one lane. The fields up to `registers` are read as aligned vectors.
#[derive(Clone, Default)]
#[repr(C, align(64))]
pub(super) struct LaneContext {
    /// The MXCSR value of each rounding mode. It is the first field, so that the mode alone indexes
    /// it.
    pub mxcsr_values: [u32; 4],
    pub e_and_mask: [u64; 2],
    pub e_or_mask: [u64; 2],
    pub scale_mask: [u64; 2],
    pub registers: [Line; 4],
    /// The lane's rounding mode, as `fprc` encodes it.
    pub rounding: u32,
    pub remaining_iterations: u32,
    /// `ma` and `mx`, while the lane is suspended.
    pub item_addresses: [u32; 2],
    /// The item addresses of this iteration, saved until all lanes have run their programs.
    pub prefetch_address: u32,
    pub read_address: u32,
    /// The two lines of the scratchpad that this iteration reads and writes.
    pub lines: [usize; 2],
    pub scratchpad: usize,
    /// The address of the program's first item in fast mode, and of the cache in light mode.
    pub items: usize,
    /// In light mode, the address of the function that computes an item.
    pub item_function: usize,
    pub saved_mxcsr: u32,
    /// In light mode, the last computed item.
    pub item: Line,
}

/// The offset of a field from `rdi`.
macro_rules! field_offset {
    ($name:ident) => {
        std::mem::offset_of!(crate::jit::lane_context::LaneContext, $name) as i32
    };
}
pub(super) use field_offset;

/// Returns the MXCSR value of `mode`, with every exception masked. x86 numbers the modes as RandomX
/// does.
pub(super) const fn encode_mxcsr(mode: RoundingMode) -> u32 {
    0x9fc0 | (mode as u32) << 13
}

//! Machine code that is generated at run time, for the inner loop of a hash.
#![allow(unsafe_code)]

use std::marker::PhantomData;

/// The entry point of x86-64 code that takes nine 32-bit words in [`Self::REGISTERS`] and changes
/// the first four. It borrows the code's memory, so it cannot outlive the next write:
///
/// ```compile_fail,E0502
/// let mut memory = vec![0xc3];
/// let routine = unsafe { lanes::Routine::new(&memory, memory.as_ptr()) };
/// memory.clear();
/// println!("{routine:?}");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Routine<'a> {
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    address: usize,
    memory: PhantomData<&'a [u8]>,
}

impl<'a> Routine<'a> {
    /// The x86-64 register number of each word. Besides the first four, the code may clobber only
    /// `rcx`.
    pub const REGISTERS: [u8; 9] = [8, 9, 10, 11, 0, 2, 6, 7, 12];

    /// Creates an entry point that borrows `_memory`, the owner of the code.
    ///
    /// # Safety
    ///
    /// `entry` must point to executable code that follows this calling convention, accesses no
    /// memory and returns. The code must stay unchanged while `_memory` is borrowed.
    pub unsafe fn new<T>(_memory: &'a T, entry: *const u8) -> Self {
        Self { address: entry.expose_provenance(), memory: PhantomData }
    }

    /// Calls the code. The C calling convention would make the caller save every vector register.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn call(self, [mut a, mut b, mut c, mut d, e, f, g, h, i]: [u32; 9]) -> [u32; 4] {
        // SAFETY: `new` requires this convention, and the stack has room for a return address.
        unsafe {
            std::arch::asm!(
                "call rcx",
                inout("rcx") self.address => _,
                inout("r8") a, inout("r9") b, inout("r10") c, inout("r11") d,
                in("rax") e, in("rdx") f, in("rsi") g, in("rdi") h, in("r12") i,
                // Not `pure` or `nomem`: the result depends on the code, which is rewritten in place.
                options(readonly),
            );
        }
        [a, b, c, d]
    }
}

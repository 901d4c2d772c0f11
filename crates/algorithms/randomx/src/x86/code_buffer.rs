//! The machine-code buffer, and the instruction sequences that both JIT compilers use.

use dynasmrt::{AssemblyOffset, DynasmApi};

/// Appends instructions. In all generated code, `r8` to `r15` hold RandomX's integer registers.
macro_rules! emit {
    ($code:expr; $($instructions:tt)*) => {
        dynasmrt::dynasm!($code; .arch x64; $($instructions)*)
    };
}
pub(crate) use emit;

/// A machine-code buffer. dynasm's own buffer costs a function call per byte, and a hash emits
/// thousands.
#[derive(Default)]
pub(crate) struct CodeBuffer(pub Vec<u8>);

impl Extend<u8> for CodeBuffer {
    #[inline(always)]
    fn extend<T: IntoIterator<Item = u8>>(&mut self, bytes: T) {
        self.0.extend(bytes);
    }
}

impl<'a> Extend<&'a u8> for CodeBuffer {
    #[inline(always)]
    fn extend<T: IntoIterator<Item = &'a u8>>(&mut self, bytes: T) {
        self.0.extend(bytes);
    }
}

impl DynasmApi for CodeBuffer {
    fn offset(&self) -> AssemblyOffset {
        AssemblyOffset(self.0.len())
    }

    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.0.extend_from_slice(&[byte]);
    }

    fn align(&mut self, alignment: usize, with: u8) {
        self.0.resize(self.0.len().next_multiple_of(alignment), with);
    }
}

/// Returns the x86 register number of RandomX's integer `register`.
pub(crate) fn map_integer_register(register: u8) -> u8 {
    8 + register % 8
}

impl CodeBuffer {
    /// Returns the displacement of a six-byte jump from the current offset to `target`.
    #[inline(always)]
    pub fn compute_jump_displacement(&self, target: usize) -> i32 {
        target as i32 - (self.0.len() as i32 + 6)
    }

    /// Patches the two-byte jump that ends at `jump_end` to target the current offset.
    pub fn patch_jump(&mut self, jump_end: usize) {
        self.0[jump_end - 1] = (self.0.len() - jump_end) as u8;
    }

    /// Emits `dst += (src << shift) + displacement`, for two of `r8` to `r15`.
    #[inline(always)]
    pub fn emit_add_shifted(&mut self, dst: u8, src: u8, shift: u8, displacement: i32) {
        // dynasm requires the scale at compile time, and adds a displacement to a dynamic base
        // register, which doubles the latency on some CPUs. So this `lea` is encoded manually.
        let (dst, src) = (dst % 8, src % 8);
        let has_displacement = displacement != 0 || dst == 5;
        let operands =
            [u8::from(has_displacement) << 7 | dst << 3 | 4, shift << 6 | src << 3 | dst];
        self.extend(&[0x4f, 0x8d, operands[0], operands[1]]);
        if has_displacement {
            self.push_i32(displacement);
        }
    }

    /// Emits code that sets `dst` to the high word of its product with `src`. Clobbers `rax` and
    /// `rdx`.
    #[inline(always)]
    pub fn emit_mul_high(&mut self, dst: u8, src: u8, is_signed: bool) {
        emit!(self; mov rax, Rq(dst));
        match is_signed {
            true => emit!(self; imul Rq(src)),
            false => emit!(self; mul Rq(src)),
        }
        emit!(self; mov Rq(dst), rdx);
    }
}

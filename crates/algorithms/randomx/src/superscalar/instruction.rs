//! The constants, instructions and programs of SuperscalarHash.

use crate::memory::Line;

/// An item's first register is initialised to its index plus 1, multiplied by this.
pub(crate) const INITIAL_MULTIPLIER: u64 = 6364136223846793005;
/// The value that is XORed with the first register to initialise each register.
pub(crate) const INITIAL_XOR_CONSTANTS: Line = [
    0,
    9298411001130361340,
    12065312585734608966,
    9306329213124626780,
    5281919268842080866,
    10536153434571861004,
    3398623926847679864,
    9549104520008361294,
];

/// The operation that an instruction applies to its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SuperscalarOp {
    Sub,
    Xor,
    AddShifted(u8),
    Mul,
    RotateRight(u8),
    AddImmediate(i32),
    XorImmediate(i32),
    MulHigh,
    SignedMulHigh,
    MulReciprocal(u64),
}

/// One instruction. If it has no source operand, `src` equals `dst`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SuperscalarInstruction {
    pub op: SuperscalarOp,
    pub dst: u8,
    pub src: u8,
}

/// One instance of SuperscalarHash.
pub(crate) struct SuperscalarProgram {
    pub instructions: Vec<SuperscalarInstruction>,
    /// The register that selects the next cache line.
    pub address_register: u8,
}

#[inline(always)]
pub(crate) fn mul_high(a: u64, b: u64) -> u64 {
    ((u128::from(a) * u128::from(b)) >> 64) as u64
}

#[inline(always)]
pub(crate) fn signed_mul_high(a: u64, b: u64) -> u64 {
    ((i128::from(a as i64) * i128::from(b as i64)) >> 64) as u64
}

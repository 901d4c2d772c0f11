//! The operations of the virtual machine, and their opcodes (5).

/// The operation of an instruction. `Memory` marks an operand from the scratchpad, and `Immediate`
/// the immediate that replaces a source register which is also the destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    AddShifted,
    AddMemory,
    Sub,
    SubImmediate,
    SubMemory,
    Mul,
    MulImmediate,
    MulMemory,
    MulHigh,
    MulHighMemory,
    SignedMulHigh,
    SignedMulHighMemory,
    MulReciprocal,
    Negate,
    Xor,
    XorImmediate,
    XorMemory,
    RotateRight,
    RotateRightImmediate,
    RotateLeft,
    RotateLeftImmediate,
    Swap,
    // Of the remaining operations, only `Branch` writes an integer register.
    FloatSwap,
    FloatAdd,
    FloatAddMemory,
    FloatSub,
    FloatSubMemory,
    FloatScale,
    FloatMul,
    FloatDivMemory,
    FloatSqrt,
    Branch,
    SetRounding,
    Store,
    Nop,
}

/// The number of the 256 opcodes that encode each operation, in opcode order.
#[rustfmt::skip]
const FREQUENCIES: [(Op, usize); 29] = {
    use Op::*;
    [
        (AddShifted, 16), (AddMemory, 7), (Sub, 16), (SubMemory, 7), (Mul, 16), (MulMemory, 4),
        (MulHigh, 4), (MulHighMemory, 1), (SignedMulHigh, 4), (SignedMulHighMemory, 1),
        (MulReciprocal, 8), (Negate, 2), (Xor, 15), (XorMemory, 5), (RotateRight, 8),
        (RotateLeft, 2), (Swap, 4), (FloatSwap, 4), (FloatAdd, 16), (FloatAddMemory, 5),
        (FloatSub, 16), (FloatSubMemory, 5), (FloatScale, 6), (FloatMul, 32), (FloatDivMemory, 4),
        (FloatSqrt, 6), (Branch, 25), (SetRounding, 1), (Store, 16),
    ]
};

/// Each opcode's operation with distinct source and destination registers, and with equal ones.
#[derive(Debug)]
pub(crate) struct Opcodes(pub [[Op; 2]; 256]);

impl Opcodes {
    /// Builds the table from the default frequencies and `overrides`. It fails to compile unless
    /// they sum to 256.
    pub const fn with_frequencies(overrides: &[(Op, usize)]) -> Self {
        let mut table = [[Op::Nop; 2]; 256];
        let (mut opcode, mut row) = (0, 0);
        while row < FREQUENCIES.len() {
            let (op, mut count) = FREQUENCIES[row];
            let mut override_index = 0;
            while override_index < overrides.len() {
                if overrides[override_index].0 as u8 == op as u8 {
                    count = overrides[override_index].1;
                }
                override_index += 1;
            }
            while count > 0 {
                table[opcode] = [op, op.with_equal_registers()];
                (opcode, count) = (opcode + 1, count - 1);
            }
            row += 1;
        }
        assert!(opcode == table.len());
        Self(table)
    }
}

impl Op {
    const fn with_equal_registers(self) -> Self {
        match self {
            Self::Sub => Self::SubImmediate,
            Self::Mul => Self::MulImmediate,
            Self::Xor => Self::XorImmediate,
            Self::RotateRight => Self::RotateRightImmediate,
            Self::RotateLeft => Self::RotateLeftImmediate,
            Self::Swap => Self::Nop,
            other => other,
        }
    }

    pub fn is_integer(self) -> bool {
        self as u8 <= Self::Swap as u8
    }
}

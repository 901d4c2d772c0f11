//! Decodes random bytes to a program (4.5 and 5), for both the interpreter and the JIT.

use std::hint::select_unpredictable;

use crate::memory::{DATASET_BASE_BYTES, DATASET_EXTRA_ITEMS, LINE_BYTES};
use crate::opcode::Op;
use crate::parameters::RandomxParameters;

/// The number of configuration words that precede the instructions.
pub(crate) const CONFIGURATION_WORDS: usize = 16;
/// Masks an address to an item in the part of the dataset that one program reads.
pub(crate) const ITEM_ADDRESS_MASK: u32 = (DATASET_BASE_BYTES - LINE_BYTES) as u32;
/// The bits of a converted integer that are preserved in a group E value.
pub(crate) const E_AND_MASK: u64 = (1 << 56) - 1;
/// The bits that [`Op::FloatScale`] flips.
pub(crate) const SCALE_MASK: u64 = 0x80f0 << 48;

/// One decoded instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub op: Op,
    /// Below 8, like `src`. A floating-point register index is this modulo 4.
    pub dst: u8,
    pub src: u8,
    modifier: u8,
    pub imm: i32,
    /// The mask of the scratchpad address, for an instruction with a memory operand.
    pub address_mask: u32,
    /// The index of the instruction to which a branch jumps back.
    pub target: u32,
}

impl Instruction {
    /// The number of bits by which [`Op::AddShifted`] shifts its source.
    pub fn shift(self) -> u8 {
        self.modifier >> 2 & 3
    }

    /// The displacement that [`Op::AddShifted`] also adds.
    pub fn displacement(self) -> i32 {
        if self.dst == 5 { self.imm } else { 0 }
    }

    /// Whether an integer instruction's address is the immediate alone.
    pub fn has_fixed_address(self) -> bool {
        self.src == self.dst
    }

    /// The value that a branch adds to its register, and the mask of the bits that must then be
    /// zero for it to be taken.
    pub fn condition(self) -> (i32, i32) {
        let lowest_bit = 8 + (self.modifier >> 4);
        ((self.imm | 1 << lowest_bit) & !(1 << (lowest_bit - 1)), 0xff << lowest_bit)
    }
}

/// Whether `divisor` is zero or a power of two, for which [`compute_reciprocal`] is not defined.
pub(crate) fn is_zero_or_power_of_two(divisor: u32) -> bool {
    divisor & divisor.wrapping_sub(1) == 0
}

/// Returns 2^x / `divisor`, for the largest x at which the result fits 64 bits (5.2.6).
pub(crate) fn compute_reciprocal(divisor: u32) -> u64 {
    ((1u128 << (64 + divisor.ilog2())) / u128::from(divisor)) as u64
}

/// A program with its configuration.
#[derive(Default)]
pub(crate) struct RandomxProgram {
    /// The bits of the constant registers, group A.
    pub constants: [[u64; 2]; 4],
    /// The address of the first item to read, `ma`, and that of the second, `mx`.
    pub item_addresses: [u32; 2],
    /// The two registers that select scratchpad lines, and the two that select dataset items.
    pub address_registers: [u8; 4],
    /// The index of the item at address zero.
    pub dataset_offset: u32,
    /// The bits that are set in each half of a group E value.
    pub e_or_mask: [u64; 2],
    pub instructions: Vec<Instruction>,
}

impl RandomxProgram {
    /// Replaces this program with the one that `words` encode.
    pub fn decode(&mut self, parameters: &RandomxParameters, words: &[u64]) {
        let (configuration, code) = words.split_at(CONFIGURATION_WORDS);
        let constant = |word: u64| (1023 + (word >> 59)) << 52 | word & ((1 << 52) - 1);
        self.constants =
            std::array::from_fn(|i| [0, 1].map(|half| constant(configuration[2 * i + half])));
        self.item_addresses = [8, 10].map(|i| configuration[i] as u32 & ITEM_ADDRESS_MASK);
        self.address_registers = [0, 1, 2, 3].map(|i| 2 * i + (configuration[12] >> i & 1) as u8);
        self.dataset_offset = (configuration[13] % (DATASET_EXTRA_ITEMS as u64 + 1)) as u32;
        self.e_or_mask = [14, 15]
            .map(|i| (0x30 | configuration[i] >> 60) << 56 | configuration[i] & ((1 << 22) - 1));
        self.decode_instructions(parameters, code);
    }

    /// Does not branch on the operation, because the CPU would mispredict most such branches.
    fn decode_instructions(&mut self, parameters: &RandomxParameters, code: &[u64]) {
        let [l1_mask, l2_mask, l3_mask] = parameters.level_bytes.map(|bytes| bytes - 8);
        // The ninth element is a dummy, for instructions that write no register.
        let mut after_last_write = [0; 9];
        let mut after_last_branch = 0;
        self.instructions.clear();
        self.instructions.extend((1..).zip(code).map(|(next_index, &word)| {
            let [opcode, dst, src, modifier, ..] = word.to_le_bytes();
            let (dst, src, imm) = (dst % 8, src % 8, (word >> 32) as i32);
            let op = parameters.opcodes.0[usize::from(opcode)][usize::from(dst == src)];
            let is_nop = (op == Op::MulReciprocal) & is_zero_or_power_of_two(imm as u32);
            let op = select_unpredictable(is_nop, Op::Nop, op);

            let uses_l3 =
                op.is_integer() & (dst == src) | (op == Op::Store) & (modifier >> 4 >= 14);
            let l1_or_l2_mask = select_unpredictable(modifier % 4 == 0, l2_mask, l1_mask);
            let address_mask = select_unpredictable(uses_l3, l3_mask, l1_or_l2_mask);

            let target = after_last_write[usize::from(dst)].max(after_last_branch);
            after_last_write[usize::from(select_unpredictable(op.is_integer(), dst, 8))] =
                next_index;
            after_last_write[usize::from(select_unpredictable(op == Op::Swap, src, 8))] =
                next_index;
            after_last_branch =
                select_unpredictable(op == Op::Branch, next_index, after_last_branch);
            Instruction { op, dst, src, modifier, imm, address_mask, target }
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_match_the_published_values() {
        let test_vectors = [
            (3, 12297829382473034410),
            (13, 11351842506898185609),
            (33, 17887751829051686415),
            (65537, 18446462603027742720),
            (15000001, 10316166306300415204),
            (3845182035, 10302264209224146340),
            (0xffffffff, 9223372039002259456),
        ];
        for (divisor, expected) in test_vectors {
            assert_eq!(compute_reciprocal(divisor), expected);
        }
    }
}

//! Computes dataset items from the cache (7.3), singly or in batches.
//!
//! Each instruction is applied to all items of a batch before the next. That amortises the cost of
//! interpreting it, lets the compiler vectorise the loops, and prefetches each cache line long
//! before its use.

use crate::memory::{CACHE_LINES, Line, prefetch_line};
use crate::superscalar::instruction::{
    INITIAL_MULTIPLIER, INITIAL_XOR_CONSTANTS, SuperscalarInstruction, SuperscalarOp,
    SuperscalarProgram, mul_high, signed_mul_high,
};

/// The number of items in a batch: enough to amortise instruction dispatch, and few enough for the
/// L1 cache.
pub(crate) const BATCH_ITEMS: usize = 128;
/// The number of consecutive prefetches, whose address translations overlap.
const PREFETCH_BURST: usize = 16;

/// The inputs from which items are computed.
#[derive(Clone, Copy)]
pub(crate) struct ItemGenerator<'a> {
    /// The cache's [`CACHE_LINES`] lines.
    pub lines: &'a [Line],
    pub programs: &'a [SuperscalarProgram],
}

/// One register of `N` items.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Row<const N: usize>(pub [u64; N]);

impl ItemGenerator<'_> {
    /// Computes the item at `index` with portable code.
    pub fn compute_item(self, index: u64) -> Line {
        let mut item = [[0; 8]];
        self.compute_items(index, &mut item, multiply_rows_high);
        item[0]
    }

    /// Computes `N` items from `first_index`. `multiply_high` is [`multiply_rows_high`], or a SIMD
    /// implementation of it.
    #[inline(always)]
    pub fn compute_items<const N: usize>(
        self,
        first_index: u64,
        items: &mut [Line; N],
        multiply_high: impl Fn(&mut Row<N>, &Row<N>, bool),
    ) {
        let lines = &self.lines[..CACHE_LINES];
        let mut addresses: [u64; N] = std::array::from_fn(|i| first_index + i as u64);
        let mut rows = [Row([0; N]); 8];
        for (row, xor_constant) in rows.iter_mut().zip(INITIAL_XOR_CONSTANTS) {
            for (value, index) in row.0.iter_mut().zip(&addresses) {
                *value = (index + 1).wrapping_mul(INITIAL_MULTIPLIER) ^ xor_constant;
            }
        }
        for program in self.programs {
            let line = |address: u64| &lines[address as usize % CACHE_LINES];
            let mut pending_prefetches = addresses.chunks(PREFETCH_BURST);
            for instructions in program.instructions.chunks(2 * PREFETCH_BURST) {
                for &address in pending_prefetches.next().unwrap_or_default() {
                    prefetch_line(line(address));
                }
                for &instruction in instructions {
                    execute_instruction(instruction, &mut rows, &multiply_high);
                }
            }
            for (i, &address) in addresses.iter().enumerate() {
                for (row, word) in rows.iter_mut().zip(line(address)) {
                    row.0[i] ^= word;
                }
            }
            addresses = rows[usize::from(program.address_register)].0;
        }
        for (i, item) in items.iter_mut().enumerate() {
            *item = std::array::from_fn(|register| rows[register].0[i]);
        }
    }
}

#[inline(always)]
fn execute_instruction<const N: usize>(
    SuperscalarInstruction { op, dst, src }: SuperscalarInstruction,
    rows: &mut [Row<N>; 8],
    multiply_high: impl Fn(&mut Row<N>, &Row<N>, bool),
) {
    let (dst, src) = (usize::from(dst % 8), usize::from(src % 8));
    let is_signed = op == SuperscalarOp::SignedMulHigh;
    if let Ok([row, source]) = rows.get_disjoint_mut([dst, src]) {
        match op {
            SuperscalarOp::Sub => zip_rows(row, source, u64::wrapping_sub),
            SuperscalarOp::Xor => zip_rows(row, source, |a, b| a ^ b),
            SuperscalarOp::AddShifted(bits) => {
                zip_rows(row, source, |a, b| a.wrapping_add(b << bits))
            }
            SuperscalarOp::Mul => zip_rows(row, source, u64::wrapping_mul),
            _ => multiply_high(row, source, is_signed),
        }
        return;
    }
    let row = &mut rows[dst];
    match op {
        SuperscalarOp::RotateRight(bits) => map_row(row, |a| a.rotate_right(bits.into())),
        SuperscalarOp::AddImmediate(immediate) => {
            map_row(row, |a| a.wrapping_add_signed(immediate.into()))
        }
        SuperscalarOp::XorImmediate(immediate) => map_row(row, |a| a ^ i64::from(immediate) as u64),
        SuperscalarOp::MulReciprocal(factor) => map_row(row, |a| a.wrapping_mul(factor)),
        _ => multiply_high(row, &{ *row }, is_signed),
    }
}

#[inline(always)]
fn map_row<const N: usize>(row: &mut Row<N>, function: impl Fn(u64) -> u64) {
    for value in &mut row.0 {
        *value = function(*value);
    }
}

#[inline(always)]
fn zip_rows<const N: usize>(row: &mut Row<N>, source: &Row<N>, function: impl Fn(u64, u64) -> u64) {
    for (value, &other) in row.0.iter_mut().zip(&source.0) {
        *value = function(*value, other);
    }
}

/// Replaces each element of `row` with the high word of its product with that of `source`.
#[inline(always)]
pub(crate) fn multiply_rows_high<const N: usize>(
    row: &mut Row<N>,
    source: &Row<N>,
    is_signed: bool,
) {
    match is_signed {
        true => zip_rows(row, source, signed_mul_high),
        false => zip_rows(row, source, mul_high),
    }
}

//! The field on CPUs. It is exact for every input.

use std::hint::select_unpredictable;

use super::{AffineMap, EPSILON, GoldilocksBackend, LimbSum, MODULUS, REDUCTION_BIAS, TILE_SIZE};
use crate::{Backend, NarrowBackend, Scalar, ScalarWord, array, lane};

/// The integer operations from which a CPU backend's field arithmetic is built.
#[lane]
pub trait WideArithmetic: Backend {
    /// Returns the low and the high word of the 128-bit product.
    fn multiply_wide(self, a: Self::U64, b: Self::U64) -> [Self::U64; 2];

    /// [`Self::multiply_wide`] of `a` with itself.
    fn square_wide(self, a: Self::U64) -> [Self::U64; 2] {
        self.multiply_wide(a, a)
    }

    /// Returns the 64-bit product of the low halves of `a` and `b`.
    fn multiply_low_halves(self, a: Self::U64, b: Self::U64) -> Self::U64;

    /// Returns `value` where `a` < `b` as unsigned integers, and otherwise 0.
    fn select_if_less(self, a: Self::U64, b: Self::U64, value: u64) -> Self::U64;
}

#[lane]
impl WideArithmetic for Scalar {
    fn multiply_wide(self, a: Self::U64, b: Self::U64) -> [Self::U64; 2] {
        self.widening_multiply(a, b)
    }

    fn multiply_low_halves(self, a: Self::U64, b: Self::U64) -> Self::U64 {
        ScalarWord((a.0 & EPSILON) * (b.0 & EPSILON))
    }

    fn select_if_less(self, a: Self::U64, b: Self::U64, value: u64) -> Self::U64 {
        ScalarWord(select_unpredictable(a.0 < b.0, value, 0))
    }
}

/// Returns a word that is congruent to `a` + `b`, for `b` < p.
#[lane]
fn add_canonical<B: WideArithmetic>(backend: B, a: B::U64, b: B::U64) -> B::U64 {
    let sum = a + b;
    sum + backend.select_if_less(sum, b, EPSILON)
}

/// Reduces a 128-bit value, by 2⁶⁴ ≡ 2³² − 1 and 2⁹⁶ ≡ −1.
#[lane]
fn reduce_wide<B: WideArithmetic>(backend: B, [low, high]: [B::U64; 2]) -> B::U64 {
    let difference = low - (high >> 32) - backend.select_if_less(low, high >> 32, EPSILON);
    add_canonical(backend, difference, backend.multiply_low_halves(high, backend.splat(EPSILON)))
}

#[lane]
impl<B: WideArithmetic> GoldilocksBackend for B {
    type Tile = [B::U64; TILE_SIZE];

    fn add_elements(self, a: B::U64, b: B::U64) -> B::U64 {
        add_canonical(self, a, self.canonicalize(b))
    }

    fn multiply(self, a: B::U64, b: B::U64) -> B::U64 {
        reduce_wide(self, self.multiply_wide(a, b))
    }

    fn square(self, a: B::U64) -> B::U64 {
        reduce_wide(self, self.square_wide(a))
    }

    fn multiply_add(self, a: B::U64, factor: u64, addend: B::U64) -> B::U64 {
        let [low, high] = self.multiply_wide(a, self.splat(factor));
        let low = low + addend;
        reduce_wide(self, [low, high + self.select_if_less(low, addend, 1)])
    }

    fn multiply_to_sum(
        self,
        [a, b]: [B::U64; 2],
        addends: &'static [u64],
        index: B::Index,
    ) -> LimbSum<B::U64> {
        let [low, high] = self.multiply_wide(a, b);
        let (middle, top) = (high & EPSILON, high >> 32);
        // The two constants are limbs of 2p. They keep the low limb positive.
        let folded = LimbSum {
            low: self.splat((2u64 << 32) + 2) - middle - top,
            high: middle + ((2u64 << 32) - 4),
        };
        folded.add_word(low).add_word(self.load_constant(addends, index))
    }

    fn add_sums<const DOUBLES: bool>(
        self,
        a: LimbSum<B::U64>,
        b: LimbSum<B::U64>,
    ) -> LimbSum<B::U64> {
        let shift = u32::from(DOUBLES);
        LimbSum { low: a.low + (b.low << shift), high: a.high + (b.high << shift) }
    }

    fn reduce_sum(self, LimbSum { low, high }: LimbSum<B::U64>) -> B::U64 {
        let overflow = self.multiply_low_halves(high >> 32, self.splat(EPSILON));
        add_canonical(self, high << 32, low + overflow + REDUCTION_BIAS)
    }

    fn canonicalize(self, a: B::U64) -> B::U64 {
        a + self.select_if_less(self.splat(MODULUS - 1), a, EPSILON)
    }

    fn pack_tile(self, elements: [B::U64; TILE_SIZE]) -> Self::Tile {
        elements
    }

    fn unpack_tile(self, tile: Self::Tile) -> [B::U64; TILE_SIZE] {
        tile
    }

    fn apply_map(self, map: &AffineMap, inputs: &[Self::Tile]) -> Self::Tile {
        let mut outputs = array(|row| self.splat(map.offsets[row].to_u64()));
        for (column, &input) in map.columns.iter().zip(inputs.as_flattened()) {
            outputs = array(|row| self.multiply_add(input, column[row].to_u64(), outputs[row]));
        }
        outputs
    }
}

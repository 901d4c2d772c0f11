//! 128-bit products and 64-bit comparisons in a vector.

use super::words::SimdWord64;
use super::{ComparisonIsa, Simd};
use crate::goldilocks::WideArithmetic;
use crate::lane;

const LOW_HALF: u64 = 0xffff_ffff;

#[lane]
impl<I: ComparisonIsa> WideArithmetic for Simd<I> {
    fn multiply_wide(self, a: Self::U64, b: Self::U64) -> [Self::U64; 2] {
        let (a_high, b_high) = (a >> 32, b >> 32);
        let low = self.multiply_low_halves(a, b);
        let first = self.multiply_low_halves(a_high, b) + (low >> 32);
        let second = self.multiply_low_halves(a, b_high) + (first & LOW_HALF);
        let high = self.multiply_low_halves(a_high, b_high) + (first >> 32) + (second >> 32);
        [low & LOW_HALF | second << 32, high]
    }

    fn square_wide(self, a: Self::U64) -> [Self::U64; 2] {
        let a_high = a >> 32;
        let low = self.multiply_low_halves(a, a);
        // The doubled cross product has the weight 2³³.
        let cross = self.multiply_low_halves(a, a_high) + (low >> 33);
        let high = self.multiply_low_halves(a_high, a_high) + (cross >> 31);
        [low & (2 * LOW_HALF + 1) | cross << 33, high]
    }

    fn multiply_low_halves(self, a: Self::U64, b: Self::U64) -> Self::U64 {
        SimdWord64(self.0.mul_even32(a.0, b.0), self.0)
    }

    fn select_if_less(self, a: Self::U64, b: Self::U64, value: u64) -> Self::U64 {
        SimdWord64(self.0.less_than64(a.0, b.0), self.0) & value
    }
}

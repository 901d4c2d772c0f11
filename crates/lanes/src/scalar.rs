//! The single-lane backend. It verifies every share, and mines on CPUs without SIMD.

use crate::aes::WordBlock;
use crate::{
    AesBackend, Backend, BatchWord, CpuScratch, NarrowBackend, Region, Row, Scratch, State, Word,
    Word32, WordPair, array, lane, operator, word_operators,
};

/// The backend whose words are plain integers.
#[derive(Clone, Copy, Debug)]
pub struct Scalar;

/// A word of the [`Scalar`] backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarWord<I>(pub I);

#[lane]
impl Backend for Scalar {
    type U32 = ScalarWord<u32>;
    type U64 = ScalarWord<u64>;
    type Index = usize;

    fn constant_index(self, value: usize) -> usize {
        value
    }

    #[inline]
    fn call_outlined<T>(self, body: impl FnOnce() -> T) -> T {
        body()
    }
}

#[lane]
impl NarrowBackend for Scalar {
    type Pair = WordPair<ScalarWord<u64>>;

    fn join(self, low: ScalarWord<u32>, high: ScalarWord<u32>) -> ScalarWord<u64> {
        ScalarWord(u64::from(low.0) | u64::from(high.0) << 32)
    }

    fn split(self, word: ScalarWord<u64>) -> [ScalarWord<u32>; 2] {
        [ScalarWord(word.0 as u32), ScalarWord((word.0 >> 32) as u32)]
    }

    fn join_pair(self, words: [ScalarWord<u64>; 2]) -> Self::Pair {
        WordPair(words)
    }

    fn split_pair(self, pair: Self::Pair) -> [ScalarWord<u64>; 2] {
        pair.0
    }

    fn widening_multiply(self, a: ScalarWord<u64>, b: ScalarWord<u64>) -> [ScalarWord<u64>; 2] {
        let product = u128::from(a.0) * u128::from(b.0);
        [ScalarWord(product as u64), ScalarWord((product >> 64) as u64)]
    }

    fn divide(self, a: ScalarWord<u64>, b: ScalarWord<u64>) -> ScalarWord<u64> {
        ScalarWord(a.0 / b.0)
    }

    fn sqrt_times_four(self, x: ScalarWord<u64>) -> ScalarWord<u64> {
        // A double near 2⁵⁰ has a resolution of 1/4, so adding 2⁵⁰ rounds without a conversion.
        const SHIFT: f64 = (1u64 << 50) as f64;
        ScalarWord(((x.0.cast_signed() as f64).sqrt() + SHIFT).to_bits() - SHIFT.to_bits())
    }

    fn rotl_variable(self, word: ScalarWord<u32>, bits: ScalarWord<u32>) -> ScalarWord<u32> {
        word.rotl(bits.0)
    }
}

#[lane]
impl AesBackend for Scalar {
    type Block = WordBlock<ScalarWord<u32>>;

    fn splat_block(self, words: [u32; 4]) -> Self::Block {
        WordBlock(self.splat_all(&words))
    }
}

impl<I> State for ScalarWord<I> {}

macro_rules! scalar_word {
    ($int:ty) => {
        word_operators!([] ScalarWord<$int>, $int, |a, b| {
            add: ScalarWord(a.0.wrapping_add(b.0)),
            sub: ScalarWord(a.0.wrapping_sub(b.0)),
            and: ScalarWord(a.0 & b.0),
            or: ScalarWord(a.0 | b.0),
            xor: ScalarWord(a.0 ^ b.0),
            shl: ScalarWord(a.0 << b),
            shr: ScalarWord(a.0 >> b),
        });

        #[lane]
        impl Word for ScalarWord<$int> {
            type Backend = Scalar;
            type Int = $int;

            fn backend(self) -> Scalar {
                Scalar
            }

            fn splat(_: Scalar, value: $int) -> Self {
                Self(value)
            }

            fn load_constant(_: Scalar, table: &'static [$int], index: usize) -> Self {
                Self(table[index])
            }

            fn from_index(_: Scalar, index: usize) -> Self {
                Self(index as $int)
            }

            fn lookup(self, table: &'static [$int], shift: u32) -> Self {
                Self(table[(self.0 >> shift) as usize % table.len()])
            }

            fn rotl(self, bits: u32) -> Self {
                Self(self.0.rotate_left(bits))
            }

            fn swap_bytes(self) -> Self {
                Self(self.0.swap_bytes())
            }
        }

        #[lane]
        impl Scratch<ScalarWord<$int>> for CpuScratch<'_> {
            fn load<const N: usize>(&mut self, region: Region, offset: ScalarWord<$int>) -> [ScalarWord<$int>; N] {
                let (words, _) = self.get_bytes_mut(region, offset.0 as u32, N * size_of::<$int>()).as_chunks();
                array(|i| ScalarWord(<$int>::from_le_bytes(words[i])))
            }

            fn store<const N: usize>(&mut self, region: Region, offset: ScalarWord<$int>, words: [ScalarWord<$int>; N]) {
                let (destinations, _) = self.get_bytes_mut(region, offset.0 as u32, N * size_of::<$int>()).as_chunks_mut();
                for i in 0..N {
                    destinations[i] = words[i].0.to_le_bytes();
                }
            }
        }
    };
}

scalar_word!(u32);
scalar_word!(u64);
operator!([] ScalarWord<u32>, u32: Mul mul MulAssign mul_assign, |a, b| ScalarWord(a.0.wrapping_mul(b.0)));

#[lane]
impl Word32 for ScalarWord<u32> {
    fn shr_signed(self, bits: u32) -> Self {
        Self((self.0.cast_signed() >> bits).cast_unsigned())
    }

    fn divide(self, divisor: Self) -> Self {
        Self(self.0 / divisor.0)
    }
}

#[lane]
impl BatchWord<Scalar> for ScalarWord<u32> {
    const ROWS: usize = 1;
    const LANES: usize = 1;

    fn broadcast(_: Scalar, words: &[u32]) -> Self {
        Self(words[0])
    }

    fn read(_: Scalar, rows: &[Row], lane: usize) -> Self {
        Self(rows[0].0[lane])
    }

    fn write(self, rows: &mut [Row], lane: usize) {
        rows[0].0[lane] = self.0;
    }
}

#[lane]
impl BatchWord<Scalar> for ScalarWord<u64> {
    const ROWS: usize = 2;
    const LANES: usize = 1;

    fn broadcast(_: Scalar, words: &[u32]) -> Self {
        Self(u64::from(words[0]) | u64::from(words[1]) << 32)
    }

    fn read(backend: Scalar, rows: &[Row], lane: usize) -> Self {
        Self::broadcast(backend, &[rows[0].0[lane], rows[1].0[lane]])
    }

    fn write(self, rows: &mut [Row], lane: usize) {
        rows[0].0[lane] = self.0 as u32;
        rows[1].0[lane] = (self.0 >> 32) as u32;
    }
}

#[lane]
impl BatchWord<Scalar> for WordBlock<ScalarWord<u32>> {
    const ROWS: usize = 4;
    const LANES: usize = 1;

    fn broadcast(_: Scalar, words: &[u32]) -> Self {
        Self(array(|i| ScalarWord(words[i])))
    }

    fn read(_: Scalar, rows: &[Row], lane: usize) -> Self {
        Self(array(|i| ScalarWord(rows[i].0[lane])))
    }

    fn write(self, rows: &mut [Row], lane: usize) {
        for i in 0..4 {
            rows[i].0[lane] = self.0[i].0;
        }
    }
}

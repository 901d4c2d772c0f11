//! A few scalar lanes with interleaved instructions, for latency-bound hashes. Each lane's pairs
//! are in 128-bit registers.

use std::ops::{Add, BitXor};

use super::{AesIsa, Isa};
use crate::{
    Backend, BatchWord, CpuScratch, Int, NarrowBackend, Region, Row, Scalar, ScalarWord, Scratch,
    State, Word, Word32, array, lane, operator, word_operators,
};

/// The backend with `N` scalar lanes, for an instruction set `I` with 128-bit registers.
#[derive(Clone, Copy, Debug)]
pub struct Interleaved<I, const N: usize>(pub(crate) I);

#[derive(Clone, Copy)]
pub struct InterleavedWord<I, T, const N: usize>([ScalarWord<T>; N], I);

#[derive(Clone, Copy)]
pub struct InterleavedPair<I: Isa, const N: usize>([I::Register; N], I);

impl<I, T, const N: usize> State for InterleavedWord<I, T, N> {}
impl<I: Isa, const N: usize> State for InterleavedPair<I, N> {}

#[lane]
impl<I: Copy, T: Copy, const N: usize> InterleavedWord<I, T, N> {
    /// Builds a word by calling `lane_value` with each lane index.
    fn map_lanes<U: Copy>(
        self,
        lane_value: impl Fn(usize) -> ScalarWord<U> + Copy,
    ) -> InterleavedWord<I, U, N> {
        InterleavedWord(array(lane_value), self.1)
    }
}

#[lane]
impl<I: Isa, const N: usize> Backend for Interleaved<I, N> {
    type U32 = InterleavedWord<I, u32, N>;
    type U64 = InterleavedWord<I, u64, N>;
    type Index = usize;

    fn constant_index(self, value: usize) -> usize {
        value
    }

    fn call_outlined<T>(self, body: impl FnOnce() -> T) -> T {
        self.0.call_with_features(body)
    }
}

#[lane]
impl<I: AesIsa, const N: usize> NarrowBackend for Interleaved<I, N> {
    type Pair = InterleavedPair<I, N>;

    const SUPPORTS_ROUTINES: bool = cfg!(target_arch = "x86_64");

    #[cfg(target_arch = "x86_64")]
    fn call_routine(self, routine: crate::Routine, words: [Self::U32; 9]) -> [Self::U32; 4] {
        let lanes: [_; N] = array(|i| routine.call(array(|word| words[word].0[i].0)));
        array(|word| words[0].map_lanes(|i| ScalarWord(lanes[i][word])))
    }

    fn join(self, low: Self::U32, high: Self::U32) -> Self::U64 {
        low.map_lanes(|i| Scalar.join(low.0[i], high.0[i]))
    }

    fn split(self, word: Self::U64) -> [Self::U32; 2] {
        array(|half| word.map_lanes(|i| Scalar.split(word.0[i])[half]))
    }

    fn join_pair(self, [a, b]: [Self::U64; 2]) -> Self::Pair {
        InterleavedPair(array(|i| self.0.splat_chunk(bytemuck::cast([a.0[i].0, b.0[i].0]))), self.0)
    }

    fn split_pair(self, pair: Self::Pair) -> [Self::U64; 2] {
        let words: [[u64; 2]; N] = array(|i| bytemuck::cast(self.0.split_chunks(pair.0[i])[0]));
        array(|half| InterleavedWord(array(|i| ScalarWord(words[i][half])), self.0))
    }

    fn widening_multiply(self, a: Self::U64, b: Self::U64) -> [Self::U64; 2] {
        let products: [_; N] = array(|i| Scalar.widening_multiply(a.0[i], b.0[i]));
        array(|half| a.map_lanes(|i| products[i][half]))
    }

    fn divide(self, a: Self::U64, b: Self::U64) -> Self::U64 {
        a.map_lanes(|i| Scalar.divide(a.0[i], b.0[i]))
    }

    fn sqrt_times_four(self, x: Self::U64) -> Self::U64 {
        x.map_lanes(|i| Scalar.sqrt_times_four(x.0[i]))
    }

    fn rotl_variable(self, word: Self::U32, bits: Self::U32) -> Self::U32 {
        word.map_lanes(|i| Scalar.rotl_variable(word.0[i], bits.0[i]))
    }

    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    #[allow(unsafe_code)]
    fn keep_in_integer_register(self, word: Self::U64) -> Self::U64 {
        word.map_lanes(|i| {
            let ScalarWord(mut value) = word.0[i];
            // SAFETY: the template is a comment, and emits no instruction.
            unsafe { std::arch::asm!("/* {0} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags)) };
            ScalarWord(value)
        })
    }

    fn multiply_halves(self, InterleavedPair(pairs, isa): Self::Pair) -> Self::Pair {
        InterleavedPair(array(|i| isa.mul_even32(pairs[i], isa.shr64(pairs[i], 32))), isa)
    }

    fn aes_round(self, pair: Self::Pair, key: Self::Pair) -> Self::Pair {
        InterleavedPair(array(|i| self.0.aes_round(pair.0[i], key.0[i])), self.0)
    }
}

#[lane]
impl<I: Isa, const N: usize> Add for InterleavedPair<I, N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(array(|i| self.1.add64(self.0[i], other.0[i])), self.1)
    }
}

#[lane]
impl<I: Isa, const N: usize> BitXor for InterleavedPair<I, N> {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self(array(|i| self.1.xor(self.0[i], other.0[i])), self.1)
    }
}

macro_rules! interleaved_word {
    ($int:ty) => {
        word_operators!([I: Isa, const N: usize] InterleavedWord<I, $int, N>, $int, |a, b| {
            add: a.map_lanes(#[inline(always)] |i| a.0[i] + b.0[i]),
            sub: a.map_lanes(#[inline(always)] |i| a.0[i] - b.0[i]),
            and: a.map_lanes(#[inline(always)] |i| a.0[i] & b.0[i]),
            or: a.map_lanes(#[inline(always)] |i| a.0[i] | b.0[i]),
            xor: a.map_lanes(#[inline(always)] |i| a.0[i] ^ b.0[i]),
            shl: a.map_lanes(#[inline(always)] |i| a.0[i] << b),
            shr: a.map_lanes(#[inline(always)] |i| a.0[i] >> b),
        });

        #[lane]
        impl<I: Isa, const N: usize> Word for InterleavedWord<I, $int, N> {
            type Backend = Interleaved<I, N>;
            type Int = $int;

            fn backend(self) -> Self::Backend {
                Interleaved(self.1)
            }

            fn splat(backend: Self::Backend, value: $int) -> Self {
                Self([ScalarWord(value); N], backend.0)
            }

            fn load_constant(backend: Self::Backend, table: &'static [$int], index: usize) -> Self {
                Self::splat(backend, table[index])
            }

            fn from_index(backend: Self::Backend, index: usize) -> Self {
                Self::splat(backend, index as $int)
            }

            fn lookup(self, table: &'static [$int], shift: u32) -> Self {
                self.map_lanes(|i| self.0[i].lookup(table, shift))
            }

            fn rotl(self, bits: u32) -> Self {
                self.map_lanes(|i| self.0[i].rotl(bits))
            }

            fn swap_bytes(self) -> Self {
                self.map_lanes(|i| self.0[i].swap_bytes())
            }
        }
    };
}

interleaved_word!(u32);
interleaved_word!(u64);
operator!([I: Isa, const N: usize] InterleavedWord<I, u32, N>, u32: Mul mul MulAssign mul_assign,
    |a, b| a.map_lanes(#[inline(always)] |i| a.0[i] * b.0[i]));

#[lane]
impl<I: Isa, const N: usize> Word32 for InterleavedWord<I, u32, N> {
    fn shr_signed(self, bits: u32) -> Self {
        self.map_lanes(|i| self.0[i].shr_signed(bits))
    }

    fn divide(self, divisor: Self) -> Self {
        self.map_lanes(|i| self.0[i].divide(divisor.0[i]))
    }
}

#[lane]
impl<I: Isa, const N: usize> Scratch<InterleavedWord<I, u64, N>> for CpuScratch<'_> {
    fn load<const K: usize>(
        &mut self,
        region: Region,
        offset: InterleavedWord<I, u64, N>,
    ) -> [InterleavedWord<I, u64, N>; K] {
        let lanes: [[_; K]; N] = array(|i| self.skip_lanes(i).load(region, offset.0[i]));
        array(|k| offset.map_lanes(|i| lanes[i][k]))
    }

    fn store<const K: usize>(
        &mut self,
        region: Region,
        offset: InterleavedWord<I, u64, N>,
        words: [InterleavedWord<I, u64, N>; K],
    ) {
        for i in 0..N {
            self.skip_lanes(i).store::<K>(region, offset.0[i], array(|k| words[k].0[i]));
        }
    }
}

#[lane]
impl<I: Isa, T: Int, const N: usize> BatchWord<Interleaved<I, N>> for InterleavedWord<I, T, N>
where
    ScalarWord<T>: BatchWord<Scalar>,
{
    const ROWS: usize = ScalarWord::<T>::ROWS;
    const LANES: usize = N;

    fn broadcast(backend: Interleaved<I, N>, words: &[u32]) -> Self {
        Self([ScalarWord::broadcast(Scalar, words); N], backend.0)
    }

    fn read(backend: Interleaved<I, N>, rows: &[Row], lane: usize) -> Self {
        Self(array(|i| ScalarWord::read(Scalar, rows, lane + i)), backend.0)
    }

    fn write(self, rows: &mut [Row], lane: usize) {
        for i in 0..N {
            self.0[i].write(rows, lane + i);
        }
    }
}

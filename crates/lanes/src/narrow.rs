//! Backends on which a hash may mix word widths.

use std::ops::{Add, BitXor};

use crate::aes::WordBlock;
use crate::{Backend, Block, Routine, State, Word, array, lane};

/// A backend whose word types all have the same small lane count. It is for hashes whose memory is
/// so large, or so often accessed at random, that a CPU gains nothing from one nonce per vector
/// element.
#[lane]
pub trait NarrowBackend: Backend {
    /// Two 64-bit words of one lane with element-wise operations, as in a 128-bit register.
    type Pair: Copy + State + Add<Output = Self::Pair> + BitXor<Output = Self::Pair>;

    /// Whether the backend implements [`Self::call_routine`].
    const SUPPORTS_ROUTINES: bool = false;

    /// Calls JIT-compiled code on the words of each lane.
    fn call_routine(self, _: Routine, _: [Self::U32; 9]) -> [Self::U32; 4] {
        unreachable!("this backend does not support routine calls")
    }

    /// Builds a 64-bit word from its `low` and `high` halves.
    fn join(self, low: Self::U32, high: Self::U32) -> Self::U64;

    /// Returns the low and the high half of `word`.
    fn split(self, word: Self::U64) -> [Self::U32; 2];

    /// Builds a pair from two `words`.
    fn join_pair(self, words: [Self::U64; 2]) -> Self::Pair;

    /// The inverse of [`Self::join_pair`].
    fn split_pair(self, pair: Self::Pair) -> [Self::U64; 2];

    /// Returns the low and the high word of the 128-bit product.
    fn widening_multiply(self, a: Self::U64, b: Self::U64) -> [Self::U64; 2];

    /// Divides `a` by a nonzero `b`, rounding down.
    fn divide(self, a: Self::U64, b: Self::U64) -> Self::U64;

    /// Returns 4√x for 2⁶² ≤ `x` < 2⁶³, rounded to the nearest integer. The error before rounding
    /// is far below 1/2.
    fn sqrt_times_four(self, x: Self::U64) -> Self::U64;

    /// Rotates `word` left by the per-lane count `bits`, modulo 32.
    fn rotl_variable(self, word: Self::U32, bits: Self::U32) -> Self::U32;

    /// Returns `word`, which the CPU compiler must keep in an integer register. For a word that is
    /// used in an address, moving it through a vector register costs more than it saves.
    fn keep_in_integer_register(self, word: Self::U64) -> Self::U64 {
        word
    }

    /// Replaces each word of `pair` by the 64-bit product of its two halves.
    fn multiply_halves(self, pair: Self::Pair) -> Self::Pair {
        let words = self.split_pair(pair);
        self.join_pair(array(|i| self.widening_multiply(words[i] >> 32, words[i] & 0xffff_ffff)[0]))
    }

    /// [`Block::aes_round`] on a pair.
    fn aes_round(self, pair: Self::Pair, key: Self::Pair) -> Self::Pair {
        let block = |pair| {
            let [low, high] = self.split_pair(pair);
            let ([a, b], [c, d]) = (self.split(low), self.split(high));
            WordBlock([a, b, c, d])
        };
        let WordBlock([a, b, c, d]) = block(pair).aes_round(block(key));
        self.join_pair([self.join(a, b), self.join(c, d)])
    }
}

/// A pair on a backend without 128-bit registers.
#[derive(Clone, Copy, Debug)]
pub struct WordPair<W>(pub [W; 2]);

impl<W: State> State for WordPair<W> {
    fn for_each_node(&mut self, visitor: &mut dyn FnMut(&mut u32)) {
        self.0.for_each_node(visitor);
    }
}

#[lane]
impl<W: Word> Add for WordPair<W> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self([self.0[0] + other.0[0], self.0[1] + other.0[1]])
    }
}

#[lane]
impl<W: Word> BitXor for WordPair<W> {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self([self.0[0] ^ other.0[0], self.0[1] ^ other.0[1]])
    }
}

//! The traits that every backend and its words implement, which refer to each other.

use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Mul, Not, Shl,
    Shr, Sub, SubAssign,
};

use crate::lane;

/// Executes or compiles the program of one lane.
///
/// On a SIMD backend each word type fills one register, so the types differ in their lane count.
/// Only a [`NarrowBackend`](crate::NarrowBackend) therefore converts between them.
#[lane]
pub trait Backend: Copy {
    /// A 32-bit word.
    type U32: Word32<Backend = Self>;
    /// A 64-bit word.
    type U64: Word<Backend = Self, Int = u64>;
    /// The loop index of [`Self::repeat`], which is uniform across lanes.
    type Index: UniformIndex;

    /// Converts the constant `value` to a loop index.
    fn constant_index(self, value: usize) -> Self::Index;

    /// Runs `body` `count` times. The backend decides how far to unroll the loop, so every value
    /// that `body` modifies must be part of `state`.
    fn repeat<S: State>(
        self,
        count: usize,
        state: &mut S,
        mut body: impl FnMut(Self::Index, &mut S),
    ) {
        for round in 0..count {
            body(self.constant_index(round), state);
        }
    }

    /// [`Self::repeat`] for rounds that start with a `load` from memory that no earlier round
    /// writes. A GPU may issue the loads of several rounds together, to overlap their latency.
    fn repeat_with_loads<S: State, X, T>(
        self,
        count: usize,
        (state, memory): (&mut S, &mut X),
        load: impl Fn(Self::Index, &mut X) -> T + Copy,
        mut body: impl FnMut(Self::Index, &mut S, &mut X, T),
    ) {
        for round in 0..count {
            let input = load(self.constant_index(round), memory);
            body(self.constant_index(round), state, memory, input);
        }
    }

    /// Whether a subgroup of four work-items computes each hash, with one element of every
    /// [`Quad`](crate::Quad) per work-item.
    fn distributes_quads(self) -> bool {
        false
    }

    /// Runs `body`. On a CPU it is compiled once, as a separate function, and inlined only if the
    /// compiler finds that profitable. The build time of a large step then does not grow with its
    /// number of call sites.
    fn call_outlined<T>(self, body: impl FnOnce() -> T) -> T;

    /// Runs `body`. A CPU inlines it, so that the caller's constants fold into it. The IR builder
    /// folds those at run time, so it compiles one function for all call sites.
    fn call_specialized<T>(self, body: impl FnOnce() -> T) -> T {
        body()
    }

    /// Broadcasts `value` to every lane.
    fn splat<I: Int>(self, value: I) -> I::On<Self> {
        Word::splat(self, value)
    }

    /// Applies [`Self::splat`] to each of `values`.
    fn splat_all<I: Int, const N: usize>(self, values: &[I; N]) -> [I::On<Self>; N] {
        crate::array(|i| self.splat(values[i]))
    }

    /// Broadcasts `table[index]` to every lane.
    fn load_constant<I: Int>(self, table: &'static [I], index: Self::Index) -> I::On<Self> {
        Word::load_constant(self, table, index)
    }
}

/// A loop index, which is the same in every lane.
pub trait UniformIndex: Copy + Add<usize, Output = Self> + Mul<usize, Output = Self> {
    /// Runs `body` if bit `self` of `mask` is set. `self` is below 32, and every value that `body`
    /// modifies must be part of `state`. With it, rounds of different kinds share one loop.
    fn run_if_selected<S: State>(self, mask: u32, state: &mut S, body: impl FnMut(&mut S));
}

#[lane]
impl UniformIndex for usize {
    fn run_if_selected<S: State>(self, mask: u32, state: &mut S, mut body: impl FnMut(&mut S)) {
        if mask >> self & 1 == 1 {
            body(state);
        }
    }
}

/// The loop-carried state of [`Backend::repeat`]: words, and arrays and pairs of them.
pub trait State {
    /// Calls the visitor with each word's node ID. Only the IR builder's words have one.
    fn for_each_node(&mut self, _visitor: &mut dyn FnMut(&mut u32)) {}
}

impl<T: State, const N: usize> State for [T; N] {
    fn for_each_node(&mut self, visitor: &mut dyn FnMut(&mut u32)) {
        self.iter_mut().for_each(|element| element.for_each_node(visitor));
    }
}

impl<A: State, B: State> State for (A, B) {
    fn for_each_node(&mut self, visitor: &mut dyn FnMut(&mut u32)) {
        self.0.for_each_node(visitor);
        self.1.for_each_node(visitor);
    }
}

/// The integer that one lane of a word holds: `u32` or `u64`.
pub trait Int: Copy + Into<u64> + From<u32> + Not<Output = Self> + 'static {
    /// The width in bits.
    const BITS: u32;
    /// The word type of this width on backend `B`.
    type On<B: Backend>: Word<Backend = B, Int = Self>;
    /// Returns the low [`Self::BITS`] bits of `value`.
    fn truncate(value: u64) -> Self;
}

#[lane]
impl Int for u32 {
    const BITS: u32 = 32;
    type On<B: Backend> = B::U32;
    fn truncate(value: u64) -> Self {
        value as u32
    }
}

#[lane]
impl Int for u64 {
    const BITS: u32 = 64;
    type On<B: Backend> = B::U64;
    fn truncate(value: u64) -> Self {
        value
    }
}

/// An integer in each lane. Arithmetic wraps, and the right-hand side may be a constant.
///
/// Shift and rotation counts must be below the width in bits.
#[lane]
pub trait Word:
    Copy
    + State
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Add<Self::Int, Output = Self>
    + Sub<Self::Int, Output = Self>
    + BitAnd<Self::Int, Output = Self>
    + BitOr<Self::Int, Output = Self>
    + BitXor<Self::Int, Output = Self>
    + AddAssign
    + SubAssign
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + AddAssign<Self::Int>
    + BitXorAssign<Self::Int>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The backend of this word.
    type Backend: Backend;
    /// The integer type of one lane.
    type Int: Int;

    /// The backend of this word.
    fn backend(self) -> Self::Backend;

    /// See [`Backend::splat`].
    fn splat(backend: Self::Backend, value: Self::Int) -> Self;

    /// See [`Backend::load_constant`].
    fn load_constant(
        backend: Self::Backend,
        table: &'static [Self::Int],
        index: <Self::Backend as Backend>::Index,
    ) -> Self;

    /// Converts a loop index to a word.
    fn from_index(backend: Self::Backend, index: <Self::Backend as Backend>::Index) -> Self;

    /// Returns `table[(self >> shift) % table.len()]`. `table` has 16 or 256 entries. SIMD backends
    /// are fast only with 16 entries of 32 bits.
    fn lookup(self, table: &'static [Self::Int], shift: u32) -> Self;

    /// Rotates left.
    fn rotl(self, bits: u32) -> Self;

    /// Rotates right.
    fn rotr(self, bits: u32) -> Self {
        self.rotl((Self::Int::BITS - bits) % Self::Int::BITS)
    }

    /// Reverses the order of the bytes.
    fn swap_bytes(self) -> Self;

    /// Takes each bit from `set` where that bit of `self` is 1, and otherwise from `clear`.
    fn select_bits(self, set: Self, clear: Self) -> Self {
        ((set ^ clear) & self) ^ clear
    }

    /// Returns the bits that are set in at least two of `self`, `b` and `c`.
    fn majority(self, b: Self, c: Self) -> Self {
        (self ^ b).select_bits(c, b)
    }

    /// See [`Quad::new`](crate::Quad::new).
    fn distribute_quad(words: [Self; 4]) -> [Self; 4] {
        words
    }

    /// See [`Quad::to_words`](crate::Quad::to_words).
    fn gather_quad(quad: [Self; 4]) -> [Self; 4] {
        quad
    }

    /// See [`Quad::rotate_elements`](crate::Quad::rotate_elements).
    fn rotate_quad(quad: [Self; 4], distance: usize) -> [Self; 4] {
        [
            quad[distance % 4],
            quad[(distance + 1) % 4],
            quad[(distance + 2) % 4],
            quad[(distance + 3) % 4],
        ]
    }
}

/// The operations that only 32-bit words support.
#[lane]
pub trait Word32: Word<Int = u32> + Mul<Output = Self> + Mul<u32, Output = Self> {
    /// Arithmetic shift right.
    fn shr_signed(self, bits: u32) -> Self;

    /// Returns `self`, which AMD's compiler must materialize in a register and treat as opaque.
    /// This stops it from interleaving long computations until their live values spill.
    fn optimization_barrier(self) -> Self {
        self
    }

    /// Divides by a nonzero `divisor`, rounding down. Slow on every backend.
    fn divide(self, divisor: Self) -> Self;
}

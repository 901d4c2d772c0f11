//! Four words with element-wise operations, which a GPU may distribute over four adjacent
//! work-items.

use std::ops::{Add, BitXor};

use crate::{Backend, State, Word, lane};

/// Four words, or four pairs of words. When a subgroup of four work-items computes a hash, each
/// stores its own element at all four indices, and only [`Self::rotate_elements`] and
/// [`Self::to_words`] shuffle data between them. Otherwise those two cost no instructions.
#[derive(Clone, Copy, Debug)]
pub struct Quad<W>(pub [W; 4]);

#[lane]
impl<W: Word> Quad<W> {
    /// Builds a quad from four `words`.
    pub fn new(words: [W; 4]) -> Self {
        Self(W::distribute_quad(words))
    }

    /// The inverse of [`Self::new`].
    pub fn to_words(self) -> [W; 4] {
        W::gather_quad(self.0)
    }

    /// Element `i` of the result is element `(i + distance) % 4` of `self`.
    pub fn rotate_elements(self, distance: usize) -> Self {
        Self(W::rotate_quad(self.0, distance))
    }
}

#[lane]
impl<W: Copy> Quad<W> {
    /// Applies `function` to each element.
    pub fn map<T>(self, function: impl Fn(W) -> T + Copy) -> Quad<T> {
        let [a, b, c, d] = self.0;
        Quad([function(a), function(b), function(c), function(d)])
    }

    /// Applies `combine` to each element and the corresponding element of `other`.
    pub fn zip<V: Copy, T>(self, other: Quad<V>, combine: impl Fn(W, V) -> T + Copy) -> Quad<T> {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
        Quad([combine(a, e), combine(b, f), combine(c, g), combine(d, h)])
    }

    /// [`Self::map`] for a `function` that accesses memory, which a work-item of a subgroup must
    /// call only for its own element.
    pub fn map_with_effects<T: Copy>(
        self,
        backend: impl Backend,
        mut function: impl FnMut(W) -> T,
    ) -> Quad<T> {
        let [a, b, c, d] = self.0;
        let first = function(a);
        Quad(if backend.distributes_quads() {
            [first; 4]
        } else {
            [first, function(b), function(c), function(d)]
        })
    }
}

// The operators avoid `zip`: BLAKE inlines hundreds of them, and each closure lengthens its build.

#[lane]
impl<W: Copy + Add<Output = W>> Add for Quad<W> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
        Self([a + e, b + f, c + g, d + h])
    }
}

#[lane]
impl<W: Copy + BitXor<Output = W>> BitXor for Quad<W> {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
        Self([a ^ e, b ^ f, c ^ g, d ^ h])
    }
}

impl<W: State> State for Quad<W> {
    fn for_each_node(&mut self, visitor: &mut dyn FnMut(&mut u32)) {
        self.0.for_each_node(visitor);
    }
}

//! Moves the input and the digest of a stage between the rows of a batch and words.

use std::marker::PhantomData;

use lanes::{Batch, BatchWord, lane};

use crate::Primitive;

/// The nonce offset of a stage whose input is the previous stage's digest.
pub const NO_NONCE: usize = usize::MAX;
/// The maximum input or output length of a stage, in 32-bit words.
pub const MAX_WORDS: usize = 50;

/// The input words of a stage, for one group of lanes at a time.
pub struct Input<B, W, const BYTES: usize, const NONCE: usize>([W; MAX_WORDS], PhantomData<B>);

#[lane]
impl<B: Copy, W: BatchWord<B>, const BYTES: usize, const NONCE: usize> Input<B, W, BYTES, NONCE> {
    /// Loads the words that all lanes share. The compiler hoists what depends only on them.
    pub fn new(backend: B, batch: &Batch) -> Self {
        let mut words = [W::broadcast(backend, &[0; 8]); MAX_WORDS];
        for i in 0..50 {
            if const { NONCE != NO_NONCE && 4 * W::ROWS * i < BYTES } {
                words[i] = W::broadcast(backend, &batch.header[W::ROWS * i..]);
            }
        }
        Self(words, PhantomData)
    }

    pub fn words(&self) -> &[W] {
        &self.0[..BYTES.div_ceil(4 * W::ROWS)]
    }

    /// Loads the words of the group that starts at `lane`.
    pub fn read_group(&mut self, backend: B, batch: &Batch, lane: usize) {
        if const { NONCE != NO_NONCE } {
            let word = NONCE / (4 * W::ROWS);
            self.0[word] = W::read(backend, &batch.rows[word * W::ROWS % 4..], lane);
        }
        for i in 0..50 {
            if const { NONCE == NO_NONCE && 4 * W::ROWS * i < BYTES } {
                self.0[i] = W::read(backend, &batch.rows[W::ROWS * i..], lane);
            }
        }
    }

    /// Replaces each group's input with the digest that `hash` computes from it and the scratch.
    pub fn hash_groups<P: Primitive, D: AsRef<[W]>>(
        backend: B,
        batch: &mut Batch,
        mut hash: impl FnMut(&Self, &mut [u8]) -> D,
    ) {
        let mut input = Self::new(backend, batch);
        for lane in (0..batch.lane_count).step_by(W::LANES) {
            input.read_group(backend, batch, lane);
            let digest = hash(&input, batch.scratch);
            write_digest::<B, P, _>(digest.as_ref(), batch, lane);
        }
    }
}

/// Stores the digest of the group that starts at `lane`.
#[lane]
pub fn write_digest<B, P: Primitive, W: BatchWord<B>>(
    digest: &[W],
    batch: &mut Batch,
    lane: usize,
) {
    for i in 0..50 {
        if const { 4 * W::ROWS * i < P::DIGEST_BYTES } {
            digest[i].write(&mut batch.rows[W::ROWS * i..], lane);
        }
    }
}

//! ProgPoW's pseudorandom number generator.

use lanes::{Word32, array, lane};

use crate::math::{FNV_OFFSET_BASIS, fnv1a};

/// Marsaglia's KISS99 generator, which generates the programs and the initial registers.
pub(crate) struct Kiss99<W>([W; 4]);

#[lane]
impl<W: Word32> Kiss99<W> {
    pub fn new(seed: [W; 4]) -> Self {
        let mut hash = W::splat(seed[0].backend(), FNV_OFFSET_BASIS);
        Self(array(|i| {
            hash = fnv1a(hash, seed[i]);
            hash
        }))
    }

    pub fn next_word(&mut self) -> W {
        let [z, w, jsr, jcong] = &mut self.0;
        *z = (*z & 0xffff) * 36969 + (*z >> 16);
        *w = (*w & 0xffff) * 18000 + (*w >> 16);
        *jsr ^= *jsr << 17;
        *jsr ^= *jsr >> 13;
        *jsr ^= *jsr << 5;
        *jcong = *jcong * 69069 + 1_234_567;
        (((*z << 16) + *w) ^ *jcong) + *jsr
    }
}

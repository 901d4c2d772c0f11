//! Table-based AES blocks of four words, for backends without AES instructions.

use std::ops::BitXor;

use crate::gf::{AES_POLYNOMIAL, AES_SBOX, build_column_table32};
use crate::{Block, State, Word32, array, lane};

static TABLE: [u32; 256] = build_column_table32(&AES_SBOX, [2, 1, 1, 3], AES_POLYNOMIAL);

/// Applies the AES S-box to each byte of `word`.
#[lane]
pub fn sub_word<W: Word32>(word: W) -> W {
    let byte = |i: u32| (word.lookup(&TABLE, 8 * i) >> 8 & 0xff) << (8 * i);
    byte(0) | byte(1) | byte(2) | byte(3)
}

/// A block as its four columns.
#[derive(Clone, Copy, Debug)]
pub struct WordBlock<W>(pub [W; 4]);

impl<W: State> State for WordBlock<W> {
    fn for_each_node(&mut self, visitor: &mut dyn FnMut(&mut u32)) {
        self.0.for_each_node(visitor);
    }
}

#[lane]
impl<W: Word32> BitXor for WordBlock<W> {
    type Output = Self;
    fn bitxor(self, other: Self) -> Self {
        Self(array(|i| self.0[i] ^ other.0[i]))
    }
}

#[lane]
impl<W: Word32> Block for WordBlock<W> {
    // Not inlined: these backends need no target features, and hashes have hundreds of rounds.
    #[inline(never)]
    fn aes_round(self, key: Self) -> Self {
        Self(array(|column| {
            let mut sum = key.0[column];
            for row in 0..4 {
                let bits = 8 * row as u32;
                sum ^= self.0[(column + row) % 4].lookup(&TABLE, bits).rotl(bits);
            }
            sum
        }))
    }

    #[inline(never)]
    fn gf_double(self) -> Self {
        Self(array(|i| {
            let carries = self.0[i] & 0x8080_8080;
            ((self.0[i] ^ carries) << 1) ^ ((carries >> 7) * u32::from(AES_POLYNOMIAL))
        }))
    }

    fn add_words(self, other: Self) -> Self {
        Self(array(|i| self.0[i] + other.0[i]))
    }

    fn swap_word_bytes(self) -> Self {
        Self(array(|i| self.0[i].swap_bytes()))
    }

    fn extract_words(self, next: Self, start: usize) -> Self {
        Self(array(|i| if start + i < 4 { self.0[start + i] } else { next.0[start + i - 4] }))
    }
}

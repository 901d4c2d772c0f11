//! Read-only memory that all lanes share.

use crate::{Backend, Scalar, ScalarWord, array, lane};

/// The word count of a dataset's *head*: the prefix that a GPU caches in local memory.
pub const HEAD_WORDS: usize = 4096;

/// A dataset of little-endian words, at most 64 GiB long.
#[lane]
pub trait Dataset<B: Backend> {
    /// Loads entry `index`, where an entry is `N` words. `N` is 4, 8, 16 or 32.
    fn load_entry<const N: usize>(&mut self, index: B::U32) -> [B::U32; N];

    /// Loads word `index % HEAD_WORDS` of the head.
    fn load_head_word(&mut self, index: B::U32) -> B::U32;
}

#[lane]
impl Dataset<Scalar> for &[u8] {
    fn load_entry<const N: usize>(&mut self, index: ScalarWord<u32>) -> [ScalarWord<u32>; N] {
        let words = &self.as_chunks().0[index.0 as usize * N..][..N];
        array(|i| ScalarWord(u32::from_le_bytes(words[i])))
    }

    fn load_head_word(&mut self, index: ScalarWord<u32>) -> ScalarWord<u32> {
        ScalarWord(u32::from_le_bytes(self.as_chunks().0[index.0 as usize % HEAD_WORDS]))
    }
}

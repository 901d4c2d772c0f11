//! The traits of backends with AES, SHA or byte operations.

use std::ops::BitXor;

use crate::{Backend, State};

/// A backend with 128-bit blocks.
pub trait AesBackend: Backend {
    /// A 128-bit block.
    type Block: Block;

    /// Broadcasts the block of four little-endian `words` to every lane.
    fn splat_block(self, words: [u32; 4]) -> Self::Block;
}

/// Sixteen bytes in each lane, which are also four little-endian words.
pub trait Block: Copy + State + BitXor<Output = Self> {
    /// SubBytes, ShiftRows, MixColumns, and XOR with `key`.
    fn aes_round(self, key: Self) -> Self;

    /// Multiplies each byte by 2 in AES's field.
    fn gf_double(self) -> Self;

    /// Adds each 32-bit word of `other`, wrapping.
    fn add_words(self, other: Self) -> Self;

    /// Reverses the bytes of each word.
    fn swap_word_bytes(self) -> Self;

    /// Returns four consecutive words of the concatenation of `self` and `next`, from index
    /// `start`, which is at most 4.
    fn extract_words(self, next: Self, start: usize) -> Self;
}

/// A backend with one nonce per *byte* of a vector, for hashes that are defined on bytes.
pub trait ByteBackend: Backend {
    /// A byte.
    type U8: Byte;

    /// Broadcasts `value` to every lane.
    fn splat_byte(self, value: u8) -> Self::U8;
}

/// One byte in each lane.
pub trait Byte: Copy + State + BitXor<Output = Self> {
    /// Applies the AES S-box.
    fn aes_sbox(self) -> Self;

    /// Returns the low and the high four bits.
    fn split_nibbles(self) -> [Self; 2];

    /// Returns `table[self]`. `self` must be below 16.
    fn lookup(self, table: [u8; 16]) -> Self;

    /// Multiplies by `FACTOR` in the field whose polynomial is x⁸ + `POLYNOMIAL`.
    fn gf_multiply<const FACTOR: u8, const POLYNOMIAL: u8>(self) -> Self;
}

/// A backend with SHA-256 instructions.
pub trait ShaBackend: AesBackend {
    /// Runs four rounds. `state` is in the layout of [`Self::sha256_pack`], and `input` holds the
    /// sums of four message words and their round constants.
    fn sha256_rounds(self, state: &mut [Self::Block; 2], input: Self::Block);

    /// Computes the next four message words from the `last` sixteen.
    fn sha256_schedule(self, last: [Self::Block; 4]) -> Self::Block;

    /// Converts the state words a to h to the layout that the instructions require.
    fn sha256_pack(self, state: [Self::Block; 2]) -> [Self::Block; 2];

    /// The inverse of [`Self::sha256_pack`].
    fn sha256_unpack(self, state: [Self::Block; 2]) -> [Self::Block; 2];
}

//! Padding of a message's last block.

use lanes::{Backend, Int, Word, array, lane};

/// Returns a block that consists of `tail`, `marker`, and `zero` in all remaining words.
#[lane]
pub fn pad_block<W: Copy, const N: usize>(tail: &[W], marker: W, zero: W) -> [W; N] {
    array(|i| match tail.get(i) {
        Some(&word) => word,
        None if i == tail.len() => marker,
        None => zero,
    })
}

/// Returns the last block of a message of `BYTES` bytes as SHA-2 and BLAKE pad it: `tail`, the
/// byte 0x80, zeros, and the big-endian length in bits.
#[lane]
pub fn pad_last_block<B: Backend, I: Int, const BYTES: usize>(
    backend: B,
    tail: &[I::On<B>],
) -> [I::On<B>; 16] {
    const { assert_padding_fits(BYTES, 2 * I::BITS as usize, I::BITS as usize / 4 + 1) };
    let word = |value: u32| backend.splat(I::from(value));
    let mut block: [_; 16] = pad_block(tail, word(0x80), word(0));
    block[15] = word(8 * BYTES as u32).swap_bytes();
    block
}

/// Asserts at compile time that the last block has `padding_bytes` free bytes. No algorithm has a
/// message length that needs an additional block.
pub const fn assert_padding_fits(message_bytes: usize, block_bytes: usize, padding_bytes: usize) {
    assert!(
        message_bytes % block_bytes + padding_bytes <= block_bytes,
        "padding_bytes exceeds the free space of the last block"
    );
}

/// Returns the last block's bit counter, which is zero if the block contains only padding.
#[inline]
pub const fn compute_last_counter(message_bytes: usize, block_bytes: usize) -> u32 {
    if message_bytes.is_multiple_of(block_bytes) { 0 } else { 8 * message_bytes as u32 }
}

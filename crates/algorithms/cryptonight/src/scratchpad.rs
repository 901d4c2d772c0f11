//! Fills the scratchpad from 128 bytes of the Keccak state (explode), and folds it back into them
//! (implode).
//!
//! Both are `inline(never)`, so that all variants share one copy for each backend.

use lanes::aes::sub_word;
use lanes::{NarrowBackend, Scratch, Word, array, lane};

use crate::layout::ScratchLayout;

type TextBlocks<B> = [<B as NarrowBackend>::Pair; 8];
type RoundKeys<B> = [<B as NarrowBackend>::Pair; 10];

/// Expands `key` to the first ten round keys of AES-256.
#[lane]
fn expand_key<B: NarrowBackend>(backend: B, key: &[B::U64]) -> RoundKeys<B> {
    let mut words: [_; 40] = array(|i| backend.split(key[i / 2 % 4])[i % 2]);
    for i in 8..40 {
        words[i] = words[i - 8]
            ^ match i % 8 {
                0 => sub_word(words[i - 1].rotr(8)) ^ (1 << (i / 8 - 1)),
                4 => sub_word(words[i - 1]),
                _ => words[i - 1],
            };
    }
    array(|k| {
        backend.join_pair(array(|half| {
            backend.join(words[4 * k + 2 * half], words[4 * k + 2 * half + 1])
        }))
    })
}

#[lane]
fn join_blocks<B: NarrowBackend>(backend: B, words: &[B::U64]) -> TextBlocks<B> {
    array(|i| backend.join_pair([words[2 * i], words[2 * i + 1]]))
}

#[lane]
fn split_blocks<B: NarrowBackend>(backend: B, text: &TextBlocks<B>) -> [B::U64; 16] {
    array(|i| backend.split_pair(text[i / 2])[i % 2])
}

#[lane]
fn encrypt_blocks<B: NarrowBackend>(backend: B, text: &mut TextBlocks<B>, keys: &RoundKeys<B>) {
    // Two blocks per iteration fit a CPU's registers, and keep the kernel's compile time short.
    backend.repeat(4, text, |_, text| {
        let (mut first, mut second) = (text[0], text[1]);
        for round in 0..10 {
            (first, second) =
                (backend.aes_round(first, keys[round]), backend.aes_round(second, keys[round]));
        }
        *text = [text[2], text[3], text[4], text[5], text[6], text[7], first, second];
    });
}

/// XORs each block with the next.
#[lane]
fn mix_and_propagate<B: NarrowBackend>(text: &mut TextBlocks<B>) {
    *text = array(|i| text[i] ^ text[(i + 1) % 8]);
}

/// Runs the extra rounds with which the heavy variant starts and ends.
#[lane]
fn run_heavy_rounds<B: NarrowBackend>(backend: B, text: &mut TextBlocks<B>, keys: &RoundKeys<B>) {
    backend.repeat(16, text, |_, text| {
        encrypt_blocks(backend, text, keys);
        mix_and_propagate::<B>(text);
    });
}

#[lane]
#[inline(never)]
pub fn explode_scratchpad<B: NarrowBackend, const IS_HEAVY: bool>(
    backend: B,
    scratch: &mut impl Scratch<B::U64>,
    layout: ScratchLayout,
    h: &[B::U64; 25],
) {
    backend.call_outlined(|| {
        let (keys, mut text) = (expand_key(backend, &h[..4]), join_blocks(backend, &h[8..]));
        if const { IS_HEAVY } {
            run_heavy_rounds(backend, &mut text, &keys);
        }
        backend.repeat(layout.scratchpad_bytes / 128, &mut text, |row, text| {
            encrypt_blocks(backend, text, &keys);
            scratch.store(
                layout.region,
                B::U64::from_index(backend, row * 128),
                split_blocks(backend, text),
            );
        });
    });
}

#[lane]
#[inline(never)]
pub fn implode_scratchpad<B: NarrowBackend, const IS_HEAVY: bool>(
    backend: B,
    scratch: &mut impl Scratch<B::U64>,
    layout: ScratchLayout,
    h: &mut [B::U64; 25],
) {
    backend.call_outlined(|| {
        let (keys, mut text) = (expand_key(backend, &h[4..8]), join_blocks(backend, &h[8..]));
        let pass_count = if IS_HEAVY { 2 } else { 1 };
        backend.repeat(pass_count * layout.scratchpad_bytes / 128, &mut text, |row, text| {
            let offset =
                B::U64::from_index(backend, row * 128) & (layout.scratchpad_bytes as u64 - 1);
            let row = join_blocks(backend, &scratch.load::<16>(layout.region, offset));
            *text = array(|i| text[i] ^ row[i]);
            encrypt_blocks(backend, text, &keys);
            if const { IS_HEAVY } {
                mix_and_propagate::<B>(text);
            }
        });
        if const { IS_HEAVY } {
            run_heavy_rounds(backend, &mut text, &keys);
        }
        let words = split_blocks(backend, &text);
        for i in 0..16 {
            h[8 + i] = words[i];
        }
    });
}

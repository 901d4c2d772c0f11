//! SHAvite-3, as in round 2 of the SHA-3 competition, without a salt.

use std::sync::LazyLock;

use hash_common::padding::{assert_padding_fits, compute_last_counter, pad_block};
use lanes::{AesBackend, Block, Scalar, array, lane};
use stages::{Hash, primitive};

/// SHAvite-3 with a 256-bit digest.
pub struct Shavite256;
/// SHAvite-3 with a 512-bit digest.
pub struct Shavite512;

primitive! {
    Shavite256: "shavite256", 32;
    Shavite512: "shavite512", 64;
}

/// The nonlinear step of the key schedule. `counter` is XORed into the key at `counter_index`.
#[lane]
fn mix_keys<B: AesBackend, const N: usize>(
    backend: B,
    keys: &mut [B::Block; N],
    counter_index: usize,
    counter: [u32; 4],
) {
    for i in 0..N {
        let previous = keys[(i + N - 1) % N]
            ^ backend.splat_block(if i == counter_index { counter } else { [0; 4] });
        keys[i] = keys[i].extract_words(keys[i], 1).aes_round(previous);
    }
}

/// Applies a Feistel step: XORs `left` with `right` after one AES round per key.
#[lane]
fn apply_feistel_step<B: Block, const N: usize>(left: B, right: B, keys: [B; N]) -> B {
    let mut x = right ^ keys[0];
    for i in 1..N {
        x = x.aes_round(keys[i]);
    }
    x.aes_round(left)
}

#[lane]
fn compress256<B: AesBackend>(
    backend: B,
    h: [B::Block; 2],
    mut keys: [B::Block; 4],
    bit_counter: u32,
) -> [B::Block; 2] {
    let counters = [
        (0, [bit_counter, !0, 0, 0]),
        (2, [0, 0, !bit_counter, 0]),
        (1, [0, 0, 0, !bit_counter]),
        (3, [bit_counter, 0, 0, !0]),
    ];
    let zero = backend.splat_block([0; 4]);
    let mut schedule = [keys; 9];
    for step in 0..4 {
        mix_keys(backend, &mut keys, counters[step].0, counters[step].1);
        schedule[2 * step + 1] = keys;
        // Each word is XORed with the word three before it, which for the last word is in the same
        // block.
        for i in 0..4 {
            let key = keys[i] ^ keys[(i + 3) % 4].extract_words(zero, 1);
            keys[i] = key ^ zero.extract_words(key, 1);
        }
        schedule[2 * step + 2] = keys;
    }
    let mut p = h;
    for round in 0..12 {
        let keys: [_; 3] = array(|i| schedule.as_flattened()[3 * round + i]);
        p = [p[1], apply_feistel_step(p[0], p[1], keys)];
    }
    [h[0] ^ p[0], h[1] ^ p[1]]
}

#[lane]
fn compress512<B: AesBackend>(
    backend: B,
    h: [B::Block; 4],
    mut keys: [B::Block; 8],
    bit_counter: u32,
) -> [B::Block; 4] {
    let counters = [
        (0, [bit_counter, 0, 0, !0]),
        (1, [0, 0, 0, !bit_counter]),
        (7, [0, 0, bit_counter, !0]),
        (6, [0, bit_counter, 0, !0]),
    ];
    let step = |p: [B::Block; 4], keys: &[B::Block; 8]| {
        let [a, c] = array(|half| {
            apply_feistel_step(p[2 * half], p[2 * half + 1], array::<_, 4>(|i| keys[4 * half + i]))
        });
        [p[3], a, p[1], c]
    };
    let mut p = h;
    for pair in 0..7 {
        p = step(p, &keys);
        let (counter_index, counter) =
            if pair.is_multiple_of(2) { counters[pair / 2] } else { (0, [0; 4]) };
        mix_keys(backend, &mut keys, counter_index, counter);
        p = step(p, &keys);
        for i in 0..8 {
            keys[i] = keys[i] ^ keys[(i + 6) % 8].extract_words(keys[(i + 7) % 8], 1);
        }
    }
    array(|i| h[i] ^ p[i])
}

/// Implements [`Hash`]. The two sizes differ only in the compression function and the counter
/// width.
macro_rules! impl_shavite {
    ($name:ident, $compress:ident, $blocks:literal) => {
        #[lane]
        impl<B: AesBackend> Hash<B> for $name {
            type Word = B::Block;
            type State = [B::Block; $blocks];
            type Digest = [B::Block; $blocks];
            const BLOCK_BYTES: usize = 32 * $blocks;

            fn start(backend: B) -> Self::State {
                static INITIAL_STATE: LazyLock<[[u32; 4]; $blocks]> = LazyLock::new(|| {
                    // From a zero state, compress a zero block, then a block with the digest
                    // length.
                    let zero = Scalar.splat_block([0; 4]);
                    let mut state = [zero; $blocks];
                    for first_word in [0, 128 * $blocks] {
                        state = $compress(
                            Scalar,
                            state,
                            pad_block(&[], Scalar.splat_block([first_word, 0, 0, 0]), zero),
                            0,
                        );
                    }
                    state.map(|block| block.0.map(|word| word.0))
                });
                let initial = &*INITIAL_STATE;
                array(|i| backend.splat_block(initial[i]))
            }

            fn absorb(backend: B, state: &mut Self::State, block: &[B::Block], end: usize) {
                *state = $compress(backend, *state, array(|i| block[i]), 8 * end as u32);
            }

            fn finish<const BYTES: usize>(
                backend: B,
                state: Self::State,
                tail: &[B::Block],
            ) -> Self::Digest {
                const { assert_padding_fits(BYTES, 32 * $blocks, 4 * $blocks + 3) };
                // The block ends with the message length in bits, and two bytes of digest length.
                let mut words = [0u32; 8 * $blocks];
                words[4 * tail.len()] = 0x80;
                words[7 * $blocks - 1] |= (8 * BYTES as u32) << 16;
                words[8 * $blocks - 1] = (128 * $blocks) << 16;
                let block = array(|i| match tail.get(i) {
                    Some(&block) => block,
                    None => backend.splat_block(array(|word| words[4 * i + word])),
                });
                $compress(backend, state, block, compute_last_counter(BYTES, 32 * $blocks))
            }
        }
    };
}

impl_shavite!(Shavite256, compress256, 2);
impl_shavite!(Shavite512, compress512, 4);

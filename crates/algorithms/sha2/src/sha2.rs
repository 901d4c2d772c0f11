//! SHA-256 and SHA-512 (FIPS 180-4).

use std::marker::PhantomData;

use hash_common::padding::{assert_padding_fits, pad_last_block};
use hash_common::prime_roots::{CUBE_ROOTS, SQUARE_ROOTS};
use lanes::{Backend, Block, Int, ShaBackend, Word, array, lane};
use stages::{Hash, primitive};

/// SHA-2 on words of type `I`. `UNROLLED` lets the compiler fold constants into the rounds on a
/// CPU; without it the code is a quarter of the size.
pub struct Sha2<I, const UNROLLED: bool>(PhantomData<I>);
/// SHA-256.
pub type Sha256 = Sha2<u32, true>;
/// SHA-512.
pub type Sha512 = Sha2<u64, false>;
/// SHA-256 with the CPU's SHA instructions, on two interleaved lanes.
pub struct Sha256Hardware;

primitive! {
    Sha256: "sha256", 32;
    Sha2<u32, false>: "sha256", 32;
    Sha512: "sha512", 64;
    Sha256Hardware: "sha256", 32;
}

const K: [u32; 64] = {
    let (mut constants, mut i) = ([0; 64], 0);
    while i < 64 {
        constants[i] = (CUBE_ROOTS[i] >> 32) as u32;
        i += 1;
    }
    constants
};

/// The constants that depend on the word size.
pub trait Sha2Word: Int {
    /// The round constants.
    const K: &[Self];
    /// The rotations of Σ₀ and Σ₁, and the two rotations and the shift of σ₀ and σ₁.
    const SIGMA_OFFSETS: [[u32; 3]; 4];
}

impl Sha2Word for u32 {
    const K: &[Self] = &K;
    const SIGMA_OFFSETS: [[u32; 3]; 4] = [[2, 13, 22], [6, 11, 25], [7, 18, 3], [17, 19, 10]];
}

impl Sha2Word for u64 {
    const K: &[Self] = &CUBE_ROOTS;
    const SIGMA_OFFSETS: [[u32; 3]; 4] = [[28, 34, 39], [14, 18, 41], [1, 8, 7], [19, 61, 6]];
}

#[lane]
fn get_initial_word<I: Int>(i: usize) -> I {
    I::truncate(SQUARE_ROOTS[i] >> (64 - I::BITS))
}

/// The working variables a to h, and the next sixteen words of the message schedule.
type WorkingState<W> = ([W; 8], [W; 16]);

/// Applies rounds `16 * group` to `16 * group + 15`, and advances the message schedule `w`.
#[lane]
fn apply_sixteen_rounds<B: Backend, I: Sha2Word>(
    backend: B,
    group: B::Index,
    (v, w): &mut WorkingState<I::On<B>>,
) {
    let big_sigma = |x: I::On<B>, [a, b, c]: [u32; 3]| x.rotr(a) ^ x.rotr(b) ^ x.rotr(c);
    let small_sigma = |x: I::On<B>, [a, b, c]: [u32; 3]| x.rotr(a) ^ x.rotr(b) ^ (x >> c);
    for t in 0..16 {
        let [a, b, c, d, e, f, g, h] = *v;
        let t1 = w[t]
            + backend.load_constant(I::K, group * 16 + t)
            + h
            + e.select_bits(f, g)
            + big_sigma(e, I::SIGMA_OFFSETS[1]);
        let t2 = big_sigma(a, I::SIGMA_OFFSETS[0]) + a.majority(b, c);
        *v = [t1 + t2, a, b, c, d + t1, e, f, g];
        w[t] += small_sigma(w[(t + 1) % 16], I::SIGMA_OFFSETS[2]);
        w[t] += w[(t + 9) % 16];
        w[t] += small_sigma(w[(t + 14) % 16], I::SIGMA_OFFSETS[3]);
    }
}

#[lane]
impl<B: Backend, I: Sha2Word, const UNROLLED: bool> Hash<B> for Sha2<I, UNROLLED>
where
    Self: stages::Primitive,
{
    type Word = I::On<B>;
    type State = [I::On<B>; 8];
    type Digest = [I::On<B>; 8];
    const BLOCK_BYTES: usize = 2 * I::BITS as usize;

    fn start(backend: B) -> Self::State {
        array(|i| backend.splat(get_initial_word::<I>(i)))
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[Self::Word], _: usize) {
        let mut working = (*state, array(|i| block[i].swap_bytes()));
        if const { UNROLLED } {
            backend.call_specialized(|| {
                for group in 0..5 {
                    if const { 16 * group < I::K.len() } {
                        apply_sixteen_rounds::<B, I>(
                            backend,
                            backend.constant_index(group),
                            &mut working,
                        );
                    }
                }
            });
        } else {
            backend.call_outlined(|| {
                backend.repeat(I::K.len() / 16, &mut working, |group, working| {
                    apply_sixteen_rounds::<B, I>(backend, group, working);
                });
            });
        }
        *state = array(|i| state[i] + working.0[i]);
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[Self::Word],
    ) -> Self::Digest {
        Self::absorb(backend, &mut state, &pad_last_block::<B, I, BYTES>(backend, tail), BYTES);
        array(|i| state[i].swap_bytes())
    }
}

#[lane]
impl<B: ShaBackend> Hash<B> for Sha256Hardware {
    type Word = (B::Block, B::Block);
    type State = [[B::Block; 2]; 2];
    type Digest = [Self::Word; 2];
    const BLOCK_BYTES: usize = 64;

    fn start(backend: B) -> Self::State {
        [backend.sha256_pack(array(|half| {
            backend.splat_block(array(|i| get_initial_word(4 * half + i)))
        })); 2]
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[Self::Word], _: usize) {
        let mut v = *state;
        let mut w: [[_; 4]; 2] =
            [array(|i| block[i].0.swap_word_bytes()), array(|i| block[i].1.swap_word_bytes())];
        for group in 0..16 {
            for lane_index in 0..2 {
                let [w0, w1, w2, w3] = w[lane_index];
                backend.sha256_rounds(
                    &mut v[lane_index],
                    w0.add_words(backend.splat_block(array(|i| K[4 * group + i]))),
                );
                w[lane_index] = [w1, w2, w3, backend.sha256_schedule(w[lane_index])];
            }
        }
        *state = array(|lane_index| {
            array(|half| state[lane_index][half].add_words(v[lane_index][half]))
        });
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[Self::Word],
    ) -> Self::Digest {
        const { assert_padding_fits(BYTES, 64, 9) };
        let mut padding = [[0; 4]; 4];
        padding[BYTES % 64 / 16][BYTES % 16 / 4] = 0x80;
        padding[3][3] = (8 * BYTES as u32).swap_bytes();
        let block: [_; 4] = array(|i| match (tail.get(i), backend.splat_block(padding[i])) {
            (Some(&(left, right)), padding) => (left ^ padding, right ^ padding),
            (None, padding) => (padding, padding),
        });
        Self::absorb(backend, &mut state, &block, BYTES);
        let (left, right) = (backend.sha256_unpack(state[0]), backend.sha256_unpack(state[1]));
        array(|half| (left[half].swap_word_bytes(), right[half].swap_word_bytes()))
    }
}

//! SIMD 1.1, the SHA-3 candidate.
//!
//! Its message expansion is a 256-point number-theoretic transform (NTT) modulo 257, computed here
//! as 16 × 16. A residue x is represented in fixed point, as x × 2³² / 257 modulo 2³². Wrapping
//! arithmetic then performs the reduction, with an error below 2²¹, while adjacent residues are 2²⁴
//! apart.

use std::sync::{LazyLock, OnceLock};

use hash_common::padding::pad_block;
use lanes::{Backend, Scalar, Word32, array, lane};
use stages::{Hash, primitive};

/// SIMD-512.
pub struct Simd512;

primitive! {
    Simd512: "simd512", 64;
}

/// `[i][j]` is 41^ij, from −128 to 128: the twiddle factor of byte `j` in point `i`.
static TWIDDLES: [[i32; 256]; 16] = {
    let mut twiddles = [[1; 256]; 16];
    let mut k = 0;
    while k < 16 * 255 {
        let (i, j) = (k / 255, k % 255);
        twiddles[i][j + 1] =
            ((twiddles[i][j] as i128 * 41i128.pow(i as u32) + 128).rem_euclid(257) - 128) as i32;
        k += 1;
    }
    twiddles
};

/// The fixed-point representation of 1. Multiplied by 257, it is −1.
const FIXED_POINT_ONE: u32 = u32::MAX / 257;

/// The group of the expanded message that each step reads.
#[rustfmt::skip]
const GROUP_ORDER: &[usize; 32] = &[
    4, 6, 0, 2, 7, 5, 3, 1, 15, 11, 12, 8, 9, 13, 10, 14,
    17, 18, 23, 20, 22, 21, 16, 19, 30, 24, 25, 31, 27, 29, 28, 26,
];
/// The rotations of each round, and of the four feed-forward steps.
const ROTATIONS: &[[u32; 4]; 5] =
    &[[3, 23, 17, 27], [28, 19, 22, 7], [29, 9, 15, 5], [4, 13, 10, 25], [4, 13, 10, 25]];
/// Each step adds to word `i` the rotated word at index `i ^ mask`, for one of these masks.
const PERMUTATION_MASKS: &[usize; 7] = &[1, 6, 2, 3, 5, 7, 4];

/// Element `[j][g]` holds 185 times points 16g + 2j and 16g + 2j + 1, in 16 bits each.
type ExpandedMessage<W> = [[W; 16]; 8];

/// Computes points `first`, `first + 16`, … of the NTT, from −128 to 128. `tweak` lists the powers
/// of x that are added to the message.
#[lane]
fn compute_ntt_points<B: Backend, const END: usize>(
    backend: B,
    bytes: &[[B::U32; 16]; 8],
    tweak: &[usize],
    first: usize,
) -> [B::U32; 16] {
    let twiddles = &TWIDDLES[first];
    let mut x = [backend.splat(0u32); 16];
    for column in 0..16 {
        let mut sum = backend.splat(0u32);
        for &exponent in tweak {
            if exponent % 16 == column {
                sum += twiddles[exponent].cast_unsigned();
            }
        }
        for row in 0..8 {
            if const { 16 * row + column < (END - 1) % 128 + 1 } {
                sum += bytes[row][column] * twiddles[16 * row + column].cast_unsigned();
            }
        }
        // Subtracting 257 × (sum / 256) first keeps the error small.
        x[column.reverse_bits() >> (usize::BITS - 4)] = sum * FIXED_POINT_ONE + sum.shr_signed(8);
    }
    // The 16th root of unity is 41¹⁶ = 2, so these twiddles are shifts.
    for level in 0..4 {
        for pair in 0..8 {
            let half = 1 << level;
            let k = pair % half;
            let i = 2 * (pair - k) + k;
            let shifted = x[i + half] << (8 * k / half) as u32;
            (x[i], x[i + half]) = (x[i] + shifted, x[i] - shifted);
        }
    }
    array(|i| (x[i].shr_signed(9) * 257 + (1 << 22)).shr_signed(23))
}

/// Expands the last block of the first `END` bytes of a message.
#[lane]
fn expand_message<B: Backend, const END: usize>(
    backend: B,
    words: &[B::U32],
    tweak: &[usize],
) -> ExpandedMessage<B::U32> {
    let mut expansion = [[backend.splat(0u32); 16]; 8];
    let mut bytes = expansion;
    for i in 0..128 {
        if const { i < (END - 1) % 128 + 1 } {
            bytes[i / 16][i % 16] = words[i / 4] >> (i as u32 % 4 * 8) & 0xff;
        }
    }
    for (j, pairs) in expansion.iter_mut().enumerate() {
        bytes = array(|row| array(|column| bytes[row][column].optimization_barrier()));
        let mut point_pair = [[backend.splat(0u32); 16]; 2];
        for (odd, points) in point_pair.iter_mut().enumerate() {
            *points = compute_ntt_points::<B, END>(backend, &bytes, tweak, 2 * j + odd);
        }
        let [low, high] = point_pair;
        *pairs =
            array(|g| (((low[g] * 185) & 0xffff) + high[g] * (185 << 16)).optimization_barrier());
    }
    expansion
}

/// Returns the eight words of `group`. Groups 16 to 31 pair the same points differently, multiplied
/// by 233.
#[lane]
fn get_group_words<W: Word32>(expansion: &ExpandedMessage<W>, group: usize) -> [W; 8] {
    /// 233 / 185, modulo 2¹⁶.
    const FACTOR: u32 = 233 * 0x589 % 0x1_0000;
    let (a, b) = (group % 8, group % 8 + 8);
    let y = expansion;
    match group / 8 {
        0 | 1 => array(|j| y[j][group]),
        2 => array(|j| ((y[j][a] * FACTOR) & 0xffff) + y[j][b] * (FACTOR << 16)),
        _ => array(|j| (((y[j][a] >> 16) * FACTOR) & 0xffff) + (y[j][b] & 0xffff_0000) * FACTOR),
    }
}

/// The compression function. `get_group` returns a group of the expanded message.
#[lane]
fn compress<W: Word32>(
    state: &mut [[W; 8]; 4],
    block: [W; 32],
    get_group: impl Fn(usize) -> [W; 8] + Copy,
) {
    let old = *state;
    for row in 0..4 {
        state[row] = array(|j| old[row][j] ^ block[8 * row + j]);
    }
    for first in (0..36).step_by(4) {
        let rotations = ROTATIONS[first / 8];
        for i in 0..4 {
            let [a, b, c, d] = *state;
            let input = if first < 32 { get_group(GROUP_ORDER[first + i]) } else { old[i] };
            let mixed: [W; 8] = match first % 8 {
                0 => array(|j| a[j].select_bits(b[j], c[j])),
                _ => array(|j| a[j].majority(b[j], c[j])),
            };
            let rotated: [W; 8] = array(|j| a[j].rotl(rotations[i]));
            let permutation_mask = PERMUTATION_MASKS[(first + i) % 7];
            let sum = |j: usize| (d[j] + input[j] + mixed[j]).rotl(rotations[(i + 1) % 4]);
            *state = [array(|j| sum(j) + rotated[(j ^ permutation_mask) % 8]), rotated, b, c];
        }
    }
}

/// Absorbs the last block of the first `END` bytes, padded with zeros.
#[lane]
fn absorb_block<B: Backend, const END: usize>(
    backend: B,
    state: &mut [[B::U32; 8]; 4],
    block: &[B::U32],
) {
    let (zero, expansion) = (backend.splat(0u32), expand_message::<B, END>(backend, block, &[255]));
    compress(state, pad_block(block, zero, zero), |group| get_group_words(&expansion, group));
}

/// Computes the 32 groups of the final block, which contains only the message length.
fn compute_length_groups(message_bytes: usize) -> [[u32; 8]; 32] {
    let expansion =
        expand_message::<_, 4>(Scalar, &[Scalar.splat(8 * message_bytes as u32)], &[253, 255]);
    std::array::from_fn(|group| get_group_words(&expansion, group).map(|word| word.0))
}

static INITIAL_STATE: LazyLock<[[u32; 8]; 4]> = LazyLock::new(|| {
    let name = b"SIMD-512 v1.1\0\0\0".as_chunks().0;
    let block: [_; 4] = array(|i| Scalar.splat(u32::from_le_bytes(name[i])));
    let mut state = [[Scalar.splat(0u32); 8]; 4];
    absorb_block::<_, 16>(Scalar, &mut state, &block);
    state.map(|row| row.map(|word| word.0))
});

#[lane]
impl<B: Backend> Hash<B> for Simd512 {
    type Word = B::U32;
    type State = [[B::U32; 8]; 4];
    type Digest = [B::U32; 16];
    const BLOCK_BYTES: usize = 128;

    fn start(backend: B) -> Self::State {
        let initial = &*INITIAL_STATE;
        array(|row| backend.splat_all(&initial[row]))
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[B::U32], _: usize) {
        absorb_block::<B, 128>(backend, state, block);
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[B::U32],
    ) -> Self::Digest {
        static LENGTH_GROUPS: [OnceLock<[[u32; 8]; 32]>; 32] = [const { OnceLock::new() }; 32];
        const { assert!(BYTES.is_multiple_of(8) && BYTES < 256) };
        let groups = LENGTH_GROUPS[BYTES / 8].get_or_init(|| compute_length_groups(BYTES));
        if const { !BYTES.is_multiple_of(128) } {
            absorb_block::<B, BYTES>(backend, &mut state, tail);
        }
        let block = pad_block(&[], backend.splat(8 * BYTES as u32), backend.splat(0u32));
        compress(&mut state, block, |group| backend.splat_all(&groups[group]));
        array(|i| state[i / 8][i % 8])
    }
}

//! JH with 42 rounds, in the bit-sliced implementation of its specification.

use std::sync::LazyLock;

use hash_common::padding::pad_block;
use lanes::{Backend, Scalar, Word, Word32, array, lane};
use stages::{Hash, primitive};

/// JH with a digest of `DIGEST` bytes.
pub struct Jh<const DIGEST: usize>;
/// JH-256.
pub type Jh256 = Jh<32>;
/// JH-512.
pub type Jh512 = Jh<64>;

primitive! {
    Jh256: "jh256", 32;
    Jh512: "jh512", 64;
}

/// Eight rows of 128 bits. The even rows hold the bits of the even 4-bit elements, and the odd
/// rows those of the odd ones.
type State<W> = [[W; 4]; 8];

/// Returns the source index of element `i` in the permutation P_d of `size` elements.
const fn get_permutation_source(i: usize, size: usize) -> usize {
    let i = if i >= size / 2 { i ^ 1 } else { i };
    let i = if i >= size / 2 { 2 * i - size + 1 } else { 2 * i };
    if i % 4 >= 2 { i ^ 1 } else { i }
}

/// For each round, four words for the even rows and four for the odd ones.
///
/// The specification derives each constant from the previous one by a round on 64 elements. The
/// bit-sliced implementation permutes elements less than P₈ does, so each bit is stored at its
/// element's position in that round.
static ROUND_CONSTANTS: [u32; 42 * 8] = {
    const S0: [u8; 16] = [9, 0, 4, 11, 13, 12, 3, 15, 1, 10, 2, 6, 7, 5, 8, 14];
    const ROOT_OF_TWO: [u128; 2] =
        [0x6a09e667f3bcc908b2fb1366ea957d3e, 0x3adec17512775099da2f590b0667322a];
    const fn double(x: u8) -> u8 {
        (x << 1 & 15) ^ ((x >> 3) * 3)
    }

    let mut constants = [0; 42 * 8];
    let (mut nibbles, mut positions) = ([0u8; 64], [0; 256]);
    let mut i = 0;
    while i < 256 {
        nibbles[i / 4] = (ROOT_OF_TWO[i / 128] >> (124 - i % 128 / 4 * 4)) as u8 & 15;
        positions[i] = i % 2 * 128 + i / 2;
        i += 1;
    }
    let mut round = 0;
    while round < 42 {
        let (old_nibbles, old_positions) = (nibbles, positions);
        i = 0;
        while i < 256 {
            let bit = (old_nibbles[i / 4] >> (3 - i % 4) & 1) as u32;
            constants[8 * round + old_positions[i] / 32] |= bit << ((old_positions[i] % 32) ^ 7);
            let position = old_positions[get_permutation_source(i, 256)];
            positions[i] = if position >= 128 { position ^ 1 << (round % 7) } else { position };

            let source = get_permutation_source(i / 4, 64);
            let a = S0[old_nibbles[source & !1] as usize];
            let b = S0[old_nibbles[source | 1] as usize] ^ double(a);
            nibbles[i / 4] = if source % 2 == 1 { b } else { a ^ double(b) };
            i += 1;
        }
        round += 1;
    }
    constants
};

/// The initial states: the digest length in bits, after the compression of a zero block.
static INITIAL_STATE: LazyLock<[State<u32>; 2]> = LazyLock::new(|| {
    [256u16, 512].map(|bits| {
        let zero = Scalar.splat(0u32);
        let mut state = [[zero; 4]; 8];
        state[0][0] = Scalar.splat(u32::from(bits.swap_bytes()));
        Jh512::absorb(Scalar, &mut state, &[zero; 16], 0);
        state.map(|row| row.map(|word| word.0))
    })
});

/// Applies S₀ or S₁, selected by each bit of the round constant `c`.
#[lane]
fn sbox<W: Word>([mut x0, mut x1, mut x2, mut x3]: [W; 4], c: W) -> [W; 4] {
    x0 ^= c & !x2;
    let t = c ^ (x0 & x1);
    x0 ^= x2 & !x3;
    x3 = !x3 ^ (!x1 & x2);
    x1 ^= x0 & x2;
    x2 ^= x0 & !x3;
    x0 ^= x1 | x3;
    x3 ^= x1 & x2;
    [x0, x1 ^ (t & x0), x2 ^ t, x3]
}

/// Returns `a + 2b` in GF(2⁴).
#[lane]
fn add_double<W: Word>(a: [W; 4], b: [W; 4]) -> [W; 4] {
    [a[0] ^ b[1], a[1] ^ b[2], a[2] ^ b[3] ^ b[0], a[3] ^ b[0]]
}

/// Swaps adjacent groups of 2^`level` bits.
#[lane]
fn swap_bit_groups<W: Word32>(row: [W; 4], level: usize) -> [W; 4] {
    match level {
        0..3 => {
            let (bits, low) = (1 << level, [0x5555_5555, 0x3333_3333, 0x0f0f_0f0f][level]);
            array(|i| W::splat(row[i].backend(), low).select_bits(row[i] >> bits, row[i] << bits))
        }
        3 => array(|i| row[i].swap_bytes().rotl(16)),
        4 => array(|i| row[i].rotl(16)),
        5 => [row[1], row[0], row[3], row[2]],
        _ => [row[2], row[3], row[0], row[1]],
    }
}

#[lane]
fn e8<B: Backend>(backend: B, state: &mut State<B::U32>) {
    backend.repeat(6, state, |round_group, x| {
        for round in 0..7 {
            for i in 0..4 {
                let constant = |parity: usize| {
                    backend.load_constant(
                        &ROUND_CONSTANTS,
                        round_group * 56 + (8 * round + 4 * parity + i),
                    )
                };
                let even = sbox([x[0][i], x[2][i], x[4][i], x[6][i]], constant(0));
                let odd = sbox([x[1][i], x[3][i], x[5][i], x[7][i]], constant(1));
                let odd = add_double(odd, even);
                let even = add_double(even, odd);
                for bit in 0..4 {
                    (x[2 * bit][i], x[2 * bit + 1][i]) = (even[bit], odd[bit]);
                }
            }
            for bit in 0..4 {
                x[2 * bit + 1] = swap_bit_groups(x[2 * bit + 1], round);
            }
        }
    });
}

#[lane]
impl<B: Backend, const DIGEST: usize> Hash<B> for Jh<DIGEST>
where
    Self: stages::Primitive,
{
    type Word = B::U32;
    type State = State<B::U32>;
    type Digest = [B::U32; 16];
    const BLOCK_BYTES: usize = 64;

    fn start(backend: B) -> Self::State {
        let initial = &INITIAL_STATE[DIGEST / 64];
        array(|row| backend.splat_all(&initial[row]))
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[B::U32], _: usize) {
        for i in 0..16 {
            state[i / 4][i % 4] ^= block[i];
        }
        backend.call_outlined(|| e8(backend, state));
        for i in 0..16 {
            state[4 + i / 4][i % 4] ^= block[i];
        }
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[B::U32],
    ) -> Self::Digest {
        let mut block: [_; 16] = pad_block(tail, backend.splat(0x80u32), backend.splat(0u32));
        // The padding is never shorter than a block.
        if const { !BYTES.is_multiple_of(64) } {
            Self::absorb(backend, &mut state, &block, BYTES);
            block = [backend.splat(0u32); 16];
        }
        block[15] = backend.splat((8 * BYTES as u32).swap_bytes());
        Self::absorb(backend, &mut state, &block, BYTES);
        array(|i| state[(8 - DIGEST / 16 + i / 4) % 8][i % 4])
    }
}

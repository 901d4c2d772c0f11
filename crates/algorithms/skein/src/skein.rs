//! Skein 1.3 with the 512-bit state.

use std::sync::LazyLock;

use hash_common::padding::pad_block;
use lanes::{Backend, Scalar, Word, array, lane};
use stages::{Hash, Primitive, primitive};

/// Skein-512 with a digest of `DIGEST` bytes.
pub struct Skein<const DIGEST: usize>;
/// Skein-512-256, which miners call skein256.
pub type Skein256 = Skein<32>;
/// Skein-512-512.
pub type Skein512 = Skein<64>;

primitive! {
    Skein256: "skein256", 32;
    Skein512: "skein512", 64;
}

const ROTATIONS: &[[u32; 4]; 8] = &[
    [46, 36, 19, 37],
    [33, 27, 14, 42],
    [17, 49, 36, 39],
    [44, 9, 54, 56],
    [39, 30, 34, 24],
    [13, 50, 10, 17],
    [25, 29, 39, 43],
    [8, 35, 56, 22],
];
const PERMUTATION: &[usize; 8] = &[2, 1, 4, 7, 6, 5, 0, 3];
const KEY_PARITY: u64 = 0x1bd1_1bda_a9fc_1a22;

// The fields of the tweak's upper word.
const FIRST: u64 = 1 << 62;
const FINAL: u64 = 1 << 63;
const CONFIGURATION: u64 = 4 << 56;
const MESSAGE: u64 = 48 << 56;
const OUTPUT: u64 = 63 << 56;

/// The state after the configuration block, for digests of 256 and of 512 bits.
static INITIAL_STATE: LazyLock<[[u64; 8]; 2]> = LazyLock::new(|| {
    [256, 512].map(|bits| {
        let block = [u64::from_le_bytes(*b"SHA3\x01\0\0\0"), bits, 0, 0, 0, 0, 0, 0];
        let (zero, block) = (Scalar.splat_all(&[0u64; 8]), Scalar.splat_all(&block));
        ubi(zero, block, 32, CONFIGURATION | FIRST | FINAL).map(|word| word.0)
    })
});

/// One block of Unique Block Iteration (UBI): Threefish under the key `h`, XORed with `block`.
#[lane]
fn ubi<W: Word<Int = u64>>(h: [W; 8], block: [W; 8], position: usize, flags: u64) -> [W; 8] {
    h[0].backend().call_specialized(|| {
        let parity = h[0] ^ h[1] ^ h[2] ^ h[3] ^ h[4] ^ h[5] ^ h[6] ^ h[7] ^ KEY_PARITY;
        let key: [W; 9] = array(|i| if i < 8 { h[i] } else { parity });
        let tweak = [position as u64, flags, position as u64 ^ flags];
        let add_subkey = |v: [W; 8], s: usize| -> [W; 8] {
            let extra = [0, 0, 0, 0, 0, tweak[s % 3], tweak[(s + 1) % 3], s as u64];
            array(|i| v[i] + (key[(s + i) % 9] + extra[i]))
        };
        let mut v = add_subkey(block, 0);
        for s in 0..18 {
            for round in 0..4 {
                for pair in 0..4 {
                    v[2 * pair] += v[2 * pair + 1];
                    v[2 * pair + 1] =
                        v[2 * pair + 1].rotl(ROTATIONS[s % 2 * 4 + round][pair]) ^ v[2 * pair];
                }
                v = array(|i| v[PERMUTATION[i]]);
            }
            v = add_subkey(v, s + 1);
        }
        array(|i| v[i] ^ block[i])
    })
}

#[lane]
impl<B: Backend, const DIGEST: usize> Hash<B> for Skein<DIGEST>
where
    Self: Primitive,
{
    type Word = B::U64;
    type State = [B::U64; 8];
    type Digest = [B::U64; 8];
    const BLOCK_BYTES: usize = 64;
    const FINISHES_FULL_BLOCK: bool = true;

    fn start(backend: B) -> Self::State {
        backend.splat_all(&INITIAL_STATE[DIGEST / 64])
    }

    fn absorb(_: B, h: &mut Self::State, block: &[B::U64], end: usize) {
        *h = ubi(*h, array(|i| block[i]), end, MESSAGE | if end == 64 { FIRST } else { 0 });
    }

    fn finish<const BYTES: usize>(backend: B, h: Self::State, tail: &[B::U64]) -> Self::Digest {
        let zero = backend.splat(0u64);
        let flags = MESSAGE | FINAL | if BYTES <= 64 { FIRST } else { 0 };
        let h = ubi(h, pad_block(tail, zero, zero), BYTES, flags);
        ubi(h, [zero; 8], 8, OUTPUT | FIRST | FINAL)
    }
}

//! CubeHash16/32, with 160 initial and 160 final rounds.

use std::sync::LazyLock;

use hash_common::padding::pad_block;
use lanes::{Backend, Scalar, Word, lane};
use stages::{Hash, Primitive, primitive};

/// CubeHash with a digest of `DIGEST` bytes.
pub struct CubeHash<const DIGEST: usize>;
/// CubeHash-256.
pub type CubeHash256 = CubeHash<32>;
/// CubeHash-512.
pub type CubeHash512 = CubeHash<64>;

primitive! {
    CubeHash256: "cubehash256", 32;
    CubeHash512: "cubehash512", 64;
}

/// The initial state, for digests of 32 and of 64 bytes.
static INITIAL_STATE: LazyLock<[[u32; 32]; 2]> = LazyLock::new(|| {
    [32, 64].map(|digest_bytes| {
        let parameters: [u32; 32] = pad_block(&[digest_bytes, 32, 16], 0, 0);
        let mut state = Scalar.splat_all(&parameters);
        apply_rounds(Scalar, &mut state, 160);
        state.map(|word| word.0)
    })
});

/// Applies half a round. `swaps` are the index bits that it flips in the lower and the upper half
/// of the state.
#[lane]
fn apply_half_round<W: Word>(x: &mut [W; 32], rotation: u32, swaps: (usize, usize)) {
    let old = *x;
    for i in 0..16 {
        let sum = old[16 + i] + old[i];
        x[i] = old[i ^ swaps.0].rotl(rotation) ^ sum;
        x[16 + (i ^ swaps.1)] = sum;
    }
}

#[lane]
fn apply_rounds<B: Backend>(backend: B, state: &mut [B::U32; 32], round_count: usize) {
    // After two rounds, the swaps have returned every word to its original register.
    backend.repeat(round_count / 2, state, |_, x| {
        for _round in 0..2 {
            apply_half_round(x, 7, (8, 2));
            apply_half_round(x, 11, (4, 1));
        }
    });
}

#[lane]
impl<B: Backend, const DIGEST: usize> Hash<B> for CubeHash<DIGEST>
where
    Self: Primitive,
{
    type Word = B::U32;
    type State = [B::U32; 32];
    type Digest = [B::U32; 32];
    const BLOCK_BYTES: usize = 32;

    fn start(backend: B) -> Self::State {
        backend.splat_all(&INITIAL_STATE[DIGEST / 64])
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[B::U32], _: usize) {
        for i in 0..8 {
            state[i] ^= block[i];
        }
        apply_rounds(backend, state, 16);
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[B::U32],
    ) -> Self::Digest {
        let block: [_; 8] = pad_block(tail, backend.splat(0x80u32), backend.splat(0u32));
        Self::absorb(backend, &mut state, &block, BYTES);
        state[31] ^= 1;
        apply_rounds(backend, &mut state, 160);
        state
    }
}

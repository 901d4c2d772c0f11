//! The word operations that Ethash, ProgPoW and their DAG share.

use lanes::{SubgroupBackend, Word, Word32, array, lane};

pub(crate) const FNV_PRIME: u32 = 0x0100_0193;

#[lane]
pub(crate) fn fnv<W: Word32>(a: W, b: W) -> W {
    (a * FNV_PRIME) ^ b
}

/// Returns `word % divisor`. `divisor` is below 2³¹, and `reciprocal` is (2³² − 1) / `divisor`.
#[lane]
pub(crate) fn compute_remainder<B: SubgroupBackend>(
    backend: B,
    word: B::U32,
    [divisor, reciprocal]: [B::U32; 2],
) -> B::U32 {
    // The estimated quotient is at most 1 too small.
    let estimate = word - backend.multiply_high(word, reciprocal) * divisor;
    backend.minimum(estimate, estimate - divisor)
}

/// Returns the big-endian `digest` converted to little-endian, followed by `mix`.
#[lane]
pub(crate) fn append_mix_hash<W: Word>(digest: &[W], mix: [W; 8]) -> [W; 16] {
    array(|i| if i < 8 { digest[7 - i % 8].swap_bytes() } else { mix[i % 8] })
}

pub(crate) const FNV_OFFSET_BASIS: u32 = 0x811c_9dc5;

#[lane]
pub(crate) fn fnv1a<W: Word32>(hash: W, word: W) -> W {
    (hash ^ word) * FNV_PRIME
}

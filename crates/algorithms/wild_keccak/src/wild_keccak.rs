//! Wild Keccak, Boolberry's first proof of work: Keccak with reads of a scratchpad between rounds.

use adit_keccak::apply_round_with_parity;
use lanes::{Dataset, NarrowBackend, SubgroupBackend, Word32, array, lane};
use stages::{DatasetHash, primitive};

/// Wild Keccak. The shared dataset is its scratchpad.
pub struct WildKeccak;

primitive! {
    WildKeccak: "wildkeccak", 32;
}

#[lane]
fn apply_wild_round<B: NarrowBackend>(backend: B, a: &mut [B::U64; 25]) {
    let multiply = |a, b| backend.widening_multiply(a, b)[0];
    apply_round_with_parity(
        a,
        array(|x| a[x] ^ a[x + 5] ^ multiply(multiply(a[x + 10], a[x + 15]), a[x + 20])),
    );
    a[0] ^= 1;
}

/// Returns the scratchpad index `word % entry_count`. `reciprocal` is (2⁶⁴ − 1) / `entry_count`.
#[lane]
fn compute_entry_index<B: NarrowBackend>(
    backend: B,
    word: B::U64,
    entry_count: B::U64,
    reciprocal: B::U64,
) -> B::U32 {
    // The estimated quotient is at most 1 too small, so the remainder is below twice the divisor.
    let get_low_word = |word| backend.split(word)[0];
    let (quotient, entry_count) =
        (get_low_word(backend.widening_multiply(word, reciprocal)[1]), get_low_word(entry_count));
    let excess = get_low_word(word) - quotient * entry_count - entry_count;
    excess + (excess.shr_signed(31) & entry_count)
}

#[lane]
impl DatasetHash for WildKeccak {
    fn hash<B: SubgroupBackend>(
        backend: B,
        scratchpad: &mut impl Dataset<B>,
        _: (),
        input: &[B::U32],
    ) -> [B::U32; 16] {
        let input: [_; 20] = array(|i| backend.join(input[2 * i], input[2 * i + 1]));
        let (zero, nonce, entry_count, reciprocal) =
            (backend.splat(0u64), input[17], input[18], input[19]);
        let mut state = array(|i| if i < 17 { input[i] } else { zero });
        state[0] |= nonce << 8;
        backend.repeat(2, &mut state, |_, a| {
            apply_wild_round(backend, a);
            backend.repeat(23, a, |_, a| {
                for group in 0..6 {
                    let indices: [_; 4] = array(|i| {
                        compute_entry_index(backend, a[4 * group + i], entry_count, reciprocal)
                    });
                    for i in 0..4 {
                        let entry: [_; 8] = scratchpad.load_entry(indices[i]);
                        for word in 0..4 {
                            a[4 * group + word] ^=
                                backend.join(entry[2 * word], entry[2 * word + 1]);
                        }
                    }
                }
                apply_wild_round(backend, a);
            });
            // Pad the digest as the input of the next pass.
            *a = hash_common::padding::pad_block(&a[..4], zero + 1, zero);
            a[16] ^= 1 << 63;
        });
        array(|i| backend.split(state[i / 2])[i % 2])
    }
}

//! Ethash. Etchash differs only in its epoch schedule.

use adit_keccak::hash_u32_words;
use lanes::{Dataset, Scalar, SubgroupBackend, Word, Word32, array, lane};
use stages::{DatasetHash, primitive};

use crate::dag_items::LightDag;
use crate::math::{append_mix_hash, compute_remainder, fnv};
use crate::parameters::DagParameters;

/// Ethash. Its result is the digest, byte-reversed to a little-endian number, then the mix hash.
pub struct Ethash;

primitive! {
    Ethash: "ethash", 64, DagParameters;
}

/// Returns `words[index % 32]` without dynamic indexing, which would spill the words from their
/// registers. Unrolling the access loop instead takes some compilers minutes.
#[lane]
fn select_word<W: Word32>(mut words: [W; 32], index: W) -> W {
    for bit in 0..5 {
        let is_odd = (index << (31 - bit as u32)).shr_signed(31);
        words = array(|i| is_odd.select_bits(words[(2 * i + 1) % 32], words[2 * i % 32]));
    }
    words[0]
}

#[lane]
impl DatasetHash for Ethash {
    fn open_cpu_dataset(shared: &[u8], parameters: DagParameters) -> impl Dataset<Scalar> {
        LightDag::<2>::new(shared, parameters.parent_count)
    }

    fn hash<B: SubgroupBackend>(
        backend: B,
        dataset: &mut impl Dataset<B>,
        _: DagParameters,
        input: &[B::U32],
    ) -> [B::U32; 16] {
        let (seed, entry_count) =
            (hash_u32_words::<B, 64, 40>(backend, input), [input[10], input[11]]);
        let mut mix: [_; 32] = array(|i| seed[i % 16]);
        backend.repeat(64, &mut mix, |access, mix| {
            let access = B::U32::from_index(backend, access);
            let index = compute_remainder(
                backend,
                fnv(access ^ seed[0], select_word(*mix, access)),
                entry_count,
            );
            let entry: [_; 32] = dataset.load_entry(index);
            *mix = array(|i| fnv(mix[i], entry[i]));
        });
        let mix: [_; 8] =
            array(|i| fnv(fnv(fnv(mix[4 * i], mix[4 * i + 1]), mix[4 * i + 2]), mix[4 * i + 3]));
        let final_input: [_; 24] = array(|i| if i < 16 { seed[i % 16] } else { mix[i % 8] });
        append_mix_hash(&hash_u32_words::<B, 32, 96>(backend, &final_input), mix)
    }
}

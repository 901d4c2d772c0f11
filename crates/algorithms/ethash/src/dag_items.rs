//! The DAG items of Ethash and ProgPoW, and the light cache from which they are computed.

use adit_keccak::hash_u32_words;
use lanes::{Dataset, HEAD_WORDS, Scalar, ScalarWord, SubgroupBackend, Word, array, lane};
use stages::{DatasetHash, primitive};

use crate::math::{compute_remainder, fnv};
use crate::parameters::DagParameters;

/// The length of a light-cache item and of a DAG item.
pub const ITEM_BYTES: usize = 64;
const HEAD_BYTES: usize = 4 * HEAD_WORDS;

type Item<W> = [W; 16];

/// Computes one DAG item from the light cache. Its input is the item's index, the cache's item
/// count, and the reciprocal of that count.
pub struct EthashItem;

primitive! {
    EthashItem: "ethash_item", 64, DagParameters;
}

/// Computes `K` items from `first_index`. They are interleaved, so that their cache reads overlap.
#[lane]
fn compute_items<B: SubgroupBackend, const K: usize>(
    backend: B,
    cache: &mut impl Dataset<B>,
    cache_item_count: [B::U32; 2],
    parent_count: usize,
    first_index: B::U32,
) -> [Item<B::U32>; K] {
    let indices: [_; K] = array(|k| first_index + k as u32);
    let mut items: [_; K] = array(|k| {
        let mut item: Item<_> =
            cache.load_entry(compute_remainder(backend, indices[k], cache_item_count));
        item[0] ^= indices[k];
        hash_u32_words::<B, 64, 64>(backend, &item)
    });
    backend.repeat(parent_count / 16, &mut items, |parent_group, items| {
        for i in 0..items[0].len() {
            let parent_number = B::U32::from_index(backend, parent_group * 16 + i);
            for k in 0..K {
                let index = compute_remainder(
                    backend,
                    fnv(indices[k] ^ parent_number, items[k][i]),
                    cache_item_count,
                );
                let parent: Item<_> = cache.load_entry(index);
                items[k] = array(|i| fnv(items[k][i], parent[i]));
            }
        }
    });
    array(|k| hash_u32_words::<B, 64, 64>(backend, &items[k]))
}

#[lane]
impl DatasetHash for EthashItem {
    fn hash<B: SubgroupBackend>(
        backend: B,
        cache: &mut impl Dataset<B>,
        parameters: DagParameters,
        input: &[B::U32],
    ) -> [B::U32; 16] {
        compute_items::<B, 1>(
            backend,
            cache,
            [input[1], input[2]],
            parameters.parent_count,
            input[0],
        )[0]
    }
}

/// A DAG that is not stored: each group of `K` items is computed from the light cache when it is
/// read.
pub(crate) struct LightDag<'a, const K: usize> {
    head: &'a [u8],
    cache: &'a [u8],
    parent_count: usize,
    /// The index and the items of the last group, which each subgroup lane reads a part of.
    last_group: Option<(usize, [Item<ScalarWord<u32>>; K])>,
}

impl<'a, const K: usize> LightDag<'a, K> {
    /// `shared` is the memory that [`fill_light_cache`] filled.
    pub fn new(shared: &'a [u8], parent_count: usize) -> Self {
        let (cache, head) = shared.split_at(shared.len() - HEAD_BYTES);
        Self { head, cache, parent_count, last_group: None }
    }

    #[inline(never)]
    fn get_item_group(&mut self, group_index: usize) -> &[ScalarWord<u32>] {
        let item_count = (self.cache.len() / ITEM_BYTES) as u32;
        let (cache_item_count, first_index) = (
            [ScalarWord(item_count), ScalarWord(u32::MAX / item_count)],
            ScalarWord((group_index * K) as u32),
        );
        self.last_group.take_if(|(cached_index, _)| *cached_index != group_index);
        let compute_group = || {
            (
                group_index,
                compute_items(
                    Scalar,
                    &mut self.cache,
                    cache_item_count,
                    self.parent_count,
                    first_index,
                ),
            )
        };
        self.last_group.get_or_insert_with(compute_group).1.as_flattened()
    }
}

impl<const K: usize> Dataset<Scalar> for LightDag<'_, K> {
    fn load_entry<const N: usize>(&mut self, index: ScalarWord<u32>) -> [ScalarWord<u32>; N] {
        let start = index.0 as usize * N;
        let words = &self.get_item_group(start / (16 * K))[start % (16 * K)..];
        std::array::from_fn(|i| words[i])
    }

    fn load_head_word(&mut self, index: ScalarWord<u32>) -> ScalarWord<u32> {
        self.head.load_head_word(index)
    }
}

fn write_words(bytes: &mut [u8], words: &[ScalarWord<u32>]) {
    for (destination, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
        *destination = word.0.to_le_bytes();
    }
}

/// Returns the seed hash of the epoch that follows the epoch of `seed`.
pub fn compute_next_seed(mut seed: [u8; 32]) -> [u8; 32] {
    let digest = hash_u32_words::<_, 32, 32>(Scalar, &(&seed[..]).load_entry::<8>(ScalarWord(0)));
    write_words(&mut seed, &digest);
    seed
}

/// Fills `memory` with the light cache of `seed`, and its last 16 KiB with the start of the DAG.
pub fn fill_light_cache(memory: &mut [u8], seed: [u8; 32], parent_count: usize) {
    let cache_bytes = memory.len() - HEAD_BYTES;
    let (cache, _) = memory[..cache_bytes].as_chunks_mut::<ITEM_BYTES>();
    let read_item = |item: &[u8]| { item }.load_entry::<16>(ScalarWord(0));

    let mut item = hash_u32_words::<_, 64, 32>(Scalar, &(&seed[..]).load_entry::<8>(ScalarWord(0)));
    write_words(&mut cache[0], &item);
    for destination in &mut cache[1..] {
        item = hash_u32_words::<_, 64, 64>(Scalar, &item);
        write_words(destination, &item);
    }
    for i in (0..cache.len()).cycle().take(3 * cache.len()) {
        let other = read_item(&cache[read_item(&cache[i])[0].0 as usize % cache.len()]);
        item =
            hash_u32_words::<_, 64, 64>(Scalar, &array::<_, 16>(|word| item[word] ^ other[word]));
        write_words(&mut cache[i], &item);
    }

    let mut light = LightDag::<4>::new(memory, parent_count);
    let head: Vec<_> = (0..HEAD_WORDS / 64)
        .flat_map(|group_index| light.get_item_group(group_index).to_vec())
        .collect();
    write_words(&mut memory[cache_bytes..], &head);
}

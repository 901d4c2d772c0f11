//! The epochs of Ethash and ProgPoW: their sizes, seed hashes, light caches and DAG kernel.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use adit_core::{
    AlgorithmError, DatasetGenerator, Epoch, LightCache, allocate_pages, get_or_insert_lru,
};
use ir::{IrChain, IrInputLayout, IrStage};
use lanes::HEAD_WORDS;
use stages::{DatasetHash, Primitive};

use crate::dag_items::{EthashItem, ITEM_BYTES, compute_next_seed, fill_light_cache};
use crate::parameters::{DagParameters, get_ethash_tuning};

/// No supported epoch has a larger DAG or light cache than this epoch of Ethash, with 16 GiB.
const MAX_EPOCH: u64 = 1920;
pub(crate) const MAX_DAG_BYTES: u64 = DAG_SIZE.compute_upper_bound(MAX_EPOCH);
/// Enough for the current and the next epoch of two pools.
const LIGHT_CACHE_CAPACITY: usize = 4;

/// A size that grows with the epoch, and is a prime number of units.
struct SizeSchedule {
    initial_bytes: u64,
    growth_bytes: u64,
    unit_bytes: u64,
    /// The size in the test mode of Ethash's reference code.
    small_bytes: u64,
}

const CACHE_SIZE: SizeSchedule = SizeSchedule {
    initial_bytes: 1 << 24,
    growth_bytes: 1 << 17,
    unit_bytes: 64,
    small_bytes: 1 << 10,
};
const DAG_SIZE: SizeSchedule = SizeSchedule {
    initial_bytes: 1 << 30,
    growth_bytes: 1 << 23,
    unit_bytes: 128,
    small_bytes: 1 << 15,
};

impl SizeSchedule {
    const fn compute_upper_bound(&self, epoch: u64) -> u64 {
        self.initial_bytes + self.growth_bytes * epoch
    }

    fn compute_bytes(&self, epoch: u64, is_small: bool) -> u64 {
        let is_prime = |n: &u64| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
        let candidates = (0..self.compute_upper_bound(epoch) / self.unit_bytes).rev();
        let unit_count = candidates.take_while(|_| !is_small).find(is_prime);
        unit_count.map_or(self.small_bytes, |count| count * self.unit_bytes)
    }
}

/// A change of a blockchain's epoch schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EpochFork {
    /// Epochs are twice as long (ECIP-1099).
    DoubledLength {
        /// The first height of a longer epoch.
        first_height: u64,
    },
    /// All later blocks use the DAG of one earlier epoch, as Firo's do.
    FixedEpoch {
        /// The first such block.
        first_height: u64,
        /// The number of that epoch.
        number: u64,
    },
    /// The sizes are those of a multiple of the epoch number, as Meowcoin's are. The seed is not.
    ScaledSize {
        /// The first such epoch.
        first_epoch: u64,
        /// The factor of the epoch number.
        factor: u64,
    },
}

/// The epoch schedule and the DAG parameters of one blockchain.
#[derive(Debug, PartialEq, Eq)]
pub struct DagGenerator {
    /// The number of blocks after which the seed is hashed again, and the initial epoch length.
    pub seed_blocks: u64,
    /// The change of the schedule, if there is one.
    pub fork: Option<EpochFork>,
    /// The last supported epoch, counted without [`EpochFork::FixedEpoch`]. Its DAG must not
    /// exceed 16 GiB, nor its light cache 256 MiB.
    pub max_epoch: u64,
    /// The height of benchmarks.
    pub sample_height: u64,
    /// The upper bound of the first epoch's DAG size.
    pub initial_dag_bytes: u64,
    /// The number of light-cache items that one DAG item is computed from.
    pub parent_count: usize,
    /// The length of one DAG read.
    pub entry_bytes: u64,
}

impl DagGenerator {
    /// Ethash's DAG. The sample height is in epoch 400, whose DAG has a little over 4 GiB.
    pub const ETHEREUM: Self = Self {
        seed_blocks: 30_000,
        fork: None,
        max_epoch: MAX_EPOCH,
        sample_height: 12_000_000,
        initial_dag_bytes: DAG_SIZE.initial_bytes,
        parent_count: 256,
        entry_bytes: 128,
    };

    /// The parameters of the stages that read this DAG.
    pub fn parameters(&self) -> DagParameters {
        DagParameters { parent_count: self.parent_count }
    }

    fn get_epoch_length(&self, height: u64) -> u64 {
        match self.fork {
            Some(EpochFork::DoubledLength { first_height }) if height >= first_height => {
                2 * self.seed_blocks
            }
            _ => self.seed_blocks,
        }
    }

    /// Returns the number and the first height of the fixed epoch, if `height` is in it.
    fn find_fixed_epoch(&self, height: u64) -> Option<(u64, u64)> {
        let Some(EpochFork::FixedEpoch { first_height, number }) = self.fork else { return None };
        (height >= first_height).then_some((number, first_height))
    }

    /// Returns the epoch of the block at `height`. With `is_small`, its DAG has 32 KiB.
    pub(crate) fn find_epoch(
        &'static self,
        height: u64,
        is_small: bool,
    ) -> Result<Epoch, AlgorithmError> {
        let (epoch_length, max_epoch) = (self.get_epoch_length(height), self.max_epoch);
        let index = height / epoch_length;
        if index > max_epoch {
            return Err(AlgorithmError::HeightOutOfRange { height, max_epoch });
        }
        let (number, first_height) =
            self.find_fixed_epoch(height).unwrap_or((index, index * epoch_length));
        let size_epoch = match self.fork {
            Some(EpochFork::ScaledSize { first_epoch, factor }) if number >= first_epoch => {
                number * factor
            }
            _ => number,
        };
        let dag_size = SizeSchedule { initial_bytes: self.initial_dag_bytes, ..DAG_SIZE };
        Ok(Epoch {
            number,
            first_height,
            dataset_bytes: dag_size.compute_bytes(size_epoch, is_small),
            cache_bytes: CACHE_SIZE.compute_bytes(size_epoch, is_small),
            generator: self,
        })
    }

    /// Computes the light cache, followed by the first [`HEAD_WORDS`] words of the DAG.
    fn compute_cache(&self, epoch: &Epoch) -> Option<Arc<LightCache>> {
        let cache_bytes = epoch.cache_bytes as usize;
        let mut memory = allocate_pages(cache_bytes + 4 * HEAD_WORDS).ok()?;
        let contents = &mut memory[..cache_bytes + 4 * HEAD_WORDS];
        fill_light_cache(contents, self.compute_seed(epoch), self.parent_count);
        Some(Arc::new(LightCache { memory, cache_bytes }))
    }
}

impl DatasetGenerator for DagGenerator {
    fn find_first_height(&self, seed: &[u8; 32]) -> Result<u64, AlgorithmError> {
        let max_epoch = self.max_epoch;
        let last_height = max_epoch * self.get_epoch_length(max_epoch * self.seed_blocks);
        let heights = (0..=last_height).step_by(self.seed_blocks as usize);
        let heights = heights.take_while(|&height| self.find_fixed_epoch(height).is_none());
        let height =
            heights.zip(iter_seeds()).find(|(_, other)| other == seed).map(|(height, _)| height);
        let starts_epoch = |&height: &u64| height.is_multiple_of(self.get_epoch_length(height));
        height.filter(starts_epoch).ok_or(AlgorithmError::UnknownSeed { max_epoch })
    }

    fn find_next_epoch(&'static self, epoch: &Epoch) -> Option<Epoch> {
        let height = epoch.first_height + self.get_epoch_length(epoch.first_height);
        let next = self.find_epoch(height, epoch.dataset_bytes == DAG_SIZE.small_bytes);
        next.ok().filter(|next| next != epoch)
    }

    fn compute_seed(&self, epoch: &Epoch) -> [u8; 32] {
        let fixed_index = self.find_fixed_epoch(epoch.first_height).map(|(number, _)| number);
        let index = fixed_index.unwrap_or(epoch.first_height / self.seed_blocks);
        iter_seeds().nth(index as usize).unwrap_or_default()
    }

    fn load_cache(&self, epoch: &Epoch) -> Result<Arc<LightCache>, AlgorithmError> {
        /// The first thread that reads it computes the cache, and the others block.
        type CacheSlot = Arc<OnceLock<Option<Arc<LightCache>>>>;
        static SLOTS: Mutex<VecDeque<(Epoch, CacheSlot)>> = Mutex::new(VecDeque::new());

        let lock_slots = || SLOTS.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = get_or_insert_lru(&mut lock_slots(), *epoch, LIGHT_CACHE_CAPACITY);
        slot.get_or_init(|| self.compute_cache(epoch)).clone().ok_or_else(|| {
            lock_slots().retain(|(other, _)| other != epoch);
            AlgorithmError::OutOfMemory(epoch.cache_bytes as usize)
        })
    }

    fn item_bytes(&self) -> u64 {
        ITEM_BYTES as u64
    }

    fn build_ir(&self) -> IrChain {
        let parameters = self.parameters();
        let stage = IrStage {
            name: EthashItem::NAME,
            part: None,
            takes_header: true,
            digest_words: ITEM_BYTES / 4,
            default_tuning: get_ethash_tuning,
            emit_ir: Box::new(move |backend, input| {
                EthashItem::hash(backend, &mut { backend }, parameters, input).to_vec()
            }),
        };
        let input = IrInputLayout {
            word_count: 4,
            nonce_index: 0,
            max_dataset_bytes: CACHE_SIZE.compute_upper_bound(MAX_EPOCH),
            selects_stage_order: false,
        };
        IrChain { input, steps: vec![stage.into()] }
    }

    fn encode_input(&self, epoch: &Epoch) -> Vec<u8> {
        [&[0; 4][..], &encode_divisor(epoch.cache_bytes / ITEM_BYTES as u64), &[0; 4]].concat()
    }
}

fn iter_seeds() -> impl Iterator<Item = [u8; 32]> {
    std::iter::successors(Some([0; 32]), |&seed| Some(compute_next_seed(seed)))
}

/// Encodes `divisor` and its reciprocal as two 32-bit words.
pub(crate) fn encode_divisor(divisor: u64) -> [u8; 8] {
    (divisor | (u64::from(u32::MAX) / divisor) << 32).to_le_bytes()
}

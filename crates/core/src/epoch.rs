//! The epoch of a generated dataset: its generator, its size and its light cache.

use ir::IrChain;
use memmap2::MmapMut;
use std::fmt::Debug;
use std::sync::Arc;

use crate::AlgorithmError;

/// Computes the dataset of each epoch from a light cache.
pub trait DatasetGenerator: Debug + Sync {
    /// Returns the first height of the epoch whose seed hash is `seed`.
    fn find_first_height(&self, seed: &[u8; 32]) -> Result<u64, AlgorithmError>;

    /// Returns the epoch after `epoch`, or `None` after the last supported one.
    fn find_next_epoch(&'static self, epoch: &Epoch) -> Option<Epoch>;

    /// Computes the seed hash that pools send for `epoch`.
    fn compute_seed(&self, epoch: &Epoch) -> [u8; 32];

    /// Returns the light cache of `epoch`. Unless it was used recently, this takes seconds.
    fn load_cache(&self, epoch: &Epoch) -> Result<Arc<LightCache>, AlgorithmError>;

    /// The length of a dataset item.
    fn item_bytes(&self) -> u64;

    /// Describes the kernel that computes one item for each nonce, reading the light cache.
    fn build_ir(&self) -> IrChain;

    /// Encodes the input of that kernel.
    fn encode_input(&self, epoch: &Epoch) -> Vec<u8>;
}

/// The key and the sizes of one generated dataset. It owns no memory.
#[derive(Clone, Copy, Debug)]
pub struct Epoch {
    /// The epoch number.
    pub number: u64,
    /// The height of its first block.
    pub first_height: u64,
    /// The size of its dataset.
    pub dataset_bytes: u64,
    /// The size of its light cache.
    pub cache_bytes: u64,
    /// The generator that it belongs to.
    pub generator: &'static dyn DatasetGenerator,
}

impl Epoch {
    /// The number of items in its dataset.
    pub fn item_count(&self) -> u32 {
        (self.dataset_bytes / self.generator.item_bytes()) as u32
    }
}

impl PartialEq for Epoch {
    fn eq(&self, other: &Self) -> bool {
        (self.first_height, self.dataset_bytes) == (other.first_height, other.dataset_bytes)
            && std::ptr::addr_eq(self.generator, other.generator)
    }
}

impl Eq for Epoch {}

/// The light cache of an epoch.
pub struct LightCache {
    /// The cache's items, followed by whatever else the generator precomputes for CPUs.
    pub memory: MmapMut,
    /// The length of the items.
    pub cache_bytes: usize,
}

impl LightCache {
    /// The items, which the generator's kernel reads.
    pub fn items(&self) -> &[u8] {
        &self.memory[..self.cache_bytes]
    }
}

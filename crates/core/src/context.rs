//! The inputs that some algorithms hash besides the header.

use crate::{Epoch, Snapshot};

/// The blockchain state that a header is hashed in. Most algorithms ignore it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Context {
    /// The block height.
    pub height: u64,
    /// The scratchpad as of the previous block.
    pub scratchpad: Option<Snapshot>,
    /// The seed hash, for an algorithm that is keyed with one.
    pub seed: Option<[u8; 32]>,
    /// The block's epoch, set by [`Algorithm::create_context`](crate::Algorithm::create_context).
    pub epoch: Option<Epoch>,
}

impl Context {
    /// Returns a context with only a block height.
    pub fn at_height(height: u64) -> Self {
        Self { height, ..Self::default() }
    }

    /// Returns a context with only a scratchpad.
    pub fn from_scratchpad(scratchpad: Snapshot) -> Self {
        Self { scratchpad: Some(scratchpad), ..Self::default() }
    }

    /// Returns a context with only a seed hash.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self { seed: Some(seed), ..Self::default() }
    }

    /// The size of its scratchpad or DAG. Zero without one.
    pub fn dataset_bytes(&self) -> u64 {
        let scratchpad = self.scratchpad.as_ref().and_then(|snapshot| snapshot.read().ok());
        let bytes = scratchpad.map(|contents| contents.bytes().len() as u64);
        bytes.or(self.epoch.map(|epoch| epoch.dataset_bytes)).unwrap_or(0)
    }
}

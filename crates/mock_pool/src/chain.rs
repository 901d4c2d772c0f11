//! The deterministic blockchain of the mock CryptoNote pool.

use adit_core::{Algorithm, AlgorithmError, Context, ENTRY_BYTES, ScratchpadLoader};
use pools::codec::{Addendum, BlockRef};
use sha2::{Digest, Sha256};

const SCRATCHPAD_BYTES: usize = 256 << 10;
const ADDENDUM_ENTRIES: u64 = 8;
const FIRST_HEIGHT: u64 = 1_806_260;
/// How far the chain advances to reach a miner that followed it on another connection.
const MAX_CATCH_UP_BLOCKS: u64 = 1000;

pub(super) struct MockChain {
    /// Its height is that of the next block.
    pub context: Context,
}

impl MockChain {
    pub fn new(algorithm: Algorithm) -> Result<Self, AlgorithmError> {
        let context =
            Context { height: FIRST_HEIGHT, ..algorithm.create_sample_context(SCRATCHPAD_BYTES)? };
        Ok(Self { context })
    }

    pub fn tip(&self) -> BlockRef {
        derive_block(self.context.height - 1)
    }

    /// Copies the scratchpad, so that shares of earlier jobs can still be validated.
    pub fn add_blocks(&mut self, count: u64) -> Result<(), AlgorithmError> {
        let heights = self.context.height..self.context.height + count;
        if let Some(snapshot) = &mut self.context.scratchpad {
            let mut loader = ScratchpadLoader::new()?;
            loader.extend(snapshot.read()?.bytes())?;
            let scratchpad = loader.finish()?;
            heights
                .clone()
                .try_for_each(|height| scratchpad.apply(&derive_addendum(height).entries))?;
            *snapshot = scratchpad.snapshot();
        }
        self.context.height = heights.end;
        Ok(())
    }

    pub fn change_seed(&mut self) {
        self.context.seed = self.context.seed.map(|seed| Sha256::digest(seed).into());
    }

    /// Advances to `miner_tip`, if that is a block of this chain.
    pub fn catch_up(&mut self, miner_tip: BlockRef) -> Result<(), AlgorithmError> {
        match miner_tip.height.checked_sub(self.tip().height) {
            Some(lead @ 1..=MAX_CATCH_UP_BLOCKS) if miner_tip == derive_block(miner_tip.height) => {
                self.add_blocks(lead)
            }
            _ => Ok(()),
        }
    }

    /// Returns the addenda that a miner at `miner_tip` lacks. For a block of another chain, returns
    /// an addendum that does not link to it.
    pub fn list_addenda_after(&self, miner_tip: BlockRef) -> Vec<Addendum> {
        let next = miner_tip.height + 1;
        if miner_tip == BlockRef::default() {
            Vec::new()
        } else if miner_tip == derive_block(miner_tip.height)
            && (FIRST_HEIGHT..=self.context.height).contains(&next)
        {
            (next..self.context.height).map(derive_addendum).collect()
        } else {
            vec![derive_addendum(next + 1)]
        }
    }
}

fn derive_block(height: u64) -> BlockRef {
    BlockRef { height, id: derive_entry(height, 0) }
}

fn derive_addendum(height: u64) -> Addendum {
    let entries = (1..=ADDENDUM_ENTRIES).flat_map(|entry| derive_entry(height, entry)).collect();
    Addendum { block: derive_block(height), parent_id: derive_block(height - 1).id, entries }
}

fn derive_entry(height: u64, index: u64) -> [u8; ENTRY_BYTES] {
    Sha256::digest([height, index].map(u64::to_le_bytes).as_flattened()).into()
}

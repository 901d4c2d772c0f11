//! A scratchpad, its tip block, and the history for undoing addenda.

use adit_core::{AlgorithmError, Scratchpad};
use serde_json::{Value, json};

use crate::error::PoolError;
use crate::json::fields::{parse_height, parse_hex_array, parse_hex_bytes};

/// The maximum number of addenda that can be undone.
pub(super) const MAX_UNDO: usize = 10;

/// A block's height and id, the protocol's `hi`. All zeros mean that there is no scratchpad.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockRef {
    /// The block height.
    pub height: u64,
    /// The block id.
    pub id: [u8; 32],
}

impl BlockRef {
    /// Parses a `hi` object.
    pub fn parse(hi: &Value) -> Result<Self, &'static str> {
        Ok(Self {
            height: parse_height(&hi["height"])
                .ok_or("the height is not a non-negative integer")?,
            id: parse_hex_array(&hi["block_id"]).ok_or("the block id is not 64 hex digits")?,
        })
    }

    /// Encodes it as a `hi` object.
    pub fn to_json(self) -> Value {
        json!({ "height": self.height, "block_id": hex::encode(self.id) })
    }
}

/// The entries that one block adds to the scratchpad.
pub struct Addendum {
    /// The block that adds the entries.
    pub block: BlockRef,
    /// The id of that block's parent.
    pub parent_id: [u8; 32],
    /// The concatenated entries.
    pub entries: Vec<u8>,
}

impl Addendum {
    /// Parses a job's `addms`.
    pub fn parse_list(list: &Value) -> Result<Vec<Self>, &'static str> {
        let parse = |item: &Value| {
            Ok(Self {
                block: BlockRef::parse(&item["hi"])?,
                parent_id: parse_hex_array(&item["prev_id"])
                    .ok_or("prev_id is not 64 hex digits")?,
                entries: parse_hex_bytes(&item["addm"]).ok_or("`addm` is not hex")?,
            })
        };
        match list {
            Value::Null => Ok(Vec::new()),
            _ => list.as_array().ok_or("the addenda are not a list")?.iter().map(parse).collect(),
        }
    }

    /// Encodes it as an element of `addms`.
    pub fn to_json(&self) -> Value {
        json!({
            "hi": self.block.to_json(),
            "prev_id": hex::encode(self.parent_id),
            "addm": hex::encode(&self.entries),
        })
    }
}

/// The undo record of one addendum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Undo {
    pub parent: BlockRef,
    pub bytes: usize,
}

/// The origin of a scratchpad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Pool,
    /// A cache file, which does not record its blockchain. It must be neither mined on nor saved.
    UnverifiedFile,
    /// A cache file that holds a block which the pool has named.
    VerifiedFile,
}

/// Clones share the scratchpad, so only one of them may be mutated.
#[derive(Clone)]
pub(crate) struct Chain {
    pub(super) scratchpad: Scratchpad,
    pub(super) tip: BlockRef,
    /// Oldest first.
    pub(super) history: Vec<Undo>,
    pub(super) source: Source,
}

impl Chain {
    /// Returns the blocks of the history and the tip, oldest first.
    pub(super) fn iter_blocks(&self) -> impl Iterator<Item = BlockRef> {
        self.history.iter().map(|undo| undo.parent).chain([self.tip])
    }

    /// Marks a cached scratchpad as verified if it holds one of the pool's `block_ids`.
    pub(super) fn verify_blockchain<'a>(&mut self, mut block_ids: impl Iterator<Item = &'a [u8]>) {
        if self.source == Source::UnverifiedFile
            && block_ids.any(|id| self.iter_blocks().any(|block| block.id == id))
        {
            self.source = Source::VerifiedFile;
        }
    }

    /// Whether the next connection may log in with this scratchpad after `fault`.
    pub fn is_reusable_after(&self, error: &PoolError) -> bool {
        match error {
            // The addenda for an old scratchpad may exceed the line limit, and would do so again.
            PoolError::LineTooLong { .. } => false,
            // A pool may refuse or ignore a login that names a block of another blockchain.
            PoolError::Refused { .. } | PoolError::Malformed { .. } | PoolError::Timeout { .. } => {
                self.source != Source::UnverifiedFile
            }
            _ => true,
        }
    }

    /// Applies `addendum`, after undoing any blocks that it replaces. Returns `false`, with no
    /// change, if its parent is neither the tip nor in the history.
    pub(super) fn apply_addendum(&mut self, addendum: &Addendum) -> Result<bool, AlgorithmError> {
        let iter_known = || self.iter_blocks();
        let block = addendum.block;
        if iter_known().any(|known_block| known_block == block)
            || iter_known().all(|known_block| known_block.height > block.height)
        {
            return Ok(true);
        }
        let is_parent = |known_block: BlockRef| {
            known_block.height + 1 == block.height && known_block.id == addendum.parent_id
        };
        let Some(kept_count) = iter_known().position(is_parent) else { return Ok(false) };
        self.rewind(kept_count)?;
        self.scratchpad.apply(&addendum.entries)?;
        if self.history.len() == MAX_UNDO {
            self.history.remove(0);
        }
        self.history.push(Undo { parent: self.tip, bytes: addendum.entries.len() });
        self.tip = block;
        Ok(true)
    }

    /// Undoes all but the oldest `kept_count` addenda of the history.
    pub(super) fn rewind(&mut self, kept_count: usize) -> Result<(), AlgorithmError> {
        while let Some(&Undo { parent, bytes }) = self.history[kept_count..].last() {
            self.scratchpad.undo(bytes)?;
            self.history.pop();
            self.tip = parent;
        }
        Ok(())
    }
}

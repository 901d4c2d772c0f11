//! Wild Keccak's scratchpad: a large table that all lanes read and each block updates.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use memmap2::MmapMut;

use crate::AlgorithmError;
use crate::pages::allocate_pages;

/// The length of an entry.
pub const ENTRY_BYTES: usize = 32;
/// The largest scratchpad. Other miners reserve 384 MiB.
pub const MAX_SCRATCHPAD_BYTES: usize = 1 << 30;
/// The length of the change log. A device that is further behind copies the whole scratchpad.
const MAX_CHANGE_COUNT: usize = 32;

/// Identifies each state of every scratchpad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(u64);

impl Version {
    fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The current state of a scratchpad.
pub struct Contents {
    /// Address space for the largest scratchpad, so that growing moves nothing.
    memory: MmapMut,
    length: usize,
    version: Version,
    /// The latest changes: the version that each started from, and the bytes that it touched.
    changes: VecDeque<(Version, Vec<Range<usize>>)>,
}

impl Contents {
    /// All entries.
    pub fn bytes(&self) -> &[u8] {
        &self.memory[..self.length]
    }

    /// The identifier of this state.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The ranges of [`Self::bytes`] in which a copy of version `base` may differ, if that is known.
    pub fn changes_since(&self, base: Version) -> Option<Vec<Range<usize>>> {
        let mut versions = self.changes.iter().map(|(version, _)| *version).chain([self.version]);
        let missed = self.changes.iter().skip(versions.position(|version| version == base)?);
        let ranges = missed
            .flat_map(|(_, ranges)| ranges)
            .map(|range| range.start..range.end.min(self.length));
        Some(ranges.filter(|range| !range.is_empty()).collect())
    }

    /// XORs each entry of `addendum` into the one that its first word indexes, among the first
    /// `length` bytes, and starts a new version.
    fn patch(&mut self, addendum: &[u8], length: usize) {
        let mut touched = Vec::from_iter(Some(length..length + addendum.len()));
        for entry in addendum.as_chunks::<ENTRY_BYTES>().0 {
            let word = u64::from_le_bytes(entry.as_chunks().0[0]);
            let Some(index) = word.checked_rem((length / ENTRY_BYTES) as u64) else { break };
            let range = index as usize * ENTRY_BYTES..(index as usize + 1) * ENTRY_BYTES;
            self.memory[range.clone()]
                .iter_mut()
                .zip(entry)
                .for_each(|(byte, other)| *byte ^= other);
            touched.push(range);
        }
        if self.changes.len() == MAX_CHANGE_COUNT {
            self.changes.pop_front();
        }
        self.changes.push_back((std::mem::replace(&mut self.version, Version::next()), touched));
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), AlgorithmError> {
        let destination = self.memory[self.length..].get_mut(..bytes.len());
        destination.ok_or(AlgorithmError::ScratchpadTooLarge)?.copy_from_slice(bytes);
        self.length += bytes.len();
        Ok(())
    }
}

/// Builds a scratchpad from chunks of any length, without a second copy.
pub struct ScratchpadLoader(Contents);

impl ScratchpadLoader {
    /// Starts with no bytes.
    pub fn new() -> Result<Self, AlgorithmError> {
        let memory = allocate_pages(MAX_SCRATCHPAD_BYTES)?;
        Ok(Self(Contents { memory, length: 0, version: Version::next(), changes: VecDeque::new() }))
    }

    /// Adds the next bytes.
    pub fn extend(&mut self, bytes: &[u8]) -> Result<(), AlgorithmError> {
        self.0.append(bytes)
    }

    /// Checks that the bytes are one or more whole entries.
    pub fn finish(self) -> Result<Scratchpad, AlgorithmError> {
        match self.0.length {
            length if length == 0 || !length.is_multiple_of(ENTRY_BYTES) => {
                Err(AlgorithmError::PartialEntry(length))
            }
            _ => Ok(Scratchpad(Arc::new(RwLock::new(self.0)))),
        }
    }
}

/// A scratchpad, held once however many threads read it. Clones are the same scratchpad.
#[derive(Clone)]
pub struct Scratchpad(Arc<RwLock<Contents>>);

impl Scratchpad {
    /// Generates a scratchpad for tests and benchmarks, whose words are SplitMix64's from `seed`.
    pub fn generate(mut seed: u64, entry_count: usize) -> Result<Self, AlgorithmError> {
        let mut loader = ScratchpadLoader::new()?;
        for _ in 0..entry_count.saturating_mul(ENTRY_BYTES / 8) {
            seed = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let z = (seed ^ seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            loader.extend(&(z ^ z >> 31).to_le_bytes())?;
        }
        loader.finish()
    }

    /// The current contents. Changes wait while this is held.
    pub fn read(&self) -> RwLockReadGuard<'_, Contents> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns a reference to the current version, for a job.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { scratchpad: self.clone(), version: self.read().version }
    }

    /// Mixes a block's addendum in and appends it. An error changes nothing.
    pub fn apply(&self, addendum: &[u8]) -> Result<(), AlgorithmError> {
        if !addendum.len().is_multiple_of(ENTRY_BYTES) {
            return Err(AlgorithmError::PartialEntry(addendum.len()));
        }
        let mut contents = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let length = contents.length;
        contents.append(addendum)?;
        contents.patch(addendum, length);
        Ok(())
    }

    /// Undoes the latest addendum, which had `bytes` bytes. An error changes nothing.
    pub fn undo(&self, bytes: usize) -> Result<(), AlgorithmError> {
        let mut contents = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if bytes >= contents.length || !bytes.is_multiple_of(ENTRY_BYTES) {
            return Err(AlgorithmError::PartialEntry(bytes));
        }
        let length = contents.length - bytes;
        let addendum = contents.bytes()[length..].to_vec();
        contents.length = length;
        contents.patch(&addendum, length);
        Ok(())
    }
}

/// One version of a scratchpad. Reading it fails once the scratchpad has changed.
#[derive(Clone)]
pub struct Snapshot {
    scratchpad: Scratchpad,
    version: Version,
}

impl Snapshot {
    /// The contents, or [`AlgorithmError::Outdated`] once they have changed.
    pub fn read(&self) -> Result<RwLockReadGuard<'_, Contents>, AlgorithmError> {
        Some(self.scratchpad.read())
            .filter(|contents| contents.version == self.version)
            .ok_or(AlgorithmError::Outdated)
    }
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        self.version == other.version
    }
}

impl Eq for Snapshot {}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.version.fmt(f)
    }
}

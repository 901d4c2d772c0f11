//! The batch in which a CPU passes lanes from one stage of a chain to the next.

use crate::{Routine, array, lane};

/// The number of lanes in a batch. Their digests fill only a part of the L1 cache.
pub const BATCH_LANES: usize = 256;

/// One 32-bit word of every lane's message. A message of 64 bytes takes 16 rows.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Row(pub [u32; BATCH_LANES]);

impl Default for Row {
    fn default() -> Self {
        Self([0; BATCH_LANES])
    }
}

/// The arguments with which a stage hashes a batch.
pub struct Batch<'a> {
    /// Each lane's input, which the stage replaces with its digest. For a stage that hashes the
    /// header, the first four rows hold the aligned 16 bytes of it that contain the nonce.
    pub rows: &'a mut [Row],
    /// The number of lanes to hash. The stage rounds it up to a whole word.
    pub lane_count: usize,
    /// The header, as little-endian words.
    pub header: &'a [u32],
    /// Scratch memory for the lanes of one word.
    pub scratch: &'a mut [u8],
    /// The dataset that all lanes share.
    pub shared: &'a [u8],
    /// The stage's JIT-compiled code for this block height, if it has any.
    pub routine: Option<Routine<'a>>,
}

/// A word type that a stage can read from rows and write to them.
pub trait BatchWord<B>: Copy {
    /// The number of rows that one word spans.
    const ROWS: usize;
    /// The number of lanes in one word.
    const LANES: usize;

    /// Broadcasts the first [`Self::ROWS`] of `words` to every lane.
    fn broadcast(backend: B, words: &[u32]) -> Self;

    /// Reads the first [`Self::ROWS`] of `rows`, starting at `lane`.
    fn read(backend: B, rows: &[Row], lane: usize) -> Self;

    /// The inverse of [`Self::read`].
    fn write(self, rows: &mut [Row], lane: usize);
}

/// Two interleaved groups of lanes, which hide the latency of slow instructions.
#[lane]
impl<B: Copy, P: BatchWord<B>> BatchWord<B> for (P, P) {
    const ROWS: usize = P::ROWS;
    const LANES: usize = 2 * P::LANES;

    fn broadcast(backend: B, words: &[u32]) -> Self {
        (P::broadcast(backend, words), P::broadcast(backend, words))
    }

    fn read(backend: B, rows: &[Row], lane: usize) -> Self {
        array::<_, 2>(|half| P::read(backend, rows, lane + half * P::LANES)).into()
    }

    fn write(self, rows: &mut [Row], lane: usize) {
        self.0.write(rows, lane);
        self.1.write(rows, lane + P::LANES);
    }
}

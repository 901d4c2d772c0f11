//! Pluck.

use adit_sha2::pbkdf2::CompactSha256;
use arx::salsa::{Chunk, salsa20};
use lanes::{Backend, Region, Scratch, Word, Word32, array, lane};
use stages::{Hash, MemoryHard, primitive};

/// Pluck, with 128 KiB of memory.
pub struct Pluck;

primitive! {
    Pluck: "pluck", 32;
}

const MEMORY_BYTES: usize = 128 << 10;
const MEMORY: Region = Region::new(MEMORY_BYTES, 1);
/// The same memory, for accesses to whole blocks.
const BLOCKS: Region = Region::new(MEMORY_BYTES, 32);

/// Derives sixteen offsets below `limit` from `old` and the 64 bytes at `offset`.
#[lane]
fn derive_offsets<B: Backend>(
    backend: B,
    scratch: &mut impl Scratch<B::U32>,
    old: Chunk<B>,
    offset: B::U32,
    limit: B::U32,
) -> Chunk<B> {
    backend.call_outlined(|| {
        let recent: Chunk<B> = scratch.load(BLOCKS, offset);
        let random = salsa20(backend, array(|i| old[i] ^ recent[i]), 8);
        array(|i| random[i] - random[i].divide(limit) * limit)
    })
}

#[lane]
impl<B: Backend> MemoryHard<B> for Pluck {
    type Word = B::U32;
    type Digest = [B::U32; 8];

    fn scratch_bytes(_: ()) -> usize {
        MEMORY.end()
    }

    fn hash(
        backend: B,
        scratch: &mut impl Scratch<B::U32>,
        _: (),
        header: &[B::U32],
    ) -> Self::Digest {
        let zero = backend.splat(0u32);
        scratch.store(BLOCKS, zero, CompactSha256::hash::<80>(backend, header));
        scratch.store(BLOCKS, zero + 32, [zero; 8]);
        // The last 32 bytes are never used.
        backend.repeat(MEMORY_BYTES / 32 - 3, &mut [zero; 0], |step, _| {
            let i = B::U32::from_index(backend, step * 32 + 64);
            let has_old = (backend.splat(128u32) - i).shr_signed(31);
            let old: Chunk<B> = scratch.load(BLOCKS, (i - 128) & has_old);
            let old = array(|k| old[k] & has_old);

            let sources = derive_offsets(backend, scratch, old, i - 64, i - 36);
            let previous: [_; 8] = scratch.load(BLOCKS, i - 32);
            let mut block: Chunk<B> = array(|k| previous[k % 8]);
            for (word, &source) in block[8..].iter_mut().zip(&sources) {
                [*word] = scratch.load(MEMORY, source);
            }
            scratch.store(BLOCKS, i, CompactSha256::hash::<64>(backend, &block));

            // A write can change the result of the next read.
            for (k, target) in (0u32..).zip(derive_offsets(backend, scratch, old, i - 32, i - 4)) {
                let word: [_; 1] = scratch.load(MEMORY, i - 4 + 2 * k);
                scratch.store(MEMORY, target, word);
            }
        });
        scratch.load(BLOCKS, zero)
    }
}

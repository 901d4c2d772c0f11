//! Per-lane scratch memory.

use crate::{Int, Quad, Word, array, lane};

/// A range of a lane's scratch memory. A GPU places a small region in local memory.
///
/// Two regions with the same `start` alias the same memory, with different alignment guarantees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The byte offset of the region in the lane's memory.
    pub start: usize,
    /// The size in bytes.
    pub bytes: usize,
    /// A power of two that divides every offset into the region.
    pub alignment: usize,
}

#[lane]
impl Region {
    /// Creates the first region of a lane's memory.
    pub const fn new(bytes: usize, alignment: usize) -> Self {
        Self { start: 0, bytes, alignment }
    }

    /// Creates the region that follows `self`, at the next multiple of 128 bytes.
    pub const fn next_region(self, bytes: usize, alignment: usize) -> Self {
        Self { start: self.end().next_multiple_of(128), bytes, alignment }
    }

    /// The byte offset just past the region.
    pub const fn end(self) -> usize {
        self.start + self.bytes
    }
}

/// Byte-addressed scratch memory, with one offset per lane. Accesses may overlap, and take effect
/// in program order. The contents are unspecified until written.
#[lane]
pub trait Scratch<W: Word> {
    /// Reads `N` consecutive little-endian words.
    fn load<const N: usize>(&mut self, region: Region, offset: W) -> [W; N];

    /// Writes `N` consecutive little-endian words.
    fn store<const N: usize>(&mut self, region: Region, offset: W, words: [W; N]);

    /// Reads `N` consecutive quads. A region that holds quads must be accessed only as quads of one
    /// word width.
    fn load_quads<const N: usize>(&mut self, region: Region, offset: W) -> [Quad<W>; N] {
        array(|i| Quad(self.load(region, offset + W::Int::from(i as u32 * W::Int::BITS / 2))))
    }

    /// Writes `N` consecutive quads.
    fn store_quads<const N: usize>(&mut self, region: Region, offset: W, quads: [Quad<W>; N]) {
        for i in 0..N {
            self.store(region, offset + W::Int::from(i as u32 * W::Int::BITS / 2), quads[i].0);
        }
    }

    /// Reads eight words as four pairs. A work-item of a subgroup reads only its own pair.
    fn load_pairs(&mut self, region: Region, offset: W) -> Quad<[W; 2]> {
        let words: [W; 8] = self.load(region, offset);
        Quad(array(|i| [words[2 * i], words[2 * i + 1]]))
    }

    /// Writes four pairs of words.
    fn store_pairs(&mut self, region: Region, offset: W, pairs: Quad<[W; 2]>) {
        self.store::<8>(region, offset, array(|i| pairs.0[i / 2][i % 2]));
    }
}

/// Scratch memory on a CPU, where each lane's bytes are contiguous.
pub struct CpuScratch<'a> {
    pub(crate) memory: &'a mut [u8],
    pub(crate) lane_stride: usize,
}

#[lane]
impl<'a> CpuScratch<'a> {
    /// Returns the distance between lanes that need `bytes` each. It is an odd multiple of two
    /// cache lines, so that equal offsets in different lanes map to different cache sets.
    pub fn lane_stride(bytes: usize) -> usize {
        bytes.next_multiple_of(128) | 128
    }

    /// Divides `memory` among lanes that need `bytes` each.
    pub fn new(memory: &'a mut [u8], bytes: usize) -> Self {
        Self { memory, lane_stride: Self::lane_stride(bytes) }
    }

    /// Returns the memory that follows that of the first `lane_count` lanes.
    pub(crate) fn skip_lanes(&mut self, lane_count: usize) -> CpuScratch<'_> {
        CpuScratch { memory: &mut self.memory[lane_count * self.lane_stride..], ..*self }
    }

    /// Returns `byte_count` bytes at `offset` in the first lane's `region`. Slicing the region
    /// first checks `offset` against the region's size, a check that the compiler can often
    /// eliminate.
    #[allow(unsafe_code)]
    pub(crate) fn get_bytes_mut(
        &mut self,
        region: Region,
        offset: u32,
        byte_count: usize,
    ) -> &mut [u8] {
        let (memory, offset) = (&mut self.memory[region.start..region.end()], offset as usize);
        if byte_count == 16 && region.alignment >= 16 {
            assert!(
                offset.is_multiple_of(16) && offset | 63 < memory.len(),
                "a 16-byte access must be aligned and lie in a 64-byte line that is inside the region"
            );
            // The four blocks of a cache line share this check, so it runs once for all four.
            // SAFETY: an aligned block ends within its line, whose last byte is in `memory`.
            return unsafe { memory.get_unchecked_mut(offset..offset + 16) };
        }
        &mut memory[offset..offset + byte_count]
    }
}

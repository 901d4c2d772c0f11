//! Scratch memory for SIMD backends. Each lane's bytes are contiguous, so that a row at a random
//! offset spans few cache lines. Loads and stores transpose them in 16-byte chunks.

use super::Isa;
use super::words::{SimdWord32, SimdWord64};
use crate::{CpuScratch, Region, Scratch, array, lane};

/// Returns the start of each lane's access, where the memory of lane `i` is at `base + i * stride`.
/// Entries beyond the register's lane count repeat the earlier ones.
#[lane]
fn compute_lane_offsets<I: Isa, const K: usize>(
    isa: I,
    base: usize,
    stride: usize,
    offsets: I::Register,
) -> [usize; 16] {
    let offsets = isa.to_elements(offsets);
    array(|i| {
        let lane = i % (K * I::CHUNK_COUNT);
        base + lane * stride + offsets[lane * 4 / K] as usize
    })
}

/// Reads `N` words of `16 / K` bytes from each lane.
#[lane]
fn gather<I: Isa, const K: usize, const N: usize>(
    isa: I,
    memory: &[u8],
    lane_offsets: [usize; 16],
) -> [I::Register; N] {
    let lanes: [&[u8]; 16] = array(|lane| &memory[lane_offsets[lane]..][..16 / K * N]);
    let mut words = [isa.splat32(0); N];
    for_each_chunk::<K, N>(|first_word, word_count| {
        let chunk =
            |lane: usize| read_chunk(&lanes[lane][16 / K * first_word..][..16 / K * word_count]);
        let group = transpose::<I, K>(isa, array(|k| isa.join_chunks(array(|p| chunk(K * p + k)))));
        for k in 0..K {
            if k < word_count {
                words[first_word + k] = group[k];
            }
        }
    });
    words
}

/// The inverse of [`gather`].
#[lane]
fn scatter<I: Isa, const K: usize, const N: usize>(
    isa: I,
    memory: &mut [u8],
    lane_offsets: [usize; 16],
    words: [I::Register; N],
) {
    for_each_chunk::<K, N>(|first_word, word_count| {
        let group = transpose::<I, K>(isa, array(|k| words[first_word + k.min(word_count - 1)]));
        for k in 0..K {
            let chunks = isa.split_chunks(group[k]);
            for p in 0..4 {
                if p < I::CHUNK_COUNT {
                    // Slicing the whole row each time lets the compiler merge the bounds checks.
                    let row = &mut memory[lane_offsets[K * p + k]..][..16 / K * N];
                    write_chunk(&mut row[16 / K * first_word..][..16 / K * word_count], chunks[p]);
                }
            }
        }
    });
}

/// Reads up to 16 `bytes`, padded with zeros. `copy_from_slice` would not be inlined.
#[lane]
fn read_chunk(bytes: &[u8]) -> [u8; 16] {
    if let Some(&chunk) = bytes.first_chunk() {
        return chunk;
    }
    let words = bytes.as_chunks::<4>().0;
    bytemuck::cast(array::<_, 4>(|i| if i < words.len() { words[i] } else { [0; 4] }))
}

#[lane]
fn write_chunk(destination: &mut [u8], chunk: [u8; 16]) {
    if let Some(full_chunk) = destination.first_chunk_mut() {
        return *full_chunk = chunk;
    }
    let (destinations, words) = (destination.as_chunks_mut::<4>().0, chunk.as_chunks().0);
    for i in 0..3 {
        if i < destinations.len() {
            destinations[i] = words[i];
        }
    }
}

/// Calls `body` with the first word index and the word count of each 16-byte chunk of a row.
#[lane]
fn for_each_chunk<const K: usize, const N: usize>(mut body: impl FnMut(usize, usize)) {
    const { assert!(N <= 16 * K, "an access must not exceed 256 bytes") };
    macro_rules! chunks {
        ($($chunk:literal)*) => {$(
            if const { $chunk * K < N } {
                body($chunk * K, K.min(N.saturating_sub($chunk * K)));
            }
        )*};
    }
    chunks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}

/// Transposes the `K` × `K` elements in each chunk of `K` registers. `K` is 2 or 4.
#[lane]
fn transpose<I: Isa, const K: usize>(isa: I, registers: [I::Register; K]) -> [I::Register; K] {
    if const { K == 2 } {
        let pair = isa.zip64(registers[0], registers[1]);
        return array(|i| pair[i % 2]);
    }
    let [a, b, c, d] = array(|i| registers[i % K]);
    let (upper, lower) = (isa.zip32(a, b), isa.zip32(c, d));
    let halves: [_; 2] = array(|half| isa.zip64(upper[half], lower[half]));
    array(|i| halves[i / 2][i % 2])
}

macro_rules! impl_scratch {
    ($word:ident, $k:literal) => {
        #[lane]
        impl<I: Isa> Scratch<$word<I>> for CpuScratch<'_> {
            fn load<const N: usize>(
                &mut self,
                region: Region,
                $word(offset, isa): $word<I>,
            ) -> [$word<I>; N] {
                isa.call_with_features(|| {
                    let lane_offsets =
                        compute_lane_offsets::<I, $k>(isa, region.start, self.lane_stride, offset);
                    let words = gather::<I, $k, N>(isa, self.memory, lane_offsets);
                    array(|i| $word(words[i], isa))
                })
            }

            fn store<const N: usize>(
                &mut self,
                region: Region,
                $word(offset, isa): $word<I>,
                words: [$word<I>; N],
            ) {
                isa.call_with_features(|| {
                    let lane_offsets =
                        compute_lane_offsets::<I, $k>(isa, region.start, self.lane_stride, offset);
                    scatter::<I, $k, N>(isa, self.memory, lane_offsets, array(|i| words[i].0));
                });
            }
        }
    };
}

impl_scratch!(SimdWord32, 4);
impl_scratch!(SimdWord64, 2);

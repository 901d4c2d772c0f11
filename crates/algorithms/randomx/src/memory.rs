//! The sizes of the cache and the dataset, and their allocation and prefetching.

use crate::error::RandomxError;

/// A 64-byte line as little-endian words: a dataset item, the integer registers, or an AES state.
pub(crate) type Line = [u64; 8];
pub(crate) const LINE_BYTES: usize = 64;

const _: () = assert!(cfg!(target_endian = "little"), "RandomX requires a little-endian target");

/// The size of a [`Cache`](crate::Cache).
pub(crate) const CACHE_BYTES: usize = 256 << 20;
pub(crate) const CACHE_LINES: usize = CACHE_BYTES / LINE_BYTES;

/// The size of the part of the dataset that one program reads.
pub(crate) const DATASET_BASE_BYTES: usize = 1 << 31;
/// The maximum offset of that part, in items.
pub(crate) const DATASET_EXTRA_ITEMS: usize = (1 << 19) - 1;
/// The size of a [`Dataset`](crate::Dataset). One spare item makes it a whole number of huge pages.
pub(crate) const DATASET_BYTES: usize = DATASET_BASE_BYTES + (DATASET_EXTRA_ITEMS + 1) * LINE_BYTES;

pub(crate) fn allocate_pages(bytes: usize) -> Result<platform::Pages, RandomxError> {
    platform::Pages::new(bytes).map_err(|_| RandomxError::OutOfMemory(bytes))
}

/// Prefetches `line`, which need not be a valid address.
#[inline(always)]
pub(crate) fn prefetch_line(line: *const Line) {
    #[cfg(target_arch = "x86_64")]
    crate::x86::simd::prefetch_t0(line);
    let _ = line;
}

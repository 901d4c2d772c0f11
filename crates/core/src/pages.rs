//! Large allocations.

use memmap2::MmapMut;

use crate::AlgorithmError;

/// Maps `bytes` of zeroed, lazily committed memory, in huge pages if the system allows them.
pub fn allocate_pages(bytes: usize) -> Result<MmapMut, AlgorithmError> {
    platform::map_lazily(bytes).map_err(|_| AlgorithmError::OutOfMemory(bytes))
}

//! The computation of dataset items.

pub(crate) mod generator;
#[cfg(target_arch = "x86_64")]
mod x86;

use crate::backend::Backend;
use crate::items::generator::{BATCH_ITEMS, ItemGenerator, multiply_rows_high};
use crate::memory::Line;

/// Computes the batch of `items` that starts at `first_index`, with SIMD if `backend` has it.
pub(crate) fn compute_batch(
    generator: ItemGenerator,
    backend: Backend,
    first_index: u64,
    items: &mut [Line; BATCH_ITEMS],
) {
    #[cfg(target_arch = "x86_64")]
    if backend.avx2 {
        return x86::compute_simd_batch(generator, backend, first_index, items);
    }
    let _ = backend;
    generator.compute_items(first_index, items, multiply_rows_high);
}

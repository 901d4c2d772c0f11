//! The dataset (7): all items of a key, precomputed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use platform::{HUGE_PAGE_BYTES, Pages};

use crate::backend::Backend;
use crate::cache::Cache;
use crate::error::RandomxError;
use crate::items::compute_batch;
use crate::items::generator::BATCH_ITEMS;
use crate::memory::{DATASET_BYTES, LINE_BYTES, Line, allocate_pages};
use crate::parameters::RandomxParameters;

const ITEM_COUNT: usize = DATASET_BYTES / LINE_BYTES;
/// The number of items that a thread builds at a time: one huge page, so that no two threads wait
/// for the same page to be zeroed.
const CHUNK_ITEMS: usize = HUGE_PAGE_BYTES / LINE_BYTES;

/// The source of a key's dataset items, in fast or in light mode.
#[derive(Clone, Copy)]
pub struct DatasetView<'a> {
    pub(crate) cache: &'a Cache,
    /// All items, in fast mode.
    pub(crate) precomputed: Option<&'a [Line]>,
}

impl<'a> DatasetView<'a> {
    /// Light mode: each item is computed when it is read.
    pub fn from_cache(cache: &'a Cache) -> Self {
        Self { cache, precomputed: None }
    }

    pub(crate) fn get_item(self, index: u32) -> Line {
        self.precomputed.map_or_else(
            || self.cache.compute_item(index.into()),
            |precomputed| precomputed[index as usize],
        )
    }
}

/// The memory for the items of one key at a time.
pub struct Dataset {
    memory: Pages,
    cache: Option<Arc<Cache>>,
    /// Whether all items have been computed from `cache`.
    is_complete: bool,
}

impl Dataset {
    /// Allocates the memory, without touching its pages.
    pub fn allocate() -> Result<Self, RandomxError> {
        Ok(Self { memory: allocate_pages(DATASET_BYTES)?, cache: None, is_complete: false })
    }

    /// The memory, which reports its page size.
    pub fn pages(&self) -> &Pages {
        &self.memory
    }

    /// Returns the fast-mode view, if the dataset is complete and was built for `key`.
    pub fn get_view(&self, parameters: &RandomxParameters, key: &[u8]) -> Option<DatasetView<'_>> {
        let cache = self.cache.as_deref().filter(|cache| cache.matches_key(parameters, key))?;
        self.is_complete
            .then(|| DatasetView { cache, precomputed: Some(bytemuck::cast_slice(&self.memory)) })
    }

    /// Overwrites the dataset with the items of `key`, on up to `thread_count` threads. The calling
    /// thread is one of them, and calls `should_continue` with the completed fraction every few
    /// milliseconds. If that returns `false`, the dataset is left incomplete.
    pub fn build(
        &mut self,
        parameters: &RandomxParameters,
        key: &[u8],
        backend: Backend,
        thread_count: usize,
        mut should_continue: impl FnMut(f64) -> bool,
    ) -> Result<(), RandomxError> {
        self.is_complete = false;
        let cache = Cache::reuse_or_replace(&mut self.cache, parameters, key)?;
        let remaining_items = bytemuck::cast_slice_mut(&mut self.memory);
        let builder = DatasetBuilder {
            cache,
            backend,
            queue: Mutex::new(ChunkQueue { next_index: 0, remaining_items, error: None }),
        };
        thread::scope(|scope| {
            for _ in 1..thread_count {
                // If a thread cannot be spawned, the others take its chunks.
                let _ =
                    thread::Builder::new().spawn_scoped(scope, || builder.build_chunks(|_| true));
            }
            builder.build_chunks(&mut should_continue);
        });
        let queue = builder.lock_queue();
        queue.error.clone().map_or(Ok(()), Err)?;
        self.is_complete = queue.next_index == ITEM_COUNT;
        Ok(())
    }
}

/// The state that the building threads share.
struct DatasetBuilder<'a> {
    cache: &'a Cache,
    backend: Backend,
    queue: Mutex<ChunkQueue<'a>>,
}

struct ChunkQueue<'a> {
    /// The index of the first item that no thread has taken.
    next_index: usize,
    /// The items from `next_index` on. Empty once the build is cancelled.
    remaining_items: &'a mut [Line],
    error: Option<RandomxError>,
}

impl<'a> DatasetBuilder<'a> {
    fn lock_queue(&self) -> MutexGuard<'_, ChunkQueue<'a>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_chunk(&self) -> Option<(usize, &'a mut [Line])> {
        let mut queue = self.lock_queue();
        let chunk = queue.remaining_items.split_off_mut(..CHUNK_ITEMS)?;
        queue.next_index += CHUNK_ITEMS;
        Some((queue.next_index - CHUNK_ITEMS, chunk))
    }

    fn build_chunks(&self, mut should_continue: impl FnMut(f64) -> bool) {
        while let Some((first_index, chunk)) = self.take_chunk() {
            let result = self.build_chunk(first_index as u64, chunk);
            if result.is_err()
                || !should_continue((first_index + CHUNK_ITEMS) as f64 / ITEM_COUNT as f64)
            {
                let mut queue = self.lock_queue();
                queue.remaining_items = &mut [];
                queue.error = result.err().or(queue.error.take());
            }
        }
    }

    fn build_chunk(&self, first_index: u64, chunk: &mut [Line]) -> Result<(), RandomxError> {
        for (index, batch) in (first_index..).step_by(BATCH_ITEMS).zip(chunk.as_chunks_mut().0) {
            compute_batch(self.cache.item_generator(), self.backend, index, batch);
        }
        // The known-answer test does not cover the SIMD code, so one item per chunk is compared
        // with the scalar code.
        let sample_offset = first_index as usize / CHUNK_ITEMS;
        let index = first_index + sample_offset as u64;
        (chunk[sample_offset] == self.cache.compute_item(index))
            .then_some(())
            .ok_or(RandomxError::InvalidItem(index))
    }
}

//! A device's single copy of the DAG or scratchpad, which all its queues read.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use adit_core::{Epoch, Snapshot, Version};
use tracing::debug;

use super::dag_builder::DagBuilder;
use super::dataset_buffers::DatasetBuffers;
use super::driver::{ClContext, ClQueue};
use super::program_cache::BuiltProgram;
use crate::error::DeviceError;

pub(super) struct DeviceDataset {
    pub label: String,
    pub buffer_count: usize,
    pub buffer_bytes: u64,
    /// The device memory that the program's other buffers leave free.
    pub available_bytes: u64,
    /// Every queue whose kernels read the dataset. Never empty.
    pub queues: Vec<ClQueue>,
    /// The program that generates the DAG, if the algorithm has one.
    pub dag_program: Option<BuiltProgram>,
    pub loaded: Mutex<LoadedDataset>,
}

/// The dataset in device memory. It holds no [`Snapshot`], which would keep a scratchpad alive.
#[derive(Default)]
pub(super) struct LoadedDataset {
    pub buffers: Option<DatasetBuffers>,
    /// `None` unless `buffers` holds a complete dataset.
    contents: Option<Contents>,
}

#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Scratchpad(Version),
    Epoch(Epoch),
}

impl DeviceDataset {
    /// Loads the dataset that `job` requires. A launch that is enqueued while the guard is held
    /// reads that dataset from start to end.
    pub fn load_for_job(
        &self,
        context: &ClContext,
        job: &adit_core::Context,
        send_heartbeat: &dyn Fn(),
    ) -> Result<MutexGuard<'_, LoadedDataset>, DeviceError> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        // Queues are not ordered with respect to each other, so all are drained: a short stall,
        // once per block.
        let drain_queues = || self.queues.iter().try_for_each(ClQueue::finish);
        if let Some((epoch, built)) = job.epoch.zip(self.dag_program.as_ref()) {
            if loaded.contents != Some(Contents::Epoch(epoch)) {
                drain_queues()?;
                let (label, buffer_bytes) = (&self.label, self.buffer_bytes);
                let queue = &self.queues[0];
                let dag_builder =
                    DagBuilder { label, context, queue, built, buffer_bytes, send_heartbeat };
                map_allocation_failure(
                    epoch.dataset_bytes,
                    self.build_dag(&mut loaded, &dag_builder, epoch),
                )?;
            }
        } else if let Some(snapshot) = &job.scratchpad
            && loaded.contents != Some(Contents::Scratchpad(snapshot.read()?.version()))
        {
            drain_queues()?;
            self.update_scratchpad(&mut loaded, context, snapshot)?;
        }
        Ok(loaded)
    }

    /// Returns the maximum dataset size while `other_bytes` are also allocated.
    fn get_max_bytes(&self, other_bytes: u64) -> u64 {
        self.available_bytes
            .saturating_sub(other_bytes)
            .min(self.buffer_count as u64 * self.buffer_bytes)
    }

    fn build_dag(
        &self,
        loaded: &mut LoadedDataset,
        dag_builder: &DagBuilder,
        epoch: Epoch,
    ) -> Result<(), DeviceError> {
        let bytes = epoch.dataset_bytes;
        if bytes > self.get_max_bytes(epoch.cache_bytes) {
            return Err(DeviceError::DatasetTooLarge { bytes });
        }
        // The old DAG is freed first, since a GPU may not hold both.
        *loaded = LoadedDataset::default();
        (dag_builder.send_heartbeat)();
        let buffers =
            DatasetBuffers::new(dag_builder.context, self.buffer_count, self.buffer_bytes, bytes)?;
        dag_builder.generate_dag(&buffers, epoch)?;
        *loaded = LoadedDataset { buffers: Some(buffers), contents: Some(Contents::Epoch(epoch)) };
        // If this fails, it is retried when that epoch starts.
        let prepare_next = move || {
            epoch.generator.find_next_epoch(&epoch).map(|next| next.generator.load_cache(&next))
        };
        thread::Builder::new().spawn(prepare_next).map(drop).map_err(DeviceError::Thread)
    }

    fn update_scratchpad(
        &self,
        loaded: &mut LoadedDataset,
        context: &ClContext,
        snapshot: &Snapshot,
    ) -> Result<(), DeviceError> {
        let contents = snapshot.read()?;
        let full_range = 0..contents.bytes().len();
        let (bytes, max_bytes) = (full_range.end as u64, self.get_max_bytes(0));
        if bytes > max_bytes {
            return Err(DeviceError::DatasetTooLarge { bytes });
        }
        let LoadedDataset { buffers, contents: old } = std::mem::take(loaded);
        let (buffers, changes) = match (buffers.filter(|buffers| buffers.capacity >= bytes), old) {
            (Some(buffers), Some(Contents::Scratchpad(old))) => {
                (buffers, contents.changes_since(old))
            }
            (Some(buffers), _) => (buffers, None),
            (None, _) => {
                let capacity = (bytes + bytes / 8).min(max_bytes);
                (
                    DatasetBuffers::new(context, self.buffer_count, self.buffer_bytes, capacity)?,
                    None,
                )
            }
        };
        let (queue, mut sent_bytes) = (&self.queues[0], 0);
        for range in changes.unwrap_or_else(|| Vec::from_iter(Some(full_range))) {
            sent_bytes += range.len();
            buffers.write(queue, contents.bytes(), range)?;
        }
        queue.finish()?;
        *loaded = LoadedDataset {
            buffers: Some(buffers),
            contents: Some(Contents::Scratchpad(contents.version())),
        };
        debug!("{}: sent {sent_bytes} of the scratchpad's {bytes} bytes", self.label);
        Ok(())
    }
}

/// Converts an allocation failure to `DatasetTooLarge`. A display or another process may occupy
/// memory that the driver reports as available.
fn map_allocation_failure(bytes: u64, result: Result<(), DeviceError>) -> Result<(), DeviceError> {
    match result {
        Err(DeviceError::OpenCl(error)) if error.is_out_of_memory() => {
            Err(DeviceError::DatasetTooLarge { bytes })
        }
        result => result,
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use codegen::Output;

    use crate::nonce_search::NonceSearch;
    use crate::opencl::test_support::find_device;

    #[test]
    fn dag_is_built_in_growing_launches_and_not_retained_by_kernels() {
        let Some(device) = find_device() else { return };
        let algorithm =
            registry::find_algorithm("ethash").unwrap().with_parameter("dataset", "small").unwrap();
        let launcher =
            &mut device.prepare_device(algorithm, Output::Solutions).unwrap().launchers[0];
        let (header, context) = (&[0; 40], &algorithm.create_context(90_000).unwrap());
        let search = NonceSearch { header, context, first_nonce: 0, nonce_count: 1, threshold: 0 };
        let heartbeat_count = Cell::new(0);
        launcher.start_launch(0, search, &|| heartbeat_count.update(|count| count + 1)).unwrap();
        launcher.measure_longest_segment(search).unwrap();
        // One before the build, two for the single work-groups launched before any is timed, and
        // at least one for the remaining items.
        assert!(heartbeat_count.get() >= 4, "{heartbeat_count:?}");
        let loaded = launcher.shared.dataset.as_ref().unwrap().loaded.lock().unwrap();
        assert!(!loaded.buffers.as_ref().unwrap().is_bound());
    }
}

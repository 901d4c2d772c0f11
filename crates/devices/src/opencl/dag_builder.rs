//! Generates an epoch's DAG on the device, from its light cache.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use adit_core::Epoch;
use tracing::info;

use super::dataset_buffers::DatasetBuffers;
use super::driver::{ClContext, ClEvent, ClQueue};
use super::program_cache::BuiltProgram;
use crate::batch_sizer::BatchSizer;
use crate::error::DeviceError;

/// Upper bound of a launch, which is otherwise sized by measured time.
const MAX_ITEMS_PER_LAUNCH: u32 = 1 << 20;
const REPORT_INTERVAL: Duration = Duration::from_secs(2);

/// The resources for generating one DAG.
pub(super) struct DagBuilder<'a> {
    pub label: &'a str,
    pub context: &'a ClContext,
    pub queue: &'a ClQueue,
    pub built: &'a BuiltProgram,
    pub buffer_bytes: u64,
    /// Called after each launch.
    pub send_heartbeat: &'a dyn Fn(),
}

impl DagBuilder<'_> {
    pub fn generate_dag(&self, dag: &DatasetBuffers, epoch: Epoch) -> Result<(), DeviceError> {
        let Self { label, context, queue, built: BuiltProgram { program, binaries }, .. } = *self;
        // The known-answer test's DAG is below 1 MiB, and is not logged.
        let dag_mib = epoch.dataset_bytes >> 20;
        if dag_mib > 0 {
            info!("{label}: building the DAG of epoch {}", epoch.number);
        }
        let light_cache = epoch.generator.load_cache(&epoch)?;
        let (start, mut last_progress_log) = (Instant::now(), Instant::now());
        let cache = DatasetBuffers::new(
            context,
            program.dataset_buffers,
            self.buffer_bytes,
            epoch.cache_bytes,
        )?;
        cache.write(queue, light_cache.items(), 0..light_cache.items().len())?;
        let words = program.compute_job_words(0, &epoch.generator.encode_input(&epoch));
        let job = context.create_buffer(4 * words.len() as u64)?;
        queue.write(&job, 0, &words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;

        let generated_kernel = &program.kernels[0];
        let mut kernel = binaries[0].create_kernel(&generated_kernel.name)?;
        // The kernel uses only the first of these arguments.
        [0, 5, 7, 8, 9, 10].into_iter().try_for_each(|index| kernel.set_buffer(index, &job))?;
        kernel.set_word(6, 1)?;
        cache.bind(&mut kernel)?;

        let get_item_index = |offset: u64| (offset / epoch.generator.item_bytes()) as u32;
        let mut launches =
            PendingLaunches::new(generated_kernel.nonces_per_group as u32, self.send_heartbeat);
        for (buffer, buffer_start, range) in dag.split_range(0..epoch.dataset_bytes) {
            kernel.set_word(3, get_item_index(buffer_start))?;
            kernel.set_buffer(4, buffer)?;
            let (mut first_item, end) = (get_item_index(range.start), get_item_index(range.end));
            while first_item < end {
                let item_count =
                    launches.batch_sizer.get_next_size(MAX_ITEMS_PER_LAUNCH).min(end - first_item);
                kernel.set_word(1, first_item)?;
                kernel.set_word(2, item_count)?;
                let group_count = (item_count as usize).div_ceil(generated_kernel.nonces_per_group);
                let event = queue.launch(&kernel, group_count, generated_kernel.group_size)?;
                queue.flush()?;
                launches.events.push_back((event, item_count));
                launches.wait_until_pending(1)?;
                first_item += item_count;
                if last_progress_log.elapsed() >= REPORT_INTERVAL {
                    last_progress_log = Instant::now();
                    let percent = 100 * u64::from(first_item) / u64::from(epoch.item_count());
                    info!("{label}: building the DAG of epoch {}, {percent}%", epoch.number);
                }
            }
        }
        launches.wait_until_pending(0)?;
        if dag_mib > 0 {
            let (number, seconds) = (epoch.number, start.elapsed().as_secs_f64());
            info!("{label}: built the DAG of epoch {number} ({dag_mib} MiB) in {seconds:.1} s");
        }
        Ok(())
    }
}

/// The queued launches, and the throughput of the completed ones.
struct PendingLaunches<'a> {
    /// Each launch's event and item count, oldest first.
    events: VecDeque<(ClEvent, u32)>,
    batch_sizer: BatchSizer,
    last_completion: Instant,
    send_heartbeat: &'a dyn Fn(),
}

impl<'a> PendingLaunches<'a> {
    fn new(items_per_group: u32, send_heartbeat: &'a dyn Fn()) -> Self {
        let batch_sizer = BatchSizer::new(items_per_group);
        Self {
            events: VecDeque::new(),
            batch_sizer,
            last_completion: Instant::now(),
            send_heartbeat,
        }
    }

    /// Sleeps until at most `pending_count` launches are incomplete.
    fn wait_until_pending(&mut self, pending_count: usize) -> Result<(), DeviceError> {
        let completed_count = self.events.len().saturating_sub(pending_count);
        for (event, item_count) in self.events.drain(..completed_count) {
            while !event.is_complete()? {
                thread::sleep(Duration::from_millis(1));
            }
            self.batch_sizer.record_batch(item_count, self.last_completion.elapsed());
            self.last_completion = Instant::now();
            (self.send_heartbeat)();
        }
        Ok(())
    }
}

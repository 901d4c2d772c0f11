//! A CPU dataset that all threads read, and that one of them rebuilds when the seed changes.

use std::collections::VecDeque;
use std::sync::{Once, PoisonError, RwLock, RwLockReadGuard};
use std::thread;
use std::time::{Duration, Instant};

use adit_core::{Algorithm, Batch, Context, CpuDataset};
use platform::HUGE_PAGE_BYTES;
use tracing::{info, warn};

use crate::error::DeviceError;
use crate::worker::{BatchAllocation, WorkSource};

/// The interval at which a build checks for a stop request or a seed change.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);

pub(crate) struct SharedDataset {
    pub algorithm: Algorithm,
    /// The total memory that should be in huge pages.
    pub huge_page_bytes: usize,
    pub dataset: RwLock<Box<dyn CpuDataset>>,
}

impl SharedDataset {
    /// Returns a read guard of the dataset, if it is built for `seed`.
    pub fn read_if_built(
        &self,
        seed: &[u8; 32],
    ) -> Option<RwLockReadGuard<'_, Box<dyn CpuDataset>>> {
        let dataset = self.dataset.read().unwrap_or_else(PoisonError::into_inner);
        dataset.is_built_for(&Context::from_seed(*seed)).then_some(dataset)
    }

    /// Builds the dataset of `seed` in place, on every CPU that the calling thread may use. Aborts
    /// if `work_source` stops or switches to another seed.
    ///
    /// A work source reports those events only through an allocation, so this periodically
    /// allocates one nonce and appends it to `pending_batches`. The check before the build keeps a
    /// thread that is late with the previous seed's batch from rebuilding that seed's dataset.
    pub fn build_for_seed(
        &self,
        seed: &[u8; 32],
        work_source: &dyn WorkSource,
        pending_batches: &mut VecDeque<Batch>,
    ) -> Result<(), DeviceError> {
        let mut dataset = self.dataset.write().unwrap_or_else(PoisonError::into_inner);
        let mut is_seed_current = |if_idle| match work_source.allocate_batch(1, false) {
            BatchAllocation::Batch(batch) => {
                let is_same_seed = batch.work.context.seed == Some(*seed);
                pending_batches.push_back(batch);
                is_same_seed
            }
            BatchAllocation::Idle => if_idle,
            BatchAllocation::Stop => false,
        };
        if dataset.is_built_for(&Context::from_seed(*seed)) || !is_seed_current(false) {
            return Ok(());
        }
        let (algorithm, thread_count) =
            (self.algorithm, thread::available_parallelism().map_or(1, usize::from));
        let seed_prefix = hex::encode(&seed[..4]);
        info!(
            "cpu: building the dataset of {algorithm} for seed {seed_prefix}, \
             threads: {thread_count}"
        );
        work_source.send_heartbeat();
        let start = Instant::now();
        let (mut last_poll, mut last_progress_log) = (start, start);
        let mut should_continue = |completed_fraction: f64| {
            if is_due(&mut last_progress_log, PROGRESS_INTERVAL) {
                info!("cpu: the dataset is {:.0}% built", completed_fraction * 100.0);
            }
            !is_due(&mut last_poll, POLL_INTERVAL) || {
                work_source.send_heartbeat();
                is_seed_current(true)
            }
        };
        dataset.build_for(&Context::from_seed(*seed), thread_count, &mut should_continue)?;
        if dataset.is_built_for(&Context::from_seed(*seed)) {
            self.log_completion(&**dataset, start.elapsed());
        }
        Ok(())
    }

    fn log_completion(&self, dataset: &dyn CpuDataset, duration: Duration) {
        static HUGE_PAGE_WARNING: Once = Once::new();
        let (mut huge_page_fraction, mut is_reserved) = (None, false);
        dataset.inspect_pages(&mut |pages| {
            (huge_page_fraction, is_reserved) =
                (pages.read_huge_page_fraction(), pages.is_reserved())
        });
        let pages = match huge_page_fraction {
            _ if is_reserved => ", in reserved huge pages".to_owned(),
            Some(huge_page_fraction) => {
                format!(", {:.0}% in transparent huge pages", huge_page_fraction * 100.0)
            }
            None => String::new(),
        };
        info!("cpu: the dataset is ready after {:.1} s{pages}", duration.as_secs_f64());
        if huge_page_fraction.is_some_and(|huge_page_fraction| huge_page_fraction < 0.9) {
            let page_count = self.huge_page_bytes.div_ceil(HUGE_PAGE_BYTES);
            let algorithm = self.algorithm;
            HUGE_PAGE_WARNING.call_once(|| {
                warn!(
                    "cpu: huge pages would make {algorithm} about a quarter faster; to reserve \
                     them, run `sysctl -w vm.nr_hugepages={page_count}` as root before Adit starts"
                );
            });
        }
    }
}

/// Returns whether `interval` has elapsed since `last`, and if so sets `last` to now.
fn is_due(last: &mut Instant, interval: Duration) -> bool {
    let due = last.elapsed() >= interval;
    if due {
        *last = Instant::now();
    }
    due
}

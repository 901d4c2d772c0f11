//! A device decorator that records the timing of the first launch of each job.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Instant;

use adit_core::{Algorithm, Batch, Context, Digest, Work};
use devices::opencl::OpenClDevice;
use devices::{BatchAllocation, DeviceError, PhysicalDevice, WorkSource, Worker, WorkerConfig};
use tokio::sync::mpsc::UnboundedSender;

use crate::mock_pool::read_job_number;

pub struct LaunchTimes {
    pub job_number: u32,
    /// When the device claimed the launch's nonces.
    pub enqueue_time: Instant,
    /// The later of `enqueue_time` and the time at which the previous launch was reported.
    pub start_time: Instant,
}

pub struct LaunchTimer<T>(pub T, pub UnboundedSender<LaunchTimes>);

impl PhysicalDevice for LaunchTimer<Arc<dyn PhysicalDevice>> {
    fn label(&self) -> &str {
        self.0.label()
    }

    fn opencl(&self) -> Option<&OpenClDevice> {
        self.0.opencl()
    }

    fn create_worker(
        &self,
        algorithm: Algorithm,
        config: &WorkerConfig,
    ) -> Result<Box<dyn Worker>, DeviceError> {
        Ok(Box::new(LaunchTimer(self.0.create_worker(algorithm, config)?, self.1.clone())))
    }

    fn compute_digests(
        &self,
        algorithm: Algorithm,
        inputs: &[(Vec<u8>, Context)],
    ) -> Result<Vec<Digest>, DeviceError> {
        self.0.compute_digests(algorithm, inputs)
    }
}

impl Worker for LaunchTimer<Box<dyn Worker>> {
    fn mine(&mut self, feed: &dyn WorkSource) -> Result<(), DeviceError> {
        let (enqueue_times, last_report_times) = Default::default();
        self.0.mine(&TimedFeed { feed, launches: &self.1, enqueue_times, last_report_times })
    }
}

struct TimedFeed<'a> {
    feed: &'a dyn WorkSource,
    launches: &'a UnboundedSender<LaunchTimes>,
    /// The enqueue time of each first launch still in flight, by work ID.
    enqueue_times: Mutex<HashMap<u64, Instant>>,
    /// The time of the latest report of each command queue's thread.
    last_report_times: Mutex<HashMap<ThreadId, Instant>>,
}

impl WorkSource for TimedFeed<'_> {
    fn allocate_batch(&self, requested_count: u32, wait: bool) -> BatchAllocation {
        let claim = self.feed.allocate_batch(requested_count, wait);
        if let BatchAllocation::Batch(Batch { work, first: 0, .. }) = &claim {
            self.enqueue_times.lock().unwrap().insert(work.id, Instant::now());
        }
        claim
    }

    fn report_batch(&self, batch: &Batch, solutions: &[u32]) {
        let previous_report_time =
            self.last_report_times.lock().unwrap().insert(thread::current().id(), Instant::now());
        if let Some(enqueue_time) = self.enqueue_times.lock().unwrap().remove(&batch.work.id) {
            let start_time =
                previous_report_time.map_or(enqueue_time, |time| time.max(enqueue_time));
            let job_number = read_job_number(&batch.work.header);
            let _receiver_dropped =
                self.launches.send(LaunchTimes { job_number, enqueue_time, start_time });
        }
        self.feed.report_batch(batch, solutions);
    }

    fn is_stale(&self, work: &Work) -> bool {
        self.feed.is_stale(work)
    }

    fn send_heartbeat(&self) {
        self.feed.send_heartbeat();
    }

    fn wait_for_supported_work(&self, work: &Work) {
        self.feed.wait_for_supported_work(work);
    }
}

//! The number of CPU mining threads, and the logical CPUs that they may run on.

use std::num::NonZero;
use std::thread;

use crate::error::DeviceError;
use crate::worker::{WorkSource, Worker};

/// The limits of the CPU's mining threads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuThreads {
    /// `None` uses every logical CPU that raises the hashrate.
    pub count: Option<NonZero<usize>>,
    /// Indices from [`platform::list_allowed_cpus`]. Empty allows all.
    pub affinity: Vec<usize>,
    /// The number of logical CPUs that the default count leaves to other threads.
    pub reserved_cpu_count: usize,
}

impl CpuThreads {
    /// Returns the thread count that is used where memory and cache allow. It is at least 1.
    pub fn compute_max_count(&self) -> usize {
        self.compute_max_count_for(thread::available_parallelism().map_or(1, NonZero::get))
    }

    fn compute_max_count_for(&self, available_count: usize) -> usize {
        let default_count = match self.affinity.len() {
            0 => available_count.saturating_sub(self.reserved_cpu_count).max(1),
            affinity_count => available_count.min(affinity_count),
        };
        self.count.map_or(default_count, NonZero::get)
    }

    /// Calls `create_worker`, and later the worker's `mine`, on the CPUs of `affinity`. The threads
    /// that they start inherit it.
    pub(super) fn create_with_affinity(
        &self,
        create_worker: impl FnOnce() -> Result<Box<dyn Worker>, DeviceError>,
    ) -> Result<Box<dyn Worker>, DeviceError> {
        if self.affinity.is_empty() {
            return create_worker();
        }
        let worker = run_with_affinity(&self.affinity, create_worker)?;
        Ok(Box::new(AffinityWorker { worker, affinity: self.affinity.clone() }))
    }
}

struct AffinityWorker {
    worker: Box<dyn Worker>,
    affinity: Vec<usize>,
}

impl Worker for AffinityWorker {
    fn mine(&mut self, work_source: &dyn WorkSource) -> Result<(), DeviceError> {
        run_with_affinity(&self.affinity, || self.worker.mine(work_source))
    }
}

/// Restores the calling thread's affinity afterwards, since its next worker may have another.
fn run_with_affinity<T>(affinity: &[usize], run: impl FnOnce() -> T) -> T {
    let previous: Vec<_> = platform::list_allowed_cpus().iter().map(|cpu| cpu.index).collect();
    platform::set_thread_affinity(affinity);
    let result = run();
    platform::set_thread_affinity(&previous);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reservation_and_affinity_limit_only_the_default_count() {
        let compute_count = |count, affinity: &[usize], reserved_cpu_count| {
            CpuThreads { count: NonZero::new(count), affinity: affinity.into(), reserved_cpu_count }
                .compute_max_count_for(16)
        };
        assert_eq!([0, 1, 16].map(|reserved| compute_count(0, &[], reserved)), [16, 15, 1]);
        assert_eq!(compute_count(16, &[], 1), 16);
        assert_eq!([0, 3].map(|count| compute_count(count, &[4, 5], 1)), [2, 3]);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn affinity_is_inherited_and_then_restored() {
        let list_cpus =
            || -> Vec<_> { platform::list_allowed_cpus().iter().map(|cpu| cpu.index).collect() };
        let all = list_cpus();
        let last = &all[all.len() - 1..];
        assert_eq!(run_with_affinity(last, || thread::spawn(list_cpus).join().unwrap()), last);
        assert_eq!(list_cpus(), all);
    }
}

//! The launch sizes that can differ between the workers of one device.

use crate::cpu::CpuThreads;
use crate::intensity::Intensity;

/// The launch sizes of one worker, which can differ for each pool. `None` means automatic. The CPU
/// reads only `cpu_threads`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkerConfig {
    /// The nonce count of a launch.
    pub intensity: Option<Intensity>,
    /// The maximum nonce count of a launch, by queue index. Buffer sizes follow `intensity` alone.
    pub queue_limits: Vec<u32>,
    /// The work-group size.
    pub worksize: Option<u32>,
    /// The number of work-items that hold scratch memory.
    pub thread_concurrency: Option<u32>,
    /// Stores only every n-th row of a table whose other rows can be recomputed.
    pub lookup_gap: Option<u32>,
    /// The number of command queues, each with its own buffers.
    pub queue_count: Option<u32>,
    /// Replaces the threads with which the CPU was opened.
    pub cpu_threads: Option<CpuThreads>,
}

impl WorkerConfig {
    /// Returns the maximum nonce count of a launch on `queue_index`. A zero or missing entry means
    /// no limit.
    pub fn get_queue_limit(&self, queue_index: usize) -> u32 {
        self.queue_limits.get(queue_index).copied().filter(|&limit| limit > 0).unwrap_or(u32::MAX)
    }
}

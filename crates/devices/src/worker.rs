//! The interface between a worker and the source of its work.

use adit_core::Batch;

use crate::error::DeviceError;

/// The kernels, memory and threads with which one device mines one algorithm.
pub trait Worker: Send {
    /// Hashes batches until `work_source` returns `Stop`. Every allocated batch is reported, whole
    /// or in parts, unless its work is stale or its scratchpad has changed. A worker that must
    /// first build a CPU dataset also drops the batch on a stop or a seed change.
    fn mine(&mut self, work_source: &dyn WorkSource) -> Result<(), DeviceError>;

    /// Returns each kernel's profile since the previous call. Empty unless profiling is enabled.
    fn take_kernel_profiles(&mut self) -> Vec<KernelProfile> {
        Vec::new()
    }

    /// Whether it may report an invalid solution without a fault, for fewer than one in 100,000.
    fn is_approximate(&self) -> bool {
        false
    }
}

/// The measured cost of one kernel of a program.
#[derive(Clone, Debug)]
pub struct KernelProfile {
    /// The kernel's name.
    pub name: String,
    /// Its execution time, divided by the total number of nonces hashed.
    pub nanoseconds_per_hash: f64,
    /// Its instruction counts for each nonce that it processes.
    pub counts: codegen::InstructionCounts,
    /// The mean number of times that it processes a nonce. Differs from 1 only in a branch arm, or
    /// where the header selects the stage order.
    pub runs_per_hash: f64,
}

/// The result of a request for nonces.
pub enum BatchAllocation {
    /// A nonce range to hash.
    Batch(Batch),
    /// No work is available. Returned only to a caller that does not block.
    Idle,
    /// The worker must complete its pending batches and return.
    Stop,
}

/// Allocates nonces to one worker and receives its solutions. The worker's threads call it
/// concurrently.
pub trait WorkSource: Sync {
    /// Allocates up to `requested_nonce_count` nonces. With `should_block`, blocks until there is
    /// work or a stop request.
    fn allocate_batch(&self, requested_nonce_count: u32, should_block: bool) -> BatchAllocation;

    /// Reports `batch` as fully hashed. `solutions` are the nonces for which the device computed
    /// `top_word(digest) <= target.threshold()`.
    fn report_batch(&self, batch: &Batch, solutions: &[u32]);

    /// Whether no pool would still accept a share for `work`. A worker with long launches checks
    /// this, and abandons a stale batch before it is complete.
    fn is_stale(&self, _work: &adit_core::Work) -> bool {
        false
    }

    /// Signals that the worker is making progress although it reports no batch, because it is
    /// building a dataset or a kernel. Repeated every few seconds where possible.
    fn send_heartbeat(&self) {}

    /// Registers the calling thread with the watchdog. Until it is unregistered, it counts as hung
    /// if it stops calling the work source, even while other threads continue.
    fn register_thread(&self) {}

    /// Unregisters the calling thread, which has finished.
    fn unregister_thread(&self) {}

    /// Blocks until there is work other than `work`, or a stop request. The caller cannot hash
    /// `work`, and has logged the cause.
    fn wait_for_supported_work(&self, _work: &adit_core::Work) {}
}

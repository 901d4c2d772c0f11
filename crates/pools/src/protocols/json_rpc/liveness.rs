//! The job timeout and keepalive state, which detect an unresponsive pool with no pending request.

use std::time::{Duration, Instant};

/// Block intervals are exponentially distributed, so one in e^12 (160,000) exceeds this multiple
/// of the mean.
const JOB_TIMEOUT_IN_BLOCK_INTERVALS: u32 = 12;
const MIN_JOB_TIMEOUT: Duration = Duration::from_mins(5);

/// Returns the maximum time without a new job or an accepted share. A pool need not send a job
/// between two blocks.
pub(crate) fn compute_job_timeout(mean_block_seconds: u64) -> Duration {
    (Duration::from_secs(mean_block_seconds) * JOB_TIMEOUT_IN_BLOCK_INTERVALS).max(MIN_JOB_TIMEOUT)
}

/// The keepalive requests of one connection. P2Pool and some Miningcore versions answer none.
#[derive(Default)]
pub(crate) struct KeepaliveState {
    /// The id of the latest request, until it is answered.
    pub request_id: Option<u64>,
    /// Whether the pool has answered any. Only then is a missing reply a failure.
    pub is_supported: bool,
    /// When the latest request was sent, if it expects a reply and no line has arrived since.
    pub silent_since: Option<Instant>,
}

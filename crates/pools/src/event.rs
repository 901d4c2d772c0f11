//! The protocol-independent events of a pool or node.

use std::sync::Arc;
use std::time::Duration;

use crate::error::PoolError;
use crate::job::{Job, Share};

/// An event from a pool or node. All text is sanitized for logging.
#[derive(Debug)]
pub enum Event {
    /// The new current job.
    Job(Arc<Job>),
    /// The pool stays connected, but has no work until its next job. The text is the reason.
    Paused(&'static str),
    /// The pool accepted or rejected a share.
    ShareResult(Share, Result<(), Rejection>),
    /// A submitted share was never sent, and will get no result.
    Dropped(Share, DropReason),
    /// The progress of a scratchpad download.
    Download(DownloadProgress),
    /// A message for the user.
    Notice(String),
    /// The connection closed, or could not be established.
    Disconnected {
        /// The cause.
        error: PoolError,
        /// The number of shares that will never get a result. They are the oldest pending ones.
        unanswered_share_count: usize,
        /// The delay before the next connection attempt.
        retry_in: Duration,
    },
}

/// The progress of a scratchpad download. Pools do not announce its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DownloadProgress {
    /// The pool has no current job. Drop its earlier jobs, which keep the old scratchpad in memory.
    Started,
    /// The number of bytes received so far.
    Received(usize),
    /// The download is complete, with this number of bytes.
    Finished(usize),
}

/// A pool's rejection of a share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// The category.
    pub kind: RejectionKind,
    /// The pool's error text, sanitized.
    pub reason: String,
}

/// The categories of rejection that are handled differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectionKind {
    /// The pool's digest does not meet the pool's target.
    LowDifficulty,
    /// The pool no longer recognizes the login.
    Unauthorized,
    /// The pool no longer recognizes the subscription.
    Unsubscribed,
    /// Stale, duplicate, malformed, or unspecified.
    Other,
}

/// Why a share was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropReason {
    /// The pool has withdrawn its job.
    Stale,
    /// There is no connection, or the share is not valid on the connection that replaced its own.
    Offline,
}

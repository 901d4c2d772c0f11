//! The state that outlives a connection for a limited time, in case the next one resumes it.

use std::time::{Duration, Instant};

use crate::event::DropReason;
use crate::job::{LiveJobs, Share};

/// Long enough for six connection attempts.
const RESUME_TIMEOUT: Duration = Duration::from_secs(35);
/// Only the batches that were in flight at the disconnection can still yield shares.
const MAX_HELD_SHARES: usize = 32;

/// The result of closing a session.
#[derive(Default)]
pub struct ClosedSession {
    pub(crate) resume_state: Option<ResumeState>,
    /// Shares that were not sent and cannot be held.
    pub(crate) dropped_shares: Vec<Share>,
    /// The number of other shares that will never get a result. They are the oldest.
    pub(crate) unanswered_share_count: usize,
}

/// The jobs and unsent shares of a closed connection, which the next session may resume.
pub struct ResumeState {
    /// The jobs that the pool had not withdrawn.
    pub(crate) jobs: LiveJobs,
    /// Shares that have not reached the pool.
    pub(crate) shares: Vec<Share>,
    /// The subscription id that the pool assigned.
    pub(crate) subscription: Option<String>,
    /// When the jobs and shares expire.
    pub(crate) deadline: Instant,
}

impl ResumeState {
    pub(crate) fn new(jobs: LiveJobs, subscription: Option<String>, now: Instant) -> Self {
        Self { jobs, shares: Vec::new(), subscription, deadline: now + RESUME_TIMEOUT }
    }

    pub(crate) fn hold_share(&mut self, share: Share) -> Result<(), DropReason> {
        if !self.jobs.accepts_share(&share) {
            return Err(DropReason::Stale);
        }
        if self.shares.len() == MAX_HELD_SHARES {
            return Err(DropReason::Offline);
        }
        self.shares.push(share);
        Ok(())
    }
}

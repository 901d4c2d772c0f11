//! Detects a pool that yields no hashing or no accepted shares, and computes its suspensions.

#[cfg(test)]
mod tests;

use std::time::Duration;

use tokio::time::Instant;

use crate::settings::YieldPolicy;
use crate::stats::{PoolFailure, PoolFailureKind};

/// A suspension lasts `2^n` times the time that the pool wasted, for `n` from 1 to this value.
const MAX_BACKOFF_EXPONENT: u32 = 7;
const MAX_SUSPENSION: Duration = Duration::from_hours(6);
/// The hashing time that clears a failure other than [`Failure::NoAcceptedShare`], as a multiple of
/// [`YieldPolicy::timeout`].
const RECOVERY_TIMEOUTS: u32 = 2;
/// The hashing time without a failure that resets the back-off, in the same unit.
const BACKOFF_RESET_TIMEOUTS: u32 = 20;
/// The time allowed for a first scratchpad download, in the same unit.
const DOWNLOAD_TIMEOUTS: u32 = 60;
/// The hashing time that offsets one rebuild of kernels or of a dataset.
const REBUILD_COST: Duration = Duration::from_secs(5);
/// From this many rebuilds that hashing has not offset, build time counts as stall time.
const MAX_REBUILD_COUNT: u32 = 4;

/// What a device does for the active pool. The maximum over its devices is that of the group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activity {
    /// The device is disabled or retired.
    Absent,
    /// The device is available, but has no work that it can complete.
    Stalled,
    /// The device builds kernels or a dataset.
    Building,
    /// The device is paused, cooling or restarting, which the pool has not caused.
    Interrupted,
    Hashing,
}

/// Why a pool is suspended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("no share was accepted: {0} in a row were rejected, stale or unanswered")]
    NoAcceptedShare(u32),
    #[error("no device has hashed its jobs for {} s", .0.as_secs())]
    NoHashing(Duration),
    #[error("no job after {} s of connecting and downloading", .0.as_secs())]
    NoJob(Duration),
    #[error("the payout address is rejected")]
    PayoutRejected,
}

impl From<Failure> for PoolFailure {
    fn from(failure: Failure) -> Self {
        let kind = match failure {
            Failure::NoAcceptedShare(_) => PoolFailureKind::NoAcceptedShare,
            Failure::NoHashing(_) => PoolFailureKind::UnusableJobs,
            Failure::NoJob(_) => PoolFailureKind::Down,
            Failure::PayoutRejected => PoolFailureKind::LoginRefused,
        };
        Self { kind, message: failure.to_string() }
    }
}

#[derive(Clone, Copy)]
struct Suspension {
    last_failure: Instant,
    end: Instant,
}

/// The shares since the last acceptance or failure.
#[derive(Clone, Copy)]
struct ShareStreak {
    /// The value of [`YieldMonitor::mining_time`] at the first share.
    start: Duration,
    /// The mining time from `start` to the latest failed share.
    duration: Duration,
    failed_count: u32,
}

#[derive(Default)]
pub(crate) struct YieldMonitor {
    policy: YieldPolicy,
    /// The total time as the active pool with devices hashing or stalled.
    mining_time: Duration,
    /// The hashing time since the last failure.
    hashing_time: Duration,
    /// The time stalled, minus the hashing time that followed.
    stall_time: Duration,
    /// The time connecting or downloading, minus the time with a job that followed.
    connecting_time: Duration,
    /// [`REBUILD_COST`] for each rebuild, minus the hashing time that followed.
    rebuild_cost: Duration,
    streak: Option<ShareStreak>,
    /// The latest failure, until the pool yields again.
    failure: Option<Failure>,
    suspension: Option<Suspension>,
    suspension_count: u32,
}

impl YieldMonitor {
    pub fn new(policy: YieldPolicy) -> Self {
        Self { policy, ..Self::default() }
    }

    /// Records `elapsed` as the active pool. Returns `activity`, with the build time of repeated
    /// rebuilds mapped to [`Activity::Stalled`].
    pub fn record_activity(&mut self, activity: Activity, elapsed: Duration) -> Activity {
        let is_thrashing = self.rebuild_cost >= REBUILD_COST * MAX_REBUILD_COUNT;
        match activity {
            Activity::Hashing => self.record_hashing(elapsed),
            Activity::Building if is_thrashing => {
                return self.record_activity(Activity::Stalled, elapsed);
            }
            Activity::Stalled => self.stall_time += elapsed,
            Activity::Absent | Activity::Building | Activity::Interrupted => return activity,
        }
        self.mining_time += elapsed;
        activity
    }

    /// Records `elapsed` spent on connecting or on downloading a scratchpad.
    pub fn record_connecting(&mut self, elapsed: Duration) {
        self.connecting_time += elapsed;
    }

    /// Records `elapsed` with a job, whether or not the pool is active.
    pub fn record_uptime(&mut self, elapsed: Duration) {
        self.connecting_time = self.connecting_time.saturating_sub(elapsed);
    }

    /// Records a job that needs other kernels or another dataset than the job before it.
    pub fn record_rebuild(&mut self) {
        self.rebuild_cost += REBUILD_COST;
    }

    pub fn record_submission(&mut self) {
        self.get_streak();
    }

    /// Records a share that was rejected, stale or lost.
    pub fn record_failed_share(&mut self) {
        let mining_time = self.mining_time;
        let streak = self.get_streak();
        streak.duration = mining_time - streak.start;
        streak.failed_count = streak.failed_count.saturating_add(1);
    }

    /// Ends a suspension. The back-off is reset only by sustained yield.
    pub fn record_accepted_share(&mut self) {
        let Self { policy, hashing_time, suspension_count, .. } = *self;
        *self = Self { hashing_time, suspension_count, ..Self::new(policy) };
    }

    /// Returns the failure that the records show, if any.
    pub fn detect_failure(&self) -> Option<Failure> {
        let timeout = self.policy.timeout;
        // The limit grows with each suspension, so a download over a slow link completes eventually.
        let download_timeouts = DOWNLOAD_TIMEOUTS.saturating_mul(self.suspension_count + 1);
        if let Some(streak) = self.get_failing_streak().filter(|s| s.duration >= timeout) {
            Some(Failure::NoAcceptedShare(streak.failed_count))
        } else if self.stall_time >= timeout {
            Some(Failure::NoHashing(self.stall_time))
        } else if self.connecting_time >= timeout.saturating_mul(download_timeouts) {
            Some(Failure::NoJob(self.connecting_time))
        } else {
            None
        }
    }

    /// Records `failure` and restarts the measurement. Returns the duration of the new suspension,
    /// or `None` if one is already in effect.
    pub fn suspend(&mut self, failure: Failure, now: Instant) -> Option<Duration> {
        let Self { policy, suspension_count, .. } = *self;
        let wasted_time = match failure {
            Failure::NoAcceptedShare(_) => self.streak.map_or(policy.timeout, |s| s.duration),
            Failure::NoHashing(time) | Failure::NoJob(time) => time,
            Failure::PayoutRejected => policy.timeout,
        };
        let current_end = self.suspension.map(|suspension| suspension.end).filter(|&end| now < end);
        let suspension_count = suspension_count + u32::from(current_end.is_none());
        let factor = 1 << suspension_count.min(MAX_BACKOFF_EXPONENT);
        let duration = wasted_time.saturating_mul(factor).min(MAX_SUSPENSION);
        let end = current_end.unwrap_or(now + duration);
        *self = Self {
            connecting_time: self.connecting_time.min(policy.timeout),
            failure: Some(failure),
            suspension: Some(Suspension { last_failure: now, end }),
            suspension_count,
            ..Self::new(policy)
        };
        current_end.is_none().then_some(duration)
    }

    /// Discards all records, the back-off included.
    pub fn reset(&mut self) {
        *self = Self::new(self.policy);
    }

    /// Returns the time of the latest failure while the pool is suspended, and `None` otherwise.
    pub fn get_suspension(&self, now: Instant) -> Option<Instant> {
        self.suspension.filter(|suspension| now < suspension.end).map(|s| s.last_failure)
    }

    /// Whether the pool has been connecting for so long that its fallbacks must be contacted.
    pub fn is_slow_to_connect(&self) -> bool {
        self.connecting_time >= self.policy.timeout
    }

    /// Whether hashing for this pool is likely to be wasted.
    pub fn is_suspect(&self) -> bool {
        self.failure.is_some() || self.get_failing_streak().is_some()
    }

    /// Returns the failure to report to the user. Unlike [`Self::detect_failure`], it waits for no
    /// timeout after failed shares, and hashing ends any other failure at once.
    pub fn get_current_failure(&self) -> Option<Failure> {
        let is_current = |failure: &Failure| {
            matches!(failure, Failure::NoAcceptedShare(_)) || self.hashing_time.is_zero()
        };
        let streak = self.get_failing_streak();
        let streak_failure = streak.map(|streak| Failure::NoAcceptedShare(streak.failed_count));
        streak_failure.or(self.failure.filter(is_current))
    }

    fn record_hashing(&mut self, elapsed: Duration) {
        self.hashing_time += elapsed;
        self.stall_time = self.stall_time.saturating_sub(elapsed);
        self.rebuild_cost = self.rebuild_cost.saturating_sub(elapsed);
        let has_hashed_for = |count| self.hashing_time >= self.policy.timeout.saturating_mul(count);
        match self.failure {
            Some(Failure::NoAcceptedShare(_)) => {}
            Some(_) if has_hashed_for(RECOVERY_TIMEOUTS) && self.stall_time.is_zero() => {
                (self.failure, self.suspension) = (None, None);
            }
            None if has_hashed_for(BACKOFF_RESET_TIMEOUTS) && !self.is_suspect() => {
                self.suspension_count = 0;
            }
            _ => {}
        }
    }

    fn get_streak(&mut self) -> &mut ShareStreak {
        let start = self.mining_time;
        self.streak.get_or_insert(ShareStreak { start, duration: Duration::ZERO, failed_count: 0 })
    }

    fn get_failing_streak(&self) -> Option<ShareStreak> {
        self.streak.filter(|streak| streak.failed_count >= self.policy.failed_share_limit)
    }
}

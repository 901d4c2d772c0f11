//! Samples what each pool yields, suspends those that yield nothing, and detects when none is left.

use std::time::Duration;

use tokio::time::Instant;
use tracing::warn;

use super::MiningGroup;
use crate::error::EngineError;
use crate::scheduler::PoolHealth;
use crate::yield_monitor::{Activity, Failure};

/// The most time that one tick accounts for. A longer gap means that the process was stopped.
const MAX_SAMPLE_DURATION: Duration = Duration::from_secs(2);
/// One second for a healthy pool offsets this many seconds without yield. A pool that has work for
/// only a moment of each connection therefore does not postpone `Settings::give_up_after`.
const RECOVERY_FACTOR: u32 = 10;

impl MiningGroup {
    /// Attributes the `elapsed` time since the last tick to the current state of pools and devices.
    pub(super) fn sample_yield(&mut self, elapsed: Duration, now: Instant) {
        let elapsed = elapsed.min(MAX_SAMPLE_DURATION);
        match self.scheduler.get_active_pool() {
            Some(pool_index) => self.sample_active_pool(pool_index, elapsed),
            None => self.time_without_yield += elapsed.min(now - self.last_work_time),
        }
        for pool_index in 0..self.pools.len() {
            let pool = &mut self.pools[pool_index];
            match pool.health {
                PoolHealth::Up(_) => pool.yield_monitor.record_uptime(elapsed),
                PoolHealth::Unknown if pool.client.is_some() => {
                    pool.yield_monitor.record_connecting(elapsed);
                }
                PoolHealth::Unknown | PoolHealth::Down => {}
            }
            if let Some(failure) = pool.yield_monitor.detect_failure() {
                self.suspend_pool(pool_index, failure, now);
            }
        }
    }

    fn sample_active_pool(&mut self, pool_index: usize, elapsed: Duration) {
        let activities = self.workers.iter().map(|worker| worker.get_activity(pool_index));
        let activity = activities.max().unwrap_or(Activity::Absent);
        let monitor = &mut self.pools[pool_index].yield_monitor;
        let time = &mut self.time_without_yield;
        match (monitor.record_activity(activity, elapsed), monitor.is_suspect()) {
            (Activity::Stalled, _) | (Activity::Hashing, true) => *time += elapsed,
            (_, true) => {}
            (_, false) => *time = time.saturating_sub(elapsed * RECOVERY_FACTOR),
        }
    }

    pub fn suspend_for_payout_rejection(&mut self, pool_index: usize, now: Instant) {
        self.suspend_pool(pool_index, Failure::PayoutRejected, now);
    }

    fn suspend_pool(&mut self, pool_index: usize, failure: Failure, now: Instant) {
        let Some(duration) = self.pools[pool_index].yield_monitor.suspend(failure, now) else {
            return;
        };
        self.update_pool_health(pool_index, now);
        let pool = &mut self.pools[pool_index];
        pool.record_error(failure.to_string());
        let url = &pool.stats.url;
        if self.scheduler.has_usable_pool() {
            warn!("{url}: {failure}; preferring other pools for {} s", duration.as_secs());
        } else if let PoolHealth::Up(_) = pool.health {
            // The fault may be confined to this session.
            warn!("{url}: {failure}; no other pool is usable, so reconnecting to this one");
            pool.disconnect(&self.workers);
        } else {
            warn!("{url}: {failure}; no other pool is usable, so retrying this one");
        }
    }

    /// Whether no pool has had work for `timeout`, or none has yielded for `timeout` and all have
    /// been tried.
    pub(super) fn has_yield_timed_out(&self, timeout: Duration, now: Instant) -> bool {
        (self.scheduler.get_active_pool().is_none() && now - self.last_work_time >= timeout)
            || (self.time_without_yield >= timeout && !self.scheduler.has_usable_pool())
    }

    /// Returns the first payout error if every enabled pool that a device can mine for has one. A
    /// pool that is only down may recover, and so prevents the error.
    pub(super) fn find_fatal_payout_error(&self) -> Option<EngineError> {
        let pools = self.pools.iter().enumerate();
        let mut candidates = pools
            .filter(|&(pool_index, pool)| {
                self.scheduler.is_enabled(pool_index) && self.can_mine_for(pool)
            })
            .map(|(_, pool)| pool);
        let first = candidates.next()?;
        let reason = first.payout_error.clone()?;
        let error = EngineError::PayoutRejected { url: first.stats.url.clone(), reason };
        candidates.all(|pool| pool.payout_error.is_some()).then_some(error)
    }
}

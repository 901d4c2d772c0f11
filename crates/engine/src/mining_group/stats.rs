//! Collects the statistics of a group, its pools and its devices.

use pools::Pool;
use tokio::time::Instant;

use super::MiningGroup;
use crate::pool_supervisor::PoolSupervisor;
use crate::scheduler::PoolHealth;
use crate::stats::{DeviceStats, GroupStats, PoolFailure, PoolFailureKind, PoolState, PoolStats};

impl MiningGroup {
    pub fn collect_stats(&self) -> GroupStats {
        self.stats.clone()
    }

    pub fn collect_device_stats(&self) -> impl Iterator<Item = DeviceStats> {
        let status_interval = self.settings.status_interval;
        self.workers.iter().map(move |worker| worker.collect_stats(self.index, status_interval))
    }

    pub fn collect_pool_stats(&self, pool_index: usize) -> PoolStats {
        let pool = &self.pools[pool_index];
        let state = match self.scheduler.get_health(pool_index) {
            _ if pool.is_removed => PoolState::Removed,
            _ if !self.scheduler.is_enabled(pool_index) => PoolState::Disabled,
            _ if self.scheduler.is_suspended(pool_index) => PoolState::Down,
            _ if pool.client.is_none() => PoolState::Standby,
            PoolHealth::Unknown => PoolState::Connecting,
            PoolHealth::Down if pool.health == PoolHealth::Unknown => PoolState::Connecting,
            PoolHealth::Up(_) => PoolState::Alive,
            PoolHealth::Down => PoolState::Down,
        };
        PoolStats {
            state,
            active: self.scheduler.get_active_pool() == Some(pool_index),
            priority: self.scheduler.get_priority(pool_index),
            hash_count: self.count_hashes(pool_index),
            difficulty: pool.job.as_ref().map(|job| job.difficulty),
            ip: pool.client.as_ref().and_then(Pool::peer_ip),
            round_trip_time: pool.client.as_ref().and_then(Pool::round_trip),
            uptime: match pool.health {
                PoolHealth::Up(since) => Some(since.elapsed()),
                PoolHealth::Unknown | PoolHealth::Down => None,
            },
            failure: self.find_pool_failure(pool_index),
            ..pool.stats.clone()
        }
    }

    fn find_pool_failure(&self, pool_index: usize) -> Option<PoolFailure> {
        let pool = &self.pools[pool_index];
        match (pool.health, self.scheduler.get_health(pool_index)) {
            _ if !self.scheduler.is_enabled(pool_index) => None,
            (PoolHealth::Up(_), PoolHealth::Down) => Some(PoolFailure {
                kind: PoolFailureKind::UnusableJobs,
                message: format!("no device can mine {}", pool.stats.algorithm),
            }),
            _ => pool.find_failure(self.settings.yield_policy),
        }
    }

    pub fn count_pending_shares(&self) -> usize {
        self.pools.iter().map(PoolSupervisor::count_pending_shares).sum()
    }

    pub fn count_accepted_shares(&self) -> u64 {
        self.pools.iter().map(|pool| pool.stats.shares.accepted).sum()
    }

    /// Returns the time of the first tick after a device of this group reported a batch.
    pub fn get_first_hash_time(&self) -> Option<Instant> {
        self.first_hash_time
    }

    pub(super) fn count_hashes(&self, pool_index: usize) -> u128 {
        self.workers.iter().map(|worker| worker.count_pool_hashes(pool_index)).sum()
    }
}

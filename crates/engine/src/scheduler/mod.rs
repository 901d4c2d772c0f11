//! The pool scheduler. It selects a group's active pool, and the pools to keep connected.

mod quota;
#[cfg(test)]
mod tests;

use std::time::Duration;

use tokio::time::Instant;

use crate::settings::Strategy;
use quota::QuotaScheduler;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PoolHealth {
    /// Not yet connected, or in its first connection attempt.
    Unknown,
    /// It has had a job since this time.
    Up(Instant),
    Down,
}

struct PoolEntry {
    health: PoolHealth,
    is_enabled: bool,
    /// It has failed since it was last active, so `failback_delay` applies to it.
    awaits_failback: bool,
    /// The time of its latest failure, while it is suspended for yielding nothing.
    suspension: Option<Instant>,
    quota: u32,
}

impl PoolEntry {
    fn gets_time_slices(&self) -> bool {
        self.quota > 0 && self.suspension.is_none()
    }
}

pub(crate) struct Scheduler {
    strategy: Strategy,
    failback_delay: Duration,
    entries: Vec<PoolEntry>,
    /// Pool indices, highest priority first.
    priority_order: Vec<usize>,
    /// The pool at which round-robin and rotation begin their search.
    rotation_start: usize,
    /// The index of the active pool, and the time of its selection.
    active: Option<(usize, Instant)>,
    quota_scheduler: QuotaScheduler,
}

impl Scheduler {
    pub fn new(strategy: Strategy, failback_delay: Duration) -> Self {
        Self {
            strategy,
            failback_delay,
            entries: Vec::new(),
            priority_order: Vec::new(),
            rotation_start: 0,
            active: None,
            quota_scheduler: QuotaScheduler::default(),
        }
    }

    pub fn add_pool(&mut self, quota: u32) {
        self.priority_order.push(self.entries.len());
        let entry = PoolEntry {
            health: PoolHealth::Unknown,
            is_enabled: true,
            awaits_failback: false,
            suspension: None,
            quota,
        };
        self.entries.push(entry);
    }

    pub fn set_health(&mut self, pool_index: usize, health: PoolHealth) {
        let entry = &mut self.entries[pool_index];
        entry.health = health;
        entry.awaits_failback |= health == PoolHealth::Down;
    }

    /// A suspended pool ranks after all others, and after those whose latest failure is older.
    pub fn set_suspension(&mut self, pool_index: usize, last_failure: Option<Instant>) {
        self.entries[pool_index].suspension = last_failure;
    }

    pub fn is_suspended(&self, pool_index: usize) -> bool {
        self.entries[pool_index].suspension.is_some()
    }

    /// Whether any enabled pool is neither down nor suspended.
    pub fn has_usable_pool(&self) -> bool {
        self.entries
            .iter()
            .any(|e| e.is_enabled && e.health != PoolHealth::Down && e.suspension.is_none())
    }

    pub fn get_health(&self, pool_index: usize) -> PoolHealth {
        self.entries[pool_index].health
    }

    pub fn is_enabled(&self, pool_index: usize) -> bool {
        self.entries[pool_index].is_enabled
    }

    pub fn set_enabled(&mut self, pool_index: usize, is_enabled: bool) {
        self.entries[pool_index].is_enabled = is_enabled;
    }

    pub fn prioritize_pool(&mut self, pool_index: usize) {
        self.priority_order.sort_by_key(|&other| other != pool_index);
        self.rotation_start = pool_index;
        self.entries[pool_index].is_enabled = true;
        self.entries[pool_index].awaits_failback = false;
    }

    pub fn get_priority(&self, pool_index: usize) -> usize {
        self.priority_order.iter().take_while(|&&other| other != pool_index).count()
    }

    pub fn get_active_pool(&self) -> Option<usize> {
        self.active.map(|(pool_index, _)| pool_index)
    }

    /// Records `time` that devices have spent on creating workers or building datasets.
    pub fn record_switch_cost(&mut self, time: Duration) {
        self.quota_scheduler.record_switch_cost(time);
    }

    /// Selects the active pool. `has_same_workers` returns whether devices keep their workers in a
    /// switch between two pools.
    pub fn select_pool(&mut self, now: Instant, has_same_workers: impl Fn(usize, usize) -> bool) {
        if let (Strategy::Rotate(period), Some((active, since))) = (self.strategy, self.active)
            && now - since >= period
            && self.rotation_start == active
        {
            self.rotation_start =
                self.priority_order[(self.get_priority(active) + 1) % self.priority_order.len()];
        }
        let ready_pools = self.list_ready_pools(now);
        let by_quota = (self.strategy == Strategy::Quota).then(|| {
            let eligible = ready_pools
                .iter()
                .filter(|&&pool_index| self.entries[pool_index].gets_time_slices());
            let quotas =
                eligible.map(|&pool_index| (pool_index, self.entries[pool_index].quota)).collect();
            self.quota_scheduler.select_pool(now, quotas, has_same_workers)
        });
        // A working pool stays active while one of higher priority is still connecting.
        let working = self.get_active_pool().filter(|pool_index| ready_pools.contains(pool_index));
        let first = ready_pools
            .first()
            .copied()
            .filter(|&pool_index| !self.has_untried_predecessor(pool_index));
        let selected = by_quota.flatten().or(first).or(working).or(ready_pools.first().copied());
        if selected != self.get_active_pool() {
            self.active = selected.map(|pool_index| (pool_index, now));
            self.rotation_start = selected.unwrap_or(self.rotation_start);
        }
        if let Some(pool_index) = selected {
            self.entries[pool_index].awaits_failback = false;
        }
    }

    /// A fallback is connected only while no pool before it is active or still connecting.
    pub fn needs_connection(&self, pool_index: usize) -> bool {
        let gets_time_slices =
            self.strategy == Strategy::Quota && self.entries[pool_index].gets_time_slices();
        let has_active_predecessor =
            self.list_predecessors(pool_index).any(|other| Some(other) == self.get_active_pool());
        let is_candidate = !has_active_predecessor && !self.has_untried_predecessor(pool_index);
        self.is_enabled(pool_index)
            && (gets_time_slices || self.get_active_pool() == Some(pool_index) || is_candidate)
    }

    /// Returns the pool for which workers are created before any pool has a job.
    pub fn get_preferred_pool(&self) -> Option<usize> {
        self.list_candidates().first().copied()
    }

    /// Returns the enabled pools, in the order in which the strategy prefers them.
    fn list_candidates(&self) -> Vec<usize> {
        let mut order = self.priority_order.clone();
        match self.strategy {
            Strategy::Failover => {}
            Strategy::Quota => order.sort_by_key(|&pool_index| self.entries[pool_index].quota == 0),
            Strategy::RoundRobin | Strategy::Rotate(_) => {
                order.rotate_left(self.get_priority(self.rotation_start));
            }
        }
        order.sort_by_key(|&pool_index| self.entries[pool_index].suspension);
        order.retain(|&pool_index| self.is_enabled(pool_index));
        order
    }

    fn list_predecessors(&self, pool_index: usize) -> impl Iterator<Item = usize> {
        self.list_candidates().into_iter().take_while(move |&other| other != pool_index)
    }

    fn has_untried_predecessor(&self, pool_index: usize) -> bool {
        self.list_predecessors(pool_index)
            .any(|other| self.get_health(other) == PoolHealth::Unknown)
    }

    /// Returns the pools that could be active now. While the active pool works, that excludes those
    /// that still wait for `failback_delay`.
    fn list_ready_pools(&self, now: Instant) -> Vec<usize> {
        let is_working = |entry: &PoolEntry| {
            entry.is_enabled
                && entry.suspension.is_none()
                && matches!(entry.health, PoolHealth::Up(_))
        };
        let needs_pool =
            !self.get_active_pool().is_some_and(|pool_index| is_working(&self.entries[pool_index]));
        let mut ready_pools = self.list_candidates();
        ready_pools.retain(|&pool_index| match self.entries[pool_index] {
            PoolEntry { health: PoolHealth::Up(since), awaits_failback, .. } => {
                needs_pool || !awaits_failback || now - since >= self.failback_delay
            }
            _ => false,
        });
        ready_pools
    }
}

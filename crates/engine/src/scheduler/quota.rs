//! Weighted fair scheduling: time slices for pools, in proportion to their quotas.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

const MIN_TIME_SLICE: Duration = Duration::from_secs(5);
/// Devices keep their workers for this multiple of the time that it took to create them.
const WORKER_LIFETIME_FACTOR: u32 = 30;
/// The bounds of that lifetime.
const MIN_WORKER_LIFETIME: Duration = Duration::from_secs(60);
const MAX_WORKER_LIFETIME: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
struct TimeSlice {
    pool_index: usize,
    quota: u32,
    start_time: Instant,
    accounted_until: Instant,
    /// When a pool switch last replaced the workers.
    worker_creation_time: Instant,
}

#[derive(Default)]
pub(super) struct QuotaScheduler {
    /// By index of each ready pool: its active seconds divided by its quota.
    virtual_times: BTreeMap<usize, f64>,
    current: Option<TimeSlice>,
    switch_cost: Duration,
}

impl QuotaScheduler {
    pub fn record_switch_cost(&mut self, time: Duration) {
        self.switch_cost += time;
    }

    /// Selects among `ready_pools`, which holds pairs of pool index and quota.
    pub fn select_pool(
        &mut self,
        now: Instant,
        ready_pools: Vec<(usize, u32)>,
        has_same_workers: impl Fn(usize, usize) -> bool,
    ) -> Option<usize> {
        self.update_virtual_times(now, &ready_pools);
        let current = self.current.take();
        let is_ready = |slice: &TimeSlice| self.virtual_times.contains_key(&slice.pool_index);
        if let Some(slice) =
            current.filter(|slice| is_ready(slice) && now - slice.start_time < MIN_TIME_SLICE)
        {
            self.current = current;
            return Some(slice.pool_index);
        }

        let worker_lifetime = (self.switch_cost * WORKER_LIFETIME_FACTOR)
            .clamp(MIN_WORKER_LIFETIME, MAX_WORKER_LIFETIME);
        let unexpired = current.filter(|slice| now - slice.worker_creation_time < worker_lifetime);
        let is_early_rebuild = |pool_index| {
            unexpired.is_some_and(|slice| !has_same_workers(slice.pool_index, pool_index))
        };
        let (pool_index, quota) = ready_pools.into_iter().min_by(|&(a, _), &(b, _)| {
            is_early_rebuild(a)
                .cmp(&is_early_rebuild(b))
                .then(self.virtual_times[&a].total_cmp(&self.virtual_times[&b]))
        })?;
        let worker_creation_time =
            match current.filter(|slice| has_same_workers(slice.pool_index, pool_index)) {
                Some(slice) => slice.worker_creation_time,
                None => {
                    self.switch_cost = Duration::ZERO;
                    now
                }
            };
        self.current = Some(TimeSlice {
            pool_index,
            quota,
            start_time: now,
            accounted_until: now,
            worker_creation_time,
        });
        Some(pool_index)
    }

    fn update_virtual_times(&mut self, now: Instant, ready_pools: &[(usize, u32)]) {
        if let Some(slice) = &mut self.current {
            let time = now - std::mem::replace(&mut slice.accounted_until, now);
            *self.virtual_times.entry(slice.pool_index).or_default() +=
                time.as_secs_f64() / f64::from(slice.quota);
        }
        self.virtual_times
            .retain(|tracked, _| ready_pools.iter().any(|(pool_index, _)| pool_index == tracked));
        // A pool that recovers gets no extra time for its outage.
        let minimum = self.virtual_times.values().copied().reduce(f64::min).unwrap_or_default();
        for &(pool_index, _) in ready_pools {
            self.virtual_times.entry(pool_index).or_insert(minimum);
        }
    }
}

//! Applies the scheduler's decisions: opens and closes pools, and dispatches the active pool's job.

use std::sync::Arc;

use adit_core::Algorithm;
use pools::Job;
use tokio::time::Instant;

use super::MiningGroup;
use crate::pool_supervisor::PoolSupervisor;
use crate::scheduler::PoolHealth;
use crate::stats::DeviceState;
use crate::units::{compute_hashes_per_share, round_to_three_digits};

/// The factor by which the difficulty may differ from the ideal one before another is suggested.
const DIFFICULTY_TOLERANCE: f64 = 1.5;

impl MiningGroup {
    pub fn apply_schedule(&mut self) {
        let (now, previous_pool) = (Instant::now(), self.scheduler.get_active_pool());
        if let Some(index) = previous_pool {
            (self.pools[index].last_active_time, self.last_work_time) = (Some(now), now);
        }
        (0..self.pools.len()).for_each(|index| self.update_pool_health(index, now));
        self.scheduler.select_pool(now, |a, b| self.pools[a].has_same_workers(&self.pools[b]));
        for (index, pool) in self.pools.iter_mut().enumerate() {
            pool.update_connection(self.scheduler.needs_connection(index), now);
        }

        let active_pool = self.scheduler.get_active_pool();
        if let Some(index) = active_pool
            && active_pool != previous_pool
            && self.pools.len() > 1
        {
            self.log.log_pool_switch(index, &self.pools[index].stats, self.settings.strategy);
        }
        self.dispatch_job(active_pool);
    }

    /// Passes a pool's health and suspension to the scheduler. A pool counts as down if no device
    /// supports its algorithm, or if it is so slow to send a job that its fallbacks are needed.
    pub(super) fn update_pool_health(&mut self, pool_index: usize, now: Instant) {
        let pool = &self.pools[pool_index];
        let is_supported = self.supports_algorithm(pool, pool.stats.algorithm);
        let pool = &mut self.pools[pool_index];
        let health = match pool.health {
            PoolHealth::Up(_) if !is_supported => {
                if self.scheduler.get_health(pool_index) != PoolHealth::Down {
                    pool.log_notice(&format!("no device can mine {}", pool.stats.algorithm));
                }
                PoolHealth::Down
            }
            PoolHealth::Unknown if pool.yield_monitor.is_slow_to_connect() => PoolHealth::Down,
            health => health,
        };
        self.scheduler.set_health(pool_index, health);
        self.scheduler.set_suspension(pool_index, pool.yield_monitor.get_suspension(now));
    }

    /// The configured algorithm counts too, since a pool that has changed it may change it back.
    pub(super) fn can_mine_for(&self, pool: &PoolSupervisor) -> bool {
        self.supports_algorithm(pool, pool.stats.algorithm)
            || self.supports_algorithm(pool, pool.config.algorithm)
    }

    /// Asks the active pool for the difficulty that gives one share per `Settings::share_interval`.
    pub(super) fn suggest_difficulty(&mut self) -> Option<()> {
        let share_interval = self.settings.share_interval?;
        // A hashrate that is measured over less than a tick is too inaccurate.
        self.first_hash_time?;
        let devices = self.collect_device_stats().filter(|d| d.state == DeviceState::Mining);
        let hashrate: f64 = devices.filter_map(|device| Some(device.hashrates.recent?.0)).sum();

        let pool = &mut self.pools[self.scheduler.get_active_pool()?];
        let job = pool.job.as_ref()?;
        let hashes_per_share = hashrate * share_interval.as_secs_f64();
        let difficulty = round_to_three_digits(
            job.difficulty * hashes_per_share / compute_hashes_per_share(job),
        );
        if difficulty > 0.0 && (difficulty / job.difficulty).ln().abs() > DIFFICULTY_TOLERANCE.ln()
        {
            pool.client.as_mut()?.suggest_difficulty(difficulty);
        }
        Some(())
    }

    /// Whether any device can mine `algorithm` with its worker configuration for `pool`.
    fn supports_algorithm(&self, pool: &PoolSupervisor, algorithm: Algorithm) -> bool {
        let mut pairs = self.workers.iter().zip(pool.list_worker_specs(algorithm));
        pairs.any(|(worker, spec)| worker.can_run(spec.as_ref()))
    }

    fn dispatch_job(&mut self, active_pool: Option<usize>) {
        let job = active_pool.and_then(|index| self.pools[index].job.clone());
        let is_configured = self.stats.algorithm.is_some();
        let get_address = |job: &Option<Arc<Job>>| job.as_ref().map(Arc::as_ptr);
        if is_configured && get_address(&job) == get_address(&self.dispatched_job) {
            return;
        }
        // Workers are created for the preferred pool before the first job, and kept between jobs.
        let initial_pool = self.scheduler.get_preferred_pool().filter(|_| !is_configured);
        match active_pool.or(initial_pool) {
            Some(pool_index) => self.assign_workers(pool_index, job.clone()),
            None => self.dispatcher.clear_job(),
        }
        if let Some((pool_index, job)) = active_pool.zip(job.as_deref()) {
            self.log.log_job(job);
            self.detect_rebuild(pool_index, job);
        }
        self.dispatched_job = job;
    }

    fn assign_workers(&mut self, pool_index: usize, job: Option<Arc<Job>>) {
        let pool = &self.pools[pool_index];
        let algorithm = pool.stats.algorithm;
        let specs: Vec<_> = pool.list_worker_specs(algorithm).collect();
        for (worker, spec) in self.workers.iter_mut().zip(&specs) {
            worker.assign_work(algorithm, spec.clone());
        }
        self.dispatcher.dispatch_job(specs, job.map(|job| (pool_index, job)));
        if let Some(previous) = self.stats.algorithm.replace(algorithm)
            && previous != algorithm
        {
            self.log.log_algorithm_switch(previous, algorithm);
        }
    }

    fn detect_rebuild(&mut self, pool_index: usize, job: &Job) {
        let key = (job.algorithm, job.context.seed, job.context.epoch);
        if self.build_key.replace(key) != Some(key) {
            self.pools[pool_index].yield_monitor.record_rebuild();
        }
    }
}

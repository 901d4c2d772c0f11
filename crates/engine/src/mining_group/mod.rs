//! A set of devices that mines for one of its own pools at a time.
//!
//! Pool and device indices in this module, and in all that it uses, are local to the group.

mod commands;
mod pool_switching;
mod pool_yield;
mod stats;

use std::sync::Arc;
use std::time::Duration;

use adit_core::{Algorithm, Epoch};
use devices::PhysicalDevice;
use pools::{DownloadProgress, Event, Job, PoolError};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tracing::warn;

use crate::device_supervisor::{DeviceSupervisor, VerifiedSolution};
use crate::dispatcher::Dispatcher;
use crate::error::EngineError;
use crate::fair_select::select_fairly;
use crate::group_log::GroupLog;
use crate::pool_supervisor::PoolSupervisor;
use crate::scheduler::Scheduler;
use crate::settings::{PoolSettings, Settings};
use crate::stats::{DeviceState, GroupStats};

/// How long the shutdown waits for a scratchpad to be written to disk.
const SCRATCHPAD_SAVE_TIMEOUT: Duration = Duration::from_secs(10);

/// The algorithm, seed and epoch of a job. Devices rebuild when one of them changes.
type BuildKey = (Algorithm, Option<[u8; 32]>, Option<Epoch>);

pub(crate) enum GroupEvent {
    /// A pool's index and its event.
    Pool(usize, Event),
    Solution(VerifiedSolution),
}

impl GroupEvent {
    /// Returns the pool's index if this event says that it rejects the payout address.
    pub fn find_payout_rejection(&self) -> Option<usize> {
        match self {
            Self::Pool(
                index,
                Event::Disconnected { error: PoolError::InvalidPayoutAddress(_), .. },
            ) => Some(*index),
            _ => None,
        }
    }
}

/// What a group needs to know about the other groups.
#[derive(Clone, Copy)]
pub(crate) struct GroupPosition {
    /// The index in `Stats::groups`.
    pub index: usize,
    pub group_count: usize,
    /// The flat index of the group's first device.
    pub first_device_index: usize,
    /// Whether any group has an OpenCL device.
    pub rig_has_opencl: bool,
}

pub(crate) struct MiningGroup {
    /// The index in `Stats::groups`.
    index: usize,
    settings: Arc<Settings>,
    pools: Vec<PoolSupervisor>,
    scheduler: Scheduler,
    dispatcher: Arc<Dispatcher>,
    /// The supervisor of each device's worker.
    workers: Vec<DeviceSupervisor>,
    stats: GroupStats,
    /// Each group has its own channel, so a backlog of shares delays no other group.
    solution_receiver: mpsc::Receiver<VerifiedSolution>,
    /// The pool whose event was received last.
    last_event_pool: usize,
    dispatched_job: Option<Arc<Job>>,
    /// The key of the latest job that was dispatched.
    build_key: Option<BuildKey>,
    log: GroupLog,
    first_hash_time: Option<Instant>,
    /// The last time at which a pool was active.
    last_work_time: Instant,
    /// The time since the last accepted share without a pool, or for pools that yield nothing.
    time_without_yield: Duration,
}

impl MiningGroup {
    /// Starts the threads of `devices`.
    pub fn start(
        position: GroupPosition,
        devices: Vec<Arc<dyn PhysicalDevice>>,
        settings: Arc<Settings>,
    ) -> Self {
        let GroupPosition { index, group_count, first_device_index, rig_has_opencl } = position;
        let dispatcher = Arc::new(Dispatcher::default());
        let (sender, solution_receiver) = mpsc::channel(1);
        let workers = devices.into_iter().enumerate().map(|(device_index, device)| {
            let cutoff = settings.temperature.get_cutoff(first_device_index + device_index);
            DeviceSupervisor::start(
                device_index,
                device,
                cutoff,
                rig_has_opencl,
                &settings,
                &dispatcher,
                &sender,
            )
        });
        Self {
            index,
            workers: workers.collect(),
            pools: Vec::new(),
            scheduler: Scheduler::new(settings.strategy, settings.failback_delay),
            dispatcher,
            stats: GroupStats::default(),
            solution_receiver,
            last_event_pool: 0,
            dispatched_job: None,
            build_key: None,
            log: GroupLog::new(group_count > 1),
            first_hash_time: None,
            last_work_time: Instant::now(),
            time_without_yield: Duration::ZERO,
            settings,
        }
    }

    /// Adds a pool with the lowest priority, and returns its index.
    pub fn add_pool(&mut self, mut pool: PoolSettings) -> usize {
        let unlisted_workers = self.workers.iter().skip(pool.worker_configs.len());
        pool.worker_configs.extend(unlisted_workers.map(|w| Some(w.get_default_config())));
        self.scheduler.add_pool(pool.config.quota);
        self.pools.push(PoolSupervisor::new(pool, self.index, self.settings.yield_policy));
        self.pools.len() - 1
    }

    /// Waits for a pool's event or, if `may_submit`, a verified solution. Cancel-safe.
    pub async fn wait_for_event(&mut self, may_submit: bool) -> GroupEvent {
        // Shares that are pending at a failed pool must not block those of its fallback.
        let active_pool = self.scheduler.get_active_pool().map(|index| &self.pools[index]);
        let may_submit = may_submit && active_pool.is_none_or(PoolSupervisor::has_share_capacity);
        let pools = self.pools.iter_mut().enumerate();
        let events = pools.filter_map(|(i, pool)| Some((i, pool.client.as_mut()?.next_event())));
        tokio::select! {
            (pool_index, event) = select_fairly(events, &mut self.last_event_pool) => {
                GroupEvent::Pool(pool_index, event)
            }
            Some(solution) = self.solution_receiver.recv(), if may_submit => {
                GroupEvent::Solution(solution)
            }
        }
    }

    pub fn handle_event(&mut self, event: GroupEvent) {
        match event {
            GroupEvent::Pool(pool_index, event) => self.handle_pool_event(pool_index, event),
            GroupEvent::Solution(solution) => {
                self.pools[solution.pool_index].submit_share(solution, &self.workers);
            }
        }
    }

    /// Runs the periodic checks. `elapsed` is the time since the previous tick.
    pub fn handle_tick(&mut self, elapsed: Duration, now: Instant, is_paused: bool) {
        self.workers.iter_mut().for_each(|worker| worker.handle_tick(now));
        self.update_pause_states(is_paused);
        if self.workers.iter().any(|worker| worker.get_state() == DeviceState::Preparing) {
            self.scheduler.record_switch_cost(elapsed);
        }
        self.sample_yield(elapsed, now);
        self.apply_schedule();
        self.suggest_difficulty();
        if self.first_hash_time.is_none() && (0..self.pools.len()).any(|i| self.count_hashes(i) > 0)
        {
            self.first_hash_time = Some(now);
        }
    }

    pub fn reset_hang_timers(&self, now: Instant) {
        self.workers.iter().for_each(|worker| worker.reset_hang_timer(now));
    }

    pub fn update_pause_states(&mut self, is_paused: bool) {
        self.workers.iter_mut().for_each(|worker| worker.update_pause_state(is_paused));
    }

    pub fn reset_share_log_limit(&mut self) {
        self.log.reset_share_line_count();
    }

    /// Returns why this group cannot mine, if it cannot.
    pub fn find_fatal_error(&self, now: Instant) -> Option<EngineError> {
        if !self.pools.iter().any(|pool| !pool.is_removed && self.can_mine_for(pool)) {
            return Some(EngineError::NoDeviceLeft);
        }
        let has_timed_out = |&timeout: &Duration| self.has_yield_timed_out(timeout, now);
        self.find_fatal_payout_error()
            .or_else(|| self.settings.give_up_after.filter(has_timed_out).map(EngineError::NoPool))
    }

    /// Logs when the group, unlike another one, becomes unable to mine, and when it recovers.
    pub fn log_outage(&mut self, now: Instant) {
        let error = self.find_fatal_error(now);
        let labels = self.workers.iter().map(DeviceSupervisor::get_label);
        self.log.log_outage(labels, error);
    }

    pub fn stop_workers(&mut self) {
        self.workers.iter_mut().for_each(DeviceSupervisor::stop);
    }

    pub fn has_pending_solutions(&self) -> bool {
        self.workers.iter().any(DeviceSupervisor::has_pending_solutions)
    }

    /// Counts the pending shares as lost, and saves each pool's scratchpad.
    pub async fn close_pools(&mut self) {
        for pool in &mut self.pools {
            pool.close(&self.workers);
            if let Some(client) = &mut pool.client
                && timeout(SCRATCHPAD_SAVE_TIMEOUT, client.save_scratchpad()).await.is_err()
            {
                warn!("timeout: the scratchpad was not saved in {SCRATCHPAD_SAVE_TIMEOUT:?}");
            }
        }
    }

    fn handle_pool_event(&mut self, pool_index: usize, event: Event) {
        let (pool, workers) = (&mut self.pools[pool_index], &self.workers);
        match event {
            Event::Job(job) => {
                if job.algorithm != pool.stats.algorithm {
                    pool.stats.restart_for_algorithm(job.algorithm);
                    workers
                        .iter()
                        .for_each(|w| w.restart_pool_hash_count(pool_index, job.algorithm));
                }
                pool.handle_job(job);
            }
            Event::Paused(reason) => pool.handle_pause(reason),
            Event::ShareResult(share, result) => {
                pool.handle_share_result(&share, &result, workers);
                let device_label = workers[share.device_index].get_label();
                self.log.log_share_result(&share, &result, device_label, &pool.stats);
                if result.is_ok() {
                    self.time_without_yield = Duration::ZERO;
                }
            }
            Event::Dropped(share, reason) => pool.resolve_share(&share, reason.into(), workers),
            Event::Download(fetch) => {
                pool.handle_download(fetch);
                let active_pool = self.scheduler.get_active_pool();
                if fetch == DownloadProgress::Started
                    && active_pool.is_none_or(|index| index == pool_index)
                {
                    self.dispatcher.release_work();
                }
            }
            Event::Notice(text) => pool.log_notice(&text),
            Event::Disconnected {
                error: fault,
                unanswered_share_count: lost_count,
                retry_in: retry_delay,
            } => {
                pool.record_lost_shares(lost_count, workers);
                pool.handle_disconnect(&fault, retry_delay);
            }
        }
    }
}

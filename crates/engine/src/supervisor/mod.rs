//! The event loop over all mining groups. It publishes the statistics and ends the run.

mod commands;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval, timeout};

use crate::control::{Control, Request};
use crate::error::EngineError;
use crate::fair_select::select_fairly;
use crate::mining_group::{GroupEvent, GroupPosition, MiningGroup};
use crate::settings::{GroupSettings, PoolSettings, Settings};
use crate::stats::Stats;
use crate::status_log::{StatusLog, log_summary};

const SNAPSHOT_INTERVAL: Duration = Duration::from_secs(1);
/// How long the shutdown waits for the last batches and share responses.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);
/// The polling interval during the shutdown, and the minimum of `Settings::tick_interval`.
const MIN_TICK_INTERVAL: Duration = Duration::from_millis(10);

/// The location of a pool or device that [`Stats`] and `Command` address by one flat index.
#[derive(Clone, Copy)]
struct Location {
    group_index: usize,
    /// The index among the group's pools or devices.
    local_index: usize,
}

/// The supervisor of the mining groups.
pub struct Engine {
    settings: Arc<Settings>,
    groups: Vec<MiningGroup>,
    /// By flat pool index. Entries are only appended.
    pool_locations: Vec<Location>,
    /// By flat device index.
    device_locations: Vec<Location>,
    /// The group whose event was handled last.
    last_event_group: usize,
    is_paused: bool,
    request_sender: mpsc::Sender<Request>,
    request_receiver: mpsc::Receiver<Request>,
    snapshot_sender: watch::Sender<Arc<Stats>>,
    status_log: StatusLog,
    ticks: Interval,
    start_time: Instant,
    last_tick_time: Instant,
    last_snapshot_time: Instant,
    last_status_time: Instant,
    /// Set when the run must end.
    result: Option<Result<(), EngineError>>,
}

impl Engine {
    /// Starts the threads of all devices. Must be called within a Tokio runtime.
    ///
    /// Flat pool and device indices follow the order of `groups`, then the order within a group.
    ///
    /// # Panics
    ///
    /// If two groups have a device with the same label.
    pub fn new(settings: Settings, groups: impl IntoIterator<Item = GroupSettings>) -> Self {
        let groups: Vec<_> = groups.into_iter().collect();
        assert_disjoint_devices(&groups);
        let mut ticks = interval(settings.tick_interval.max(MIN_TICK_INTERVAL));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (request_sender, request_receiver) = mpsc::channel(1);
        let now = Instant::now();
        let mut engine = Self {
            settings: Arc::new(settings),
            groups: Vec::new(),
            pool_locations: Vec::new(),
            device_locations: Vec::new(),
            last_event_group: 0,
            is_paused: false,
            request_sender,
            request_receiver,
            snapshot_sender: watch::Sender::default(),
            status_log: StatusLog::default(),
            ticks,
            start_time: now,
            last_tick_time: now,
            last_snapshot_time: now,
            last_status_time: now,
            result: None,
        };
        let group_count = groups.len();
        let rig_has_opencl =
            groups.iter().flat_map(|group| &group.devices).any(|device| device.opencl().is_some());
        for (index, group) in groups.into_iter().enumerate() {
            let first_device_index = engine.device_locations.len();
            let position = GroupPosition { index, group_count, first_device_index, rig_has_opencl };
            engine.add_group(position, group);
        }
        engine.apply_schedules();
        engine.publish_stats();
        engine
    }

    /// Returns a handle that reads the statistics and sends commands from any task or thread.
    pub fn create_control(&self) -> Control {
        Control::new(self.request_sender.clone(), self.snapshot_sender.subscribe())
    }

    /// Mines until `stop` completes, [`Command::Stop`](crate::Command::Stop) arrives or a limit is
    /// reached.
    ///
    /// It then waits briefly for the last batches and share responses. It never joins a hung
    /// thread, which may therefore outlive the call.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> Result<Arc<Stats>, EngineError> {
        let mut stop = pin!(stop);
        while self.result.is_none() && self.count_remaining_shares() > 0 {
            self.apply_schedules();
            tokio::select! {
                () = &mut stop => break,
                () = self.handle_next_event() => {}
            }
        }
        self.result.get_or_insert(Ok(()));
        self.shut_down().await;
        let stats = self.publish_stats();
        log_summary(&stats);
        self.result.unwrap_or(Ok(())).map(|()| stats)
    }

    fn add_group(&mut self, position: GroupPosition, settings: GroupSettings) {
        let (group_index, GroupSettings { pools, devices }) = (position.index, settings);
        let locations = (0..devices.len()).map(|local_index| Location { group_index, local_index });
        self.device_locations.extend(locations);
        let settings = Arc::clone(&self.settings);
        self.groups.push(MiningGroup::start(position, devices, settings));
        pools.into_iter().for_each(|pool| self.add_pool(group_index, pool));
    }

    fn add_pool(&mut self, group_index: usize, pool: PoolSettings) {
        let local_index = self.groups[group_index].add_pool(pool);
        self.pool_locations.push(Location { group_index, local_index });
    }

    fn apply_schedules(&mut self) {
        self.groups.iter_mut().for_each(MiningGroup::apply_schedule);
    }

    async fn shut_down(&mut self) {
        self.request_receiver.close();
        self.groups.iter_mut().for_each(MiningGroup::stop_workers);
        let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
        while self.count_remaining_shares() > 0
            && self.groups.iter().any(MiningGroup::has_pending_solutions)
        {
            if Instant::now() >= deadline {
                tracing::debug!("shutdown timeout: abandoning running batches and pending shares");
                break;
            }
            // A device that finishes does not wake this task, so it polls.
            let _timed_out = timeout(MIN_TICK_INTERVAL, self.handle_next_event()).await;
        }
        for group in &mut self.groups {
            group.close_pools().await;
        }
    }

    /// Waits for one event and handles it. Cancel-safe.
    async fn handle_next_event(&mut self) {
        // Share submission waits while the pending shares could already reach `share_limit`.
        let pending_count: usize = self.groups.iter().map(MiningGroup::count_pending_shares).sum();
        let may_submit = self.count_remaining_shares() > pending_count as u64;
        let is_running = self.result.is_none();
        let events = self.groups.iter_mut().map(|group| group.wait_for_event(may_submit));
        let next_event = select_fairly(events.enumerate(), &mut self.last_event_group);
        tokio::select! {
            (group_index, event) = next_event => self.handle_group_event(group_index, event),
            Some((command, reply_sender)) = self.request_receiver.recv(), if is_running => {
                let _caller_is_gone = reply_sender.send(self.execute_command(command));
            }
            _ = self.ticks.tick(), if is_running => self.handle_tick(Instant::now()),
        }
    }

    fn handle_group_event(&mut self, group_index: usize, event: GroupEvent) {
        let rejecting_pool = event.find_payout_rejection();
        self.groups[group_index].handle_event(event);
        if let Some(pool_index) = rejecting_pool {
            let now = Instant::now();
            self.result = self.result.take().or_else(|| self.find_fatal_error(now).map(Err));
            if self.result.is_none() {
                self.groups[group_index].suspend_for_payout_rejection(pool_index, now);
            }
        }
    }

    fn handle_tick(&mut self, now: Instant) {
        let elapsed = now - std::mem::replace(&mut self.last_tick_time, now);
        // For example after SIGSTOP, or while a terminal blocks the log.
        let was_process_stopped =
            elapsed > self.ticks.period() + self.settings.watchdog.min_hang_timeout / 2;
        for group in &mut self.groups {
            if was_process_stopped {
                group.reset_hang_timers(now);
            }
            group.handle_tick(elapsed, now, self.is_paused);
        }
        if now - self.last_snapshot_time >= SNAPSHOT_INTERVAL {
            self.publish_stats();
        }
        if now - self.last_status_time >= self.settings.status_interval {
            self.last_status_time = now;
            self.status_log.log_status(&self.collect_stats());
            self.groups.iter_mut().for_each(MiningGroup::reset_share_log_limit);
        }
        self.result = match self.find_fatal_error(now) {
            Some(error) => Some(Err(error)),
            None => self.has_reached_time_limit(now).then_some(Ok(())),
        };
        if self.result.is_none() {
            self.groups.iter_mut().for_each(|group| group.log_outage(now));
        }
    }

    /// Returns the first group's error if no group can continue. Until then a group with an error
    /// keeps retrying its pools, and may recover.
    fn find_fatal_error(&self, now: Instant) -> Option<EngineError> {
        let errors = self.groups.iter().map(|group| group.find_fatal_error(now));
        let errors: Vec<EngineError> = errors.collect::<Option<_>>()?;
        Some(errors.into_iter().next().unwrap_or(EngineError::NoDeviceLeft))
    }

    fn has_reached_time_limit(&self, now: Instant) -> bool {
        let first_hash_time = self.groups.iter().filter_map(MiningGroup::get_first_hash_time).min();
        let has_elapsed = |start: Option<Instant>, limit: Option<Duration>| {
            start.zip(limit).is_some_and(|(start, limit)| now - start >= limit)
        };
        has_elapsed(Some(self.start_time), self.settings.time_limit)
            || has_elapsed(first_hash_time, self.settings.mining_time_limit)
    }

    /// Returns the number of accepted shares that are missing to reach `Settings::share_limit`.
    fn count_remaining_shares(&self) -> u64 {
        let accepted_count = self.groups.iter().map(MiningGroup::count_accepted_shares).sum();
        self.settings.share_limit.unwrap_or(u64::MAX).saturating_sub(accepted_count)
    }

    fn publish_stats(&mut self) -> Arc<Stats> {
        let stats = Arc::new(self.collect_stats());
        self.snapshot_sender.send_replace(Arc::clone(&stats));
        self.last_snapshot_time = Instant::now();
        stats
    }

    fn collect_stats(&self) -> Stats {
        let collect_pool_stats = |location: &Location| {
            self.groups[location.group_index].collect_pool_stats(location.local_index)
        };
        Stats {
            elapsed: self.start_time.elapsed(),
            paused: self.is_paused,
            strategy: self.settings.strategy,
            groups: self.groups.iter().map(MiningGroup::collect_stats).collect(),
            devices: self.groups.iter().flat_map(MiningGroup::collect_device_stats).collect(),
            pools: self.pool_locations.iter().map(collect_pool_stats).collect(),
        }
    }
}

fn assert_disjoint_devices(groups: &[GroupSettings]) {
    let mut group_indices = HashMap::new();
    for (index, group) in groups.iter().enumerate() {
        for label in group.devices.iter().map(|device| device.label()) {
            let first_index = *group_indices.entry(label).or_insert(index);
            assert!(first_index == index, "{label} is in mining groups {first_index} and {index}");
        }
    }
}

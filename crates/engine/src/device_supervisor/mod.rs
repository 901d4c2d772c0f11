//! Supervises one device: starts its worker thread, and pauses, restarts or retires it.

mod attempt;
mod hashrate_meter;
mod health_monitor;
mod launch_timer;
mod shared_state;
mod thermal_monitor;
mod thread_heartbeats;
mod thread_priority;
mod verifier;
mod worker_thread;

use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use adit_core::Algorithm;
use devices::opencl::DeviceInfo;
use devices::{PhysicalDevice, WorkerConfig};
use tokio::sync::mpsc::Sender;
use tokio::time::Instant;
use tracing::{error, info};

use crate::dispatcher::{Dispatcher, WorkerSpec};
use crate::settings::{Settings, Watchdog};
use crate::stats::{DeviceState, DeviceStats, ErrorRecord, ShareOutcome};
use crate::yield_monitor::Activity;
use attempt::Attempt;
use shared_state::SharedDeviceState;
use thermal_monitor::ThermalMonitor;
use verifier::ReportedSolution;
pub(crate) use verifier::VerifiedSolution;

const MAX_RESTART_DELAY: Duration = Duration::from_secs(60);

enum Lifecycle {
    Running,
    /// Holds the time of the failure. The worker thread may not have exited yet.
    Failed(Instant),
    Retired,
    Stopped,
}

pub(crate) struct DeviceSupervisor {
    shared: Arc<SharedDeviceState>,
    opencl_info: Option<Arc<DeviceInfo>>,
    /// The device's current spec at the dispatcher. `None` if the pool excludes the device.
    worker_spec: Option<WorkerSpec>,
    /// The verifier's input, once its thread has been started.
    verifier_queue: Option<SyncSender<ReportedSolution>>,
    solution_sender: Sender<VerifiedSolution>,
    /// The latest attempt.
    attempt: Arc<Attempt>,
    lifecycle: Lifecycle,
    watchdog: Watchdog,
    thermal_monitor: ThermalMonitor,
    is_enabled: bool,
    /// Why the dispatcher gives the device no work.
    pause_state: Option<DeviceState>,
    consecutive_failure_count: u32,
    restart_count: u64,
    /// The latest value of [`PhysicalDevice::count_build_steps`].
    build_step_count: u64,
}

impl DeviceSupervisor {
    pub fn start(
        device_index: usize,
        device: Arc<dyn PhysicalDevice>,
        cutoff_celsius: f64,
        rig_has_opencl: bool,
        settings: &Settings,
        dispatcher: &Arc<Dispatcher>,
        solution_sender: &Sender<VerifiedSolution>,
    ) -> Self {
        let has_low_priority = rig_has_opencl && device.opencl().is_none();
        let dispatcher = Arc::clone(dispatcher);
        let shared =
            Arc::new(SharedDeviceState::new(device_index, device, has_low_priority, dispatcher));
        let mut supervisor = Self {
            opencl_info: shared.device.opencl().map(|device| Arc::new(device.info.clone())),
            thermal_monitor: ThermalMonitor::start(&*shared.device, cutoff_celsius, settings),
            attempt: Arc::new(Attempt::new(&shared, false)),
            shared,
            worker_spec: None,
            verifier_queue: None,
            solution_sender: solution_sender.clone(),
            lifecycle: Lifecycle::Running,
            watchdog: settings.watchdog,
            is_enabled: true,
            pause_state: None,
            consecutive_failure_count: 0,
            restart_count: 0,
            build_step_count: 0,
        };
        supervisor.spawn_threads();
        supervisor
    }

    pub fn get_label(&self) -> &str {
        self.shared.device.label()
    }

    /// Returns the launch sizes with which the device was opened.
    pub fn get_default_config(&self) -> WorkerConfig {
        let opencl = self.shared.device.opencl();
        opencl.map(|device| device.settings.worker.clone()).unwrap_or_default()
    }

    /// Polls the sensors, runs the watchdog, and restarts a failed device after its delay.
    pub fn handle_tick(&mut self, now: Instant) {
        self.thermal_monitor.poll_sensors(now);
        match self.lifecycle {
            Lifecycle::Running => self.check_health(now),
            Lifecycle::Failed(failure_time) => {
                // A thread that is still exiting holds memory that the next one needs.
                let has_exited = self.attempt.lock_health().is_finished()
                    || now - failure_time > self.watchdog.min_hang_timeout;
                if has_exited && now - failure_time >= self.compute_restart_delay() {
                    info!("{}: restarting", self.get_label());
                    self.restart();
                }
            }
            Lifecycle::Retired | Lifecycle::Stopped => {}
        }
        let is_report_expected = matches!(self.lifecycle, Lifecycle::Running)
            && self.attempt.lock_health().is_report_expected(now);
        if !is_report_expected {
            self.shared.lock_counters().hashrate_meter.record_idle_time(now);
        }
    }

    /// For use after the whole process was stopped, which is no hang of the device.
    pub fn reset_hang_timer(&self, now: Instant) {
        self.attempt.lock_health().reset_hang_timer(now);
    }

    /// Tells the dispatcher whether the device may have work.
    pub fn update_pause_state(&mut self, is_engine_paused: bool) {
        let conditions = [
            (!self.is_enabled, DeviceState::Disabled),
            (self.thermal_monitor.is_cooling(), DeviceState::Cooling),
            (is_engine_paused, DeviceState::Paused),
        ];
        let state = conditions.into_iter().find_map(|(applies, state)| applies.then_some(state));
        if std::mem::replace(&mut self.pause_state, state).is_some() != state.is_some() {
            self.shared.dispatcher.set_paused(self.shared.device_index, state.is_some());
        }
    }

    /// Enabling also clears the failure count and unsupported specs, and restarts a retired device.
    pub fn set_enabled(&mut self, is_enabled: bool) {
        info!("{} is {}", self.get_label(), if is_enabled { "enabled" } else { "disabled" });
        self.is_enabled = is_enabled;
        if !is_enabled {
            return;
        }
        self.consecutive_failure_count = 0;
        self.shared.lock_counters().unsupported_specs.clear();
        // Wakes a worker thread that waits for a supported spec.
        self.shared.dispatcher.set_paused(self.shared.device_index, self.pause_state.is_some());
        if matches!(self.lifecycle, Lifecycle::Retired) {
            self.restart();
        }
    }

    /// Asks the worker to finish its batches and return.
    pub fn stop(&mut self) {
        self.attempt.cancel();
        if !matches!(self.lifecycle, Lifecycle::Retired) {
            self.lifecycle = Lifecycle::Stopped;
        }
    }

    /// Whether the device may report more solutions, or has some that await a pool's response.
    pub fn has_pending_solutions(&self) -> bool {
        self.attempt.lock_health().is_hashing() || self.shared.lock_counters().shares.pending > 0
    }

    /// Whether the device is not retired, not excluded (`None`), and supports `spec`.
    pub fn can_run(&self, spec: Option<&WorkerSpec>) -> bool {
        !matches!(self.lifecycle, Lifecycle::Retired)
            && spec.is_some_and(|spec| self.shared.supports_spec(spec))
    }

    /// Records the `spec` that is being dispatched. Hashrates are of `algorithm` from now on.
    pub fn assign_work(&mut self, algorithm: Algorithm, spec: Option<WorkerSpec>) {
        self.worker_spec = spec;
        self.shared.lock_counters().hashrate_meter.set_algorithm(algorithm);
    }

    pub fn record_share_outcome(&self, outcome: ShareOutcome) {
        self.shared.lock_counters().record_share_outcome(outcome);
    }

    pub fn count_pool_hashes(&self, pool_index: usize) -> u128 {
        let counters = self.shared.lock_counters();
        counters.pool_hash_counts.get(&pool_index).map_or(0, |&(_, hash_count)| hash_count)
    }

    /// Counts a pool's hashes from zero, and only those of `algorithm`.
    pub fn restart_pool_hash_count(&self, pool_index: usize, algorithm: Algorithm) {
        self.shared.lock_counters().pool_hash_counts.insert(pool_index, (algorithm, 0));
    }

    pub fn get_state(&self) -> DeviceState {
        match (&self.lifecycle, self.pause_state) {
            (Lifecycle::Retired, _) => DeviceState::Retired,
            (Lifecycle::Stopped, _) => DeviceState::Stopped,
            (Lifecycle::Failed(_), _) => DeviceState::Restarting,
            _ if self.attempt.lock_health().has_failed() => DeviceState::Restarting,
            (Lifecycle::Running, Some(pause_state)) => pause_state,
            _ if !self.can_run(self.worker_spec.as_ref()) => DeviceState::WorkUnsupported,
            _ => self.attempt.lock_health().get_state(),
        }
    }

    /// Returns what the device does for the active pool, whose index is `pool_index`.
    pub fn get_activity(&self, pool_index: usize) -> Activity {
        match self.get_state() {
            DeviceState::Disabled | DeviceState::Retired | DeviceState::Stopped => Activity::Absent,
            DeviceState::Idle | DeviceState::WorkUnsupported => Activity::Stalled,
            _ if !self.can_run(self.worker_spec.as_ref()) => Activity::Absent,
            DeviceState::Paused | DeviceState::Cooling | DeviceState::Restarting => {
                Activity::Interrupted
            }
            _ if self.attempt.lock_health().is_discarding_batches(pool_index) => Activity::Stalled,
            DeviceState::Preparing => Activity::Building,
            DeviceState::Mining => Activity::Hashing,
        }
    }

    pub fn collect_stats(&self, group_index: usize, status_interval: Duration) -> DeviceStats {
        let (state, device) = (self.get_state(), &self.shared.device);
        let opencl_settings = device.opencl().map(|device| match &self.worker_spec {
            Some(spec) => device.settings.with_worker_config(&spec.config),
            None => device.settings.clone(),
        });
        let counters = self.shared.lock_counters();
        DeviceStats {
            group_index,
            label: self.get_label().to_owned(),
            name: device.name().to_owned(),
            pci_address: device.pci_address(),
            opencl: self.opencl_info.clone(),
            opencl_settings,
            state,
            enabled: self.is_enabled,
            hashrates: counters.hashrate_meter.compute_hashrates(status_interval),
            hash_count: counters.hashrate_meter.get_hash_count(),
            sensors: self.thermal_monitor.get_readings(),
            solution_count: counters.solution_count,
            shares: counters.shares,
            invalid_solution_count: counters.invalid_solution_count,
            above_target_count: counters.above_target_count,
            dropped_solution_count: counters.dropped_solution_count,
            last_share_time: counters.last_share_time,
            restart_count: self.restart_count,
            last_error: counters.last_error.clone(),
        }
    }

    fn check_health(&mut self, now: Instant) {
        if self.attempt.lock_health().has_recovered(&self.watchdog) {
            self.consecutive_failure_count = 0;
        }
        let build_step_count = self.shared.device.count_build_steps();
        if std::mem::replace(&mut self.build_step_count, build_step_count) != build_step_count {
            self.attempt.lock_health().record_build_progress(now);
        }
        let mut watchdog = self.watchdog;
        if self.consecutive_failure_count > 0 {
            // The failure may have been a slow build, whose thread still competes for the CPU.
            watchdog.build_timeout = watchdog.build_timeout.saturating_mul(2);
        }
        let Some(reason) = self.attempt.lock_health().detect_failure(now, &watchdog) else {
            return;
        };
        self.attempt.cancel();
        self.consecutive_failure_count += 1;
        let (label, max_restarts) = (self.get_label(), self.watchdog.max_restarts);
        if self.consecutive_failure_count > max_restarts {
            error!("{label} is retired after {max_restarts} consecutive restarts: {reason}");
            self.lifecycle = Lifecycle::Retired;
        } else {
            let delay_seconds = self.compute_restart_delay().as_secs_f64();
            error!("{label} has failed, and restarts in {delay_seconds} s: {reason}");
            self.lifecycle = Lifecycle::Failed(now);
        }
        self.shared.lock_counters().last_error = Some(ErrorRecord::new(reason));
    }

    fn compute_restart_delay(&self) -> Duration {
        let factor = 2u32.saturating_pow(self.consecutive_failure_count.saturating_sub(1));
        self.watchdog.initial_restart_delay.saturating_mul(factor).min(MAX_RESTART_DELAY)
    }

    fn restart(&mut self) {
        self.attempt.lock_health().abandon();
        self.attempt = Arc::new(Attempt::new(&self.shared, self.consecutive_failure_count > 0));
        self.restart_count += 1;
        self.lifecycle = Lifecycle::Running;
        self.spawn_threads();
    }

    /// Spawns the worker thread, and the verifier thread unless that is running.
    fn spawn_threads(&mut self) {
        let spawn_verifier = || verifier::spawn_thread(&self.shared, &self.solution_sender);
        let result = self.verifier_queue.take().map_or_else(spawn_verifier, Ok).and_then(|queue| {
            worker_thread::spawn_thread(&self.attempt, self.verifier_queue.insert(queue).clone())
        });
        if let Err(error) = result {
            let mut health = self.attempt.lock_health();
            health.record_failure(format!("cannot start a thread: {error}"));
            health.record_exit();
        }
    }
}

impl Drop for DeviceSupervisor {
    fn drop(&mut self) {
        self.attempt.cancel();
    }
}

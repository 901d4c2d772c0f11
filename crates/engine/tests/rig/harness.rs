//! Runs the engine one virtual second at a time. Virtual time advances only when every thread is
//! blocked, so results do not depend on the load of the machine.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use engine::{
    Command, Control, DeviceState, DeviceStats, Engine, EngineError, GroupSettings, PoolSettings,
    PoolState, Settings, Stats,
};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::defective_pools::Defect;
use crate::in_memory_pool::MockPool;
use crate::mock_device::{MockBehavior, MockDevice};

pub const SECOND: Duration = Duration::from_secs(1);
/// In real time. Only a deadlock takes this long.
const QUIESCENCE_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Rig {
    pub pools: Vec<MockPool>,
    pub devices: Vec<MockDevice>,
    pub control: Control,
    pub stats: Arc<Stats>,
    engine_task: JoinHandle<Result<Arc<Stats>, EngineError>>,
    elapsed_seconds: u32,
}

/// Configures a [`Rig`].
pub struct RigBuilder {
    pub pools: Vec<MockPool>,
    pub devices: Vec<MockDevice>,
    pub settings: Settings,
    pub pool_settings: Vec<PoolSettings>,
    /// The pool count and device count of each group but the last, which gets the rest.
    pub group_sizes: Vec<(usize, usize)>,
}

impl RigBuilder {
    /// Creates one pool for each of `algorithms`.
    pub fn new(algorithms: &[&str], device_count: u8) -> Self {
        let pools = algorithms.iter().enumerate().map(|(n, name)| MockPool::new(n, name, 0));
        Self::with_mocks(pools.collect(), (0..device_count).map(MockDevice::new).collect())
    }

    pub fn with_mocks(pools: Vec<MockPool>, devices: Vec<MockDevice>) -> Self {
        let settings = Settings {
            tick_interval: SECOND,
            sensors: Arc::new(crate::sensors::MockSensors::default()),
            ..Settings::default()
        };
        let pool_settings = pools.iter().map(|pool| pool.create_config().into()).collect();
        Self { pools, devices, settings, pool_settings, group_sizes: Vec::new() }
    }

    pub async fn start(self) -> Rig {
        let Self { pools, devices, settings, pool_settings, mut group_sizes } = self;
        let mut pool_settings = pool_settings.into_iter();
        let mut handles = devices.iter().map(|mock| Arc::new(mock.clone()) as _);
        group_sizes.push((usize::MAX, usize::MAX));
        let groups = group_sizes.into_iter().map(|(pool_count, device_count)| GroupSettings {
            pools: pool_settings.by_ref().take(pool_count).collect(),
            devices: handles.by_ref().take(device_count).collect(),
        });
        let engine = Engine::new(settings, groups);
        let control = engine.create_control();
        let (stats, engine_task) = (control.get_stats(), tokio::spawn(engine.run(pending())));
        let mut rig = Rig { pools, devices, control, stats, engine_task, elapsed_seconds: 0 };
        // This offsets the steps from the engine's ticks.
        rig.wait_until_quiescent().await;
        tokio::time::sleep(SECOND / 2).await;
        rig.wait_until_quiescent().await;
        rig
    }
}

impl Rig {
    /// Lets each device finish one launch, and advances the time by one second.
    pub async fn advance_second(&mut self) {
        let end = Instant::now() + SECOND;
        self.expire_jobs().await;
        self.devices.iter().for_each(MockDevice::finish_launch);
        self.wait_until_quiescent().await;
        self.advance_to_next_second(end).await;
        self.wait_until_quiescent().await;
    }

    /// Runs for `seconds`, and returns for each whether a pool with a defect was active. To save
    /// real time, no launch ends while only healthy pools are connected, so this needs a
    /// `min_hang_timeout` above `seconds`.
    pub async fn record_wasted_seconds(&mut self, seconds: usize) -> Vec<bool> {
        /// These report the batches that were claimed for the previous pool.
        const STEPS_AFTER_SWITCH: u32 = 2;
        let (mut is_wasted, mut remaining_steps) = (Vec::new(), STEPS_AFTER_SWITCH);
        for _ in 0..seconds {
            let pools = self.pools.iter().zip(&self.stats.pools);
            let defective: Vec<_> =
                pools.filter(|(p, _)| p.lock_server().defect.is_some()).collect();
            let is_active = defective.iter().any(|(_, stats)| stats.active);
            is_wasted.push(is_active);
            if is_active || defective.iter().any(|(_, s)| s.state == PoolState::Connecting) {
                remaining_steps = STEPS_AFTER_SWITCH;
            }
            if remaining_steps > 0 {
                remaining_steps -= 1;
                self.advance_second().await;
            } else {
                self.advance_to_next_second(Instant::now() + SECOND).await;
                self.stats = self.control.get_stats();
            }
        }
        is_wasted
    }

    /// Withdraws the jobs of the running launches, at the pools with such a defect.
    async fn expire_jobs(&mut self) {
        for pool in self.pools.clone() {
            if matches!(
                pool.lock_server().defect,
                Some(Defect::ExpiresJobs | Defect::AbortsLaunches)
            ) {
                pool.send_job(4, true);
                self.deliver_messages().await;
            }
        }
    }

    async fn advance_to_next_second(&mut self, end: Instant) {
        tokio::time::sleep_until(end).await;
        self.elapsed_seconds += 1;
        // Without new jobs the client would time out.
        if self.elapsed_seconds.is_multiple_of(200) {
            self.pools.iter().for_each(|pool| pool.send_job(4, false));
        }
    }

    /// Delivers the queued network messages without finishing a launch.
    pub async fn deliver_messages(&mut self) {
        tokio::time::sleep(Duration::from_millis(1)).await;
        self.wait_until_quiescent().await;
    }

    pub async fn run_for(&mut self, seconds: u32) {
        for _ in 0..seconds {
            self.advance_second().await;
        }
    }

    /// Advances until `predicate` holds, and returns the number of seconds that took.
    pub async fn wait_until(
        &mut self,
        description: &str,
        predicate: impl Fn(&Self) -> bool,
    ) -> u32 {
        for seconds in 0..2500 {
            if predicate(self) {
                return seconds;
            }
            // Gives real time to threads that the statistics do not show, such as sensor threads.
            if seconds > 100 {
                std::thread::sleep(Duration::from_millis(2));
            }
            self.advance_second().await;
        }
        panic!("timeout waiting for: {description}\n{}", format_stats(&self.stats));
    }

    pub async fn wait_for_state(&mut self, device: usize, state: DeviceState) -> u32 {
        let description = format!("device {device} is {state}");
        self.wait_until(&description, |rig| rig.stats.devices[device].state == state).await
    }

    /// Advances until a pool has accepted one more share from `device`.
    pub async fn wait_for_share(&mut self, device: usize) -> u32 {
        let accepted = move |rig: &Self| rig.stats.devices[device].shares.accepted;
        let before = accepted(self);
        self.wait_until(&format!("a share from device {device}"), |rig| accepted(rig) > before)
            .await
    }

    pub fn get_active_pool(&self) -> Option<usize> {
        self.stats.pools.iter().position(|pool| pool.active)
    }

    pub async fn send_command(&mut self, command: Command) {
        self.control.send_command(command).await.unwrap();
        self.wait_until_quiescent().await;
    }

    /// Advances until the engine returns an error.
    pub async fn wait_for_error(&mut self) -> EngineError {
        self.wait_until("the run ends", |rig| rig.engine_task.is_finished()).await;
        (&mut self.engine_task).await.unwrap().unwrap_err()
    }

    /// Ends the run. Asserts that no pool saw a protocol violation and that every solution is
    /// counted.
    pub async fn finish(&mut self) -> Arc<Stats> {
        self.send_command(Command::Pause).await;
        self.wait_until("all launches end", |rig| {
            rig.devices.iter().all(|p| !p.lock_state().is_waiting)
        })
        .await;
        let is_resolved = |device: &DeviceStats| device.shares.pending == 0;
        self.wait_until("no share is pending", |rig| rig.stats.devices.iter().all(is_resolved))
            .await;
        self.control.send_command(Command::Stop).await.unwrap();
        let stats = (&mut self.engine_task).await.unwrap().unwrap();
        for pool in &self.pools {
            assert_eq!(pool.lock_server().validator.violations, [""; 0]);
        }
        for device in &stats.devices {
            let shares = device.shares;
            let resolved_count = shares.accepted + shares.rejected + shares.stale + shares.lost;
            assert_eq!(
                device.solution_count,
                resolved_count
                    + device.invalid_solution_count
                    + device.above_target_count
                    + device.dropped_solution_count
            );
        }
        assert_eq!(stats.sum_shares(), stats.devices.iter().map(|device| device.shares).sum());
        stats
    }

    /// Waits in real time until every thread is blocked.
    async fn wait_until_quiescent(&mut self) {
        let start = std::time::Instant::now();
        loop {
            let sample_mock = |mock: &MockDevice| {
                let state = mock.lock_state();
                let is_running = state.worker_count > state.hung_worker_count;
                (state.is_busy, state.is_waiting || state.is_hung, is_running)
            };
            let samples: Vec<_> = self.devices.iter().map(sample_mock).collect();
            let Ok(stats) =
                await_without_advancing_time(self.control.send_command(Command::Refresh)).await
            else {
                return;
            };
            // A device that was idle on one pool's oversized dataset is about to wake for another's.
            let is_waking = |mock: &MockDevice| {
                let behaviors = &mock.lock_state().behaviors_by_pool;
                let active = stats.pools.iter().position(|pool| pool.active);
                !behaviors.is_empty()
                    && active
                        .is_some_and(|pool| behaviors.get(&pool) != Some(&MockBehavior::RejectWork))
            };
            let is_quiescent = |(device, (is_busy, is_waiting, is_running)): (
                &DeviceStats,
                (bool, bool, bool),
            )| {
                let has_work = match device.state {
                    DeviceState::Mining | DeviceState::Preparing => true,
                    DeviceState::Idle => stats.find_active_pool(device.group_index).is_some(),
                    DeviceState::WorkUnsupported => self.devices.iter().any(is_waking),
                    DeviceState::Restarting | DeviceState::Retired => is_running,
                    _ => false,
                };
                !is_busy && (is_waiting || !has_work)
            };
            let pending_count: u64 = stats.devices.iter().map(|device| device.shares.pending).sum();
            if pending_count == stats.sum_shares().pending
                && stats.devices.iter().zip(samples).all(is_quiescent)
            {
                break self.stats = stats;
            }
            assert!(
                start.elapsed() < QUIESCENCE_TIMEOUT,
                "timeout waiting for all threads to block:\n{}",
                format_stats(&stats)
            );
            std::thread::sleep(Duration::from_micros(100));
        }
        for (mock, device) in self.devices.iter().zip(&self.stats.devices) {
            if matches!(device.state, DeviceState::Restarting | DeviceState::Retired) {
                mock.lock_state().is_hung = false;
            }
        }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.devices.iter().for_each(MockDevice::shut_down);
    }
}

/// While another thread is waking the engine's task, the runtime would appear idle and advance its
/// clock from timer to timer. Yielding in a loop prevents that.
async fn await_without_advancing_time<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        tokio::select! {
            biased;
            output = &mut future => return output,
            () = tokio::task::yield_now() => {}
        }
    }
}

fn format_stats(stats: &Stats) -> String {
    let devices =
        stats.devices.iter().map(|d| format!("{}, {:?}, {:?}", d.state, d.shares, d.last_error));
    let pools =
        stats.pools.iter().map(|p| format!("{:?}, {:?}, {:?}", p.state, p.shares, p.errors.last()));
    format!("after {:?}: {:#?}", stats.elapsed, devices.chain(pools).collect::<Vec<_>>())
}

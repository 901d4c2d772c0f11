//! The state of one worker thread, from a device's start or restart until its failure.

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::time::Instant;

use super::health_monitor::{HealthMonitor, WaitReason};
use super::shared_state::SharedDeviceState;
use crate::dispatcher::WorkerToken;
use crate::sync::lock;

pub(super) struct Attempt {
    pub shared: Arc<SharedDeviceState>,
    pub token: WorkerToken,
    /// Whether the previous attempt failed.
    pub follows_failure: bool,
    health_monitor: Mutex<HealthMonitor>,
}

impl Attempt {
    pub fn new(shared: &Arc<SharedDeviceState>, follows_failure: bool) -> Self {
        Self {
            shared: Arc::clone(shared),
            token: WorkerToken::new(shared.device_index),
            follows_failure,
            health_monitor: Mutex::new(HealthMonitor::new(shared.clock.now())),
        }
    }

    /// No other lock may be taken while this one is held.
    pub fn lock_health(&self) -> MutexGuard<'_, HealthMonitor> {
        lock(&self.health_monitor)
    }

    pub fn cancel(&self) {
        self.shared.dispatcher.cancel_worker(&self.token);
    }

    /// Records the failure and cancels the worker thread.
    pub fn fail(&self, reason: String) {
        self.lock_health().record_failure(reason);
        self.cancel();
    }

    /// Calls `update` with the health monitor and the current time, and returns that time.
    pub fn update_health(&self, update: impl FnOnce(&mut HealthMonitor, Instant)) -> Instant {
        let now = self.shared.clock.now();
        update(&mut self.lock_health(), now);
        now
    }

    /// Calls the blocking function `wait` with the hang timeout suspended.
    pub fn wait_without_timeout<T>(&self, reason: WaitReason, wait: impl FnOnce() -> T) -> T {
        self.lock_health().begin_wait(reason);
        let result = wait();
        self.update_health(|health, now| health.end_wait(reason, now));
        result
    }
}

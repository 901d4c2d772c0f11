//! The heartbeat of each worker thread of a device, so that a working thread hides no hung one.

use std::collections::HashMap;
use std::thread::{self, ThreadId};
use std::time::Duration;

use tokio::time::Instant;

use super::launch_timer::LaunchTimer;
use crate::settings::Watchdog;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ThreadState {
    Hashing,
    Building,
    /// Blocked until there is work.
    Waiting,
}

struct Heartbeat {
    state: ThreadState,
    timer: LaunchTimer,
}

/// The methods without `all` in their name apply to the calling thread, if that is registered.
#[derive(Default)]
pub(super) struct ThreadHeartbeats(HashMap<ThreadId, Heartbeat>);

impl ThreadHeartbeats {
    pub fn register_thread(&mut self, now: Instant) {
        let heartbeat = Heartbeat { state: ThreadState::Hashing, timer: LaunchTimer::new(now) };
        self.0.insert(thread::current().id(), heartbeat);
    }

    pub fn unregister_thread(&mut self) {
        self.0.remove(&thread::current().id());
    }

    pub fn count_all_threads(&self) -> usize {
        self.0.len()
    }

    pub fn set_state(&mut self, state: ThreadState) {
        if let Some(heartbeat) = self.0.get_mut(&thread::current().id()) {
            heartbeat.state = state;
        }
    }

    pub fn get_timer(&mut self) -> Option<&mut LaunchTimer> {
        self.0.get_mut(&thread::current().id()).map(|heartbeat| &mut heartbeat.timer)
    }

    pub fn restart_all_timers(&mut self, now: Instant) {
        self.0.values_mut().for_each(|heartbeat| heartbeat.timer.restart(now));
    }

    /// Returns the time of the last heartbeat and the hang timeout of each thread that has work.
    pub fn list_all_timeouts(
        &self,
        watchdog: &Watchdog,
    ) -> impl Iterator<Item = (Instant, Duration)> {
        // The other threads block on the dataset or kernel that one of them builds.
        let is_building = self.0.values().any(|thread| thread.state == ThreadState::Building);
        let min_timeout = if is_building { watchdog.build_timeout } else { Duration::ZERO };
        let working = self.0.values().filter(|thread| thread.state != ThreadState::Waiting);
        working.map(move |Heartbeat { timer, .. }| {
            (timer.last_heartbeat, timer.compute_hang_timeout(watchdog).max(min_timeout))
        })
    }
}

//! Times the launches of a device or of one of its threads, and derives the hang timeout.

use std::time::Duration;

use tokio::time::Instant;

use crate::settings::Watchdog;

/// The hang timeout as a multiple of the typical launch duration.
const LAUNCHES_PER_TIMEOUT: u32 = 10;
/// The timeout of the first launch as a multiple of `Watchdog::min_hang_timeout`.
const FIRST_LAUNCH_FACTOR: u32 = 5;
/// The factor by which the typical launch duration decays with each shorter launch.
const DECAY: f64 = 0.95;
/// A report is overdue this long after twice the typical launch duration.
const JITTER: Duration = Duration::from_secs(1);

pub(super) struct LaunchTimer {
    pub last_heartbeat: Instant,
    /// The end of the latest launch, or the start of the first after a wait.
    launch_start: Instant,
    typical_duration: Option<Duration>,
}

impl LaunchTimer {
    pub fn new(now: Instant) -> Self {
        Self { last_heartbeat: now, launch_start: now, typical_duration: None }
    }

    pub fn restart(&mut self, now: Instant) {
        (self.last_heartbeat, self.launch_start) = (now, now);
    }

    /// Records the end of a launch, and returns its duration.
    pub fn record_launch(&mut self, now: Instant) -> Duration {
        let duration = now - self.launch_start;
        let decayed = self.typical_duration.unwrap_or_default().mul_f64(DECAY);
        self.typical_duration = Some(decayed.max(duration));
        self.restart(now);
        duration
    }

    pub fn is_overdue(&self, now: Instant) -> bool {
        self.typical_duration.is_some_and(|typical| now - self.launch_start > typical * 2 + JITTER)
    }

    pub fn compute_hang_timeout(&self, watchdog: &Watchdog) -> Duration {
        match self.typical_duration {
            Some(typical) => watchdog.min_hang_timeout.max(typical * LAUNCHES_PER_TIMEOUT),
            None => watchdog.min_hang_timeout.saturating_mul(FIRST_LAUNCH_FACTOR),
        }
    }
}

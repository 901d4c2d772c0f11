//! The clock, and timeouts that exclude the time during which the process was suspended.
//!
//! After SIGSTOP or system sleep, expired timers fire before the sockets are polled, and a request
//! may not have been written yet. Neither indicates a failure of the peer.

use std::io;
use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::time::timeout_at;

/// Maximum time between two measurements while the process runs.
const MEASUREMENT_INTERVAL: Duration = Duration::from_secs(2);
/// A longer time between two measurements is a suspension.
const MAX_MEASUREMENT_GAP: Duration = Duration::from_secs(3);

pub(crate) struct SuspensionDetector {
    measured_at: Instant,
}

impl SuspensionDetector {
    pub fn new() -> Self {
        Self { measured_at: now() }
    }

    /// Returns the time since the previous call if the process was suspended in between.
    pub fn measure_suspension(&mut self) -> Option<Duration> {
        let previous = std::mem::replace(&mut self.measured_at, now());
        Some(self.measured_at - previous).filter(|gap| *gap > MAX_MEASUREMENT_GAP)
    }

    /// Returns `deadline`, or the time at which [`Self::measure_suspension`] is due if earlier.
    pub fn limit_deadline(&self, deadline: Instant) -> tokio::time::Instant {
        deadline.min(self.measured_at + MEASUREMENT_INTERVAL).into()
    }
}

/// Runs `future` for at most `timeout`, not counting suspensions.
pub(crate) async fn run_with_timeout<T>(
    timeout: Duration,
    future: impl Future<Output = T>,
) -> io::Result<T> {
    let (mut detector, mut future) = (SuspensionDetector::new(), pin!(future));
    let mut deadline = now() + timeout;
    loop {
        if let Ok(output) = timeout_at(detector.limit_deadline(deadline), &mut future).await {
            return Ok(output);
        }
        match detector.measure_suspension() {
            Some(suspension) => deadline += suspension,
            None if now() >= deadline => return Err(io::ErrorKind::TimedOut.into()),
            None => {}
        }
    }
}

/// Returns the time of Tokio's clock, which tests can pause.
pub(crate) fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

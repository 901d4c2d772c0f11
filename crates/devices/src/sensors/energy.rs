//! Derives power from a cumulative energy counter, which is all that Intel's drivers provide.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// Shortest interval between two samples. Over less, the counter's update period dominates.
const MIN_SAMPLE_INTERVAL: Duration = Duration::from_millis(100);
/// Longest interval between two samples. Over more, the average is not the current power.
const MAX_SAMPLE_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
struct EnergySample {
    microjoules: i64,
    time: Instant,
}

impl EnergySample {
    /// Returns the average power since `previous`, or `None` if the counter was reset or the
    /// interval exceeds `MAX_SAMPLE_INTERVAL`.
    fn compute_watts(self, previous: Self) -> Option<f64> {
        let interval = self.time.duration_since(previous.time);
        let microjoules = self.microjoules.checked_sub(previous.microjoules)?;
        (microjoules >= 0 && interval <= MAX_SAMPLE_INTERVAL)
            .then(|| microjoules as f64 / 1e6 / interval.as_secs_f64())
    }
}

/// The latest sample of each counter, by the path of its file.
#[derive(Default)]
pub(super) struct EnergyCounters(Mutex<HashMap<PathBuf, EnergySample>>);

impl EnergyCounters {
    /// Returns the average power since the previous call for `path`. Without a usable previous
    /// sample, it measures for `MIN_SAMPLE_INTERVAL`.
    pub fn measure_watts(
        &self,
        path: &Path,
        read_microjoules: impl Fn(&Path) -> Option<i64>,
    ) -> Option<f64> {
        // Never held during a read, so that a blocked driver does not delay other devices.
        let lock_samples = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let read_sample = |previous: Option<EnergySample>| {
            if let Some(previous) = previous {
                thread::sleep(MIN_SAMPLE_INTERVAL.saturating_sub(previous.time.elapsed()));
            }
            let sample =
                EnergySample { microjoules: read_microjoules(path)?, time: Instant::now() };
            lock_samples().insert(path.into(), sample);
            Some(sample)
        };
        let previous = lock_samples().get(path).copied();
        let current = read_sample(previous)?;
        previous
            .and_then(|previous| current.compute_watts(previous))
            .or_else(|| read_sample(Some(current))?.compute_watts(current))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_requires_a_recent_sample_and_a_monotonic_counter() {
        let previous = EnergySample { microjoules: 5_000_000, time: Instant::now() };
        let compute_watts = |microjoules, seconds| {
            let time = previous.time + Duration::from_secs(seconds);
            EnergySample { microjoules, time }.compute_watts(previous)
        };
        assert_eq!(compute_watts(305_000_000, 2), Some(150.0));
        assert_eq!(compute_watts(305_000_000, 60), None);
        assert_eq!(compute_watts(1_000_000, 2), None);
        assert_eq!(compute_watts(i64::MIN, 2), None);
    }
}

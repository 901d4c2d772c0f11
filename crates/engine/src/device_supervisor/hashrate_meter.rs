//! Measures a device's hashrate from report to report, so slow launches do not make it fluctuate.

use std::collections::VecDeque;
use std::time::Duration;

use adit_core::Algorithm;
use tokio::time::Instant;

use crate::stats::Hashrates;
use crate::units::{Hashrate, convert_to_hashes};

const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
const MAX_WINDOW: Duration = Duration::from_secs(15 * 60);

/// The total `hash_count` at `time`.
#[derive(Clone, Copy)]
struct Sample {
    time: Instant,
    hash_count: u128,
}

#[derive(Default)]
pub(super) struct HashrateMeter {
    algorithm: Option<Algorithm>,
    /// The first sample and the latest.
    endpoints: Option<(Sample, Sample)>,
    history: VecDeque<Sample>,
}

impl HashrateMeter {
    /// Resets the meter if `algorithm` differs from the current one.
    pub fn set_algorithm(&mut self, algorithm: Algorithm) {
        if self.algorithm != Some(algorithm) {
            *self = Self { algorithm: Some(algorithm), ..Self::default() };
        }
    }

    /// The first batch starts the measurement.
    pub fn record_batch_start(&mut self, algorithm: Algorithm, now: Instant) {
        if self.endpoints.is_none() && self.algorithm == Some(algorithm) {
            let first = Sample { time: now, hash_count: 0 };
            (self.endpoints, self.history) = (Some((first, first)), [first].into());
        }
    }

    /// Restarts the measurement if nothing has been hashed yet, which excludes the first dataset
    /// build.
    pub fn exclude_initial_build(&mut self, algorithm: Algorithm, now: Instant) {
        self.endpoints.take_if(|(_, latest)| latest.hash_count == 0);
        self.record_batch_start(algorithm, now);
    }

    pub fn record_nonces(&mut self, algorithm: Algorithm, nonce_count: u32, now: Instant) {
        if self.algorithm == Some(algorithm) {
            self.add_sample(convert_to_hashes(nonce_count.into(), algorithm), now);
        }
    }

    /// Returns the hashes of the current algorithm.
    pub fn get_hash_count(&self) -> u128 {
        self.endpoints.map_or(0, |(_, latest)| latest.hash_count)
    }

    /// Records time without hashes, for use when no report is expected.
    pub fn record_idle_time(&mut self, now: Instant) {
        self.add_sample(0, now);
    }

    pub fn compute_hashrates(&self, status_interval: Duration) -> Hashrates {
        let average = self.endpoints.and_then(|(first, _)| self.compute_since(first));
        Hashrates {
            five_seconds: self.compute_over_window(Duration::from_secs(5)),
            ten_seconds: self.compute_over_window(Duration::from_secs(10)),
            one_minute: self.compute_over_window(Duration::from_secs(60)),
            fifteen_minutes: self.compute_over_window(MAX_WINDOW),
            recent: self
                .compute_over_window(status_interval.clamp(SAMPLE_INTERVAL, MAX_WINDOW))
                .or(average),
            average,
        }
    }

    fn add_sample(&mut self, hash_count: u128, now: Instant) {
        let Some((_, latest)) = &mut self.endpoints else { return };
        *latest = Sample { time: now.max(latest.time), hash_count: latest.hash_count + hash_count };
        if self.history.back().is_none_or(|last| latest.time - last.time >= SAMPLE_INTERVAL) {
            self.history.push_back(*latest);
        }
        while self.history.get(1).is_some_and(|next| latest.time - next.time >= MAX_WINDOW) {
            self.history.pop_front();
        }
    }

    fn compute_over_window(&self, window: Duration) -> Option<Hashrate> {
        let (_, latest) = self.endpoints?;
        let older_sample_count =
            self.history.partition_point(|sample| latest.time - sample.time >= window);
        self.compute_since(self.history[older_sample_count.checked_sub(1)?])
    }

    fn compute_since(&self, sample: Sample) -> Option<Hashrate> {
        let (_, latest) = self.endpoints?;
        let seconds = (latest.time - sample.time).as_secs_f64();
        (seconds > 0.0).then(|| Hashrate((latest.hash_count - sample.hash_count) as f64 / seconds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_windows(meter: &HashrateMeter) -> [Option<f64>; 5] {
        let all = meter.compute_hashrates(SAMPLE_INTERVAL);
        [all.five_seconds, all.ten_seconds, all.one_minute, all.fifteen_minutes, all.average]
            .map(|hashrate| Some(hashrate?.0.round()))
    }

    #[test]
    fn hashrates_are_steady_with_slow_launches_fall_when_idle_and_reset_with_the_algorithm() {
        let [algorithm, other] =
            ["x11", "scrypt"].map(|name| registry::find_algorithm(name).unwrap());
        let (mut meter, start) = (HashrateMeter::default(), Instant::now());
        let get_time = |seconds| start + Duration::from_secs(seconds);
        meter.set_algorithm(algorithm);
        meter.record_batch_start(algorithm, get_time(0));
        meter.exclude_initial_build(algorithm, get_time(70));
        assert_eq!(round_windows(&meter), [None; 5]);
        meter.record_nonces(algorithm, 700, get_time(77));
        assert_eq!(round_windows(&meter), [Some(100.0), None, None, None, Some(100.0)]);
        (12..=1000).for_each(|launch| meter.record_nonces(algorithm, 700, get_time(7 * launch)));
        assert_eq!(round_windows(&meter), [Some(100.0); 5]);
        (7001..=7090).for_each(|second| meter.record_idle_time(get_time(second)));
        assert_eq!(round_windows(&meter), [0.0, 0.0, 0.0, 90.0, 99.0].map(Some));
        assert!(meter.history.len() < 900);

        meter.set_algorithm(other);
        meter.record_batch_start(algorithm, get_time(7091));
        meter.record_nonces(algorithm, 700, get_time(7092));
        assert_eq!(meter.get_hash_count(), 0);
        assert_eq!(round_windows(&meter), [None; 5]);
    }
}

//! Recent hashrate samples, for charts.

use std::collections::VecDeque;
use std::time::Duration;

use adit_core::Algorithm;
use engine::{Hashrate, Stats};

use crate::derived_stats::{estimate_effective_hashrate, get_current_hashrate};

const MAX_SAMPLE_AGE: Duration = Duration::from_secs(300);
/// Limits the sample rate, since commands publish extra snapshots between the periodic ones.
const MIN_SAMPLE_INTERVAL: Duration = Duration::from_millis(900);

#[derive(Clone)]
pub struct Sample {
    pub elapsed: Duration,
    /// The hashrate of each device of the group, in H/s.
    pub device_hashrates: Vec<f64>,
    pub effective_hashrate: Option<f64>,
}

impl Sample {
    /// Returns `None` until a device of the group has hashed its current algorithm.
    pub fn from_stats(stats: &Stats, group_index: usize) -> Option<Self> {
        get_current_hashrate(stats.sum_hashrates(group_index))?;
        let hashrates =
            stats.list_devices(group_index).map(|device| get_current_hashrate(device.hashrates));
        Some(Self {
            elapsed: stats.elapsed,
            device_hashrates: hashrates
                .map(|hashrate| hashrate.map_or(0.0, |hashrate| hashrate.0))
                .collect(),
            effective_hashrate: estimate_effective_hashrate(stats, group_index)
                .map(|estimate| estimate.hashrate.0),
        })
    }

    pub fn sum_hashrates(&self) -> f64 {
        self.device_hashrates.iter().sum()
    }
}

/// The history of each mining group.
#[derive(Clone, Default)]
pub struct RigHistory {
    /// By group index.
    pub groups: Vec<History>,
}

impl RigHistory {
    pub fn record_snapshot(&mut self, stats: &Stats) {
        self.align_with(stats);
        for (group_index, history) in self.groups.iter_mut().enumerate() {
            history.record_snapshot(stats, group_index);
        }
    }

    /// Gives each group of `stats` a history, and clears one that is of another algorithm.
    pub fn align_with(&mut self, stats: &Stats) {
        self.groups.resize_with(stats.groups.len(), History::default);
        for (history, group) in self.groups.iter_mut().zip(&stats.groups) {
            if history.algorithm != group.algorithm {
                *history = History { algorithm: group.algorithm, ..History::default() };
            }
        }
    }

    /// Returns the hashrate samples of each device of `stats`, oldest first.
    pub fn collect_device_hashrates(&self, stats: &Stats) -> Vec<Vec<f64>> {
        let mut series = Vec::new();
        for (group_index, history) in self.groups.iter().enumerate() {
            series.extend((0..stats.list_devices(group_index).count()).map(|device_index| {
                history.samples.iter().map(|sample| sample.device_hashrates[device_index]).collect()
            }));
        }
        series
    }
}

/// One group's samples of its current algorithm.
#[derive(Clone, Default)]
pub struct History {
    pub algorithm: Option<Algorithm>,
    /// Oldest first.
    pub samples: VecDeque<Sample>,
    /// The maximum total 10 s hashrate, in H/s.
    pub max_hashrate: Option<f64>,
}

impl History {
    fn record_snapshot(&mut self, stats: &Stats, group_index: usize) {
        if let Some(Hashrate(hashrate)) = stats.sum_hashrates(group_index).ten_seconds {
            self.max_hashrate = Some(self.max_hashrate.unwrap_or(hashrate).max(hashrate));
        }
        let is_too_early = self
            .samples
            .back()
            .is_some_and(|last| stats.elapsed < last.elapsed + MIN_SAMPLE_INTERVAL);
        if !is_too_early && let Some(sample) = Sample::from_stats(stats, group_index) {
            self.samples.retain(|sample| sample.elapsed + MAX_SAMPLE_AGE >= stats.elapsed);
            self.samples.push_back(sample);
        }
    }

    /// Returns the time from the first sample to the last.
    pub fn get_duration(&self) -> Duration {
        let first_and_last = self.samples.front().zip(self.samples.back());
        first_and_last.map_or(Duration::ZERO, |(first, last)| last.elapsed - first.elapsed)
    }

    /// Returns a round upper bound of the measured total hashrate, for the chart's y axis. The
    /// effective hashrate is arbitrary after only a few shares, so its line may be clipped.
    pub fn compute_axis_maximum(&self) -> Hashrate {
        let padded_maximum =
            1.2 * self.samples.iter().map(Sample::sum_hashrates).fold(1.0, f64::max);
        let step = 10f64.powf(padded_maximum.log10().floor()) / 2.0;
        Hashrate((padded_maximum / step).ceil() * step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn histories_are_bounded_and_only_the_group_that_changes_algorithm_is_cleared() {
        let mut history = RigHistory::default();
        let mut stats = crate::test_fixtures::create_two_group_stats();
        for decisecond in 0..4000 {
            stats.elapsed = Duration::from_millis(100 * decisecond);
            history.record_snapshot(&stats);
        }
        let summarize = |history: &RigHistory| -> Vec<_> {
            history.groups.iter().map(|group| (group.samples.len(), group.max_hashrate)).collect()
        };
        assert_eq!(summarize(&history), [(334, Some(4e6)), (334, Some(8e3))]);
        assert_eq!(history.groups[0].compute_axis_maximum(), Hashrate(5e6));
        assert_eq!(history.collect_device_hashrates(&stats), [[2e6; 334], [2e6; 334], [8e3; 334]]);

        stats.groups[0].algorithm = registry::find_algorithm("scrypt").ok();
        stats.devices.remove(0);
        history.record_snapshot(&stats);
        assert_eq!(summarize(&history), [(1, Some(2e6)), (334, Some(8e3))]);
    }
}

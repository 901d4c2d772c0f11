//! One-minute hashrate averages of the last 24 hours, for the web page's charts.

use std::collections::VecDeque;
use std::time::Duration;

use adit_core::Algorithm;
use engine::Stats;

use crate::history::{History, Sample};

pub const BUCKET_DURATION: Duration = Duration::from_mins(1);
const MAX_BUCKET_AGE: Duration = Duration::from_hours(24);
/// For each group: a day with two algorithms in every minute.
const MAX_BUCKET_COUNT: usize = 2 * 24 * 60;

/// The samples of one algorithm within one [`BUCKET_DURATION`].
struct Bucket {
    algorithm: Option<Algorithm>,
    sample_count: u32,
    /// The bucket's start time, its mean device hashrates, and its latest effective hashrate.
    average: Sample,
}

impl Bucket {
    fn add_sample(&mut self, sample: &Sample) {
        self.sample_count += 1;
        let means = self.average.device_hashrates.iter_mut();
        for (mean, hashrate) in means.zip(&sample.device_hashrates) {
            *mean += (hashrate - *mean) / f64::from(self.sample_count);
        }
        self.average.effective_hashrate = sample.effective_hashrate;
    }
}

/// Keeps the buckets of every algorithm, since a pool may switch back to an earlier one.
#[derive(Default)]
pub struct DayHistory {
    /// By group index, oldest first.
    groups: Vec<VecDeque<Bucket>>,
}

impl DayHistory {
    pub fn record_snapshot(&mut self, stats: &Stats) {
        let bucket_seconds = BUCKET_DURATION.as_secs();
        let start = Duration::from_secs(stats.elapsed.as_secs() / bucket_seconds * bucket_seconds);
        self.groups.resize_with(stats.groups.len(), VecDeque::new);
        for (group_index, buckets) in self.groups.iter_mut().enumerate() {
            let expired_count =
                buckets.partition_point(|bucket| bucket.average.elapsed + MAX_BUCKET_AGE < start);
            buckets.drain(..expired_count);
            let Some(sample) = Sample::from_stats(stats, group_index) else { continue };
            let algorithm = stats.groups[group_index].algorithm;
            let current_bucket = (buckets.iter_mut().rev())
                .take_while(|bucket| bucket.average.elapsed == start)
                .find(|bucket| bucket.algorithm == algorithm);
            if let Some(bucket) = current_bucket {
                bucket.add_sample(&sample);
            } else {
                buckets.drain(..(buckets.len() + 1).saturating_sub(MAX_BUCKET_COUNT));
                let average = Sample { elapsed: start, ..sample };
                buckets.push_back(Bucket { algorithm, sample_count: 1, average });
            }
        }
    }

    /// Returns each group's averages for the algorithm that it has in `stats`.
    pub fn collect_histories(&self, stats: &Stats) -> Vec<History> {
        let histories = stats.groups.iter().enumerate().map(|(group_index, group)| {
            let buckets = self.groups.get(group_index).into_iter().flatten();
            let buckets = buckets.filter(|bucket| bucket.algorithm == group.algorithm);
            let samples = buckets.map(|bucket| bucket.average.clone()).collect();
            History { algorithm: group.algorithm, samples, max_hashrate: None }
        });
        histories.collect()
    }
}

#[cfg(test)]
mod tests {
    use engine::Hashrate;

    use super::*;
    use crate::test_fixtures::create_two_group_stats;

    fn set_work(stats: &mut Stats, seconds: u64, algorithm: &str, hashrate: f64) {
        stats.elapsed = Duration::from_secs(seconds);
        stats.groups[1].algorithm = registry::find_algorithm(algorithm).ok();
        stats.devices[2].hashrates.five_seconds = Some(Hashrate(hashrate));
    }

    #[test]
    fn minutes_are_averaged_per_algorithm_and_survive_a_switch() {
        let (mut history, mut stats) = (DayHistory::default(), create_two_group_stats());
        for (seconds, algorithm, hashrate) in [
            (1, "rx/0", 100.0),
            (20, "x11", 9e6),
            (59, "rx/0", 300.0),
            (60, "x11", 7e6),
            (130, "rx/0", 500.0),
        ] {
            set_work(&mut stats, seconds, algorithm, hashrate);
            history.record_snapshot(&stats);
        }
        let list_points = |stats: &Stats, group_index: usize| -> Vec<_> {
            let samples = history.collect_histories(stats).remove(group_index).samples;
            samples
                .iter()
                .map(|sample| (sample.elapsed.as_secs(), sample.sum_hashrates()))
                .collect()
        };
        assert_eq!(list_points(&stats, 0), [(0, 4e6), (60, 4e6), (120, 4e6)]);
        assert_eq!(list_points(&stats, 1), [(0, 200.0), (120, 500.0)]);
        set_work(&mut stats, 131, "x11", 0.0);
        assert_eq!(list_points(&stats, 1), [(0, 9e6), (60, 7e6)]);
    }

    #[test]
    fn history_covers_one_day_and_is_bounded_under_constant_switching() {
        let (mut history, mut stats) = (DayHistory::default(), create_two_group_stats());
        let algorithms = ["rx/0", "x11", "scrypt"].into_iter().cycle();
        for (seconds, algorithm) in (0..30 * 3600).step_by(20).zip(algorithms) {
            set_work(&mut stats, seconds, algorithm, 1.0);
            history.record_snapshot(&stats);
        }
        assert_eq!(history.collect_histories(&stats)[0].get_duration(), MAX_BUCKET_AGE);
        assert_eq!([history.groups[0].len(), history.groups[1].len()], [1441, MAX_BUCKET_COUNT]);
    }
}

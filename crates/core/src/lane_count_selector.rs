//! Selects the fastest number of interleaved lanes for one thread.
//!
//! More lanes hide more memory latency, and cause more cache misses. The optimum depends on the
//! memory, the hypervisor and other processes, so it is measured while mining.

use std::time::Duration;

/// The number of batches timed with each lane count. Their median ignores preemptions.
const SAMPLE_COUNT: usize = 7;
/// The number of batches from one measurement to the next: about a minute.
const PERIOD_BATCHES: usize = 3000;

/// Times several lane counts periodically, and selects the fastest in between.
pub struct LaneCountSelector {
    /// Each lane count, with its measured durations of one hash.
    samples: Vec<(usize, [Duration; SAMPLE_COUNT])>,
    batch_index: usize,
}

impl LaneCountSelector {
    /// Creates a selector among `lane_counts`, which is not empty.
    pub fn new(lane_counts: impl Iterator<Item = usize>) -> Self {
        let samples = lane_counts.map(|count| (count, [Duration::ZERO; SAMPLE_COUNT])).collect();
        Self { samples, batch_index: 0 }
    }

    /// The lane count for the next batch.
    pub fn lanes(&self) -> usize {
        let compute_median = |&&(_, mut durations): &&(usize, [Duration; SAMPLE_COUNT])| {
            *durations.select_nth_unstable(SAMPLE_COUNT / 2).1
        };
        let selected = match self.get_pending_sample() {
            Some((candidate, _)) => self.samples.get(candidate),
            None => self.samples.iter().min_by_key(compute_median),
        };
        selected.map_or(1, |(lane_count, _)| *lane_count)
    }

    /// Records the duration of the batch that was hashed with [`Self::lanes`].
    pub fn record(&mut self, nonce_count: u32, duration: Duration) {
        if let Some((candidate, sample)) = self.get_pending_sample() {
            self.samples[candidate].1[sample] = duration / nonce_count.max(1);
        }
        self.batch_index = (self.batch_index + 1) % PERIOD_BATCHES;
    }

    /// Returns the indices of the candidate and the sample that the next batch measures, if any.
    fn get_pending_sample(&self) -> Option<(usize, usize)> {
        let candidate_count = self.samples.len();
        let sample = self.batch_index / candidate_count;
        (sample < SAMPLE_COUNT).then_some((self.batch_index % candidate_count, sample))
    }
}

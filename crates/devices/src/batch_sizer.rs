//! Sizes batches from the measured hashrate.

use std::time::Duration;

/// Bounds the time spent on a stale job, and the delay of an exit.
const TARGET_BATCH_DURATION: Duration = Duration::from_millis(20);
/// The weight that earlier batches keep when a new one is recorded.
const DECAY_FACTOR: f64 = 0.75;

/// Estimates a worker's hashrate, and sizes its batches to take `target_duration`.
pub(crate) struct BatchSizer {
    granularity: u32,
    target_duration: Duration,
    // Two sums, not a mean of hashrates: a completion that is observed late makes the next batch
    // appear instantaneous.
    nonce_count: f64,
    seconds: f64,
}

impl BatchSizer {
    /// Batch sizes will be multiples of `granularity`.
    pub fn new(granularity: u32) -> Self {
        Self { granularity, target_duration: TARGET_BATCH_DURATION, nonce_count: 0.0, seconds: 0.0 }
    }

    /// Shortens the batches if more than two are queued, so that a new job makes no more work stale
    /// than with two.
    pub fn with_queue_depth(self, queue_depth: usize) -> Self {
        Self { target_duration: 2 * TARGET_BATCH_DURATION / queue_depth as u32, ..self }
    }

    pub fn record_batch(&mut self, nonce_count: u32, duration: Duration) {
        self.nonce_count = self.nonce_count * DECAY_FACTOR + f64::from(nonce_count);
        self.seconds = self.seconds * DECAY_FACTOR + duration.as_secs_f64();
    }

    /// Returns the estimated duration of `nonce_count` nonces, or zero before any batch is
    /// recorded.
    pub fn estimate_duration(&self, nonce_count: u32) -> Duration {
        Duration::try_from_secs_f64(f64::from(nonce_count) * self.seconds / self.nonce_count)
            .unwrap_or_default()
    }

    /// Returns the next batch's nonce count: a multiple of `granularity`, or `max_nonce_count` if
    /// that is below `granularity`.
    pub fn get_next_size(&self, max_nonce_count: u32) -> u32 {
        let hashrate = if self.seconds > 0.0 { self.nonce_count / self.seconds } else { 0.0 };
        let multiple = (hashrate * self.target_duration.as_secs_f64() / f64::from(self.granularity))
            .round() as u32;
        (multiple.min(max_nonce_count / self.granularity).max(1) * self.granularity)
            .min(max_nonce_count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batch_duration_converges_to_the_target_despite_launch_overhead() {
        let compute_duration =
            |nonce_count: u32| Duration::from_nanos(200_000 + 5 * u64::from(nonce_count));
        let mut batch_sizer = BatchSizer::new(1000);
        assert_eq!(batch_sizer.get_next_size(u32::MAX), 1000);
        for _ in 0..8 {
            let nonce_count = batch_sizer.get_next_size(u32::MAX);
            assert_eq!(nonce_count % 1000, 0);
            batch_sizer.record_batch(nonce_count, compute_duration(nonce_count));
        }
        let nonce_count = batch_sizer.get_next_size(u32::MAX);
        assert!(
            compute_duration(nonce_count).abs_diff(TARGET_BATCH_DURATION)
                < TARGET_BATCH_DURATION / 20,
            "{:?}",
            compute_duration(nonce_count)
        );
        assert!(
            batch_sizer.estimate_duration(nonce_count).abs_diff(compute_duration(nonce_count))
                < TARGET_BATCH_DURATION / 20
        );
    }

    #[test]
    fn batch_size_is_at_least_the_granularity() {
        let mut batch_sizer = BatchSizer::new(16);
        batch_sizer.record_batch(16, Duration::from_secs(3));
        assert_eq!(batch_sizer.get_next_size(u32::MAX), 16);
    }

    #[test]
    fn batch_size_never_exceeds_max_nonce_count() {
        let mut batch_sizer = BatchSizer::new(1000);
        batch_sizer.record_batch(u32::MAX, Duration::from_nanos(1));
        assert_eq!(batch_sizer.get_next_size(u32::MAX), u32::MAX / 1000 * 1000);
        assert_eq!(batch_sizer.get_next_size(2500), 2000);
        assert_eq!(batch_sizer.get_next_size(700), 700);
    }
}

//! A line search over the values of one parameter.

use super::parameter_change::{Parameter, ParameterChange};
use super::plan_summary::Metric;

/// A smaller gain may be noise.
pub(super) const MIN_GAIN: f64 = 0.01;
/// Consecutive misses that end a direction. One is too few: 384 work-items often lose where 512
/// win.
const MAX_MISS_COUNT: u32 = 2;

/// A change that was faster in one measurement.
pub(super) struct Improvement {
    pub change: ParameterChange,
    pub metric: Metric,
    pub gain: f64,
}

/// Tries values above the current one while they improve, and those below it if none did.
pub(super) struct LineSearch {
    /// The change being tested.
    pub change: ParameterChange,
    /// The untried values of the current and the opposite direction, the nearest last.
    pending_values: Vec<u32>,
    opposite_values: Vec<u32>,
    miss_count: u32,
    pub improvement: Option<Improvement>,
}

impl LineSearch {
    pub fn new(parameter: Parameter, values: &[u32], start: u32) -> Self {
        let mut values = values.to_vec();
        values.sort_unstable();
        Self {
            change: ParameterChange { parameter, value: start },
            pending_values: values.iter().copied().filter(|&value| value > start).rev().collect(),
            opposite_values: values.into_iter().filter(|&value| value < start).collect(),
            miss_count: 0,
            improvement: None,
        }
    }

    /// Sets `change` to the next value. Returns `false` if there is none.
    pub fn advance(&mut self) -> bool {
        if self.miss_count >= MAX_MISS_COUNT || self.pending_values.is_empty() {
            self.pending_values = std::mem::take(&mut self.opposite_values);
            self.miss_count = 0;
        }
        self.pending_values.pop().map(|value| self.change.value = value).is_some()
    }

    pub fn record_miss(&mut self) {
        self.miss_count += 1;
    }

    pub fn record(&mut self, metric: Metric, gain: f64) {
        if gain <= self.improvement.as_ref().map_or(MIN_GAIN, |improvement| improvement.gain) {
            return self.record_miss();
        }
        self.improvement = Some(Improvement { change: self.change.clone(), metric, gain });
        self.opposite_values.clear();
        self.miss_count = 0;
    }
}

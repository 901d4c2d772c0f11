//! A fixed-window rate limiter.

use std::time::{Duration, Instant};

/// Allows `limit` events in each `period`.
pub(crate) struct RateLimiter {
    limit: usize,
    period: Duration,
    period_start: Instant,
    used_count: usize,
    /// Added to `limit` during the current period.
    backlog: usize,
}

impl RateLimiter {
    pub fn new(limit: usize, period: Duration, now: Instant) -> Self {
        Self { limit, period, period_start: now, used_count: 0, backlog: 0 }
    }

    /// Counts one event, and returns whether it is within the limit.
    pub fn try_acquire(&mut self, now: Instant) -> bool {
        if now.saturating_duration_since(self.period_start) >= self.period {
            (self.period_start, self.used_count, self.backlog) = (now, 0, 0);
        }
        self.used_count = self.used_count.saturating_add(1);
        self.used_count <= self.limit.saturating_add(self.backlog)
    }

    /// Starts a period that also allows what may have queued up during `suspension`.
    pub fn allow_backlog(&mut self, suspension: Duration, now: Instant) {
        let period_count = suspension.div_duration_f64(self.period).ceil() as usize;
        (self.period_start, self.used_count, self.backlog) =
            (now, 0, self.limit.saturating_mul(period_count));
    }
}

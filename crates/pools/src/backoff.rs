//! The delay before the next connection attempt.

use std::time::Duration;

use crate::error::PoolError;
use crate::event::Event;

const MIN_DELAY: Duration = Duration::from_millis(500);
/// A connection that lasts longer than this resets the delay, whatever it yielded.
const MAX_DELAY: Duration = Duration::from_secs(30);
/// A productive connection resets the delay only if it lasted this long. After a shorter one with
/// an accepted share the delay doubles up to this value, which bounds the connection rate.
const MIN_PRODUCTIVE_DURATION: Duration = Duration::from_secs(5);

/// What the current connection has yielded.
#[derive(Default)]
struct ConnectionYield {
    has_job: bool,
    has_accepted_share: bool,
    has_rejected_share: bool,
}

#[derive(Default)]
pub(crate) struct Backoff {
    last_delay: Duration,
    current: ConnectionYield,
}

impl Backoff {
    pub fn record_event(&mut self, event: &Event) {
        match event {
            Event::Job(_) => self.current.has_job = true,
            Event::ShareResult(_, Ok(())) => self.current.has_accepted_share = true,
            Event::ShareResult(_, Err(_)) => self.current.has_rejected_share = true,
            _ => {}
        }
    }

    /// Returns the delay after a connection that `fault` ended after `duration`.
    pub fn compute_delay(&mut self, duration: Duration, error: &PoolError) -> Duration {
        let ConnectionYield { has_job, has_accepted_share, has_rejected_share } =
            std::mem::take(&mut self.current);
        // A slow rig finds no share during most short connections.
        let has_failed_share = has_rejected_share || matches!(error, PoolError::Timeout { .. });
        let is_productive = has_accepted_share || (has_job && !has_failed_share);
        let resets = duration > MAX_DELAY || (is_productive && duration >= MIN_PRODUCTIVE_DURATION);
        let max_delay = if has_accepted_share { MIN_PRODUCTIVE_DURATION } else { MAX_DELAY };
        self.last_delay =
            if resets { MIN_DELAY } else { (self.last_delay * 2).clamp(MIN_DELAY, max_delay) };
        self.last_delay
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delay_doubles_until_a_connection_outlasts_the_maximum() {
        let mut backoff = Backoff::default();
        let delays = [0, 0, 1, 0, 0, 0, 0, 0, 31, 0].map(|seconds| {
            backoff.compute_delay(Duration::from_secs(seconds), &PoolError::Closed).as_secs_f64()
        });
        assert_eq!(delays, [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 30.0, 30.0, 0.5, 1.0]);
    }
}

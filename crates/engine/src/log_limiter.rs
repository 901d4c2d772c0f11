//! Rate limits for the log lines that a pool can cause at any frequency.

use std::fmt::Arguments;
use std::time::Duration;

use tokio::time::Instant;
use tracing::{debug, info, warn};

const WINDOW: Duration = Duration::from_secs(60);
const MAX_LINES_PER_WINDOW: u32 = 20;

/// The limit for one kind of line. Lines above it are logged at debug level.
#[derive(Default)]
pub(crate) struct LogLimiter {
    window_start: Option<Instant>,
    line_count: u32,
    /// The number of lines suppressed since the last line within the limit.
    suppressed_count: u64,
}

impl LogLimiter {
    pub fn log_info(&mut self, line: Arguments) {
        if let Some(line) = self.filter_line(line) {
            info!("{line}");
        }
    }

    pub fn log_warning(&mut self, line: Arguments) {
        if let Some(line) = self.filter_line(line) {
            warn!("{line}");
        }
    }

    /// Counts one line, and returns whether it is within the limit.
    pub fn try_acquire(&mut self) -> bool {
        let now = Instant::now();
        if self.window_start.is_none_or(|start| now - start >= WINDOW) {
            (self.window_start, self.line_count) = (Some(now), 0);
        }
        self.line_count = self.line_count.saturating_add(1);
        self.line_count <= MAX_LINES_PER_WINDOW
    }

    fn filter_line(&mut self, line: Arguments) -> Option<String> {
        if !self.try_acquire() {
            self.suppressed_count += 1;
            debug!("{line}");
            return None;
        }
        Some(match std::mem::take(&mut self.suppressed_count) {
            0 => line.to_string(),
            count => format!("{line} (similar lines suppressed: {count})"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn lines_above_the_limit_are_counted_in_the_next_window() {
        let mut limiter = LogLimiter::default();
        let lines = (0..100).filter_map(|_| limiter.filter_line(format_args!("job")));
        assert_eq!(lines.collect::<Vec<_>>(), ["job"; 20]);
        tokio::time::advance(WINDOW).await;
        let lines = [(); 2].map(|()| limiter.filter_line(format_args!("job")).unwrap());
        assert_eq!(lines, ["job (similar lines suppressed: 80)", "job"]);
    }
}

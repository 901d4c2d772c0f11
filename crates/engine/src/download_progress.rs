//! Shows a scratchpad download: as a progress bar on a terminal, and otherwise as log lines.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use pools::{DownloadProgress, PoolUrl};
use tracing::{Level, info};

const BAR_INTERVAL: Duration = Duration::from_millis(100);
const LINE_INTERVAL: Duration = Duration::from_secs(5);
const BAR_WIDTH: usize = 20;
const MARKER: &str = "<=>";

/// One download. Dropping it clears the bar.
pub(crate) struct DownloadReporter {
    start_time: Instant,
    last_update_time: Instant,
    /// The number of frames drawn. `None` without a bar.
    frame_count: Option<usize>,
}

impl DownloadReporter {
    /// Starts, updates or ends the download in `current`.
    pub fn handle_event(current: &mut Option<Self>, event: DownloadProgress, url: &PoolUrl) {
        match (event, current.as_mut()) {
            (DownloadProgress::Started, _) => {
                info!("{url}: fetching the scratchpad");
                let has_bar = io::stderr().is_terminal() && tracing::enabled!(Level::INFO);
                let now = Instant::now();
                *current = Some(Self {
                    start_time: now,
                    last_update_time: now,
                    frame_count: has_bar.then_some(0),
                });
            }
            (DownloadProgress::Received(byte_count), Some(progress)) => {
                progress.report_progress(byte_count, url)
            }
            (DownloadProgress::Finished(byte_count), Some(progress)) => {
                let amount = progress.format_amount(byte_count);
                *current = None;
                info!("{url}: fetched the scratchpad: {amount}");
            }
            (_, None) => {}
        }
    }

    fn report_progress(&mut self, byte_count: usize, url: &PoolUrl) {
        let interval = if self.frame_count.is_some() { BAR_INTERVAL } else { LINE_INTERVAL };
        if self.last_update_time.elapsed() < interval {
            return;
        }
        self.last_update_time = Instant::now();
        let amount = self.format_amount(byte_count);
        match &mut self.frame_count {
            Some(frame_count) => {
                draw_frame(&format!("{} {amount}", format_bar(*frame_count)));
                *frame_count += 1;
            }
            None => info!("{url}: fetching the scratchpad: {amount}"),
        }
    }

    fn format_amount(&self, byte_count: usize) -> String {
        let mebibytes = byte_count as f64 / f64::from(1 << 20);
        format!("{mebibytes:.1} MiB in {:.1} s", self.start_time.elapsed().as_secs_f64())
    }
}

impl Drop for DownloadReporter {
    fn drop(&mut self) {
        if self.frame_count.is_some() {
            draw_frame("");
        }
    }
}

/// The total size is unknown until the end, so a marker moves back and forth.
fn format_bar(frame: usize) -> String {
    let max_offset = BAR_WIDTH - MARKER.len();
    let offset = max_offset - (frame % (2 * max_offset)).abs_diff(max_offset);
    format!("[{}{MARKER}{}]", " ".repeat(offset), " ".repeat(max_offset - offset))
}

/// The logger writes the frame to standard error, so a stopped terminal cannot block the engine.
fn draw_frame(frame: &str) {
    info!(progress_bar = %frame);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marker_reverses_at_both_ends() {
        let positions = [0, 1, 17, 18, 34, 35].map(|frame| format_bar(frame).find(MARKER).unwrap());
        assert_eq!(positions, [1, 2, 18, 17, 1, 2]);
        assert!((0..99).all(|frame| format_bar(frame).len() == BAR_WIDTH + 2));
    }
}

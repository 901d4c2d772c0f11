//! Waits for the sinks to drain before the process exits.

use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::sink::Sink;
use super::sinks::{is_any_sink_draining, iter_sinks};

/// The longest that [`flush_sinks`] waits for a slow sink that is not stalled.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// The number of the fatal signal that is being reported, or 0.
pub static FATAL_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Waits until each sink is empty or stalled, for at most `FLUSH_TIMEOUT`.
pub fn flush_sinks() {
    iter_sinks().for_each(Sink::record_progress);
    wait_while(FLUSH_TIMEOUT, is_any_sink_draining);
    // The handler on another thread ends the process, with the signal as its exit status.
    wait_while(FLUSH_TIMEOUT, has_fatal_signal);
}

/// Whether the process is about to end by a fatal signal.
pub fn has_fatal_signal() -> bool {
    FATAL_SIGNAL.load(Ordering::SeqCst) != 0
}

/// Polls `condition` until it is false or `timeout` has elapsed. Async-signal-safe.
pub fn wait_while(timeout: Duration, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while condition() && start.elapsed() < timeout {
        thread::sleep(POLL_INTERVAL);
    }
}

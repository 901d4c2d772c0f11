//! The sinks of the process.

use std::sync::{Arc, OnceLock};

use super::sink::Sink;

pub static STDERR: OnceLock<Arc<Sink>> = OnceLock::new();
pub static FILE: OnceLock<Arc<Sink>> = OnceLock::new();
pub static SYSLOG: OnceLock<Arc<Sink>> = OnceLock::new();

pub fn iter_sinks() -> impl Iterator<Item = &'static Sink> {
    [&STDERR, &FILE, &SYSLOG].into_iter().filter_map(|slot| slot.get().map(Arc::as_ref))
}

/// Whether every line queued for standard error has been written.
pub fn is_stderr_idle() -> bool {
    STDERR.get().is_none_or(|sink| sink.is_idle())
}

/// Async-signal-safe.
pub fn is_any_sink_draining() -> bool {
    // Two passes: a sink's last write can queue a warning for a sink that was already checked.
    iter_sinks().chain(iter_sinks()).any(Sink::is_draining)
}

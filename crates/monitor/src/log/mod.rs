//! The log: to standard error or the dashboard, and to a file and syslog.
//!
//! Logging only queues a line. Each sink has its own writer thread, so a blocked output delays
//! neither the thread that logs nor another sink.

mod file;
mod flush;
mod line;
#[cfg(unix)]
mod signal_mask;
#[cfg(unix)]
mod signals;
mod sink;
mod sinks;
#[cfg(unix)]
mod syslog;
pub(crate) mod tail;

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::{io, panic, ptr, thread};

use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use self::file::LogFile;
pub(crate) use self::flush::has_fatal_signal;
use self::flush::{flush_sinks, wait_while};
pub use self::line::LogFormat;
pub(crate) use self::line::{Line, log_statistics};
use self::sink::{STALL_TIMEOUT, Sink};
pub(crate) use self::sinks::is_stderr_idle;
use self::sinks::{FILE, STDERR, iter_sinks};

thread_local! {
    static IS_SYNCHRONOUS: Cell<bool> = const { Cell::new(false) };
}

/// The `tracing` layer that queues each event for every sink. A process has one.
pub struct Log {
    format: LogFormat,
}

impl Log {
    /// Starts the standard error sink, and logs panics and fatal signals from now on.
    pub fn start(format: LogFormat) -> io::Result<Self> {
        let format_line = move |line: &Line| line.format(format);
        start_sink(&STDERR, "standard error".to_owned(), format_line, io::stderr())?;
        #[cfg(unix)]
        signals::install_handlers(format)?;
        panic::set_hook(Box::new(log_panic));
        Ok(Self { format })
    }

    /// Adds a sink that appends to the file at `path`.
    pub fn add_file(&self, path: &Path) -> io::Result<()> {
        let format = if self.format == LogFormat::Json { self.format } else { LogFormat::Plain };
        let name = format!("log file {}", path.display());
        start_sink(&FILE, name, move |line| line.format(format), LogFile::open(path)?)
    }

    /// Adds a sink that sends to syslog.
    pub fn add_syslog(&self) -> io::Result<()> {
        #[cfg(unix)]
        return syslog::Syslog::open(Path::new("/dev/log")).and_then(|output| {
            start_sink(&sinks::SYSLOG, "syslog".to_owned(), syslog::format_datagram, output)
        });
        #[cfg(not(unix))]
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Sets whether the calling thread, after each event, waits until standard error is written
    /// or stalled. That keeps its log lines in order with what it prints to standard output.
    pub fn set_synchronous(is_synchronous: bool) {
        IS_SYNCHRONOUS.set(is_synchronous);
    }

    /// Waits until each sink is empty or stalled, for at most `FLUSH_TIMEOUT`. Call before exiting.
    pub fn flush() {
        flush_sinks();
    }
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        dispatch_line(&Line::from_event(event), None);
        if IS_SYNCHRONOUS.get() {
            wait_while(STALL_TIMEOUT, || STDERR.get().is_some_and(|sink| sink.is_draining()));
        }
    }
}

fn start_sink(
    slot: &OnceLock<Arc<Sink>>,
    name: String,
    format_line: impl Fn(&Line) -> String + Send + Sync + 'static,
    output: impl io::Write + Send + 'static,
) -> io::Result<()> {
    let sink =
        Sink::spawn(name, format_line, output, |sink, line| dispatch_line(line, Some(sink)))?;
    slot.set(sink).map_err(|_| io::ErrorKind::AlreadyExists.into())
}

/// Queues `line` for every sink except `excluded`.
fn dispatch_line(line: &Line, excluded: Option<&Sink>) {
    // Holding this lock gives all sinks the same order of lines.
    let mut tail = tail::lock_tail();
    tail.push_line(line);
    for sink in iter_sinks().filter(|&sink| excluded.is_none_or(|other| !ptr::eq(sink, other))) {
        let is_stderr = STDERR.get().is_some_and(|stderr| ptr::eq(sink, &**stderr));
        let is_skipped = if is_stderr { tail.is_deferring() } else { line.is_progress_bar };
        if !is_skipped {
            sink.push_line(line);
        }
    }
}

/// Replaces the default panic hook, which writes to standard error from the panicking thread.
fn log_panic(info: &panic::PanicHookInfo<'_>) {
    let backtrace = Backtrace::capture();
    let mut message = format!("thread '{}' {info}", thread::current().name().unwrap_or("unnamed"));
    if backtrace.status() == BacktraceStatus::Captured {
        message += &format!("\n{backtrace}");
    }
    tracing::error!("{message}");
}

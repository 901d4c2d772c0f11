//! Starts the log.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;

use anyhow::Context;
use config::LogSettings;
use monitor::{Log, LogFormat};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::prelude::*;

/// The terminal output mode.
#[derive(Clone, Copy)]
pub struct Output {
    /// The format of standard error.
    pub format: LogFormat,
    /// Whether the dashboard may replace the log on the terminal.
    pub allows_dashboard: bool,
}

static OUTPUT: OnceLock<Output> = OnceLock::new();

/// As configured by [`start_log`].
pub fn get_output() -> Output {
    OUTPUT.get().copied().unwrap_or(Output { format: LogFormat::Plain, allows_dashboard: false })
}

/// Installs the logger. Exits the process if the log file cannot be opened.
pub fn start_log(settings: &LogSettings) {
    let level = match (settings.debug, settings.quiet) {
        (true, _) => LevelFilter::DEBUG,
        (_, true) => LevelFilter::WARN,
        _ => LevelFilter::INFO,
    };
    let allows_dashboard = !settings.text_only && !settings.json;
    let output =
        OUTPUT.get_or_init(|| Output { format: select_format(settings), allows_dashboard });
    let log = Log::start(output.format).unwrap_or_else(|error| {
        eprintln!("error: cannot start the log's threads: {error}");
        std::process::exit(crate::exit::Code::Failure as i32)
    });
    // This thread prints the results of commands. Mining disables synchronous logging.
    Log::set_synchronous(true);
    let file = settings.file.iter().try_for_each(|path| {
        log.add_file(path).with_context(|| format!("cannot open the log file {}", path.display()))
    });
    let syslog = if settings.syslog { log.add_syslog() } else { Ok(()) };
    tracing_subscriber::registry().with(level).with(log).init();
    if let Err(error) = syslog {
        tracing::warn!("ignoring --syslog: cannot connect to syslog: {error}");
    }
    if file.is_err() {
        crate::exit::exit_after(|| file);
    }
}

fn select_format(settings: &LogSettings) -> LogFormat {
    let no_color = settings.no_color || std::env::var_os("NO_COLOR").is_some_and(|v| !v.is_empty());
    match (settings.json, no_color || !io::stderr().is_terminal()) {
        (true, _) => LogFormat::Json,
        (_, true) => LogFormat::Plain,
        _ => LogFormat::Colored,
    }
}

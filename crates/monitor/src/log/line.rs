//! A log event and its output formats.

use std::fmt;

use chrono::{DateTime, Local, SecondsFormat};
use serde_json::{Value, json};
use tracing::field::{Field, Visit};
use tracing::{Event, Level};

use crate::escape::escape_control_characters;

/// The output format of log lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    /// The time, the level and the message.
    Plain,
    /// `Plain`, with ANSI colors on standard error.
    Colored,
    /// One JSON object per line.
    Json,
}

#[derive(Clone)]
pub struct Line {
    pub time: DateTime<Local>,
    pub level: Level,
    /// Control characters are escaped, except the newlines of a multi-line message such as a
    /// compiler log.
    pub message: String,
    /// Whether `message` is a frame of a progress bar, from an event's `progress_bar` field. Only
    /// standard error shows it, and the next output overwrites it.
    pub is_progress_bar: bool,
    statistics: Option<Value>,
}

/// Logs a statistics document. Only `LogFormat::Json` outputs its fields.
pub fn log_statistics(document: &Value) {
    // The message is part of the `--log-json` output, where consumers can filter on it.
    tracing::info!(statistics = %document, "figures");
}

impl Line {
    pub fn from_event(event: &Event<'_>) -> Self {
        let mut line = Self::now(*event.metadata().level(), "");
        event.record(&mut line);
        line
    }

    pub fn now(level: Level, message: &str) -> Self {
        let message = message.to_owned();
        Self { time: Local::now(), level, message, is_progress_bar: false, statistics: None }
    }

    /// Returns the formatted line, including its terminator.
    pub fn format(&self, format: LogFormat) -> String {
        let (time, Self { level, message, .. }) = (self.time.format("%Y-%m-%d %H:%M:%S"), self);
        match format {
            _ if self.is_progress_bar => format!("{message}\x1b[K\r"),
            LogFormat::Plain => format!("{time} {level:>5} {message}\n"),
            LogFormat::Colored => {
                let color_code = match *level {
                    Level::ERROR => 31,
                    Level::WARN => 33,
                    Level::INFO => 32,
                    _ => 34,
                };
                format!("\x1b[2m{time}\x1b[0m \x1b[{color_code}m{level:>5}\x1b[0m {message}\n")
            }
            LogFormat::Json => {
                let mut object = self.statistics.clone().unwrap_or_else(|| json!({}));
                object["time"] = json!(self.time.to_rfc3339_opts(SecondsFormat::Millis, true));
                object["level"] = json!(level.as_str().to_ascii_lowercase());
                object["message"] = json!(message);
                format!("{object}\n")
            }
        }
    }
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let text = format!("{value:?}");
        match field.name() {
            "statistics" => self.statistics = text.parse().ok().filter(Value::is_object),
            "progress_bar" => {
                (self.message, self.is_progress_bar) = (escape_control_characters(&text), true)
            }
            "message" => {
                let lines: Vec<_> = text.lines().map(escape_control_characters).collect();
                self.message.insert_str(0, &lines.join("\n"));
            }
            name => self.message += &format!(" {name}={}", escape_control_characters(&text)),
        }
    }
}

//! The origin of a setting, and configuration errors.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Longer keys are truncated. No valid key reaches this length.
const MAX_KEY_LENGTH: usize = 64;

/// Further errors are omitted.
const MAX_MESSAGE_COUNT: usize = 30;

/// A key in a file, or a flag on the command line.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// `None` for the command line.
    pub file: Option<Arc<Path>>,
    /// One-based; 0 for the whole file.
    pub line: usize,
    /// As the user wrote it, with control characters escaped and without a flag's dashes.
    pub key: String,
}

impl Origin {
    pub fn from_file(path: &Path) -> Self {
        Self { file: Some(path.into()), ..Self::default() }
    }

    pub fn with_key(&self, key: &str) -> Self {
        let key = key.chars().take(MAX_KEY_LENGTH).flat_map(char::escape_debug).collect();
        Self { key, ..self.clone() }
    }

    pub fn is_file(&self) -> bool {
        self.file.is_some()
    }

    /// Formats `key` in this source's syntax: with dashes for the command line.
    pub fn format_key(&self, key: &str) -> String {
        match (&self.file, key.len()) {
            (Some(_), _) | (None, 0) => key.to_owned(),
            (None, 1) => format!("-{key}"),
            (None, _) => format!("--{key}"),
        }
    }

    /// The file's path, or "command line".
    pub fn format_source(&self) -> String {
        self.file.as_ref().map_or("command line".to_owned(), |file| file.display().to_string())
    }

    pub fn create_error(&self, message: impl fmt::Display) -> Error {
        Error { messages: vec![format!("{self}: {message}")], is_usage_error: !self.is_file() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format_source())?;
        if self.line > 0 {
            write!(f, ":{}", self.line)?;
        }
        if !self.key.is_empty() {
            write!(f, ": {}", self.format_key(&self.key))?;
        }
        Ok(())
    }
}

/// An invalid configuration. No message quotes a value that may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("{}", messages.join("\n"))]
pub struct Error {
    /// One for each mistake.
    pub messages: Vec<String>,
    /// Whether the command line is malformed, which has an exit code of its own.
    pub is_usage_error: bool,
}

impl Error {
    /// An error that is not a usage error.
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self { messages: vec![message.to_string()], is_usage_error: false }
    }

    pub(crate) fn with_prefix(mut self, prefix: &str) -> Self {
        self.messages.iter_mut().for_each(|message| message.insert_str(0, prefix));
        self
    }
}

/// Combines errors, without repeating a message.
impl FromIterator<Self> for Error {
    fn from_iter<I: IntoIterator<Item = Self>>(errors: I) -> Self {
        let (mut messages, mut is_usage_error) = (Vec::new(), false);
        for error in errors {
            is_usage_error |= error.is_usage_error;
            for message in error.messages {
                if messages.len() <= MAX_MESSAGE_COUNT && !messages.contains(&message) {
                    messages.push(message);
                }
            }
        }
        if let Some(excess) = messages.get_mut(MAX_MESSAGE_COUNT) {
            *excess = "further errors are omitted".to_owned();
        }
        Self { messages, is_usage_error }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

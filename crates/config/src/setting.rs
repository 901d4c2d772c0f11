//! One setting with its value and origin.

use crate::error::Origin;
use crate::schema::{Key, Value};

/// Replaces a secret in printed output. A file that contains it is rejected.
pub const REDACTED: &str = "<hidden>";

/// A value as its source wrote it, which `adit config` prints.
#[derive(Clone, PartialEq, Eq)]
pub enum RawValue {
    /// Restores the default, overriding lower layers. A switch that is off has this value.
    Default,
    /// A switch that is on.
    Enabled,
    Text(String),
}

impl From<bool> for RawValue {
    fn from(is_enabled: bool) -> Self {
        if is_enabled { Self::Enabled } else { Self::Default }
    }
}

impl From<String> for RawValue {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for RawValue {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

#[derive(Clone)]
pub struct Setting {
    pub key: Key,
    pub raw: RawValue,
    /// `None` for [`RawValue::Default`]. A parse error is reported only if the setting survives the
    /// merge: a disabled pool may name an algorithm that Adit does not mine.
    pub value: Option<Result<Value, String>>,
    pub origin: Origin,
}

impl Setting {
    pub fn new(key: Key, raw: impl Into<RawValue>, origin: &Origin) -> Self {
        let raw = raw.into();
        let value = match &raw {
            RawValue::Default => None,
            RawValue::Enabled => Some(key.parse_value("")),
            RawValue::Text(text) => Some(key.parse_value(text)),
        };
        Self { key, raw, value, origin: origin.clone() }
    }

    pub fn is_default(&self) -> bool {
        self.raw == RawValue::Default
    }

    /// The parsed value, if it is valid.
    pub fn get_value(&self) -> Option<&Value> {
        self.value.as_ref()?.as_ref().ok()
    }

    /// The source text. `None` for a switch.
    pub fn get_text(&self) -> Option<&str> {
        if let RawValue::Text(text) = &self.raw { Some(text) } else { None }
    }

    /// The source text with its secret replaced by [`REDACTED`]. `None` if it has no secret.
    pub fn redact_secret(&self) -> Option<String> {
        let text = self.get_text()?;
        match self.key {
            // Both are conventional placeholders for no password.
            Key::Pass => (!["", "x"].contains(&text)).then(|| REDACTED.to_owned()),
            Key::HttpAccessToken => Some(REDACTED.to_owned()),
            Key::Proxy => text.rsplit_once('@').map(|(_, address)| format!("{REDACTED}@{address}")),
            Key::Url => redact_url_path(text),
            _ => None,
        }
    }
}

/// A hosted node takes its access token in the path. `None` if `url` has no path.
fn redact_url_path(url: &str) -> Option<String> {
    let without_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (_, path) = without_scheme.split_once('/')?;
    let prefix = url.strip_suffix(path)?;
    (!path.is_empty() && !path.starts_with('#')).then(|| format!("{prefix}{REDACTED}"))
}

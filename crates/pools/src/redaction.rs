//! Sanitizes text for logging: redacts secrets and escapes control characters.

use std::fmt;

use serde_json::Value;

const MAX_LOGGED_CHARACTERS: usize = 200;
const MAX_DUMPED_CHARACTERS: usize = 4000;
/// Shorter passwords, like the customary `x`, occur in ordinary words. They are redacted only where
/// they are a whole quoted string.
const MIN_SECRET_BYTES: usize = 3;
const MASK: &str = "***";

/// A password or token. It has no `Display`, and its `Debug` output is masked.
#[derive(Clone, PartialEq, Eq)]
pub struct Password(String);

impl Password {
    /// Wraps a password.
    pub fn new(password: &str) -> Self {
        Self(password.to_owned())
    }

    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }
}

/// Sanitizes a pool's text for logging: truncated, printable, and without echoed secrets.
#[derive(Clone)]
pub(crate) struct Redactor {
    /// In lower case, each both raw and JSON-escaped. Sorted longest first, since one may be a
    /// substring of another.
    secrets: Vec<String>,
}

impl Redactor {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a Password>) -> Self {
        secrets
            .into_iter()
            .fold(Self { secrets: Vec::new() }, |redactor, secret| redactor.with_secret(&secret.0))
    }

    /// Adds `secret` to the redacted strings.
    pub fn with_secret(mut self, secret: &str) -> Self {
        if !secret.is_empty() {
            let quoted = Value::from(secret).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            let encodings =
                [secret, escaped, &escaped.replace('/', r"\/"), &escape_non_ascii(escaped)];
            self.secrets.extend(encodings.map(str::to_ascii_lowercase));
            self.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
        self
    }

    pub fn sanitize(&self, text: &str) -> String {
        self.sanitize_with_limit(text, MAX_LOGGED_CHARACTERS)
    }

    /// Like [`Self::sanitize`], with the higher length limit of the protocol dump.
    pub fn sanitize_dump(&self, text: &str) -> String {
        self.sanitize_with_limit(text, MAX_DUMPED_CHARACTERS)
    }

    fn sanitize_with_limit(&self, mut text: &str, limit: usize) -> String {
        let mut output = String::new();
        for _ in 0..limit {
            if let Some(length) = self.match_secret(text, output.ends_with('"')) {
                output.push_str(MASK);
                text = &text[length..];
                continue;
            }
            let Some(character) = text.chars().next() else { break };
            match character {
                '"' | '\'' | '\\' => output.push(character),
                _ => output.extend(character.escape_debug()),
            }
            text = &text[character.len_utf8()..];
        }
        if !text.is_empty() {
            output.push('…');
        }
        output
    }

    /// Returns the length of the secret that `text` starts with.
    fn match_secret(&self, text: &str, after_quote: bool) -> Option<usize> {
        self.secrets.iter().map(|secret| (secret, secret.len())).find_map(|(secret, length)| {
            let (start, rest) = text.split_at_checked(length)?;
            let is_long_or_quoted =
                length >= MIN_SECRET_BYTES || (after_quote && rest.starts_with('"'));
            (is_long_or_quoted && start.eq_ignore_ascii_case(secret)).then_some(length)
        })
    }
}

/// Escapes non-ASCII characters as the JSON encoders of Python and PHP do.
fn escape_non_ascii(text: &str) -> String {
    let escape_unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!(r"\u{unit:04x}"),
    };
    text.encode_utf16().map(escape_unit).collect()
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_redactor(password: &str) -> Redactor {
        Redactor::new([&Password::new(password)])
    }

    #[test]
    fn control_characters_are_escaped() {
        let output = create_redactor("x").sanitize("\x1b[2J\r\n\u{9b}\u{202e} \"y\" é");
        assert_eq!(output, r#"\u{1b}[2J\r\n\u{9b}\u{202e} "y" é"#);
    }

    #[test]
    fn echoed_password_is_redacted() {
        let echoes = r#"sé"c/t, "sé\"c/t", Sé\"C\/T, s\u00E9\"c/t"#;
        assert_eq!(create_redactor("sé\"c/t").sanitize(echoes), r#"***, "***", ***, ***"#);
        assert_eq!(create_redactor("x").sanitize(r#"["x","0x1","x1"]"#), r#"["***","0x1","x1"]"#);
        assert_eq!(create_redactor("pass").with_secret("password").sanitize("password"), "***");
        assert_eq!(format!("{:?}", Password::new("secret")), "***");
    }

    #[test]
    fn truncation_does_not_leak_a_password_prefix() {
        let start = "-".repeat(MAX_LOGGED_CHARACTERS - 2);
        assert_eq!(create_redactor("secret").sanitize(&format!("{start}secret")), start + MASK);
    }

    #[test]
    fn long_text_is_truncated() {
        let output = create_redactor("x").sanitize(&"é".repeat(5000));
        assert_eq!(output, "é".repeat(MAX_LOGGED_CHARACTERS) + "…");
    }
}

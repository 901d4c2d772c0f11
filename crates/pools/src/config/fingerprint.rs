//! The fingerprint of a pinned TLS certificate.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::error::ConfigError;

/// The SHA-256 of a certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(pub(crate) [u8; 32]);

impl FromStr for Fingerprint {
    type Err = ConfigError;

    /// Parses hex, with or without colons, or xmr-stak's `SHA256:` followed by base64.
    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let bytes = match text.trim().strip_prefix("SHA256:") {
            Some(base64) => BASE64_STANDARD.decode(base64).ok(),
            None => hex::decode(text.trim().replace(':', "")).ok(),
        };
        bytes.and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or(ConfigError::Fingerprint)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_fingerprint_format_is_parsed() {
        let base64 = format!("SHA256:{}", BASE64_STANDARD.encode([0xab; 32]));
        for text in ["ab".repeat(32), ["AB"; 32].join(":"), base64] {
            assert_eq!(text.parse(), Ok(Fingerprint([0xab; 32])));
        }
        assert_eq!("ab".repeat(20).parse::<Fingerprint>(), Err(ConfigError::Fingerprint));
    }
}

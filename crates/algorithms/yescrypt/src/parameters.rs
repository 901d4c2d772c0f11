//! The parameters of yespower and yescrypt.

use std::fmt;

/// The parameters of yespower or yescrypt, which each coin chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct YespowerParameters {
    /// The number of rows: a power of two.
    pub n: usize,
    /// The row length, in units of 128 bytes.
    pub r: usize,
    /// The personalization string.
    pub personalization: &'static str,
}

impl YespowerParameters {
    /// GlobalBoost-Y's. In yescrypt, an empty personalization string stands for the header.
    pub const YESCRYPT: Self = Self { n: 2048, r: 8, personalization: "" };

    /// The keys that [`Self::with_value`] accepts.
    pub const KEYS: &[&str] = &["n", "r", "pers"];

    /// Parses `value` as the parameter `key`, within the limits of the reference code.
    pub fn with_value(self, key: &str, value: &str) -> Result<Self, String> {
        match (key, value.trim().parse()) {
            ("n", Ok(n @ 1024..=524_288)) if usize::is_power_of_two(n) => Ok(Self { n, ..self }),
            ("r", Ok(r @ 8..=32)) => Ok(Self { r, ..self }),
            // The value comes from the configuration, and is needed until the process ends.
            ("pers", _) => Ok(Self { personalization: value.to_owned().leak(), ..self }),
            _ => Err(format!(
                "n must be a power of two from 1024 to 524288, and r must be from 8 to 32, not {key}={value}"
            )),
        }
    }

    /// Like [`Self::with_value`], within the further limits of this crate's yescrypt.
    pub fn with_yescrypt_value(self, key: &str, value: &str) -> Result<Self, String> {
        let changed = self.with_value(key, value)?;
        if !changed.r.is_multiple_of(8) || (1..4).contains(&changed.personalization.len()) {
            return Err(format!(
                "yescrypt requires r to be 8, 16, 24 or 32, and pers to have at least 4 bytes, not \
                 {key}={value}"
            ));
        }
        Ok(changed)
    }
}

impl fmt::Display for YespowerParameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "N {}, r {}, {:?}", self.n, self.r, self.personalization)
    }
}

impl stages::Parameters for YespowerParameters {}

//! The parameters of scrypt and NeoScrypt.

use std::fmt;
use std::ops::RangeInclusive;

use lanes::lane;
use stages::Parameters;

/// At the upper limit, one hash needs 2 GiB.
const N_FACTORS: RangeInclusive<u32> = 1..=24;

/// The parameters of scrypt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScryptParameters {
    /// The binary logarithm of N, the number of rows.
    pub(crate) n_factor: u32,
    pub(crate) lookup_gap: u32,
}

impl ScryptParameters {
    /// The keys that [`Self::with_value`] accepts.
    pub const KEYS: &[&str] = &["n_factor"];

    /// Returns the parameters for N = 2^`n_factor`.
    pub const fn new(n_factor: u32) -> Self {
        Self { n_factor, lookup_gap: 1 }
    }

    /// Parses `value` as the N-factor.
    pub fn with_value(self, _key: &str, value: &str) -> Result<Self, String> {
        match value.trim().parse() {
            Ok(n_factor) if N_FACTORS.contains(&n_factor) => Ok(Self { n_factor, ..self }),
            _ => {
                let (min, max) = N_FACTORS.into_inner();
                Err(format!("the N-factor must be an integer from {min} to {max}, not {value:?}"))
            }
        }
    }
}

impl fmt::Display for ScryptParameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "N-factor {}", self.n_factor)
    }
}

#[lane]
impl Parameters for ScryptParameters {
    fn with_lookup_gap(self, lookup_gap: u32) -> Self {
        Self { lookup_gap, ..self }
    }
}

/// The parameters of NeoScrypt, whose N is fixed.
#[derive(Clone, Copy, Debug)]
pub struct NeoScryptParameters {
    pub(crate) lookup_gap: u32,
}

impl Default for NeoScryptParameters {
    fn default() -> Self {
        Self { lookup_gap: 1 }
    }
}

#[lane]
impl Parameters for NeoScryptParameters {
    fn with_lookup_gap(self, lookup_gap: u32) -> Self {
        Self { lookup_gap }
    }
}

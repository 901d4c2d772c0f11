//! Converts nonces to hashes, and formats hashrates, efficiencies and difficulties.

use std::fmt;

use adit_core::{Algorithm, hashes_per_difficulty};
use pools::Job;

/// Returns the number of hashes that pools credit for `nonce_count` nonces of `algorithm`.
pub(crate) fn convert_to_hashes(nonce_count: u64, algorithm: Algorithm) -> u128 {
    u128::from(nonce_count) * u128::from(algorithm.solver().get_hashes_per_nonce())
}

/// Returns the expected number of hashes for one share of `job`, whose target is per nonce.
pub(crate) fn compute_hashes_per_share(job: &Job) -> f64 {
    let nonces_per_share = job.target.difficulty(1.0) * hashes_per_difficulty(1.0);
    nonces_per_share * convert_to_hashes(1, job.algorithm) as f64
}

/// Hashes per second, formatted as in `1.23 MH/s`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Hashrate(pub f64);

impl fmt::Display for Hashrate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, prefix) = scale_to_si_prefix(self.0);
        write!(f, "{number} {prefix}H/s")
    }
}

/// Hashes per joule, formatted as in `1.23 MH/J`.
pub struct Efficiency(pub f64);

impl fmt::Display for Efficiency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, prefix) = scale_to_si_prefix(self.0);
        write!(f, "{number} {prefix}H/J")
    }
}

/// A difficulty, formatted as in `0.00123` or `4.5k`.
pub struct Difficulty(pub f64);

impl fmt::Display for Difficulty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match scale_to_si_prefix(self.0) {
            (number, prefix) if (1e-5..1000.0).contains(&number) => write!(f, "{number}{prefix}"),
            _ => write!(f, "{:e}", round_to_three_digits(self.0)),
        }
    }
}

fn scale_to_si_prefix(number: f64) -> (f64, &'static str) {
    let mut scaled = (round_to_three_digits(number), "");
    for prefix in ["k", "M", "G", "T", "P", "E"] {
        if scaled.0 >= 1000.0 {
            scaled = (round_to_three_digits(scaled.0 / 1000.0), prefix);
        }
    }
    scaled
}

/// Rounds to three significant digits.
pub(crate) fn round_to_three_digits(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_formatted_with_three_significant_digits() {
        let hashrates =
            [0.0, 12.345, 999.7, 7.049e9, 1.234e16].map(|hashrate| Hashrate(hashrate).to_string());
        assert_eq!(hashrates, ["0 H/s", "12.3 H/s", "1 kH/s", "7.05 GH/s", "12.3 PH/s"]);
        let difficulties =
            [1e-7, 0.0004, 65536.0, 2f64.powi(40), 1e70].map(|d| Difficulty(d).to_string());
        assert_eq!(difficulties, ["1e-7", "0.0004", "65.5k", "1.1T", "1e70"]);
    }
}

//! Exact 256-bit targets.

use ruint::aliases::{U256, U512};

use crate::Digest;

/// Bitcoin's target at difficulty 1: `0xffff × 2^208`.
const UNIT_TARGET: U256 = U256::from_limbs([0, 0, 0, 0xffff_0000]);

/// The largest digest that counts as a share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target(U256);

impl Target {
    /// The easiest target whose top 32 bits are `threshold`.
    pub fn from_threshold(threshold: u32) -> Self {
        Self(U256::from_limbs([!0, !0, !0, u64::from(threshold) << 32 | 0xffff_ffff]))
    }

    /// `factor × 0xffff × 2^208 / difficulty`, rounded down and clamped to 256 bits.
    ///
    /// Both arguments count as decimal numbers: 0.01 is one hundredth, not the binary fraction
    /// nearest to it. `None` unless both are positive and finite.
    pub fn from_difficulty(difficulty: f64, factor: f64) -> Option<Self> {
        let (digits, difficulty_exponent) = split_decimal(difficulty)?;
        let (factor_digits, factor_exponent) = split_decimal(factor)?;
        let exponent = difficulty_exponent - factor_exponent;
        let scale = U512::from(10).saturating_pow(U512::from(exponent.unsigned_abs()));
        let unit = U512::from(UNIT_TARGET) * U512::from(factor_digits);
        let digits = U512::from(digits);
        let target = if exponent < 0 {
            unit.saturating_mul(scale) / digits
        } else {
            unit / digits.saturating_mul(scale)
        };
        Some(Self(target.saturating_to()))
    }

    /// The target of a header's nBits. `None` if that is negative, zero or too large.
    pub fn from_bits(bits: u32) -> Option<Self> {
        let (length, mantissa) = (bits as usize >> 24, U256::from(bits & 0x007f_ffff));
        let target = match length.checked_sub(3) {
            Some(bytes) => mantissa.checked_shl(8 * bytes)?,
            None => mantissa >> (8 * (3 - length)),
        };
        (bits & 0x0080_0000 == 0 && !target.is_zero()).then_some(Self(target))
    }

    /// A target as pools and nodes write it, the most significant byte first.
    pub fn from_be_bytes(bytes: [u8; 32]) -> Self {
        Self(U256::from_be_bytes(bytes))
    }

    /// The inverse of [`Self::from_be_bytes`].
    pub fn to_be_bytes(&self) -> [u8; 32] {
        self.0.to_be_bytes()
    }

    /// The target that one hash in `hash_count` meets. `None` for zero.
    pub fn from_expected_hashes(hash_count: u128) -> Option<Self> {
        U256::MAX.checked_div(U256::from(hash_count)).map(Self)
    }

    /// The hardest target that `digest` meets.
    pub fn from_digest(digest: &Digest) -> Self {
        Self(U256::from_le_bytes(*digest))
    }

    /// Whether `digest` is a share.
    pub fn is_met_by(&self, digest: &Digest) -> bool {
        Self::from_digest(digest) <= *self
    }

    /// The top 32 bits, which is all that devices compare.
    pub fn threshold(&self) -> u32 {
        (self.0.as_limbs()[3] >> 32) as u32
    }

    /// This target as a difficulty, in the units of a pool that uses `factor`.
    pub fn difficulty(&self, factor: f64) -> f64 {
        factor * f64::from(UNIT_TARGET) / f64::from(self.0).max(1.0)
    }
}

/// How many hashes one share takes on average, at a pool that uses `factor` and difficulty 1.
pub fn hashes_per_difficulty(factor: f64) -> f64 {
    2f64.powi(256) / (factor * f64::from(UNIT_TARGET))
}

/// A positive number as `digits × 10^exponent`, with the fewest digits that identify it.
fn split_decimal(number: f64) -> Option<(u64, i32)> {
    let text = format!("{number:e}");
    let (mantissa, exponent) = text.split_once('e')?;
    let digits = mantissa.replace('.', "");
    let exponent = exponent.parse::<i32>().ok()? - (digits.len() as i32 - 1);
    Some((digits.parse().ok().filter(|&digits| digits > 0)?, exponent))
}

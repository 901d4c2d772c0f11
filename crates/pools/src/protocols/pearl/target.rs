//! Converts a pool's target to the bound of a digest.
//!
//! A *base* target applies to one multiply-add, and is scaled by the multiply-adds of a tile. A
//! *final* target has been scaled by the pool. Both have the same field name.

use adit_core::Target;
use ruint::aliases::U256;

/// The scale factors that are valid in a block, as exponents of two.
const FACTOR_EXPONENTS: std::ops::RangeInclusive<f64> = 16.0..=24.0;
/// Pools round the difficulty that they state, and some define difficulty 1 as 2^224.
const BASE_TOLERANCE: f64 = 0.01;
/// Tighter, so that a number in other units is unlikely to match one of the scale factors.
const FINAL_TOLERANCE: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TargetFormat {
    Base,
    Final,
}

impl TargetFormat {
    /// Returns the format in which `target` is equivalent to `difficulty`, if there is one.
    pub fn infer(target: Target, difficulty: f64) -> Option<Self> {
        let ratio = difficulty / target.difficulty(1.0);
        let exponent = ratio.log2().round();
        if (ratio - 1.0).abs() < BASE_TOLERANCE {
            return Some(Self::Base);
        }
        let is_factor = (ratio / exponent.exp2() - 1.0).abs() < FINAL_TOLERANCE;
        (is_factor && FACTOR_EXPONENTS.contains(&exponent)).then_some(Self::Final)
    }
}

/// Returns `base_target × hashes_per_nonce`, or `None` if that exceeds 256 bits.
pub fn scale_base_target(base_target: Target, hashes_per_nonce: u64) -> Option<Target> {
    let scaled =
        U256::from_be_bytes(base_target.to_be_bytes()).checked_mul(U256::from(hashes_per_nonce))?;
    Some(Target::from_be_bytes(scaled.to_be_bytes()))
}

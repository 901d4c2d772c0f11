//! Arithmetic in RandomX's four rounding modes, without changing the CPU's rounding mode.
//!
//! Rust assumes round-to-nearest, so the mode must not change while Rust code runs. Each operation
//! instead computes the sign of its exact rounding error, and moves to an adjacent value if
//! necessary. That is exact unless a result underflows, which RandomX's value ranges exclude.

/// The register `fprc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum RoundingMode {
    #[default]
    Nearest,
    Down,
    Up,
    TowardZero,
}

impl RoundingMode {
    /// Returns the mode that the two lowest of `bits` encode.
    pub fn from_bits(bits: u64) -> Self {
        [Self::Nearest, Self::Down, Self::Up, Self::TowardZero][bits as usize % 4]
    }

    pub fn add(self, a: f64, b: f64) -> f64 {
        let sum = a + b;
        if sum == 0.0 && self == Self::Down {
            // Only in this mode is `x + -x` negative zero.
            return -(-a - b);
        }
        let b_part = sum - a;
        self.apply_rounding(sum, (a - (sum - b_part)) + (b - b_part))
    }

    pub fn mul(self, a: f64, b: f64) -> f64 {
        let product = a * b;
        self.apply_rounding(product, a.mul_add(b, -product))
    }

    /// `b` must be positive.
    pub fn div(self, a: f64, b: f64) -> f64 {
        let quotient = a / b;
        self.apply_rounding(quotient, (-quotient).mul_add(b, a))
    }

    pub fn sqrt(self, a: f64) -> f64 {
        let root = a.sqrt();
        self.apply_rounding(root, (-root).mul_add(root, a))
    }

    /// `error` has the sign of the exact result minus `nearest`. After an overflow it is negative
    /// infinity, and for an infinite operand it is NaN, which causes no correction.
    fn apply_rounding(self, nearest: f64, error: f64) -> f64 {
        let is_negative = nearest.is_sign_negative();
        let magnitude_error = if is_negative { -error } else { error };
        let rounds_away_from_zero =
            (self == Self::Down) & is_negative | (self == Self::Up) & !is_negative;
        let rounds_toward_zero = (self != Self::Nearest) & !rounds_away_from_zero;
        let (should_increment, should_decrement) = (
            rounds_away_from_zero & (magnitude_error > 0.0),
            rounds_toward_zero & (magnitude_error < 0.0),
        );
        f64::from_bits(
            nearest.to_bits() + u64::from(should_increment) - u64::from(should_decrement),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_results_by_mode(operation: impl Fn(RoundingMode) -> f64, expected: [f64; 4]) {
        let results = [0, 1, 2, 3].map(|bits| operation(RoundingMode::from_bits(bits)));
        assert_eq!(results.map(f64::to_bits), expected.map(f64::to_bits), "{results:?}");
    }

    #[test]
    fn inexact_results_round_in_the_direction_of_the_mode() {
        let (below, above, third) = (1f64.next_down(), 1f64.next_up(), 1.0 / 3.0);
        assert_results_by_mode(|mode| mode.add(1.0, 1e-300), [1.0, 1.0, above, 1.0]);
        assert_results_by_mode(|mode| mode.add(1e-300, -1.0), [-1.0, -1.0, -below, -below]);
        assert_results_by_mode(|mode| mode.mul(third, 3.0), [1.0, below, 1.0, below]);
        assert_results_by_mode(|mode| mode.div(1.0, 3.0), [third, third, third.next_up(), third]);
        assert_results_by_mode(|mode| mode.sqrt(above), [1.0, 1.0, above, 1.0]);
        assert_results_by_mode(|mode| mode.sqrt(9.0), [3.0; 4]);
    }

    #[test]
    fn zeros_and_infinities_follow_ieee_754() {
        let (infinity, max) = (f64::INFINITY, f64::MAX);
        assert_results_by_mode(|mode| mode.add(2.0, -2.0), [0.0, -0.0, 0.0, 0.0]);
        assert_results_by_mode(|mode| mode.add(0.0, 0.0), [0.0; 4]);
        assert_results_by_mode(|mode| mode.mul(max, 2.0), [infinity, max, infinity, max]);
        assert_results_by_mode(|mode| mode.div(max, 0.5), [infinity, max, infinity, max]);
        assert_results_by_mode(|mode| mode.mul(infinity, 2.0), [infinity; 4]);
        assert_results_by_mode(|mode| mode.div(infinity, 1.5), [infinity; 4]);
        assert_results_by_mode(|mode| mode.sqrt(infinity), [infinity; 4]);
    }
}

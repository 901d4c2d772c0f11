//! Launch sizes on sgminer's intensity scales.

use adit_core::AlgorithmInfo;

/// The size of a launch, on one of sgminer's three scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intensity {
    /// `intensity`: a power of two.
    Exponent(u32),
    /// `xintensity`: nonces for each shader, at 64 shaders a compute unit.
    PerShader(u32),
    /// `rawintensity`: nonces.
    Raw(u32),
}

impl Intensity {
    pub(crate) fn to_nonce_count(self, algorithm: &AlgorithmInfo, compute_units: u64) -> u64 {
        let power = |value: u32, shift| 2u64.saturating_pow(value.saturating_add(shift));
        let shaders = 64 * compute_units;
        match (self, algorithm.intensity_shift) {
            (Self::Exponent(value), shift) => power(value, shift),
            (Self::PerShader(value), 0) => shaders.saturating_mul(value.into()),
            // Where sgminer shifts `intensity`, its `xintensity` is an exponent too.
            (Self::PerShader(value), _) => shaders.saturating_mul(power(value, 4)),
            (Self::Raw(value), _) => value.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Intensity::*;

    #[test]
    fn intensity_scales_match_sgminer() {
        let list_nonce_counts = |name| {
            let algorithm = registry::find_algorithm(name).unwrap().info();
            [Exponent(8), PerShader(3), Raw(999), Exponent(u32::MAX)]
                .map(|i| i.to_nonce_count(algorithm, 10))
        };
        assert_eq!(list_nonce_counts("sha256d"), [1 << 8, 3 * 640, 999, u64::MAX]);
        assert_eq!(list_nonce_counts("keccak"), [1 << 23, 128 * 640, 999, u64::MAX]);
    }
}

//! CPU feature detection, and named feature levels.

/// A set of instruction-set extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features(u8);

impl Features {
    /// The baseline: no extensions.
    pub const NONE: Self = Self(0);
    /// AVX2 with BMI2, or NEON.
    pub const VECTORS: Self = Self(1);
    /// AES rounds on 128 bits.
    pub const AES: Self = Self(2);
    /// SHA-256 rounds.
    pub const SHA: Self = Self(4);
    /// AES rounds on whole vectors.
    pub const VAES: Self = Self(8);
    /// Galois-field instructions.
    pub const GFNI: Self = Self(16);
    /// AVX-512 F, BW, DQ and VL.
    pub const AVX512: Self = Self(32);
    /// AVX-512's byte permutations.
    pub const VBMI: Self = Self(64);

    /// Returns the features that are in `self` or `other`.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[cfg(target_arch = "x86_64")]
    fn detect() -> Self {
        use std::arch::is_x86_feature_detected as has;
        Self::from_detected([
            (Self::VECTORS, has!("avx2") && has!("bmi2")),
            (Self::AES, has!("aes")),
            (Self::SHA, has!("sha")),
            (Self::VAES, has!("vaes")),
            (Self::GFNI, has!("gfni")),
            (Self::AVX512, has!("avx512bw") && has!("avx512dq") && has!("avx512vl")),
            (Self::VBMI, has!("avx512vbmi")),
        ])
    }

    #[cfg(target_arch = "aarch64")]
    fn detect() -> Self {
        use std::arch::is_aarch64_feature_detected as has;
        Self::from_detected([(Self::VECTORS, has!("neon")), (Self::AES, has!("aes"))])
    }

    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    fn detect() -> Self {
        Self::from_detected([])
    }

    fn from_detected<const N: usize>(features: [(Self, bool); N]) -> Self {
        features
            .iter()
            .filter(|(_, present)| *present)
            .fold(Self::NONE, |set, (feature, _)| set.union(*feature))
    }

    fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// A named set of CPU features. A `Level` can be constructed only if this CPU supports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    name: &'static str,
    features: Features,
}

/// For each level: its name, the index of its base level, and the features that it adds.
const LEVELS: &[(&str, usize, Features)] = if cfg!(target_arch = "aarch64") {
    &[("scalar", 0, Features::NONE), ("neon", 0, Features::VECTORS), ("neon-aes", 1, Features::AES)]
} else {
    &[
        ("scalar", 0, Features::NONE),
        ("avx2", 0, Features::VECTORS),
        ("avx2-aes", 1, Features::AES),
        ("avx2-sha", 2, Features::SHA),
        ("avx2-vaes", 3, Features::VAES),
        ("avx2-gfni", 4, Features::GFNI),
        ("avx512", 2, Features::AVX512),
        ("avx512-gfni", 5, Features::AVX512.union(Features::VBMI)),
    ]
};

impl Level {
    /// The level of the [`Scalar`](crate::Scalar) backend.
    pub const SCALAR: Self = Self { name: "scalar", features: Features::NONE };

    /// Returns every level that this CPU supports, from scalar to the fastest.
    pub fn detect_available() -> Vec<Self> {
        let mut levels: Vec<Self> = Vec::new();
        for &(name, base, added) in LEVELS {
            let base = levels.get(base).map_or(Features::NONE, |level| level.features);
            levels.push(Self { name, features: base.union(added) });
        }
        let present = Features::detect();
        levels.retain(|level| present.contains(level.features));
        levels
    }

    /// Returns the fastest level that this CPU supports.
    pub fn detect_best() -> Self {
        Self::detect_available().pop().unwrap_or(Self::SCALAR)
    }

    /// `scalar`, `avx2`, `avx512-gfni`, `neon`, …
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether the level includes all of `features`.
    pub fn has_features(self, features: Features) -> bool {
        self.features.contains(features)
    }
}

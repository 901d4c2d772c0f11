//! The CPU features that RandomX uses.

use lanes::{Features, Level};

/// A subset of this CPU's features. A value is constructed only with features that the CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub struct Backend {
    /// Whether programs are JIT-compiled.
    pub(crate) uses_jit: bool,
    pub(crate) aes: bool,
    /// AVX2 with BMI2.
    pub(crate) avx2: bool,
    pub(crate) avx512: bool,
    /// AES on 512-bit vectors.
    pub(crate) vaes: bool,
}

impl Backend {
    /// The interpreter, with table-based AES.
    pub const REFERENCE: Self =
        Self { uses_jit: false, aes: false, avx2: false, avx512: false, vaes: false };

    /// Returns the backend for `level`. The best level enables every feature of the CPU, because
    /// CPUs without AVX2 have only the scalar level.
    pub fn for_level(level: Level) -> Self {
        let is_best = level == Level::detect_best();
        if !cfg!(target_arch = "x86_64") || level == Level::SCALAR && !is_best {
            return Self::REFERENCE;
        }
        let avx512 = level.has_features(Features::AVX512);
        Self {
            uses_jit: true,
            aes: level.has_features(Features::AES) || is_best && has_x86_aes(),
            avx2: level.has_features(Features::VECTORS),
            avx512,
            vaes: avx512 && level.has_features(Features::VAES),
        }
    }

    /// Returns each distinct backend that this CPU supports, [`Self::REFERENCE`] first.
    pub fn detect_available() -> Vec<Self> {
        let baseline = Self { uses_jit: cfg!(target_arch = "x86_64"), ..Self::REFERENCE };
        let mut backends = vec![Self::REFERENCE, baseline];
        backends.extend(Level::detect_available().into_iter().skip(1).map(Self::for_level));
        backends.dedup();
        backends
    }
}

fn has_x86_aes() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("aes");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

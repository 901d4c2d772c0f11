//! A stage's entry point: the one function in which a backend's target features are enabled.
#![allow(unsafe_code)]

use crate::{Backend, Batch, Features, Level, Scalar};
#[allow(unused_imports, reason = "other targets have only the scalar backend")]
use crate::{Features as F, simd::*};

/// Runs primitive `P` over a batch, on backend `B`.
pub trait BatchRunner<B, P> {
    /// The primitive's run-time parameters.
    type Parameters;
    /// The number of lanes that it hashes at a time.
    const LANES: usize;

    /// Hashes `batch`. An implementation must be marked [`lane`](crate::lane).
    fn run(backend: B, batch: &mut Batch, parameters: &Self::Parameters);
}

/// A CPU backend for which a [`BatchRunner`] can be compiled.
pub trait CompileTarget: Backend {
    /// Instantiates `R` for primitive `P` on this backend.
    fn compile<R: BatchRunner<Self, P>, P>() -> CompiledVariant<R::Parameters>;
}

/// Machine code that requires certain CPU features, and takes parameters of type `T`.
#[derive(Clone, Copy)]
pub struct CompiledVariant<T> {
    required_features: Features,
    lane_count: usize,
    entry: unsafe fn(&mut Batch, &T),
}

/// A [`CompiledVariant`] whose required features this CPU has.
#[derive(Clone, Copy)]
pub struct SupportedVariant<T>(CompiledVariant<T>);

impl<T> CompiledVariant<T> {
    /// Returns this variant if `level` has the features that it requires.
    pub fn check_support(self, level: Level) -> Option<SupportedVariant<T>> {
        level.has_features(self.required_features).then_some(SupportedVariant(self))
    }
}

impl<T> SupportedVariant<T> {
    /// The number of lanes that it hashes at a time.
    pub fn lane_count(self) -> usize {
        self.0.lane_count
    }

    /// Hashes the lanes of `batch`.
    pub fn run(self, batch: &mut Batch, parameters: &T) {
        // SAFETY: `check_support` verified that a level, and so this CPU, has the entry's features.
        unsafe { (self.0.entry)(batch, parameters) }
    }
}

/// An instruction set whose target features can be enabled for one function.
pub trait TargetFeatures: Copy {
    /// Calls `body` from a separate function in which the target features are enabled.
    fn call_with_features<T>(self, body: impl FnOnce() -> T) -> T;
}

macro_rules! targets {
    ($(
        $isa:ty = $token:expr, $enable:literal, $required_features:expr => $($entry:ident: $backend:ident$(<$lanes:literal>)?),+;
    )*) => {
        /// Entry points are methods of the primitive, because the compiler then gives each
        /// primitive its own codegen unit, and builds them in parallel.
        trait EntryPoints: Sized {
            fn scalar<R: BatchRunner<Scalar, Self>>(batch: &mut Batch, parameters: &R::Parameters) {
                R::run(Scalar, batch, parameters);
            }
            $($(
                #[target_feature(enable = $enable)]
                unsafe fn $entry<R: BatchRunner<$backend<$isa $(, $lanes)?>, Self>>(
                    batch: &mut Batch,
                    parameters: &R::Parameters,
                ) {
                    R::run($backend($token), batch, parameters);
                }
            )+)*
        }

        $(
            $(impl CompileTarget for $backend<$isa $(, $lanes)?> {
                fn compile<R: BatchRunner<Self, P>, P>() -> CompiledVariant<R::Parameters> {
                    let required_features =
                        $required_features.into_iter().fold(Features::VECTORS, Features::union);
                    let entry = P::$entry::<R>;
                    CompiledVariant { required_features, lane_count: R::LANES, entry }
                }
            })+

            impl TargetFeatures for $isa {
                #[inline(always)]
                fn call_with_features<T>(self, body: impl FnOnce() -> T) -> T {
                    #[target_feature(enable = $enable)]
                    #[inline]
                    fn call_enabled<T>(body: impl FnOnce() -> T) -> T {
                        body()
                    }
                    // SAFETY: `self` was constructed by an entry point that has these features
                    // enabled.
                    unsafe { call_enabled(body) }
                }
            }
        )*
    };
}

impl<P> EntryPoints for P {}

impl CompileTarget for Scalar {
    fn compile<R: BatchRunner<Self, P>, P>() -> CompiledVariant<R::Parameters> {
        CompiledVariant {
            required_features: Features::NONE,
            lane_count: R::LANES,
            entry: P::scalar::<R>,
        }
    }
}

#[cfg(target_arch = "x86_64")]
targets! {
    Sse<false> = Sse(()), "avx2,bmi2,aes", [F::AES] => one_lane: Interleaved<1>, two_lanes: Interleaved<2>, four_lanes: Interleaved<4>;
    Sse<true> = Sse(()), "sse4.1,aes,sha", [F::AES, F::SHA] => sha: Simd;
    Avx2<false, false, false> = Avx2(()), "avx2", [] => avx2: Simd;
    Avx2<true, false, false> = Avx2(()), "avx2,aes", [F::AES] => avx2_aes: Simd;
    Avx2<true, true, false> = Avx2(()), "avx2,vaes", [F::AES, F::VAES] => avx2_vaes: Simd;
    Avx2<true, true, true> = Avx2(()), "avx2,vaes,gfni", [F::AES, F::VAES, F::GFNI] => avx2_gfni: Simd;
    Avx512<false> = Avx512(()), "avx512bw,avx512dq,avx512vl", [F::AVX512] => avx512: Simd;
    Avx512<true> = Avx512(()), "avx512bw,avx512dq,avx512vl,avx512vbmi,vaes,gfni",
        [F::AES, F::AVX512, F::VBMI, F::VAES, F::GFNI] => avx512_gfni: Simd;
}

#[cfg(target_arch = "aarch64")]
targets! {
    Neon<false> = Neon(()), "neon", [] => neon: Simd;
    Neon<true> = Neon(()), "neon,aes", [F::AES] => neon_aes: Simd, one_lane: Interleaved<1>, two_lanes: Interleaved<2>, four_lanes: Interleaved<4>;
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
targets! {}

/// Compiles `$runner` of `$primitive` for a family of SIMD backends, the fastest first, and pushes
/// the results on `$list`. A number selects that many interleaved lanes.
#[macro_export]
macro_rules! compile {
    ($list:ident, $runner:ty, $primitive:ty, words) => {
        $crate::compile!(@each $list, $runner, $primitive,
            "x86_64" Avx512<false>, "x86_64" Avx2<false, false, false>, "aarch64" Neon<false>);
    };
    ($list:ident, $runner:ty, $primitive:ty, short_words) => {
        $crate::compile!(@each $list, $runner, $primitive,
            "x86_64" Avx2<false, false, false>, "aarch64" Neon<false>);
    };
    ($list:ident, $runner:ty, $primitive:ty, avx512) => {
        $crate::compile!(@each $list, $runner, $primitive, "x86_64" Avx512<false>);
    };
    ($list:ident, $runner:ty, $primitive:ty, aes) => {
        $crate::compile!(@each $list, $runner, $primitive,
            "x86_64" Avx512<true>, "x86_64" Avx2<true, true, true>,
            "x86_64" Avx2<true, true, false>, "x86_64" Avx2<true, false, false>,
            "aarch64" Neon<true>);
    };
    ($list:ident, $runner:ty, $primitive:ty, sha) => {
        $crate::compile!(@each $list, $runner, $primitive, "x86_64" Sse<true>);
    };
    ($list:ident, $runner:ty, $primitive:ty, $lanes:literal) => {{
        #[cfg(target_arch = "x86_64")]
        type Isa = $crate::simd::Sse<false>;
        #[cfg(target_arch = "aarch64")]
        type Isa = $crate::simd::Neon<true>;
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        $list.push(
            <$crate::simd::Interleaved<Isa, $lanes> as $crate::CompileTarget>::compile::<$runner, $primitive>(),
        );
    }};
    ($list:ident, $runner:ty, $primitive:ty, scalar) => {
        $list.push(<$crate::Scalar as $crate::CompileTarget>::compile::<$runner, $primitive>());
    };
    (@each $list:ident, $runner:ty, $primitive:ty, $($arch:literal $isa:ident<$($flag:literal),*>),*) => {$(
        #[cfg(target_arch = $arch)]
        $list.push(
            <$crate::Simd<$crate::simd::$isa<$($flag),*>> as $crate::CompileTarget>::compile::<$runner, $primitive>(),
        );
    )*};
}

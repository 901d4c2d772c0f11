//! Backends with one nonce per vector element.
//!
//! An instruction set supplies a few register operations ([`Isa`]). Words, blocks, bytes and
//! scratch memory are implemented on top of those, once for all instruction sets.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod blocks;
mod interleaved;
mod isa;
mod memory;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod sse;
mod wide;
mod words;

pub use interleaved::Interleaved;
pub use isa::{AesIsa, ComparisonIsa, Isa};
#[cfg(target_arch = "aarch64")]
pub use neon::Neon;
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512, sse::Sse};

/// The backend for instruction set `I`. Only a [`crate::SupportedVariant`] constructs one.
#[derive(Clone, Copy, Debug)]
pub struct Simd<I>(pub(crate) I);

//! The dot products of AVX2, AVX-512 VNNI and NEON.
//!
//! Each type here is instantiated only inside a function that enables its CPU features, so a value
//! of it proves that they are present.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
#[cfg(target_arch = "aarch64")]
use std::arch::{aarch64::*, asm, is_aarch64_feature_detected};
use std::mem::transmute;

use adit_core::Level;
use lanes::Features;

use super::kernel::{DotProduct, PanelKernel, multiply_panels};
use super::panel::PanelWords;

/// Creates the kernel of `$instructions` if `$is_supported`, which must imply `$features`.
macro_rules! create_kernel {
    ($name:literal, $instructions:ident, $block_width:literal, $features:literal, $is_supported:expr) => {{
        #[target_feature(enable = $features)]
        fn multiply(
            rows: &[PanelWords],
            columns: &[PanelWords],
            column_count: usize,
            step_length: usize,
            sums_xors: &mut [PanelWords],
        ) {
            multiply_panels::<_, $block_width>(
                $instructions,
                rows,
                columns,
                column_count,
                step_length,
                sums_xors,
            );
        }
        $is_supported.then_some(PanelKernel {
            name: $name,
            column_bias: $instructions::COLUMN_BIAS,
            multiply: |rows, columns, column_count, step_length, sums_xors| {
                // SAFETY: the kernel is returned only if the CPU has the function's features.
                unsafe { multiply(rows, columns, column_count, step_length, sums_xors) }
            },
        })
    }};
}

/// Implements the conversions of [`DotProduct`] for a vector type of 64 bytes.
macro_rules! define_vector {
    ($vector:ty) => {
        type Vector = $vector;

        #[inline(always)]
        fn load_vector(self, words: &PanelWords) -> $vector {
            // SAFETY: both types are 64 bytes of integers.
            unsafe { transmute::<PanelWords, $vector>(*words) }
        }

        #[inline(always)]
        fn store_vector(self, vector: $vector) -> PanelWords {
            // SAFETY: both types are 64 bytes of integers.
            unsafe { transmute::<$vector, PanelWords>(vector) }
        }
    };
}

/// Returns the vector kernels that `level` permits and the CPU supports, the fastest last.
pub(super) fn list_kernels(level: Level) -> impl Iterator<Item = PanelKernel> {
    let has_vectors = level.has_features(Features::VECTORS);
    #[cfg(target_arch = "x86_64")]
    let kernels = {
        let has_vnni =
            level.has_features(Features::AVX512) && is_x86_feature_detected!("avx512vnni");
        [
            create_kernel!("avx2", Avx2, 4, "avx2", has_vectors),
            create_kernel!("avx512-vnni", Avx512Vnni, 16, "avx512f,avx512vnni", has_vnni),
        ]
    };
    #[cfg(target_arch = "aarch64")]
    let kernels = {
        let has_dot_product = has_vectors && is_aarch64_feature_detected!("dotprod");
        [create_kernel!("neon-dotprod", NeonDotProduct, 4, "neon,dotprod", has_dot_product)]
    };
    kernels.into_iter().flatten()
}

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
struct Avx2;

#[cfg(target_arch = "x86_64")]
impl DotProduct for Avx2 {
    define_vector!([__m256i; 2]);

    /// The instruction multiplies unsigned by signed bytes, and saturates sums of two at 16 bits.
    /// Moving the column's signs to the rows keeps those below 2 × 127².
    #[inline(always)]
    fn add_products(self, mut sums: Self::Vector, rows: Self::Vector, column: u32) -> Self::Vector {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let column = _mm256_set1_epi32(column.cast_signed());
            let magnitudes = _mm256_abs_epi8(column);
            for half in 0..2 {
                let pairs = _mm256_maddubs_epi16(magnitudes, _mm256_sign_epi8(rows[half], column));
                let products = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
                sums[half] = _mm256_add_epi32(sums[half], products);
            }
        }
        sums
    }
}

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
struct Avx512Vnni;

#[cfg(target_arch = "x86_64")]
impl DotProduct for Avx512Vnni {
    define_vector!(__m512i);
    const COLUMN_BIAS: u32 = super::panel::SIGN_BITS;

    #[inline(always)]
    fn add_products(self, sums: __m512i, rows: __m512i, column: u32) -> __m512i {
        // SAFETY: `self` proves AVX-512 F and VNNI.
        unsafe { _mm512_dpbusd_epi32(sums, _mm512_set1_epi32(column.cast_signed()), rows) }
    }
}

#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy)]
struct NeonDotProduct;

#[cfg(target_arch = "aarch64")]
impl DotProduct for NeonDotProduct {
    define_vector!([uint32x4_t; 4]);

    #[inline(always)]
    fn add_products(self, mut sums: Self::Vector, rows: Self::Vector, column: u32) -> Self::Vector {
        for quarter in 0..4 {
            // SAFETY: `self` proves NEON and its dot product extension.
            sums[quarter] =
                unsafe { add_signed_products(sums[quarter], rows[quarter], vdupq_n_u32(column)) };
        }
        sums
    }
}

/// `vdotq_s32`, which the Rust of the cross checks does not have.
#[cfg(target_arch = "aarch64")]
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn add_signed_products(mut sums: uint32x4_t, rows: uint32x4_t, column: uint32x4_t) -> uint32x4_t {
    // SAFETY: the instruction uses only its register operands, and its feature is enabled.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {rows:v}.16b, {column:v}.16b",
            sums = inout(vreg) sums,
            rows = in(vreg) rows,
            column = in(vreg) column,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

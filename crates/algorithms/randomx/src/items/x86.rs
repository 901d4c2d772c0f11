//! Computes batches of dataset items with AVX2 and AVX-512.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use crate::backend::Backend;
use crate::items::generator::{BATCH_ITEMS, ItemGenerator, Row};
use crate::memory::Line;
use crate::x86::simd::cast_vector;

pub(crate) fn compute_simd_batch(
    generator: ItemGenerator,
    backend: Backend,
    first_index: u64,
    items: &mut [Line; BATCH_ITEMS],
) {
    assert!(backend.avx2);
    match backend.avx512 {
        // SAFETY: the backend has these instructions.
        true => unsafe { compute_batch_avx512(generator, first_index, items) },
        // SAFETY: as asserted.
        false => unsafe { compute_batch_avx2(generator, first_index, items) },
    }
}

/// Defines a function that computes a batch. The compiler vectorises everything except the high
/// multiplications, which are composed here from four 32-bit products.
macro_rules! define_compute_batch {
    ($name:ident, $features:literal, $vector:ty, $words:literal,
     $mul:ident, $add:ident, $sub:ident, $and:ident, $shift:ident) => {
        #[target_feature(enable = $features)]
        fn $name(generator: ItemGenerator, first_index: u64, items: &mut [Line; BATCH_ITEMS]) {
            let (zero, low_half): ($vector, $vector) =
                (cast_vector([0u64; $words]), cast_vector([u64::from(u32::MAX); $words]));
            let multiply_high = |a: $vector, b: $vector| {
                let (a_high, b_high) = ($shift::<32>(a), $shift::<32>(b));
                let first_sum = $add($mul(a_high, b), $shift::<32>($mul(a, b)));
                let second_sum = $add($mul(a, b_high), $and(first_sum, low_half));
                $add($add($mul(a_high, b_high), $shift::<32>(first_sum)), $shift::<32>(second_sum))
            };
            // Interpreted as unsigned, a negative factor is 2^64 too large.
            let sign_correction = |a, b| $and($sub(zero, $shift::<63>(a)), b);
            generator.compute_items(
                first_index,
                items,
                |row: &mut Row<BATCH_ITEMS>, source, is_signed| {
                    let sources = source.0.as_chunks::<$words>().0;
                    for (value, &source) in
                        row.0.as_chunks_mut::<$words>().0.iter_mut().zip(sources)
                    {
                        let (a, b) = (cast_vector(*value), cast_vector(source));
                        *value = cast_vector(match is_signed {
                            true => $sub(
                                multiply_high(a, b),
                                $add(sign_correction(a, b), sign_correction(b, a)),
                            ),
                            false => multiply_high(a, b),
                        });
                    }
                },
            );
        }
    };
}

#[rustfmt::skip]
define_compute_batch!(compute_batch_avx2, "avx2,bmi2", __m256i, 4,
    _mm256_mul_epu32, _mm256_add_epi64, _mm256_sub_epi64, _mm256_and_si256, _mm256_srli_epi64);
#[rustfmt::skip]
define_compute_batch!(compute_batch_avx512, "avx512f,avx512dq,avx512vl", __m512i, 8,
    _mm512_mul_epu32, _mm512_add_epi64, _mm512_sub_epi64, _mm512_and_si512, _mm512_srli_epi64);

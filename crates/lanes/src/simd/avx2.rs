//! AVX2.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::isa::{
    AesIsa, ComparisonIsa, GFNI_AES_MATRIX, INVERSE_SHIFT_ROWS, Isa, compute_gfni_matrix,
    gf_multiply_by_nibbles, intrinsics,
};
use crate::Row;
use crate::compiled::TargetFeatures;

/// AVX2, with the extensions whose const parameters are true.
#[derive(Clone, Copy, Debug)]
pub struct Avx2<const AES: bool, const VAES: bool, const GFNI: bool>(pub(crate) ());

impl<const AES: bool, const VAES: bool, const GFNI: bool> Isa for Avx2<AES, VAES, GFNI>
where
    Self: TargetFeatures,
{
    type Register = __m256i;
    const CHUNK_COUNT: usize = 2;

    intrinsics! {
        splat32(value: u32) = _mm256_set1_epi32(value as i32);
        splat64(value: u64) = _mm256_set1_epi64x(value as i64);
        load(words: &[u32]) = _mm256_loadu_si256(words[..8].as_ptr().cast());
        store(a, words: &mut [u32]) -> () = _mm256_storeu_si256(words[..8].as_mut_ptr().cast(), a);
        load_widened(words: &[u32]) =
            _mm256_cvtepu32_epi64(_mm_loadu_si128(words[..4].as_ptr().cast()));
        store_narrowed(a, words: &mut [u32]) -> () = {
            let low = _mm256_permutevar8x32_epi32(a, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0));
            _mm_storeu_si128(words[..4].as_mut_ptr().cast(), _mm256_castsi256_si128(low));
        };
        join_chunks(chunks: [[u8; 16]; 4]) = {
            let [low, high, ..] = transmute::<[[u8; 16]; 4], [__m128i; 4]>(chunks);
            _mm256_set_m128i(high, low)
        };
        split_chunks(a) -> [[u8; 16]; 4] = {
            let (low, high) = (_mm256_castsi256_si128(a), _mm256_extracti128_si256::<1>(a));
            transmute::<[__m128i; 4], [[u8; 16]; 4]>([low, high, low, high])
        };
        read_blocks(rows: &[Row], lane: usize) = {
            let pairs = _mm256_setr_epi64x(
                rows[0].0[lane..lane + 2].as_ptr().cast::<i64>().read_unaligned(),
                rows[1].0[lane..lane + 2].as_ptr().cast::<i64>().read_unaligned(),
                rows[2].0[lane..lane + 2].as_ptr().cast::<i64>().read_unaligned(),
                rows[3].0[lane..lane + 2].as_ptr().cast::<i64>().read_unaligned(),
            );
            _mm256_permutevar8x32_epi32(pairs, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7))
        };
        write_blocks(a, rows: &mut [Row], lane: usize) -> () = {
            let pairs = _mm256_permutevar8x32_epi32(a, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            let pairs = transmute::<__m256i, [[u32; 2]; 4]>(pairs);
            for row in 0..4 {
                rows[row].0.as_chunks_mut().0[lane / 2] = pairs[row];
            }
        };
        and(a, b) = _mm256_and_si256(a, b);
        or(a, b) = _mm256_or_si256(a, b);
        xor(a, b) = _mm256_xor_si256(a, b);
        add32(a, b) = _mm256_add_epi32(a, b);
        add64(a, b) = _mm256_add_epi64(a, b);
        sub32(a, b) = _mm256_sub_epi32(a, b);
        sub64(a, b) = _mm256_sub_epi64(a, b);
        mul32(a, b) = _mm256_mullo_epi32(a, b);
        mul_even32(a, b) = _mm256_mul_epu32(a, b);
        shl32(a, bits: u32) = _mm256_sllv_epi32(a, _mm256_set1_epi32(bits as i32));
        shl64(a, bits: u32) = _mm256_sllv_epi64(a, _mm256_set1_epi64x(bits.into()));
        shr32(a, bits: u32) = _mm256_srlv_epi32(a, _mm256_set1_epi32(bits as i32));
        shr64(a, bits: u32) = _mm256_srlv_epi64(a, _mm256_set1_epi64x(bits.into()));
        shr32_signed(a, bits: u32) = _mm256_srav_epi32(a, _mm256_set1_epi32(bits as i32));
        shuffle_bytes(a, indices) = _mm256_shuffle_epi8(a, indices);
        zip32(a, b) -> [__m256i; 2] = [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)];
        zip64(a, b) -> [__m256i; 2] = [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)];
        extract_words(a, b, start: usize) = match start {
            1 => _mm256_alignr_epi8::<4>(b, a),
            2 => _mm256_alignr_epi8::<8>(b, a),
            _ => _mm256_alignr_epi8::<12>(b, a),
        };
        lookup16(table: &[u32; 16], indices) = {
            let [low, high] = transmute::<[u32; 16], [__m256; 2]>(*table);
            _mm256_castps_si256(_mm256_blendv_ps(
                _mm256_permutevar8x32_ps(low, indices),
                _mm256_permutevar8x32_ps(high, indices),
                _mm256_castsi256_ps(_mm256_slli_epi32::<28>(indices)),
            ))
        };
    }
}

impl ComparisonIsa for Avx2<false, false, false> {
    intrinsics! {
        less_than64(a, b) = {
            let sign = _mm256_set1_epi64x(i64::MIN);
            _mm256_cmpgt_epi64(_mm256_xor_si256(b, sign), _mm256_xor_si256(a, sign))
        };
    }
}

impl<const VAES: bool, const GFNI: bool> AesIsa for Avx2<true, VAES, GFNI>
where
    Self: TargetFeatures,
{
    intrinsics! {
        aes_round(a, key) = if const { VAES } {
            _mm256_aesenc_epi128(a, key)
        } else {
            _mm256_set_m128i(
                _mm_aesenc_si128(_mm256_extracti128_si256::<1>(a), _mm256_extracti128_si256::<1>(key)),
                _mm_aesenc_si128(_mm256_castsi256_si128(a), _mm256_castsi256_si128(key)),
            )
        };
        aes_sbox(a) = if const { GFNI } {
            _mm256_gf2p8affineinv_epi64_epi8::<0x63>(a, _mm256_set1_epi64x(GFNI_AES_MATRIX as i64))
        } else {
            let unshift = _mm256_broadcastsi128_si256(transmute::<[u8; 16], __m128i>(INVERSE_SHIFT_ROWS));
            let a = _mm256_shuffle_epi8(a, unshift);
            if const { VAES } {
                _mm256_aesenclast_epi128(a, _mm256_setzero_si256())
            } else {
                _mm256_set_m128i(
                    _mm_aesenclast_si128(_mm256_extracti128_si256::<1>(a), _mm_setzero_si128()),
                    _mm_aesenclast_si128(_mm256_castsi256_si128(a), _mm_setzero_si128()),
                )
            }
        };
    }

    #[inline(always)]
    fn gf_multiply<const FACTOR: u8, const POLYNOMIAL: u8>(self, a: __m256i) -> __m256i {
        if const { GFNI } {
            let matrix = self.splat64(const { compute_gfni_matrix(FACTOR, POLYNOMIAL) });
            // SAFETY: `self` proves that the CPU has GFNI.
            unsafe { _mm256_gf2p8affine_epi64_epi8::<0>(a, matrix) }
        } else if const { FACTOR == 2 } {
            // SAFETY: `self` proves that the CPU has AVX2.
            unsafe {
                let carries = _mm256_cmpgt_epi8(_mm256_setzero_si256(), a);
                let reduction = _mm256_and_si256(carries, _mm256_set1_epi8(POLYNOMIAL as i8));
                _mm256_xor_si256(_mm256_add_epi8(a, a), reduction)
            }
        } else {
            gf_multiply_by_nibbles::<Self, FACTOR, POLYNOMIAL>(self, a)
        }
    }
}

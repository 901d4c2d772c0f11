//! AVX-512.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::isa::{AesIsa, ComparisonIsa, GFNI_AES_MATRIX, Isa, compute_gfni_matrix, intrinsics};
use crate::compiled::TargetFeatures;
use crate::{Row, array, lane};

/// AVX-512 F, BW, DQ and VL; with `GFNI` also VAES, GFNI and VBMI.
#[derive(Clone, Copy, Debug)]
pub struct Avx512<const GFNI: bool>(pub(crate) ());

const TRANSPOSE: [u32; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];

impl<const GFNI: bool> Isa for Avx512<GFNI>
where
    Self: TargetFeatures,
{
    type Register = __m512i;
    const CHUNK_COUNT: usize = 4;

    intrinsics! {
        splat32(value: u32) = _mm512_set1_epi32(value as i32);
        splat64(value: u64) = _mm512_set1_epi64(value as i64);
        load(words: &[u32]) = _mm512_loadu_si512(words[..16].as_ptr().cast());
        store(a, words: &mut [u32]) -> () = _mm512_storeu_si512(words[..16].as_mut_ptr().cast(), a);
        load_widened(words: &[u32]) =
            _mm512_cvtepu32_epi64(_mm256_loadu_si256(words[..8].as_ptr().cast()));
        store_narrowed(a, words: &mut [u32]) -> () =
            _mm256_storeu_si256(words[..8].as_mut_ptr().cast(), _mm512_cvtepi64_epi32(a));
        join_chunks(chunks: [[u8; 16]; 4]) = {
            let [a, b, c, d] = transmute::<[[u8; 16]; 4], [__m128i; 4]>(chunks);
            let low = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(a), b);
            _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(low, c), d)
        };
        split_chunks(a) -> [[u8; 16]; 4] = transmute::<[__m128i; 4], [[u8; 16]; 4]>([
            _mm512_castsi512_si128(a),
            _mm512_extracti32x4_epi32::<1>(a),
            _mm512_extracti32x4_epi32::<2>(a),
            _mm512_extracti32x4_epi32::<3>(a),
        ]);
        and(a, b) = _mm512_and_si512(a, b);
        or(a, b) = _mm512_or_si512(a, b);
        xor(a, b) = _mm512_xor_si512(a, b);
        add32(a, b) = _mm512_add_epi32(a, b);
        add64(a, b) = _mm512_add_epi64(a, b);
        sub32(a, b) = _mm512_sub_epi32(a, b);
        sub64(a, b) = _mm512_sub_epi64(a, b);
        mul32(a, b) = _mm512_mullo_epi32(a, b);
        mul_even32(a, b) = _mm512_mul_epu32(a, b);
        shl32(a, bits: u32) = _mm512_sllv_epi32(a, _mm512_set1_epi32(bits as i32));
        shl64(a, bits: u32) = _mm512_sllv_epi64(a, _mm512_set1_epi64(bits.into()));
        shr32(a, bits: u32) = _mm512_srlv_epi32(a, _mm512_set1_epi32(bits as i32));
        shr64(a, bits: u32) = _mm512_srlv_epi64(a, _mm512_set1_epi64(bits.into()));
        shr32_signed(a, bits: u32) = _mm512_srav_epi32(a, _mm512_set1_epi32(bits as i32));
        rotl32(a, bits: u32) = _mm512_rolv_epi32(a, _mm512_set1_epi32(bits as i32));
        rotl64(a, bits: u32) = _mm512_rolv_epi64(a, _mm512_set1_epi64(bits.into()));
        select_bits(mask, a, b) = _mm512_ternarylogic_epi32::<0xca>(mask, a, b);
        majority(a, b, c) = _mm512_ternarylogic_epi32::<0xe8>(a, b, c);
        shuffle_bytes(a, indices) = _mm512_shuffle_epi8(a, indices);
        zip32(a, b) -> [__m512i; 2] = [_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)];
        zip64(a, b) -> [__m512i; 2] = [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)];
        extract_words(a, b, start: usize) = match start {
            1 => _mm512_alignr_epi8::<4>(b, a),
            2 => _mm512_alignr_epi8::<8>(b, a),
            _ => _mm512_alignr_epi8::<12>(b, a),
        };
        lookup16(table: &[u32; 16], indices) =
            _mm512_permutexvar_epi32(indices, transmute::<[u32; 16], __m512i>(*table));
    }

    #[lane]
    fn read_blocks(self, rows: &[Row], lane: usize) -> __m512i {
        let chunks = array(|row| bytemuck::cast(rows[row].0.as_chunks::<4>().0[lane / 4]));
        self.transpose(self.join_chunks(chunks))
    }

    #[lane]
    fn write_blocks(self, a: __m512i, rows: &mut [Row], lane: usize) {
        let chunks: [[u32; 4]; 4] = bytemuck::cast(self.split_chunks(self.transpose(a)));
        for row in 0..4 {
            rows[row].0.as_chunks_mut().0[lane / 4] = chunks[row];
        }
    }
}

impl<const GFNI: bool> Avx512<GFNI> {
    intrinsics! {
        transpose(a: __m512i) -> __m512i =
            _mm512_permutexvar_epi32(transmute::<[u32; 16], __m512i>(TRANSPOSE), a);
    }
}

impl ComparisonIsa for Avx512<false> {
    intrinsics! {
        less_than64(a, b) = _mm512_movm_epi64(_mm512_cmplt_epu64_mask(a, b));
    }
}

impl AesIsa for Avx512<true> {
    intrinsics! {
        aes_round(a, key) = _mm512_aesenc_epi128(a, key);
        aes_sbox(a) =
            _mm512_gf2p8affineinv_epi64_epi8::<0x63>(a, _mm512_set1_epi64(GFNI_AES_MATRIX as i64));
    }

    #[inline(always)]
    fn gf_multiply<const FACTOR: u8, const POLYNOMIAL: u8>(self, a: __m512i) -> __m512i {
        let matrix = self.splat64(const { compute_gfni_matrix(FACTOR, POLYNOMIAL) });
        // SAFETY: `self` proves that the CPU has GFNI.
        unsafe { _mm512_gf2p8affine_epi64_epi8::<0>(a, matrix) }
    }
}

//! 128-bit registers: for interleaved lanes, and for the SHA instructions, which are slow when
//! mixed with wider instructions.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Simd;
use super::blocks::SimdBlock;
use super::isa::{AesIsa, INVERSE_SHIFT_ROWS, Isa, intrinsics};
use crate::ShaBackend;
use crate::compiled::TargetFeatures;

/// SSE4.1 and AES-NI; with `SHA` also the SHA instructions.
#[derive(Clone, Copy, Debug)]
pub struct Sse<const SHA: bool>(pub(crate) ());

impl<const SHA: bool> Isa for Sse<SHA>
where
    Self: TargetFeatures,
{
    type Register = __m128i;
    const CHUNK_COUNT: usize = 1;

    intrinsics! {
        splat32(value: u32) = _mm_set1_epi32(value as i32);
        splat64(value: u64) = _mm_set1_epi64x(value as i64);
        load(words: &[u32]) = _mm_loadu_si128(words[..4].as_ptr().cast());
        store(a, words: &mut [u32]) -> () = _mm_storeu_si128(words[..4].as_mut_ptr().cast(), a);
        load_widened(words: &[u32]) = _mm_set_epi64x(words[1].into(), words[0].into());
        store_narrowed(a, words: &mut [u32]) -> () =
            _mm_storel_epi64(words[..2].as_mut_ptr().cast(), _mm_shuffle_epi32::<0x08>(a));
        join_chunks(chunks: [[u8; 16]; 4]) = transmute::<[u8; 16], __m128i>(chunks[0]);
        split_chunks(a) -> [[u8; 16]; 4] = [transmute::<__m128i, [u8; 16]>(a); 4];
        and(a, b) = _mm_and_si128(a, b);
        or(a, b) = _mm_or_si128(a, b);
        xor(a, b) = _mm_xor_si128(a, b);
        add32(a, b) = _mm_add_epi32(a, b);
        add64(a, b) = _mm_add_epi64(a, b);
        sub32(a, b) = _mm_sub_epi32(a, b);
        sub64(a, b) = _mm_sub_epi64(a, b);
        mul32(a, b) = _mm_mullo_epi32(a, b);
        mul_even32(a, b) = _mm_mul_epu32(a, b);
        shl32(a, bits: u32) = _mm_sll_epi32(a, _mm_cvtsi32_si128(bits as i32));
        shl64(a, bits: u32) = _mm_sll_epi64(a, _mm_cvtsi32_si128(bits as i32));
        shr32(a, bits: u32) = _mm_srl_epi32(a, _mm_cvtsi32_si128(bits as i32));
        shr64(a, bits: u32) = _mm_srl_epi64(a, _mm_cvtsi32_si128(bits as i32));
        shr32_signed(a, bits: u32) = _mm_sra_epi32(a, _mm_cvtsi32_si128(bits as i32));
        shuffle_bytes(a, indices) = _mm_shuffle_epi8(a, indices);
        zip32(a, b) -> [__m128i; 2] = [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)];
        zip64(a, b) -> [__m128i; 2] = [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)];
        extract_words(a, b, start: usize) = match start {
            1 => _mm_alignr_epi8::<4>(b, a),
            2 => _mm_alignr_epi8::<8>(b, a),
            _ => _mm_alignr_epi8::<12>(b, a),
        };
    }
}

impl<const SHA: bool> AesIsa for Sse<SHA>
where
    Self: TargetFeatures,
{
    intrinsics! {
        aes_round(a, key) = _mm_aesenc_si128(a, key);
        aes_sbox(a) = _mm_aesenclast_si128(
            _mm_shuffle_epi8(a, transmute::<[u8; 16], __m128i>(INVERSE_SHIFT_ROWS)),
            _mm_setzero_si128(),
        );
    }
}

type Block = SimdBlock<Sse<true>>;

/// The instructions hold the state as (f, e, b, a) and (h, g, d, c).
impl ShaBackend for Simd<Sse<true>> {
    intrinsics! {
        sha256_rounds(state: &mut [Block; 2], input: Block) -> () = {
            let [abef, cdgh] = state;
            cdgh.0 = _mm_sha256rnds2_epu32(cdgh.0, abef.0, input.0);
            abef.0 = _mm_sha256rnds2_epu32(abef.0, cdgh.0, _mm_shuffle_epi32::<0x0e>(input.0));
        };
        sha256_schedule(last: [Block; 4]) -> Block = {
            let sum = _mm_add_epi32(
                _mm_sha256msg1_epu32(last[0].0, last[1].0),
                _mm_alignr_epi8::<4>(last[3].0, last[2].0),
            );
            last[0].with_register(_mm_sha256msg2_epu32(sum, last[3].0))
        };
        sha256_pack(state: [Block; 2]) -> [Block; 2] = {
            let badc = _mm_shuffle_epi32::<0xb1>(state[0].0);
            let fehg = _mm_shuffle_epi32::<0xb1>(state[1].0);
            [
                state[0].with_register(_mm_unpacklo_epi64(fehg, badc)),
                state[0].with_register(_mm_unpackhi_epi64(fehg, badc)),
            ]
        };
        sha256_unpack(state: [Block; 2]) -> [Block; 2] = {
            let efab = _mm_shuffle_epi32::<0xb1>(state[0].0);
            let ghcd = _mm_shuffle_epi32::<0xb1>(state[1].0);
            [
                state[0].with_register(_mm_unpackhi_epi64(efab, ghcd)),
                state[0].with_register(_mm_unpacklo_epi64(efab, ghcd)),
            ]
        };
    }
}

//! The AES passes with AES-NI and VAES.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use crate::aes::pass::{AesPass, AesRounds, GENERATOR_KEYS, prefetch_ahead};
use crate::backend::Backend;
use crate::memory::Line;
use crate::x86::simd::cast_vector;

pub(crate) fn run_hardware_pass(pass: AesPass, backend: Backend, lines: &mut [Line]) {
    assert!(backend.aes);
    match pass {
        AesPass::Scratchpad { fingerprint: Some(hash_state), generator: Some(generator_state) }
            if backend.vaes =>
        {
            // SAFETY: the backend has these instructions.
            unsafe { hash_and_fill_vaes(hash_state, generator_state, lines) }
        }
        // SAFETY: as asserted.
        _ => unsafe { run_aes_ni_pass(pass, lines) },
    }
}

#[target_feature(enable = "aes")]
fn run_aes_ni_pass(pass: AesPass, lines: &mut [Line]) {
    let rounds = AesRounds(|a, key| _mm_aesenc_si128(a, key), |a, key| _mm_aesdec_si128(a, key));
    pass.run_with(rounds, lines);
}

/// AesHash1R encrypts the columns that AesGenerator1R decrypts, and vice versa. So one vector holds
/// the four encrypted columns, and another the four decrypted ones.
#[target_feature(enable = "avx512f,vaes")]
fn hash_and_fill_vaes(hash_state: &mut Line, generator_state: &mut Line, lines: &mut [Line]) {
    let blend_columns =
        |even: __m512i, odd: __m512i| _mm512_mask_blend_epi64(0b1100_1100, even, odd);
    let keys = cast_vector(*GENERATOR_KEYS);
    let mut encrypted = blend_columns(cast_vector(*hash_state), cast_vector(*generator_state));
    let mut decrypted = blend_columns(cast_vector(*generator_state), cast_vector(*hash_state));
    for line in lines {
        prefetch_ahead(line);
        encrypted = _mm512_aesenc_epi128(encrypted, blend_columns(cast_vector(*line), keys));
        decrypted = _mm512_aesdec_epi128(decrypted, blend_columns(keys, cast_vector(*line)));
        *line = cast_vector(blend_columns(decrypted, encrypted));
    }
    (*hash_state, *generator_state) = (
        cast_vector(blend_columns(encrypted, decrypted)),
        cast_vector(blend_columns(decrypted, encrypted)),
    );
}

//! NEON.
#![allow(unsafe_code)]

use std::arch::aarch64::*;
use std::mem::transmute;

use super::isa::{AesIsa, ComparisonIsa, INVERSE_SHIFT_ROWS, Isa, intrinsics};
use crate::compiled::TargetFeatures;

/// NEON; with `AES` also the AES instructions.
#[derive(Clone, Copy, Debug)]
pub struct Neon<const AES: bool>(pub(crate) ());

/// Applies an intrinsic on 64-bit elements to registers of 32-bit ones.
macro_rules! as_u64 {
    ($intrinsic:ident($($register:expr),* $(; $count:expr)?)) => {
        vreinterpretq_u32_u64($intrinsic($(vreinterpretq_u64_u32($register)),* $(, $count)?))
    };
}

/// Applies an intrinsic on bytes to registers of 32-bit elements.
macro_rules! as_u8 {
    ($intrinsic:ident($($register:expr),*)) => {
        vreinterpretq_u32_u8($intrinsic($(vreinterpretq_u8_u32($register)),*))
    };
}

impl<const AES: bool> Isa for Neon<AES>
where
    Self: TargetFeatures,
{
    type Register = uint32x4_t;
    const CHUNK_COUNT: usize = 1;

    intrinsics! {
        splat32(value: u32) = vdupq_n_u32(value);
        splat64(value: u64) = vreinterpretq_u32_u64(vdupq_n_u64(value));
        load(words: &[u32]) = vld1q_u32(words[..4].as_ptr());
        store(a, words: &mut [u32]) -> () = vst1q_u32(words[..4].as_mut_ptr(), a);
        load_widened(words: &[u32]) = vreinterpretq_u32_u64(vmovl_u32(vld1_u32(words[..2].as_ptr())));
        store_narrowed(a, words: &mut [u32]) -> () =
            vst1_u32(words[..2].as_mut_ptr(), vmovn_u64(vreinterpretq_u64_u32(a)));
        join_chunks(chunks: [[u8; 16]; 4]) = transmute::<[u8; 16], uint32x4_t>(chunks[0]);
        split_chunks(a) -> [[u8; 16]; 4] = [transmute::<uint32x4_t, [u8; 16]>(a); 4];
        and(a, b) = vandq_u32(a, b);
        or(a, b) = vorrq_u32(a, b);
        xor(a, b) = veorq_u32(a, b);
        add32(a, b) = vaddq_u32(a, b);
        add64(a, b) = as_u64!(vaddq_u64(a, b));
        sub32(a, b) = vsubq_u32(a, b);
        sub64(a, b) = as_u64!(vsubq_u64(a, b));
        mul32(a, b) = vmulq_u32(a, b);
        mul_even32(a, b) = vreinterpretq_u32_u64(vmull_u32(
            vmovn_u64(vreinterpretq_u64_u32(a)),
            vmovn_u64(vreinterpretq_u64_u32(b)),
        ));
        shl32(a, bits: u32) = vshlq_u32(a, vdupq_n_s32(bits as i32));
        shl64(a, bits: u32) = as_u64!(vshlq_u64(a; vdupq_n_s64(bits.into())));
        shr32(a, bits: u32) = vshlq_u32(a, vdupq_n_s32(-(bits as i32)));
        shr64(a, bits: u32) = as_u64!(vshlq_u64(a; vdupq_n_s64(-i64::from(bits))));
        shr32_signed(a, bits: u32) =
            vreinterpretq_u32_s32(vshlq_s32(vreinterpretq_s32_u32(a), vdupq_n_s32(-(bits as i32))));
        select_bits(mask, a, b) = vbslq_u32(mask, a, b);
        shuffle_bytes(a, indices) = as_u8!(vqtbl1q_u8(a, indices));
        zip32(a, b) -> [uint32x4_t; 2] = [vzip1q_u32(a, b), vzip2q_u32(a, b)];
        zip64(a, b) -> [uint32x4_t; 2] = [as_u64!(vzip1q_u64(a, b)), as_u64!(vzip2q_u64(a, b))];
        extract_words(a, b, start: usize) = match start {
            1 => vextq_u32::<1>(a, b),
            2 => vextq_u32::<2>(a, b),
            _ => vextq_u32::<3>(a, b),
        };
        lookup16(table: &[u32; 16], indices) = {
            let entries = vandq_u32(indices, vdupq_n_u32(15));
            let bytes = vmlaq_n_u32(vdupq_n_u32(0x0302_0100), entries, 0x0404_0404);
            let table = transmute::<[u32; 16], uint8x16x4_t>(*table);
            vreinterpretq_u32_u8(vqtbl4q_u8(table, vreinterpretq_u8_u32(bytes)))
        };
    }
}

impl ComparisonIsa for Neon<false> {
    intrinsics! {
        less_than64(a, b) = as_u64!(vcltq_u64(a, b));
    }
}

/// Arm's AESE instruction XORs the round key before the S-box, so it is given a zero key.
impl AesIsa for Neon<true> {
    intrinsics! {
        aes_round(a, key) =
            veorq_u32(as_u8!(vaesmcq_u8(as_u8!(vaeseq_u8(a, vdupq_n_u32(0))))), key);
        aes_sbox(a) = {
            let unshift = transmute::<[u8; 16], uint32x4_t>(INVERSE_SHIFT_ROWS);
            as_u8!(vaeseq_u8(as_u8!(vqtbl1q_u8(a, unshift)), vdupq_n_u32(0)))
        };
    }
}

//! Vector casts and prefetching.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute_copy;

/// A type of 32 or 64 bytes for which every bit pattern is valid.
pub(crate) trait PlainVector: Copy {}
impl PlainVector for [u64; 4] {}
impl PlainVector for [u64; 8] {}
impl PlainVector for __m256i {}
impl PlainVector for __m512i {}

#[inline(always)]
pub(crate) fn cast_vector<A: PlainVector, B: PlainVector>(value: A) -> B {
    const { assert!(size_of::<A>() == size_of::<B>()) };
    // SAFETY: the sizes are equal, and every bit pattern is a valid `B`.
    unsafe { transmute_copy(&value) }
}

#[inline(always)]
pub(crate) fn prefetch_t0<T>(line: *const T) {
    // SAFETY: every x86-64 CPU has the instruction, and it never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(line.cast()) };
}

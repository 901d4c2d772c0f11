//! The x86-64 helpers that the JIT compilers and the SIMD code share.
#![allow(clippy::useless_conversion, reason = "the assembler converts each register number")]

pub(crate) mod code_buffer;
pub(crate) mod simd;

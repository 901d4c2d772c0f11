//! The x86-64 JIT compiler of RandomX programs.
#![allow(clippy::useless_conversion, reason = "the assembler converts each register number")]

pub(crate) mod compiler;
mod instructions;
mod lane_context;
mod main_loop;
#[cfg(test)]
mod tests;

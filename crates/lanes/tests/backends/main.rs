//! Compares each operation of the SIMD and interleaved backends with the scalar backend, for every
//! instruction set that this CPU supports.

mod blocks;
mod bytes;
mod goldilocks;
mod harness;
mod lane_attribute;
mod memory;
mod narrow;
mod sha;
mod words;

//! The backend traits that hashes are generic over, and their CPU implementations.
//!
//! A hash is the program of one *lane*, which processes one nonce. It is generic over a
//! [`Backend`], whose words may be integers ([`Scalar`]), vectors with one nonce per element
//! ([`Simd`]), or nodes of an IR from which OpenCL C is emitted.

extern crate self as lanes;

pub mod aes;
mod backend;
mod batch;
mod compiled;
mod dataset;
mod extensions;
mod features;
pub mod gf;
pub mod goldilocks;
mod narrow;
mod operators;
mod quad;
mod routine;
mod scalar;
mod scratch;
pub mod simd;
mod subgroup;
mod unroll;

pub use backend::{Backend, Int, State, UniformIndex, Word, Word32};
pub use batch::{BATCH_LANES, Batch, BatchWord, Row};
pub use compiled::{BatchRunner, CompileTarget, CompiledVariant, SupportedVariant};
pub use dataset::{Dataset, HEAD_WORDS};
pub use extensions::{AesBackend, Block, Byte, ByteBackend, ShaBackend};
pub use features::{Features, Level};
pub use lanes_macros::lane;
pub use narrow::{NarrowBackend, WordPair};
pub use quad::Quad;
pub use routine::Routine;
pub use scalar::{Scalar, ScalarWord};
pub use scratch::{CpuScratch, Region, Scratch};
pub use simd::Simd;
pub use subgroup::{SUBGROUP_SIZE, SubgroupBackend};
pub use unroll::{array, unroll};

//! The traits of hash primitives, and the adapters that compile them into stages.
//!
//! A primitive takes and returns *words*: its input bytes read in little-endian order, whatever
//! the byte order of the hash itself. Lengths are compile-time constants and whole words, except
//! that hardware SHA-256 takes a zero-padded last block.
//!
//! A family crate implements one of [`Hash`], [`MemoryHard`], [`MultiPass`] and [`DatasetHash`],
//! and instantiates it with [`export_stages`].

pub mod adapters;
mod lane_io;
mod primitive;
mod stage;

pub use adapters::IrPart;
pub use ir::{Tuning, TuningContext};
pub use lane_io::{MAX_WORDS, NO_NONCE};
pub use primitive::{
    DatasetHash, Hash, MemoryHard, MultiPass, Parameters, Primitive, RoutineCompiler,
};
pub use stage::{Stage, StageInfo, Stages, TABLE_GROUP_SIZE};

//! The error type of algorithms.

use crate::{ENTRY_BYTES, MAX_SCRATCHPAD_BYTES};

/// Why an algorithm's name, parameter or input cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum AlgorithmError {
    #[error("unknown algorithm {name:?}; did you mean {nearest:?}?")]
    UnknownName { name: String, nearest: &'static str },
    #[error("{algorithm} has no parameter {key:?}")]
    UnknownParameter { algorithm: &'static str, key: String },
    /// The family's own message.
    #[error("{0}")]
    InvalidParameter(String),
    #[error("{algorithm} hashes {expected} bytes, not {actual}")]
    InvalidHeaderLength { algorithm: &'static str, expected: String, actual: usize },
    #[error("cannot allocate {0} bytes of memory")]
    OutOfMemory(usize),
    #[error("{0} runs only on the CPU")]
    CpuOnly(&'static str),
    /// An error that only one solver can have, as its message.
    #[error("{0}")]
    Solver(String),
    #[error("{0} needs a seed hash")]
    MissingSeed(&'static str),
    #[error("the job has no scratchpad")]
    MissingScratchpad,
    #[error("the job has no DAG epoch")]
    MissingEpoch,
    #[error("height {height} is past epoch {max_epoch}, the last that Adit mines")]
    HeightOutOfRange { height: u64, max_epoch: u64 },
    #[error("the seed hash is that of no epoch up to {max_epoch}")]
    UnknownSeed { max_epoch: u64 },
    #[error("the scratchpad has changed since this job was made")]
    Outdated,
    #[error("a scratchpad holds at most {} MiB", MAX_SCRATCHPAD_BYTES >> 20)]
    ScratchpadTooLarge,
    #[error("{0} bytes are not whole scratchpad entries of {ENTRY_BYTES} bytes")]
    PartialEntry(usize),
}

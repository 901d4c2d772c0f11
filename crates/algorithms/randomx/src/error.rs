//! The errors of RandomX.

use adit_core::AlgorithmError;

/// An error in the computation of RandomX.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum RandomxError {
    #[error("cannot allocate {} MiB for RandomX", .0.div_ceil(1 << 20))]
    OutOfMemory(usize),
    #[error("the RandomX key length {0} exceeds the maximum of 60 bytes")]
    KeyTooLong(usize),
    #[error("dataset item {0} failed verification; check the memory and the clock speeds")]
    InvalidItem(u64),
    #[error("cannot write JIT code to executable memory: {0}")]
    ExecutableMemory(std::io::ErrorKind),
}

impl From<RandomxError> for AlgorithmError {
    fn from(error: RandomxError) -> Self {
        Self::Solver(error.to_string())
    }
}

//! The description of a RandomX variant.

use adit_core::AlgorithmInfo;

use crate::parameters::RandomxParameters;

/// RandomX accepts any input length, but every blockchain's blob is far shorter than this.
pub const MAX_BLOB_BYTES: usize = 1024;

/// One variant of RandomX.
#[derive(Clone, Copy)]
pub struct RandomxSolver {
    /// The metadata.
    pub info: AlgorithmInfo,
    /// The variant's parameters.
    pub parameters: &'static RandomxParameters,
}

//! A chain of stages.

use adit_core::{AlgorithmInfo, DatasetSpec};

use crate::step::{BoundStage, ChainStep};

/// Returns the indices of the steps that hash a header.
pub(crate) type ComputeStepOrder = fn(&[u8]) -> Vec<usize>;

/// A list of stages, each of which hashes the digest of the previous one.
pub struct Chain {
    pub(crate) info: AlgorithmInfo,
    pub(crate) steps: Vec<ChainStep>,
    /// `None` if every header takes all steps in order.
    pub(crate) compute_step_order: Option<ComputeStepOrder>,
    pub(crate) dataset: Option<Box<dyn DatasetSpec>>,
    /// How many bytes of the last output, after the digest, are the solution's proof.
    pub(crate) proof_bytes: usize,
    pub(crate) is_cache_bound: bool,
    pub(crate) has_kernels: bool,
    /// While building: the length of the digest that the next step takes. `None` for the header.
    pub(crate) next_input_bytes: Option<usize>,
}

impl Chain {
    /// Iterates over the arms of all steps.
    pub(crate) fn iter_stages(&self) -> impl Iterator<Item = &dyn BoundStage> {
        self.steps.iter().flat_map(|step| &step.arms).map(|stage| &**stage)
    }
}

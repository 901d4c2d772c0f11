//! The methods that build a [`Chain`].

use adit_core::{AlgorithmInfo, DatasetSpec};
use stages::{NO_NONCE, Parameters, Stage, Stages};

use crate::Chain;
use crate::step::{BoundStage, ChainStep};

impl Chain {
    /// Starts a chain whose first step takes the header.
    pub fn new(info: AlgorithmInfo) -> Self {
        Self {
            info,
            steps: Vec::new(),
            compute_step_order: None,
            dataset: None,
            proof_bytes: 0,
            is_cache_bound: false,
            has_kernels: true,
            next_input_bytes: None,
        }
    }

    /// Appends a step for each of `primitives`.
    ///
    /// # Panics
    ///
    /// This and the other `add` methods panic if a primitive is not compiled for its input.
    pub fn add_stages(self, primitives: &[Stages]) -> Self {
        primitives.iter().fold(self, |chain, &primitive| chain.add_stage(primitive, ()))
    }

    /// Appends a step that runs `primitive` with `parameters`.
    pub fn add_stage<P: Parameters>(self, primitive: Stages<P>, parameters: P) -> Self {
        let arms = vec![self.bind_stage(primitive, parameters)];
        self.add_step(ChainStep { arms, selector_shift: 0 })
    }

    /// Appends a branch with two or four `arms`, which the input's bits from `selector_shift` up select.
    pub fn add_branch(self, selector_shift: u32, arms: &[Stages]) -> Self {
        let arms = arms.iter().map(|&primitive| self.bind_stage(primitive, ())).collect();
        self.add_step(ChainStep { arms, selector_shift })
    }

    /// Makes the next step take the header. Only for a chain with [`Self::with_step_order`].
    pub fn with_header_input(self) -> Self {
        Self { next_input_bytes: None, ..self }
    }

    /// Makes the next step take the previous digest, zero-extended to `bytes`.
    pub fn with_digest_input(self, bytes: usize) -> Self {
        Self { next_input_bytes: Some(bytes), ..self }
    }

    /// Lets the header select the steps: `compute_step_order` returns their indices.
    pub fn with_step_order(self, compute_step_order: fn(&[u8]) -> Vec<usize>) -> Self {
        Self { compute_step_order: Some(compute_step_order), ..self }
    }

    /// Sets the dataset that the stages read.
    pub fn with_dataset(self, dataset: impl DatasetSpec + 'static) -> Self {
        Self { dataset: Some(Box::new(dataset)), ..self }
    }

    /// Makes the `proof_bytes` of the last output that follow the digest the solution's proof.
    pub fn with_proof_bytes(self, proof_bytes: usize) -> Self {
        Self { proof_bytes, ..self }
    }

    /// Declares that its scratch memory is meant to fit a CPU's last-level cache.
    pub fn with_cache_bound_scratch(self) -> Self {
        Self { is_cache_bound: true, ..self }
    }

    /// Declares that it runs only on CPUs.
    pub fn without_kernels(self) -> Self {
        Self { has_kernels: false, ..self }
    }

    fn add_step(mut self, step: ChainStep) -> Self {
        self.next_input_bytes = Some(step.arms[0].info().digest_bytes);
        self.steps.push(step);
        self
    }

    /// Selects the stage of `primitive` that is compiled for the next step's input.
    fn bind_stage<P: Parameters>(
        &self,
        primitive: Stages<P>,
        parameters: P,
    ) -> Box<dyn BoundStage> {
        let (header_bytes, nonce_offset) = self.get_encoded_header_layout();
        let takes_input = |Stage { info, .. }: &&Stage<P>| match self.next_input_bytes {
            Some(bytes) => info.nonce_offset == NO_NONCE && info.input_bytes == bytes,
            None => info.nonce_offset == nonce_offset && info.input_bytes >= header_bytes,
        };
        let Some(stage) =
            primitive.iter().filter(takes_input).min_by_key(|stage| stage.info.input_bytes)
        else {
            let (algorithm, name) = (self.info.name, primitive[0].info.name);
            match self.next_input_bytes {
                Some(bytes) => panic!("{algorithm}: add {bytes} to the `digests` of {name}"),
                None => panic!(
                    "{algorithm}: add ({header_bytes}, {nonce_offset}) to the `headers` of {name}"
                ),
            }
        };
        Box::new((stage, parameters))
    }
}

//! Describes a chain to the code generator.

use std::ops::RangeInclusive;

use adit_core::{AlgorithmError, Context, GpuProgram, GpuSolver};
use ir::{IrChain, IrChainStep, IrInputLayout, IrStage, Tuning};

use crate::Chain;

impl Chain {
    fn build_ir(&self, height: u64, lookup_gap: u32) -> IrChain {
        let mut steps = Vec::new();
        for step in &self.steps {
            // Each part of a stage is a step of its own. All arms have the same number of parts.
            let mut arm_parts: Vec<_> = step
                .arms
                .iter()
                .map(|arm| arm.build_ir(height, lookup_gap.max(1)).into_iter())
                .collect();
            while let Some(arms) = arm_parts.iter_mut().map(Iterator::next).collect() {
                steps.push(IrChainStep { arms, selector_shift: step.selector_shift });
            }
        }
        let selects_stage_order = self.compute_step_order.is_some();
        if selects_stage_order {
            steps.push(create_report_stage().into());
        }
        let (input_bytes, nonce_offset) = self.get_input_layout();
        let input = IrInputLayout {
            word_count: input_bytes / 4,
            nonce_index: nonce_offset / 4,
            max_dataset_bytes: self.dataset.as_ref().map_or(0, |dataset| dataset.max_bytes()),
            selects_stage_order,
        };
        IrChain { input, steps }
    }
}

impl GpuSolver for Chain {
    fn describe_program(&self, height: u64, lookup_gap: u32) -> GpuProgram {
        GpuProgram::Chain(self.build_ir(height, lookup_gap))
    }

    fn encode_input(
        &self,
        header: &[u8],
        context: &Context,
        _nonces: RangeInclusive<u32>,
    ) -> Result<Vec<u8>, AlgorithmError> {
        self.encode_header(header, context)
    }
}

/// Where any stage may be the last, this identity stage reports the solutions, so that no other
/// needs a second kernel for that.
fn create_report_stage() -> IrStage {
    IrStage {
        name: "report",
        part: None,
        takes_header: false,
        digest_words: 8,
        default_tuning: |_| Tuning::default(),
        emit_ir: Box::new(|_, digest| digest.to_vec()),
    }
}

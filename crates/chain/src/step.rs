//! The steps of a chain: stages with their parameters bound.

use adit_core::Level;
use ir::IrStage;
use lanes::{Backend, Batch};
use stages::{IrPart, NO_NONCE, Parameters, RoutineCompiler, Stage, StageInfo};

/// One step of a chain: a single stage, or a branch with two or four arms.
pub struct ChainStep {
    pub arms: Vec<Box<dyn BoundStage>>,
    /// The position, in the first input word, of the lowest bit that selects the arm.
    pub selector_shift: u32,
}

/// Hashes a batch at a block height.
type RunBatch = Box<dyn Fn(&mut Batch, u64) + Send>;

/// One implementation variant of a stage that this CPU can run.
pub struct CpuVariant {
    pub lane_count: usize,
    pub run_batch: RunBatch,
}

/// A [`Stage`] together with its parameters, whose type this hides.
pub trait BoundStage: Send + Sync {
    fn info(&self) -> &StageInfo;

    /// Returns the scratch size of one lane on a CPU.
    fn get_scratch_bytes(&self) -> usize;

    fn get_program_period(&self) -> Option<u64>;

    fn create_compiler(&self) -> Option<Box<dyn RoutineCompiler>>;

    /// Lists the variants that `level` supports, the fastest first.
    fn list_cpu_variants(&self, level: Level) -> Vec<CpuVariant>;

    /// Returns the parts of the stage for `codegen`.
    fn build_ir(&self, height: u64, lookup_gap: u32) -> Vec<IrStage>;
}

impl<P: Parameters> BoundStage for (&'static Stage<P>, P) {
    fn info(&self) -> &StageInfo {
        &self.0.info
    }

    fn get_scratch_bytes(&self) -> usize {
        (self.0.get_scratch_bytes)(self.1)
    }

    fn get_program_period(&self) -> Option<u64> {
        (self.0.get_program_period)(self.1)
    }

    fn create_compiler(&self) -> Option<Box<dyn RoutineCompiler>> {
        (self.0.create_compiler)(self.1)
    }

    fn list_cpu_variants(&self, level: Level) -> Vec<CpuVariant> {
        let (stage, parameters) = *self;
        let supported =
            (stage.list_cpu_variants)().into_iter().filter_map(|code| code.check_support(level));
        supported
            .map(|code| CpuVariant {
                lane_count: code.lane_count(),
                run_batch: Box::new(move |batch, height| {
                    code.run(batch, &parameters.with_height(height));
                }),
            })
            .collect()
    }

    fn build_ir(&self, height: u64, lookup_gap: u32) -> Vec<IrStage> {
        let Stage { info, ir_parts, .. } = *self.0;
        let parameters = self.1.with_height(height).with_lookup_gap(lookup_gap);
        let build_part = |(index, &IrPart { name_and_passes, emit_ir }): (_, &IrPart<P>)| IrStage {
            name: info.name,
            part: name_and_passes,
            takes_header: info.nonce_offset != NO_NONCE && index == 0,
            digest_words: if index == ir_parts.len() - 1 { info.digest_bytes / 4 } else { 0 },
            default_tuning: info.default_tuning,
            emit_ir: Box::new(move |backend, input| {
                let mut input = input.to_vec();
                input.resize(info.input_bytes / 4, backend.splat(0u32));
                emit_ir(backend, parameters, &input)
            }),
        };
        ir_parts.iter().enumerate().map(build_part).collect()
    }
}

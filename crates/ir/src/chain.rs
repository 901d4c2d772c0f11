//! The description of a chain of stages, from which `codegen` generates kernels.

use crate::{IrBuilder, IrWord32, Tuning};

/// Emits the IR of a stage, from 32-bit input words to 32-bit output words.
pub type EmitIr = Box<dyn Fn(IrBuilder, &[IrWord32]) -> Vec<IrWord32>>;

/// Returns a stage's default tuning parameters for NVIDIA GPUs. `codegen` derives the portable
/// dialect's from them.
pub type DefaultTuning = fn(TuningContext) -> Tuning;

/// A chain whose digest is the first 32 bytes of its last output.
pub struct IrChain {
    /// The layout of the first stage's input.
    pub input: IrInputLayout,
    /// The steps, in order.
    pub steps: Vec<IrChainStep>,
}

/// The layout of the input of a chain's first stage.
#[derive(Clone, Copy)]
pub struct IrInputLayout {
    /// The length, in 32-bit words.
    pub word_count: usize,
    /// The index of the nonce's word.
    pub nonce_index: usize,
    /// The maximum size of the shared dataset. Zero without one.
    pub max_dataset_bytes: u64,
    /// Whether the input selects the stage order, so that each stage must be its own kernel.
    pub selects_stage_order: bool,
}

/// One step of a chain: a single stage, or a branch with two or four arms. The first step of a
/// chain is not a branch.
pub struct IrChainStep {
    /// The stage of each branch arm.
    pub arms: Vec<IrStage>,
    /// The position, in the first input word, of the lowest bit that selects the arm.
    pub selector_shift: u32,
}

/// One primitive of a chain, or one part of a primitive that is split into several kernels.
pub struct IrStage {
    /// The primitive's name in kernels and in the tuning file.
    pub name: &'static str,
    /// The part's name and its number of consecutive passes. Parts share their scratch memory.
    pub part: Option<(&'static str, u32)>,
    /// Whether the input is the header, and not the previous stage's output.
    pub takes_header: bool,
    /// The output length, in 32-bit words.
    pub digest_words: usize,
    /// The default tuning parameters.
    pub default_tuning: DefaultTuning,
    /// The stage's code.
    pub emit_ir: EmitIr,
}

impl From<IrStage> for IrChainStep {
    fn from(stage: IrStage) -> Self {
        Self { arms: vec![stage], selector_shift: 0 }
    }
}

/// What a stage's default tuning parameters may depend on.
#[derive(Clone, Copy, Debug)]
pub struct TuningContext {
    /// The name of the next stage. `None` for the last.
    pub next_stage: Option<&'static str>,
    /// The number of steps in the chain.
    pub step_count: usize,
    /// The major number of the compute capability. Zero for the portable dialect.
    pub nvidia_generation: u64,
}

impl TuningContext {
    /// Returns `hopper` on compute capability 9, and `other` on any other device.
    pub fn select_for_hopper<T>(self, hopper: T, other: T) -> T {
        if self.nvidia_generation == 9 { hopper } else { other }
    }
}

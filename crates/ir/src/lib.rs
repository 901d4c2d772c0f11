//! The intermediate representation (IR) of GPU kernels, and the backend that builds it.
//!
//! Algorithm crates depend on this crate and not on `codegen`, so that a change to a pass or to
//! the OpenCL emitter recompiles no hash.

mod backend;
mod builder;
mod chain;
mod goldilocks;
#[allow(missing_docs, reason = "operators and operands are named after what they are")]
pub mod graph;
mod loops;
mod memory;
mod subgroup;
mod tuning;

pub use builder::{IrBuilder, IrWord32, Limbs, with_graph};
pub use chain::{
    DefaultTuning, EmitIr, IrChain, IrChainStep, IrInputLayout, IrStage, TuningContext,
};
pub use tuning::Tuning;

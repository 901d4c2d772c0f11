//! Optimization passes over the IR, and OpenCL C emission.
//!
//! The IR builder folds constants. The passes eliminate dead code, and hoist to the host what does
//! not depend on the nonce. Register allocation and scheduling are left to the driver.

mod chain;
mod counts;
mod logic;
mod opencl;
mod program;
mod simplify;
mod template;
#[cfg(test)]
mod tests;
mod tuning;
mod tuning_parameters;

pub use counts::InstructionCounts;
pub use program::*;
pub use tuning_parameters::{TUNING_PARAMETERS, TunedStage, TuningOverrides, TuningParameter};

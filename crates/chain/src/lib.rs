//! The solver for algorithms that are a chain of stages.
//!
//! It is a separate crate from `stages`, so that a change to it recompiles no hash.

mod builder;
mod chain;
mod cpu_hasher;
mod gpu;
mod input;
mod solver;
mod step;
mod variant_selector;

pub use chain::Chain;
pub use input::MAX_BLOB_BYTES;

//! Pearl's proof of work, with the salted seeds of certificate version 3.
//!
//! The miner commits to two INT8 matrices, A (m × k) and B (k × n). The commitments seed low-rank
//! noise, which is added to both. Each tile of their product is one attempt: its partial sums form
//! a transcript, whose hash is compared with the target. A share opens the tile's rows of A and
//! columns of B.
//!
//! Pearl has no nonce, so Adit defines one: see [`WorkHeader`] and [`TilePosition`].

mod attempt;
mod commitment;
mod cpu;
mod gpu;
mod header;
mod matrix;
mod merkle;
mod noise;
mod parameters;
mod pattern;
mod proof;
mod solver;

pub use attempt::{Attempt, TRANSCRIPT_ROTATION, TRANSCRIPT_WORDS, Transcript};
pub use commitment::JobCommitment;
pub use cpu::{PANEL_WIDTH, PanelKernel, PanelWords};
pub use header::{BLOCK_HEADER_BYTES, BlockHeader, HEADER_LAYOUT, WorkHeader};
pub use matrix::{A_FILL, B_FILL, COUNTER_ENTRY_COUNT};
pub use noise::{Noise, Operand, Seed};
pub use parameters::{Parameters, TilePosition};
pub use pattern::Pattern;
pub use proof::verify_proof;
pub use solver::PearlSolver;

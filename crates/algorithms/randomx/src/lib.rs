//! RandomX and its forks: an interpreter, an x86-64 JIT compiler, the dataset and the solver.
//!
//! A key determines a [`Cache`], from which dataset items are computed: on demand in light mode, or
//! all in advance in a [`Dataset`]. A [`Hasher`] runs the random programs, which read the items
//! through a [`DatasetView`]. [`RandomxSolver`] implements the traits of `adit-core` with them.
//! Section numbers in comments are those of RandomX's specification.

mod aes;
mod backend;
mod blake2b;
mod cache;
mod dataset;
mod error;
mod hasher;
mod interpreter;
mod items;
#[cfg(target_arch = "x86_64")]
mod jit;
mod memory;
mod opcode;
mod parameters;
mod program;
mod rounding;
mod solver;
mod superscalar;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use self::backend::Backend;
pub use self::cache::Cache;
pub use self::dataset::{Dataset, DatasetView};
pub use self::error::RandomxError;
pub use self::hasher::{Hasher, compute_commitment};
pub use self::parameters::{ARQMA, MONERO, MONERO_V2, RandomxParameters, WOWNERO};
pub use self::solver::variant::{MAX_BLOB_BYTES, RandomxSolver};

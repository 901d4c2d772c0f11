//! Work, targets, algorithm metadata, and the traits that algorithms implement. No hash code.
//!
//! An [`Algorithm`] is a handle to a [`Solver`] with its parameters set. The `registry` crate
//! creates them; every other crate sees only the data and traits here.

mod algorithm;
mod catalog;
mod context;
mod cpu;
mod dataset;
mod epoch;
mod error;
mod info;
mod lane_count_selector;
mod lru_cache;
mod pages;
mod scratchpad;
mod solution;
mod solver;
mod target;
mod template;
mod work;

pub use algorithm::{Algorithm, KnownAnswer, ParameterSchema};
pub use catalog::Catalog;
pub use context::Context;
pub use cpu::{CpuDataset, CpuDatasetSizes, CpuHasher, CpuMemory};
pub use dataset::DatasetSpec;
pub use epoch::{DatasetGenerator, Epoch, LightCache};
pub use error::AlgorithmError;
pub use info::{AlgorithmInfo, CoinbaseHash, ContextInput, HeaderLayout, JobFormat};
pub use lane_count_selector::LaneCountSelector;
pub use lanes::Level;
pub use lru_cache::get_or_insert_lru;
pub use pages::allocate_pages;
pub use scratchpad::*;
pub use solution::{Digest, Solution, top_word};
pub use solver::{GpuSolver, Solver};
pub use target::{Target, hashes_per_difficulty};
pub use template::*;
pub use work::{Batch, JobId, Work};

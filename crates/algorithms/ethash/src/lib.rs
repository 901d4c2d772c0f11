//! Ethash, ProgPoW and their DAG.
//!
//! Both stages take twelve 32-bit words: the header hash, the nonce, the DAG's entry count, and its
//! reciprocal.

mod dag_generator;
mod dag_items;
mod dag_spec;
mod ethash;
mod kiss99;
mod math;
mod parameters;
mod progpow;
mod progpow_program;

use stages::{Tuning, export_stages};

pub use self::dag_generator::{DagGenerator, EpochFork};
pub use self::dag_items::ITEM_BYTES;
pub use self::dag_spec::DagSpec;
pub use self::ethash::Ethash;
use self::parameters::get_ethash_tuning;
pub use self::parameters::{DagParameters, KeccakLayout, ProgPowParameters, ProgPowVariant};
pub use self::progpow::ProgPow;

export_stages! {
    /// Ethash.
    pub static ETHASH: DatasetAdapter<Ethash> = {
        headers: [(48, 32)],
        variants: [],
        tuning: get_ethash_tuning,
    };

    /// ProgPoW.
    pub static PROGPOW: DatasetAdapter<ProgPow> = {
        headers: [(48, 32)],
        variants: [],
        tuning: |_| Tuning { max_unrolled_nodes: 0, group_size: 1024, queues: 2, ..Tuning::default() },
    };
}

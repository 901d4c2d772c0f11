//! The parameters of Ethash and ProgPoW.

use stages::{Parameters, Tuning, TuningContext};

/// The parameters of a hash that computes DAG items.
#[derive(Clone, Copy, Debug)]
pub struct DagParameters {
    /// The number of light-cache items that one DAG item is computed from.
    pub parent_count: usize,
}

impl Parameters for DagParameters {}

/// The ProgPoW parameters that differ between blockchains.
#[derive(Debug)]
pub struct ProgPowVariant {
    /// The number of consecutive blocks that share a program.
    pub period_blocks: u64,
    /// The number of registers of each subgroup lane, from 2 to 32.
    pub register_count: usize,
    /// The number of reads of the DAG's first 16 KiB in each loop iteration.
    pub cache_reads: usize,
    /// The number of random operations in each loop iteration.
    pub operations: usize,
    /// The selector of addition. The other ten operations follow it cyclically.
    pub addition_selector: u32,
    /// The inputs of the two Keccak calls.
    pub keccak_layout: KeccakLayout,
}

/// The inputs of ProgPoW's initial and final Keccak call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeccakLayout {
    /// Version 0.9.2: zero padding and a byte-swapped seed. The final call takes the header hash
    /// and the seed, where later versions take the initial digest.
    Version092,
    /// Version 0.9.4: two non-zero padding words in each call.
    Version094,
    /// Version 0.9.4, padded with this text, one byte per word.
    Text([u8; 15]),
}

impl KeccakLayout {
    /// Returns the words that follow the input of the initial call, and that of the final call.
    pub(crate) fn get_paddings(self) -> [[u32; 15]; 2] {
        match self {
            Self::Version092 => [[0; 15]; 2],
            Self::Version094 => [0, 1].map(|start_index| {
                let mut padding = [0; 15];
                (padding[start_index], padding[8]) = (1, 0x8000_8081);
                padding
            }),
            Self::Text(text) => [text.map(u32::from); 2],
        }
    }
}

/// The parameters of ProgPoW.
#[derive(Clone, Copy, Debug)]
pub struct ProgPowParameters {
    pub(crate) variant: &'static ProgPowVariant,
    pub(crate) dag: DagParameters,
    /// The block height, which seeds the program.
    pub(crate) height: u64,
}

impl ProgPowParameters {
    /// Returns the parameters of `variant` over `dag`.
    pub const fn new(variant: &'static ProgPowVariant, dag: DagParameters) -> Self {
        Self { variant, dag, height: 0 }
    }
}

impl Parameters for ProgPowParameters {
    fn with_height(self, height: u64) -> Self {
        Self { height, ..self }
    }
}

/// Returns the default tuning of Ethash, and of the kernel that generates the DAG.
pub(crate) fn get_ethash_tuning(_: TuningContext) -> Tuning {
    Tuning { max_unrolled_nodes: 0, queues: 2, ..Tuning::default() }
}

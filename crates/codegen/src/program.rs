//! The interface between the host and the generated kernels.
//!
//! A launch runs every kernel of a [`GeneratedProgram`] in order, or those that the job chooses, on an
//! in-order queue. All take the same arguments:
//!
//! | # | Type | Holds |
//! |---|---|---|
//! | 0 | constant buffer | [`GeneratedProgram::compute_job_words`] |
//! | 1 | `uint` | the first nonce |
//! | 2 | `uint` | how many nonces to hash, at most [`MAX_NONCES`] |
//! | 3 | `uint` | the threshold: a nonce is a solution if its digest's top word is at most this |
//! | 4 | buffer | [`GeneratedProgram::state_bytes`] for each nonce, or the [`Workspace`] |
//! | 5 | buffer | [`COUNTER_WORDS`] counters, zero at the start, then room for [`MAX_SOLUTIONS`] nonces |
//! | 6 | `uint` | how many work-groups each scratch buffer serves |
//! | 7… | [`SCRATCH_BUFFERS`] buffers | [`Kernel::scratch_bytes`] for each work-group launched |
//! | 11… | [`GeneratedProgram::dataset_buffers`] buffers | the shared dataset, split every [`Options::buffer_bytes`] |
//!
//! The first counter is the number of solutions. It keeps counting past [`MAX_SOLUTIONS`].

use adit_core::Workspace;

use crate::simplify::JobValues;
use crate::{InstructionCounts, TunedStage, TuningOverrides};

/// The most nonces that one launch may hash.
pub const MAX_NONCES: u32 = 1 << 29;
/// Words at the start of the results buffer that the host clears before a launch.
pub const COUNTER_WORDS: usize = 16;
/// How many solutions the results buffer holds.
pub const MAX_SOLUTIONS: usize = 1008;
/// Scratch memory comes in this many buffers, since one may hold only a quarter of a card.
pub const SCRATCH_BUFFERS: usize = 4;
/// A dataset uses at most this many buffers, for the same reason.
pub const MAX_DATASET_BUFFERS: usize = 4;

/// The OpenCL C dialect to emit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelDialect {
    /// Strict OpenCL C 1.2, 32 KiB of local memory, no assumed warp width.
    Portable,
    /// Inline PTX and 32-lane warps.
    Nvidia {
        /// The local memory that one work-group may declare.
        local_bytes: usize,
        /// The major number of the compute capability.
        generation: u64,
    },
}

impl KernelDialect {
    /// Zero for the portable dialect.
    pub(crate) fn nvidia_generation(self) -> u64 {
        match self {
            Self::Portable => 0,
            Self::Nvidia { generation, .. } => generation,
        }
    }
}

/// What the last kernel writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// The nonces that meet the threshold, in the results buffer.
    Solutions,
    /// Whole digests, in the state buffer: the first 16 bytes of each, then the second 16 of each.
    Digests,
    /// Contiguous dataset entries, in the state buffer. The threshold argument holds the nonce of
    /// the buffer's first entry.
    Entries,
}

/// The options that determine a program's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The dialect.
    pub dialect: KernelDialect,
    /// Whether a template may use vendor extensions in the portable dialect.
    pub uses_extensions: bool,
    /// What the last kernel writes.
    pub output: Output,
    /// The user's work-group size, in place of each kernel's own.
    pub group_size: Option<usize>,
    /// The largest work-group that the device runs.
    pub max_group_size: usize,
    /// Keep only every n-th row of a table that can be recomputed. At least 1.
    pub lookup_gap: u32,
    /// The block height, for an algorithm that generates a part of its program from it.
    pub height: u64,
    /// The dataset bytes in one buffer. A multiple of 256.
    pub buffer_bytes: u64,
    /// The values from the tuner or the tuning file.
    pub tuning_overrides: TuningOverrides,
}

/// One kernel of a program.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its name in its source. A chain may have two kernels of one name.
    pub name: String,
    /// Its source, which is built on its own, so that chains share their stages' binaries.
    pub source: String,
    /// The work-group size that it requires.
    pub group_size: usize,
    /// How many nonces a work-group hashes at a time.
    pub nonces_per_group: usize,
    /// `None`: launch enough groups to cover the nonces. `Some(n)`: the groups loop over the
    /// nonces, so any number of them is right, and `n` for each compute unit is fastest.
    pub groups_per_unit: Option<usize>,
    /// Scratch memory for each work-group. If not zero, `groups_per_unit` is set.
    pub scratch_bytes: u64,
    /// How many times in a row a launch runs it, with the same arguments. A long loop is cut into
    /// such passes so that the host can drop a launch whose job is over.
    pub passes: u32,
    /// Whether it leaves its nonces' scratch memory to the next pass or kernel, or takes it over.
    /// All such kernels of a program have the same sizes and must be launched alike, and a launch
    /// may have no more nonces than their groups hash at a time.
    pub keeps_scratch: bool,
    /// Whether the kernels of another launch should run beside it, on the same compute units.
    pub runs_concurrently: bool,
    /// Whether its arithmetic omits rare corrections, so that fewer than one hash in 100,000 is
    /// wrong.
    pub is_approximate: bool,
    /// The stages that it runs.
    pub stages: Vec<TunedStage>,
    /// Its instruction counts for each nonce, over all passes.
    pub counts: InstructionCounts,
    /// For a branch arm: the index of the counter of the nonces that took this arm.
    pub arm_counter_index: Option<usize>,
}

/// OpenCL C for one algorithm.
#[derive(Clone, Debug)]
pub struct GeneratedProgram {
    /// The kernels, in launch order.
    pub kernels: Vec<Kernel>,
    /// Bytes of the state buffer for each nonce of a launch. May be zero.
    pub state_bytes: usize,
    /// The state buffer of a template's kernels.
    pub workspace: Option<Workspace>,
    /// The number of dataset buffer arguments. Zero without one.
    pub dataset_buffers: usize,
    /// The default number of command queues.
    pub queues: u32,
    /// The host-computed values of each kernel. Empty for one that does not read the header.
    pub(crate) jobs: Vec<JobValues>,
}

impl GeneratedProgram {
    /// Computes all that depends on the input of a launch's first kernel but not on its nonce.
    /// Never empty, and equally long for every header.
    pub fn compute_job_words(&self, first_kernel: usize, header: &[u8]) -> Vec<u32> {
        let mut words = match self.jobs.get(first_kernel) {
            Some(job) => job.compute(header),
            // A template's kernels read the input itself.
            None => header.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(),
        };
        words.resize(words.len().max(1), 0);
        words
    }
}

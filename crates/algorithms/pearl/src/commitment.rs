//! The commitments of one job, which all threads and devices share.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use adit_core::get_or_insert_lru;

use crate::attempt::Attempt;
use crate::header::BlockHeader;
use crate::matrix::{COUNTER_ENTRY_COUNT, Matrix};
use crate::merkle::MerkleTree;
use crate::noise::{Operand, Seed, compute_job_key};
use crate::parameters::Parameters;
use crate::proof::{Opening, encode_proof};

/// Enough for the current and the previous job of several pools.
const CACHED_JOB_COUNT: usize = 8;

type CacheEntry = ((Parameters, BlockHeader), Arc<OnceLock<Arc<JobCommitment>>>);

/// The matrices of one block header, and their trees. B is the same for every nonce, and A differs
/// only in its first chunk.
pub struct JobCommitment {
    /// The parameters that it was built for.
    pub parameters: Parameters,
    /// The key of both trees.
    pub job_key: [u8; 32],
    /// The seed of B's noise.
    pub b_seed: Seed,
    /// A, with a counter of zero.
    a: Matrix,
    pub(crate) b: Matrix,
    a_tree: MerkleTree,
    b_tree: MerkleTree,
}

impl JobCommitment {
    /// Returns the commitment from a process-wide cache. If it is absent, one caller builds it while
    /// the others wait. `parameters` must have passed [`Parameters::check_mining_limits`].
    pub fn get_or_build(parameters: &Parameters, block_header: &BlockHeader) -> Arc<Self> {
        static CACHE: Mutex<VecDeque<CacheEntry>> = Mutex::new(VecDeque::new());

        let entry = get_or_insert_lru(
            &mut CACHE.lock().unwrap_or_else(PoisonError::into_inner),
            (*parameters, *block_header),
            CACHED_JOB_COUNT,
        );
        entry.get_or_init(|| Arc::new(Self::new(*parameters, block_header))).clone()
    }

    fn new(parameters: Parameters, block_header: &BlockHeader) -> Self {
        let job_key = compute_job_key(block_header, &parameters);
        let [a, b] = Matrix::create_operands(&parameters);
        let [a_tree, b_tree] = [&a, &b].map(|matrix| MerkleTree::new(job_key, matrix));
        let b_seed = Operand::B.derive_seed(&job_key, &b_tree.compute_root(&b), parameters.n);
        Self { parameters, job_key, b_seed, a, b, a_tree, b_tree }
    }

    pub(crate) fn create_a(&self, extra_nonce: u32, matrix_index: u32) -> Matrix {
        self.a.with_counter(extra_nonce, matrix_index)
    }

    /// Returns the first [`COUNTER_ENTRY_COUNT`] entries of A's row 0.
    pub fn compute_counter_entries(
        &self,
        extra_nonce: u32,
        matrix_index: u32,
    ) -> [i8; COUNTER_ENTRY_COUNT] {
        let a = self.create_a(extra_nonce, matrix_index);
        let entries = a.get_prefix_entries(0, COUNTER_ENTRY_COUNT);
        std::array::from_fn(|index| entries[index])
    }

    /// Returns the seed of A's noise, at the cost of one chunk and one path of A's tree.
    pub fn compute_a_seed(&self, extra_nonce: u32, matrix_index: u32) -> Seed {
        let root = self.a_tree.compute_root(&self.create_a(extra_nonce, matrix_index));
        Operand::A.derive_seed(&self.b_seed, &root, self.parameters.m)
    }

    /// Returns the matrix index, the row indices and the column indices that `nonce` selects.
    fn select_tile(&self, nonce: u32) -> (u32, Vec<u32>, Vec<u32>) {
        let position = self.parameters.decode_nonce(nonce);
        (
            position.matrix_index,
            self.parameters.row_pattern.list_indices(position.row_tile),
            self.parameters.column_pattern.list_indices(position.column_tile),
        )
    }

    /// Describes the attempt of `nonce`.
    pub fn create_attempt(&self, extra_nonce: u32, nonce: u32) -> Attempt {
        let (matrix_index, row_indices, column_indices) = self.select_tile(nonce);
        Attempt {
            k: self.parameters.k,
            rank: self.parameters.rank,
            a_seed: self.compute_a_seed(extra_nonce, matrix_index),
            b_seed: self.b_seed,
            signal_rows: self.create_a(extra_nonce, matrix_index).read_rows(&row_indices),
            signal_columns: self.b.read_rows(&column_indices),
            row_indices,
            column_indices,
        }
    }

    /// Builds the proof that a pool takes for `nonce`: Pearl's `PlainProof`, in bincode.
    pub fn build_proof(&self, extra_nonce: u32, nonce: u32) -> Vec<u8> {
        let (matrix_index, row_indices, column_indices) = self.select_tile(nonce);
        let a = self.create_a(extra_nonce, matrix_index);
        encode_proof(
            &self.parameters,
            [
                Opening::new(&a, &self.a_tree, row_indices),
                Opening::new(&self.b, &self.b_tree, column_indices),
            ],
        )
    }
}

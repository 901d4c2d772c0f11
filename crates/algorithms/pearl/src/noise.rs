//! The seeds of the noise, and the low-rank noise itself.

use crate::header::BlockHeader;
use crate::merkle::Hash;
use crate::parameters::Parameters;

/// The BLAKE3 key that generates one matrix's noise.
pub type Seed = [u8; 32];

/// One of the two matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The left one, whose rows are noised.
    A,
    /// The right one, whose columns are noised like rows.
    B,
}

impl Operand {
    /// Returns the bytes at offset 32 of each message that generates its noise.
    pub const fn get_label(self) -> [u8; 8] {
        match self {
            Self::A => *b"A_tensor",
            Self::B => *b"B_tensor",
        }
    }

    /// Derives its noise seed. `previous` is the job key for B, and B's seed for A. `row_count` is
    /// m for A, and n for B.
    pub(crate) fn derive_seed(self, previous: &Hash, root: &Hash, row_count: u32) -> Seed {
        let salt = blake3::hash(match self {
            Self::A => b"pearl/cert-v3/noise-seed/A",
            Self::B => b"pearl/cert-v3/noise-seed/B",
        });
        let mut message = [0; 64];
        message[..32].copy_from_slice(root);
        message[32..36].copy_from_slice(&row_count.to_le_bytes());
        let salted_root = blake3::keyed_hash(salt.as_bytes(), &message);
        blake3::hash([*previous, salted_root.into()].as_flattened()).into()
    }
}

/// Returns the key of both matrices' trees.
pub(crate) fn compute_job_key(block_header: &BlockHeader, parameters: &Parameters) -> Hash {
    let configuration = parameters.encode_configuration();
    blake3::Hasher::new().update(block_header).update(&configuration).finalize().into()
}

/// The noise of one matrix: the product of a dense factor and a sparse one. Entry `l` of a row is
/// `factor_row[added] - factor_row[subtracted]`, where `[added, subtracted] = index_pairs[l]`.
pub struct Noise {
    operand: Operand,
    seed: Seed,
    rank: usize,
    /// The sparse factor: k pairs of distinct indices below the rank.
    pub index_pairs: Vec<[u16; 2]>,
}

impl Noise {
    /// Generates the sparse factor. `k` is a multiple of 8, and `rank` a power of two from 32.
    pub fn new(operand: Operand, seed: Seed, k: u32, rank: u32) -> Self {
        let mut noise = Self { operand, seed, rank: rank as usize, index_pairs: Vec::new() };
        let bytes = noise.generate_bytes(1, 0, 4 * k as usize);
        let decode_pair = |&bytes: &[u8; 4]| {
            let word = u32::from_le_bytes(bytes);
            let added = word & (rank - 1);
            let difference = 1 + ((u64::from(word) * u64::from(rank - 1)) >> 32) as u32;
            [added as u16, (added ^ difference) as u16]
        };
        noise.index_pairs = bytes.as_chunks().0.iter().map(decode_pair).collect();
        noise
    }

    /// Returns `length` bytes at `offset` of the stream whose counter is message word `word_index`.
    fn generate_bytes(&self, word_index: usize, offset: usize, length: usize) -> Vec<u8> {
        let mut message = [0; 64];
        message[32..40].copy_from_slice(&self.operand.get_label());
        let generate_block = |block_index: usize| {
            message[4 * word_index..][..4].copy_from_slice(&(block_index as u32 + 1).to_le_bytes());
            <[u8; 32]>::from(blake3::keyed_hash(&self.seed, &message))
        };
        (offset / 32..(offset + length) / 32)
            .map(generate_block)
            .collect::<Vec<_>>()
            .into_flattened()
    }

    /// Returns one row of the dense factor: `rank` entries from -32 to 31.
    pub fn generate_factor_row(&self, row_index: u32) -> Vec<i8> {
        let bytes = self.generate_bytes(0, row_index as usize * self.rank, self.rank);
        bytes.into_iter().map(|byte| (byte & 63).cast_signed() - 32).collect()
    }

    /// Returns the sum of `signal` and row `row_index` of the noise, from -127 to 127.
    pub fn add_to_row(&self, row_index: u32, signal: &[i8]) -> Vec<i8> {
        let factor_row = self.generate_factor_row(row_index);
        let add_noise = |(entry, &[added, subtracted]): (&i8, &[u16; 2])| {
            entry + (factor_row[usize::from(added)] - factor_row[usize::from(subtracted)])
        };
        signal.iter().zip(&self.index_pairs).map(add_noise).collect()
    }
}

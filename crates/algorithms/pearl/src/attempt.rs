//! The reference implementation of one tile's product and digest.

use adit_core::Digest;

use crate::noise::{Noise, Operand, Seed};

/// The length of a transcript. Step `s` updates word `s % TRANSCRIPT_WORDS`.
pub const TRANSCRIPT_WORDS: usize = 16;
/// The left rotation of a transcript word before each update.
pub const TRANSCRIPT_ROTATION: u32 = 13;

/// The record of a tile's partial sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transcript(pub [u32; TRANSCRIPT_WORDS]);

impl Transcript {
    /// Records `sums_xor`, the XOR of the tile's sums after step `step_index`.
    pub(crate) fn record_step(&mut self, step_index: usize, sums_xor: u32) {
        let word = &mut self.0[step_index % TRANSCRIPT_WORDS];
        *word = word.rotate_left(TRANSCRIPT_ROTATION) ^ sums_xor;
    }

    /// Returns the jackpot digest, which is compared with the target.
    pub fn compute_digest(&self, a_seed: &Seed) -> Digest {
        blake3::keyed_hash(a_seed, self.0.map(u32::to_le_bytes).as_flattened()).into()
    }
}

/// Everything that determines the digest of one tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// The length of each row and column.
    pub k: u32,
    /// The rank of the noise, and the length of a step along k.
    pub rank: u32,
    /// The seed of A's noise, and the key of the digest.
    pub a_seed: Seed,
    /// The seed of B's noise.
    pub b_seed: Seed,
    /// The tile's rows in A.
    pub row_indices: Vec<u32>,
    /// The tile's columns in B.
    pub column_indices: Vec<u32>,
    /// The entries of those rows, without noise.
    pub signal_rows: Vec<Vec<i8>>,
    /// The entries of those columns, without noise.
    pub signal_columns: Vec<Vec<i8>>,
}

impl Attempt {
    /// Returns the tile's rows of A or columns of B, with noise added.
    pub fn compute_noised_vectors(&self, operand: Operand) -> Vec<Vec<i8>> {
        let (seed, indices, signals) = match operand {
            Operand::A => (self.a_seed, &self.row_indices, &self.signal_rows),
            Operand::B => (self.b_seed, &self.column_indices, &self.signal_columns),
        };
        let noise = Noise::new(operand, seed, self.k, self.rank);
        indices
            .iter()
            .zip(signals)
            .map(|(&index, signal)| noise.add_to_row(index, signal))
            .collect()
    }

    /// Multiplies the noised rows and columns, and records the sums after every `rank` entries.
    pub fn compute_transcript(&self) -> Transcript {
        let [rows, columns] = [Operand::A, Operand::B].map(|it| self.compute_noised_vectors(it));
        let rank = self.rank as usize;
        let mut sums_xors = vec![0; self.k as usize / rank];
        for row in &rows {
            for column in &columns {
                // At most 2^16 products of at most 127^2 do not overflow.
                let mut sum = 0;
                let steps = row.chunks_exact(rank).zip(column.chunks_exact(rank));
                for ((row, column), sums_xor) in steps.zip(&mut sums_xors) {
                    let products =
                        row.iter().zip(column).map(|(&a, &b)| i32::from(a) * i32::from(b));
                    sum += products.sum::<i32>();
                    *sums_xor ^= sum.cast_unsigned();
                }
            }
        }
        let mut transcript = Transcript::default();
        for (step_index, sums_xor) in sums_xors.into_iter().enumerate() {
            transcript.record_step(step_index, sums_xor);
        }
        transcript
    }

    /// Returns the jackpot digest.
    pub fn compute_digest(&self) -> Digest {
        self.compute_transcript().compute_digest(&self.a_seed)
    }
}

//! The signal matrices, A and the transpose of B, before noise is added.

use shake::Shake256;
use shake::digest::{ExtendableOutput, Update, XofReader};

use crate::parameters::Parameters;

/// Every entry of a mined A, except the first [`COUNTER_ENTRY_COUNT`] of row 0.
pub const A_FILL: i8 = 0;
/// Every entry of a mined B.
pub const B_FILL: i8 = 0;
/// The number of leading entries of A that encode the matrix index and the extra nonce.
pub const COUNTER_ENTRY_COUNT: usize = 16;
/// The largest magnitude of an entry.
pub(crate) const MAX_ENTRY: i8 = 64;

const _: () = assert!(A_FILL.abs() <= MAX_ENTRY && B_FILL.abs() <= MAX_ENTRY);

/// A row-major matrix whose entries all equal `fill`, except those of a prefix.
#[derive(Clone)]
pub(crate) struct Matrix {
    pub row_count: usize,
    pub row_length: usize,
    pub fill: i8,
    prefix: Vec<i8>,
}

impl Matrix {
    /// Creates A, with a counter of zero, and the transpose of B.
    pub fn create_operands(parameters: &Parameters) -> [Self; 2] {
        let mut generator =
            parameters.matrix_seed.map(|seed| Shake256::default().chain(seed).finalize_xof());
        [(parameters.m, A_FILL), (parameters.n, B_FILL)].map(|(row_count, fill)| {
            let (row_count, row_length) = (row_count as usize, parameters.k as usize);
            let prefix = generator.as_mut().map_or_else(Vec::new, |generator| {
                let mut bytes = vec![0; row_count * row_length];
                generator.read(&mut bytes);
                bytes.iter().map(|byte| (byte % 129).wrapping_sub(64).cast_signed()).collect()
            });
            Self { row_count, row_length, fill, prefix }
        })
    }

    /// Returns a copy whose first entries encode the nibbles of `matrix_index`, then those of
    /// `extra_nonce`, the least significant first. A nibble is subtracted from a positive entry and
    /// added to any other.
    pub fn with_counter(&self, extra_nonce: u32, matrix_index: u32) -> Self {
        let counter = u64::from(extra_nonce) << 32 | u64::from(matrix_index);
        let mut matrix = self.clone();
        matrix.prefix.resize(self.prefix.len().max(COUNTER_ENTRY_COUNT), self.fill);
        for (index, entry) in matrix.prefix[..COUNTER_ENTRY_COUNT].iter_mut().enumerate() {
            let nibble = (counter >> (4 * index) & 0xf) as i8;
            *entry += if *entry > 0 { -nibble } else { nibble };
        }
        matrix
    }

    /// Returns those of the `length` entries at `offset` that are in the prefix.
    pub fn get_prefix_entries(&self, offset: usize, length: usize) -> &[i8] {
        let entries = self.prefix.get(offset..).unwrap_or_default();
        &entries[..length.min(entries.len())]
    }

    /// Whether `length` bytes at `offset` exist and are past the prefix.
    pub fn is_constant(&self, offset: usize, length: usize) -> bool {
        offset >= self.prefix.len() && offset + length <= self.row_count * self.row_length
    }

    /// Returns `length` bytes at `offset`. Those past the last row are zero.
    pub fn read_bytes(&self, offset: usize, length: usize) -> Vec<u8> {
        let prefix = self.get_prefix_entries(offset, length);
        let mut bytes: Vec<u8> = prefix.iter().map(|entry| entry.cast_unsigned()).collect();
        let entry_count = (self.row_count * self.row_length).saturating_sub(offset);
        bytes.resize(length.min(entry_count), self.fill.cast_unsigned());
        bytes.resize(length, 0);
        bytes
    }

    /// Returns the rows whose indices are `row_indices`.
    pub fn read_rows(&self, row_indices: &[u32]) -> Vec<Vec<i8>> {
        let read_row = |&index: &u32| {
            let bytes = self.read_bytes(index as usize * self.row_length, self.row_length);
            bytes.into_iter().map(u8::cast_signed).collect()
        };
        row_indices.iter().map(read_row).collect()
    }
}

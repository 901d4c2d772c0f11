//! Pearl's `PlainProof`: its encoding, and its verification.
//!
//! The encoding is bincode's with fixed-width integers: each integer and list length has eight
//! little-endian bytes.

use adit_core::Digest;
use blake3::CHUNK_LEN;

use crate::attempt::Attempt;
use crate::header::BlockHeader;
use crate::matrix::{MAX_ENTRY, Matrix};
use crate::merkle::{Hash, MerkleTree, list_leaves, list_siblings, reconstruct_root};
use crate::noise::{Operand, compute_job_key};
use crate::parameters::Parameters;
use crate::pattern::Pattern;

/// The last byte of a proof: the tag of its absent mixture-of-experts field.
const DENSE_TAG: u8 = 0;
/// More than any proof within the consensus limits needs.
const MAX_PROOF_BYTES: usize = 4 << 20;

/// Some rows of one matrix, and the nodes that connect them to its root.
pub(crate) struct Opening {
    /// The concatenated chunks of `leaves`.
    chunks: Vec<u8>,
    leaves: Vec<usize>,
    leaf_count: usize,
    root: Hash,
    siblings: Vec<Hash>,
    row_indices: Vec<u32>,
}

impl Opening {
    pub fn new(matrix: &Matrix, tree: &MerkleTree, row_indices: Vec<u32>) -> Self {
        let leaves = list_leaves(&row_indices, matrix.row_length);
        let read_chunk = |leaf: &usize| matrix.read_bytes(leaf * CHUNK_LEN, CHUNK_LEN);
        let siblings = list_siblings(&leaves, tree.leaf_count);
        Self {
            chunks: leaves.iter().map(read_chunk).collect::<Vec<_>>().concat(),
            leaves,
            leaf_count: tree.leaf_count,
            root: tree.compute_root(matrix),
            siblings: siblings.into_iter().map(|node| tree.compute_node(matrix, node)).collect(),
            row_indices,
        }
    }

    fn encode_into(&self, output: &mut Vec<u8>) {
        write_integer(output, self.leaves.len());
        for chunk in self.chunks.chunks(CHUNK_LEN) {
            write_integer(output, CHUNK_LEN);
            output.extend_from_slice(chunk);
        }
        write_integer(output, self.leaves.len());
        self.leaves.iter().for_each(|&leaf| write_integer(output, leaf));
        write_integer(output, self.leaf_count);
        output.extend_from_slice(&self.root);
        write_integer(output, self.siblings.len());
        output.extend_from_slice(self.siblings.as_flattened());
        write_integer(output, self.row_indices.len());
        self.row_indices.iter().for_each(|&index| write_integer(output, index as usize));
    }

    fn decode_from(reader: &mut Reader) -> Option<Self> {
        let read_chunk = |reader: &mut Reader| {
            reader.read_integer().filter(|&length| length as usize == CHUNK_LEN)?;
            reader.read_array::<CHUNK_LEN>()
        };
        Some(Self {
            chunks: reader.read_list(read_chunk)?.into_flattened(),
            leaves: reader.read_list(|reader| Some(reader.read_integer()? as usize))?,
            leaf_count: reader.read_integer()? as usize,
            root: reader.read_array()?,
            siblings: reader.read_list(Reader::read_array)?,
            row_indices: reader.read_list(Reader::read_integer)?,
        })
    }

    /// Returns the pattern of which `row_indices` are a tile.
    fn find_pattern(&self) -> Option<Pattern> {
        let &offset = self.row_indices.first()?;
        let relative_indices = self.row_indices.iter().map(|index| index.checked_sub(offset));
        let pattern = Pattern::from_indices(&relative_indices.collect::<Option<Vec<_>>>()?)?;
        pattern.find_tile_index(offset).map(|_| pattern)
    }

    /// Checks the opening against its root, and returns its rows. `row_indices` must be ascending.
    fn verify_rows(&self, key: &Hash, row_count: u32, k: u32) -> Result<Vec<Vec<i8>>, String> {
        if let Some(index) = self.row_indices.iter().find(|&&index| index >= row_count) {
            return Err(format!("index {index} is not below the dimension {row_count}"));
        }
        let row_length = k as usize;
        let leaf_count = (row_count as usize * row_length).div_ceil(CHUNK_LEN);
        if self.leaf_count != leaf_count
            || self.leaves != list_leaves(&self.row_indices, row_length)
            || self.chunks.len() != self.leaves.len() * CHUNK_LEN
        {
            return Err(format!("the leaves are not those of the tile in {row_count} × {k} bytes"));
        }
        let root = reconstruct_root(key, leaf_count, &self.leaves, &self.chunks, &self.siblings);
        if root != Some(self.root) {
            return Err("the leaves and siblings do not hash to the root".to_owned());
        }
        let read_row = |&index: &u32| {
            let offset = index as usize * row_length;
            let chunk_index = self.leaves.partition_point(|&leaf| leaf < offset / CHUNK_LEN);
            let bytes = &self.chunks[chunk_index * CHUNK_LEN + offset % CHUNK_LEN..][..row_length];
            bytes.iter().map(|byte| byte.cast_signed()).collect()
        };
        let rows: Vec<Vec<i8>> = self.row_indices.iter().map(read_row).collect();
        match rows.iter().flatten().find(|entry| !(-MAX_ENTRY..=MAX_ENTRY).contains(entry)) {
            Some(entry) => Err(format!("entry {entry} is not from -{MAX_ENTRY} to {MAX_ENTRY}")),
            None => Ok(rows),
        }
    }
}

fn write_integer(output: &mut Vec<u8>, integer: usize) {
    output.extend_from_slice(&(integer as u64).to_le_bytes());
}

/// The bytes that are not yet decoded. Each method returns `None` for malformed input.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn read_array<const LENGTH: usize>(&mut self) -> Option<[u8; LENGTH]> {
        self.0.split_off(..LENGTH)?.try_into().ok()
    }

    /// Every integer of a valid proof fits in 32 bits.
    fn read_integer(&mut self) -> Option<u32> {
        u64::from_le_bytes(self.read_array()?).try_into().ok()
    }

    /// Allocates only for the items that are present, whatever length is declared.
    fn read_list<T>(&mut self, read_item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.read_integer()?).map(|_| read_item(self)).collect()
    }
}

/// Encodes the openings of A and of B's transpose.
pub(crate) fn encode_proof(parameters: &Parameters, openings: [Opening; 2]) -> Vec<u8> {
    let mut output = Vec::new();
    for dimension in [parameters.m, parameters.n, parameters.k, parameters.rank] {
        write_integer(&mut output, dimension as usize);
    }
    openings.iter().for_each(|opening| opening.encode_into(&mut output));
    output.push(DENSE_TAG);
    output
}

/// Returns m, n, k and the rank, and both openings.
fn decode_proof(proof: &[u8]) -> Option<([u32; 4], [Opening; 2])> {
    let reader = &mut Reader(proof);
    let [m, n, k, rank] = std::array::from_fn(|_| reader.read_integer());
    let openings = [Opening::decode_from(reader)?, Opening::decode_from(reader)?];
    (reader.0 == [DENSE_TAG]).then_some(([m?, n?, k?, rank?], openings))
}

/// Verifies any miner's `proof` for `block_header`, except against a target. Returns its digest and
/// the multiply-adds that it is credited with.
pub fn verify_proof(block_header: &BlockHeader, proof: &[u8]) -> Result<(Digest, u64), String> {
    if proof.len() > MAX_PROOF_BYTES {
        return Err(format!("the proof has {} bytes; the limit is {MAX_PROOF_BYTES}", proof.len()));
    }
    let ([m, n, k, rank], [a, b]) =
        decode_proof(proof).ok_or("the bytes are not the proof of a dense product")?;
    let row_pattern = a.find_pattern().ok_or("the row indices are not those of a tile")?;
    let column_pattern = b.find_pattern().ok_or("the column indices are not those of a tile")?;
    let parameters =
        Parameters { m, n, k, rank, row_pattern, column_pattern, ..Parameters::DEFAULT };
    parameters.check_consensus_limits()?;

    let job_key = compute_job_key(block_header, &parameters);
    let b_seed = Operand::B.derive_seed(&job_key, &b.root, n);
    let attempt = Attempt {
        k,
        rank,
        a_seed: Operand::A.derive_seed(&b_seed, &a.root, m),
        b_seed,
        signal_rows: a.verify_rows(&job_key, m, k).map_err(|error| format!("matrix A: {error}"))?,
        signal_columns: b
            .verify_rows(&job_key, n, k)
            .map_err(|error| format!("matrix B: {error}"))?,
        row_indices: a.row_indices,
        column_indices: b.row_indices,
    };
    Ok((attempt.compute_digest(), parameters.get_hashes_per_nonce()))
}

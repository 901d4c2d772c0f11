//! The header of a work: the block header, the mining configuration, the nonce and the extra nonce.

use std::array;

use adit_core::{AlgorithmError, AlgorithmInfo, HeaderLayout};

use crate::parameters::{CONFIGURATION_BYTES, Parameters};

/// The length of the block header that a pool sends.
pub const BLOCK_HEADER_BYTES: usize = 76;
const NONCE_OFFSET: usize = BLOCK_HEADER_BYTES + CONFIGURATION_BYTES;
const HEADER_BYTES: usize = NONCE_OFFSET + 8;

/// The layout of a work's header.
pub const HEADER_LAYOUT: HeaderLayout = HeaderLayout::with_fixed_length(HEADER_BYTES, NONCE_OFFSET);

/// A block header without its proof commitment.
pub type BlockHeader = [u8; BLOCK_HEADER_BYTES];

/// The fields of a work's header. Its mining configuration is not read: [`Parameters`] define it,
/// so any header gives valid proofs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkHeader {
    /// Selects the job.
    pub block_header: BlockHeader,
    /// Selects a [`TilePosition`](crate::TilePosition).
    pub nonce: u32,
    /// Selects another sequence of matrices A for the same job.
    pub extra_nonce: u32,
}

impl WorkHeader {
    /// Parses a header of the algorithm that `info` describes.
    pub fn parse_bytes(info: &AlgorithmInfo, header: &[u8]) -> Result<Self, AlgorithmError> {
        info.check_header(header)?;
        let read_word = |offset: usize| u32::from_le_bytes(array::from_fn(|i| header[offset + i]));
        Ok(Self {
            block_header: array::from_fn(|i| header[i]),
            nonce: read_word(NONCE_OFFSET),
            extra_nonce: read_word(NONCE_OFFSET + 4),
        })
    }
}

/// Completes a block header, which may already have its configuration, or that and both nonces.
pub(crate) fn expand_header(parameters: &Parameters, input: &[u8]) -> Result<Vec<u8>, String> {
    if ![BLOCK_HEADER_BYTES, NONCE_OFFSET, HEADER_BYTES].contains(&input.len()) {
        return Err(format!(
            "a pearlhash header has {BLOCK_HEADER_BYTES}, {NONCE_OFFSET} or {HEADER_BYTES} bytes, \
             not {}",
            input.len()
        ));
    }
    let configuration = parameters.encode_configuration();
    if input.get(BLOCK_HEADER_BYTES..NONCE_OFFSET).is_some_and(|actual| actual != configuration) {
        return Err(format!("the header's mining configuration is not that of {parameters}"));
    }
    let nonce = parameters.compute_offset_nonce()?.to_le_bytes();
    let suffix = [&configuration[..], &nonce, &[0; 4]].concat();
    Ok([input, &suffix[input.len() - BLOCK_HEADER_BYTES..]].concat())
}

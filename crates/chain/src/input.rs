//! The input of a chain's first stage, which has a fixed length and an aligned nonce.
//!
//! A fixed-length header is used as it is. A *blob* varies in length and has an unaligned nonce, so
//! it is padded to a Keccak block once for each job, and a 64-bit nonce word is appended. The size
//! of a dataset comes last.

use adit_core::{AlgorithmError, Context};

use crate::Chain;

/// The rate of Keccak-256.
const BLOCK_BYTES: usize = 136;
/// The maximum length of a blob, which leaves one byte of the block for the padding.
pub const MAX_BLOB_BYTES: usize = BLOCK_BYTES - 1;

impl Chain {
    /// Returns the length of the encoded header, without a dataset's size, and its nonce offset.
    pub(crate) fn get_encoded_header_layout(&self) -> (usize, usize) {
        match self.info.header {
            header if header.has_fixed_length() => (header.typical_bytes, header.nonce_offset),
            _ => (BLOCK_BYTES + 8, BLOCK_BYTES),
        }
    }

    /// Returns the length of the first stage's input, and its nonce offset.
    pub(crate) fn get_input_layout(&self) -> (usize, usize) {
        let first_stage = self.steps[0].arms[0].info();
        (first_stage.input_bytes, first_stage.nonce_offset)
    }

    pub(crate) fn encode_header(
        &self,
        header: &[u8],
        context: &Context,
    ) -> Result<Vec<u8>, AlgorithmError> {
        self.info.check_header(header)?;
        let mut input = header.to_vec();
        if !self.info.header.has_fixed_length() {
            input = self.info.header.replace_nonce(header, 0);
            input.push(0x01);
            input.resize(self.get_encoded_header_layout().0, 0);
            input[BLOCK_BYTES - 1] |= 0x80;
        }
        if let Some(dataset) = &self.dataset {
            input.extend(dataset.encode_size(context)?);
        }
        input.resize(self.get_input_layout().0, 0);
        Ok(input)
    }
}

//! Decodes the scratchpad's hex from the stream as it arrives, and leaves an empty string there.

use adit_core::{Scratchpad, ScratchpadLoader};

use crate::error::{PoolError, malformed};
use crate::transport::lines::LineBuffer;

/// The bytes before the hex, without whitespace. Inside a string its quotes would be escaped.
const HEX_PREFIX: &[u8] = br#""scratchpad_hex":""#;

pub(super) struct Download {
    loader: ScratchpadLoader,
    /// The number of bytes of [`HEX_PREFIX`] just matched. Its full length while inside the hex.
    matched_length: usize,
    /// Between two chunks, the first digit of a byte that was split.
    digits: Vec<u8>,
    received_bytes: usize,
}

impl Download {
    pub fn new() -> Result<Self, PoolError> {
        let loader = ScratchpadLoader::new().map_err(PoolError::ScratchpadAllocation)?;
        Ok(Self { loader, matched_length: 0, digits: Vec::new(), received_bytes: 0 })
    }

    pub fn received_bytes(&self) -> usize {
        self.received_bytes
    }

    /// Takes `bytes`, split at any offset, and pushes all but the hex to `lines`.
    pub fn receive(&mut self, mut bytes: &[u8], lines: &mut LineBuffer) -> Result<(), PoolError> {
        while !bytes.is_empty() {
            let chunk;
            if self.matched_length == HEX_PREFIX.len() {
                let end = bytes.iter().position(|&byte| byte == b'"');
                (chunk, bytes) = bytes.split_at(end.unwrap_or(bytes.len()));
                self.decode(chunk)?;
                if end.is_some() {
                    self.matched_length = 0;
                }
            } else {
                let last = bytes.iter().position(|&byte| self.advance_prefix_match(byte));
                (chunk, bytes) = bytes.split_at(last.map_or(bytes.len(), |last| last + 1));
                lines.push(chunk);
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Scratchpad, PoolError> {
        if !self.digits.is_empty() {
            return Err(malformed("scratchpad")("it has an odd number of hex digits"));
        }
        self.loader.finish().map_err(malformed("scratchpad"))
    }

    fn advance_prefix_match(&mut self, byte: u8) -> bool {
        if byte == HEX_PREFIX[self.matched_length] {
            self.matched_length += 1;
        } else if !byte.is_ascii_whitespace() {
            self.matched_length = usize::from(byte == HEX_PREFIX[0]);
        }
        self.matched_length == HEX_PREFIX.len()
    }

    fn decode(&mut self, digits: &[u8]) -> Result<(), PoolError> {
        self.digits.extend_from_slice(digits);
        let mut bytes = vec![0; self.digits.len() / 2];
        hex::decode_to_slice(&self.digits[..2 * bytes.len()], &mut bytes)
            .map_err(|_| malformed("scratchpad")("it is not hex"))?;
        self.digits.drain(..2 * bytes.len());
        self.received_bytes += bytes.len();
        self.loader.extend(&bytes).map_err(PoolError::ScratchpadAllocation)
    }
}

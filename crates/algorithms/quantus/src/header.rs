//! The header of a search, whose counter displaces the nonce.
//!
//! A header is the mining hash, the nonce, and optionally a 32-bit counter. Each 16-bit half of the
//! counter moves four of the nonce's last eight words along [`DIRECTION`]. The initial linear layer
//! maps that to only three S-box inputs, so the other nine S-boxes are the same for all counters.

use std::array::from_fn;

use adit_core::{AlgorithmError, AlgorithmInfo, HeaderLayout};

use crate::sponge::Message;

const MESSAGE_BYTES: usize = size_of::<Message>();

/// A header of the minimum length has no counter, and is hashed as it is.
pub const HEADER_LAYOUT: HeaderLayout = HeaderLayout {
    min_bytes: MESSAGE_BYTES,
    ..HeaderLayout::with_fixed_length(MESSAGE_BYTES + 4, MESSAGE_BYTES)
};

/// The circulant (2, 3, 1, 1) maps it to (35, 0, 0, 0).
const DIRECTION: [i32; 4] = [-4, 17, -11, 3];
/// Exceeds every displacement. Words are clamped by it, so that none wraps.
const MARGIN: u32 = 1 << 21;

pub struct Header {
    /// The message for counter 0.
    pub base: Message,
    pub counter: u32,
}

impl Header {
    pub fn parse_bytes(info: &AlgorithmInfo, bytes: &[u8]) -> Result<Self, AlgorithmError> {
        let HeaderLayout { min_bytes, max_bytes, .. } = HEADER_LAYOUT;
        if ![min_bytes, max_bytes].contains(&bytes.len()) {
            return Err(AlgorithmError::InvalidHeaderLength {
                algorithm: info.name,
                expected: format!("{min_bytes} or {max_bytes}"),
                actual: bytes.len(),
            });
        }
        let blocks = bytes.as_chunks().0.as_chunks().0;
        let mut base: Message = from_fn(|i| blocks[i].map(u32::from_le_bytes));
        if bytes.len() == max_bytes {
            base[2] = base[2].map(|word| word.clamp(MARGIN, u32::MAX - MARGIN));
        }
        Ok(Self { base, counter: HEADER_LAYOUT.read_nonce(bytes) })
    }

    /// Returns the message that is hashed.
    pub fn compute_message(&self) -> Message {
        let [hash, prefix, words] = self.base;
        let distances = [self.counter as u16, (self.counter >> 16) as u16].map(i32::from);
        [
            hash,
            prefix,
            from_fn(|i| words[i].wrapping_add_signed(distances[i / 4] * DIRECTION[i % 4])),
        ]
    }
}

//! The digest of a header, and the proof that a share carries with it.

/// The value that is compared with the target, as a little-endian number.
pub type Digest = [u8; 32];

/// Returns the most significant 32 bits of `digest`, which devices compare with a threshold.
pub fn top_word(digest: &Digest) -> u32 {
    u32::from_le_bytes([digest[28], digest[29], digest[30], digest[31]])
}

/// The result of hashing one header.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Solution {
    /// The value that is compared with the target.
    pub digest: Digest,
    /// What a share carries besides the digest, such as Ethash's mix hash, in the byte order that
    /// pools expect. Empty for most algorithms.
    pub proof: Vec<u8>,
}

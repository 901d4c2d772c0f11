//! The metadata of an algorithm.

use crate::{AlgorithmError, Digest};

/// The properties of an algorithm that do not depend on its parameters.
#[derive(Clone, Copy, Debug)]
pub struct AlgorithmInfo {
    /// The name that Adit prints.
    pub name: &'static str,
    /// Other miners' names for it, in lower case.
    pub aliases: &'static [&'static str],
    /// What its jobs consist of. The `pools` crate selects a protocol by this.
    pub job_format: JobFormat,
    /// The layout of the hashed bytes.
    pub header: HeaderLayout,
    /// What a job must supply besides the header.
    pub context_input: Option<ContextInput>,
    /// Whether its blockchain reads the digest as a big-endian number. A [`Digest`] is then reversed.
    pub big_endian_digest: bool,
    /// Whether the CPU mines it by default on a system that has a GPU.
    pub uses_cpu_by_default: bool,
    /// The share target at pool difficulty 1, as a multiple of Bitcoin's.
    pub difficulty_factor: f64,
    /// How pools hash the coinbase transaction.
    pub coinbase_hash: CoinbaseHash,
    /// The mean block interval of its slowest major blockchain, which scales the job timeout.
    pub mean_block_seconds: u64,
    /// The major version of Monero's first block that it hashes, if Monero has used it.
    pub first_monero_version: Option<u8>,
    /// What sgminer adds to an `intensity` for this algorithm, before using it as an exponent.
    pub intensity_shift: u32,
    /// The header of the known-answer test, in hex. `None` for the bytes 0, 1, 2, ….
    pub known_header: Option<&'static str>,
    /// That header's digest with default parameters, in hex, from a source outside Adit.
    pub known_digest: &'static str,
}

/// What a job from a pool or node consists of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobFormat {
    /// The fields of a Bitcoin header, with a coinbase and a Merkle branch.
    BitcoinHeader,
    /// A complete header, which only a node can build.
    PrebuiltHeader,
    /// A CryptoNote hashing blob.
    CryptoNoteBlob,
    /// A hashing blob and scratchpad updates. The nonce has 8 bytes; devices search the low 4.
    ScratchpadBlob,
    /// A header hash and a height. The nonce has 8 bytes; devices search the low 4.
    HeaderHashAndHeight,
    /// The same, with the epoch's seed hash instead of the height.
    HeaderHashAndSeed,
    /// A header hash, a seed hash and a height, as the result of `eth_getWork`.
    ZanoWork,
    /// A block header up to its nonce, whose Keccak-256 is the header hash, and a height.
    EpicHeader,
    /// A mining hash and the prefix of a 64-byte nonce, of which devices search 4 bytes.
    QuantusHeader,
    /// A block header without a nonce. A share is a proof about matrices that the miner selects.
    PearlHeader,
}

/// The value that a job's [`Context`](crate::Context) is created from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContextInput {
    /// The block height, for [`Algorithm::create_context`](crate::Algorithm::create_context).
    Height,
    /// A seed hash.
    SeedHash,
    /// A snapshot of the blockchain's scratchpad.
    Scratchpad,
}

/// The hash function of the coinbase transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoinbaseHash {
    /// SHA-256.
    Sha256,
    /// Double SHA-256, as in Bitcoin.
    Sha256d,
}

/// The length of a header, and the position of the part of its nonce that devices search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeaderLayout {
    /// The length, or the typical length if it varies.
    pub typical_bytes: usize,
    /// The minimum length.
    pub min_bytes: usize,
    /// The maximum length.
    pub max_bytes: usize,
    /// The offset of the four little-endian nonce bytes.
    pub nonce_offset: usize,
}

impl HeaderLayout {
    /// Returns the layout of a header that always has `bytes` bytes.
    pub const fn with_fixed_length(bytes: usize, nonce_offset: usize) -> Self {
        Self { typical_bytes: bytes, min_bytes: bytes, max_bytes: bytes, nonce_offset }
    }

    /// Whether all headers have the same length.
    pub fn has_fixed_length(&self) -> bool {
        self.min_bytes == self.max_bytes
    }

    /// Reads the nonce of a header that has passed [`AlgorithmInfo::check_header`]. It is 0 for a
    /// header that ends before it.
    pub fn read_nonce(&self, header: &[u8]) -> u32 {
        let bytes = header.get(self.nonce_offset..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes))
    }

    /// Copies a header that has passed [`AlgorithmInfo::check_header`], with another nonce. A header
    /// that ends before its nonce is extended.
    pub fn replace_nonce(&self, header: &[u8], nonce: u32) -> Vec<u8> {
        let mut header = header.to_vec();
        header.resize(header.len().max(self.nonce_offset + 4), 0);
        header[self.nonce_offset..][..4].copy_from_slice(&nonce.to_le_bytes());
        header
    }
}

impl AlgorithmInfo {
    /// Checks that the length of `header` is within [`Self::header`]'s limits.
    pub fn check_header(&self, header: &[u8]) -> Result<(), AlgorithmError> {
        let HeaderLayout { min_bytes, max_bytes, .. } = self.header;
        if (min_bytes..=max_bytes).contains(&header.len()) {
            return Ok(());
        }
        let expected = match self.header.has_fixed_length() {
            true => min_bytes.to_string(),
            false => format!("{min_bytes} to {max_bytes}"),
        };
        let (algorithm, actual) = (self.name, header.len());
        Err(AlgorithmError::InvalidHeaderLength { algorithm, expected, actual })
    }

    /// Converts a [`Digest`] to the byte order that the hash function outputs, or back.
    pub fn convert_byte_order(&self, mut digest: Digest) -> Digest {
        if self.big_endian_digest {
            digest.reverse();
        }
        digest
    }
}

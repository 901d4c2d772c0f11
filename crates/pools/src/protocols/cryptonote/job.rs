//! Parses a CryptoNote job into a hashing blob and a target.

use std::ops::{Range, RangeInclusive};

use adit_core::{Algorithm, AlgorithmInfo, Context, ContextInput, JobFormat, Snapshot, Target};
use serde_json::Value;

use crate::job::{JobContent, JobSpec};
use crate::json::fields::{parse_height, parse_hex_array, parse_hex_bytes, parse_job_id};

/// The nonce bits that the miner chooses in NiceHash mode.
const NICEHASH_MASK: u32 = 0x00ff_ffff;
const BLOCK_ID_BYTES: usize = 32;
/// The previous block's hash in a Bitcoin header.
const BITCOIN_PARENT_RANGE: Range<usize> = 4..4 + BLOCK_ID_BYTES;

/// The differences between the hashing blobs of CryptoNote and Boolberry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlobFormat {
    nonce_bytes: usize,
    parent_follows_nonce: bool,
    supports_nicehash: bool,
    /// Whether a 4-byte target is the upper half of the 8-byte one, as opposed to a scaled value.
    short_target_is_upper_word: bool,
}

impl BlobFormat {
    /// The format of Monero and its forks.
    pub const CRYPTONOTE: Self = Self {
        nonce_bytes: 4,
        parent_follows_nonce: false,
        supports_nicehash: true,
        short_target_is_upper_word: false,
    };
    /// The format of Boolberry.
    pub const BOOLBERRY: Self = Self {
        nonce_bytes: 8,
        parent_follows_nonce: true,
        supports_nicehash: false,
        short_target_is_upper_word: true,
    };

    /// Whether a blob can be the header of `algorithm`. MoneroOcean sends GhostRider's that way.
    pub(crate) fn supports(self, algorithm: Algorithm) -> bool {
        match algorithm.info().job_format {
            JobFormat::CryptoNoteBlob | JobFormat::BitcoinHeader => self == Self::CRYPTONOTE,
            format => format == JobFormat::ScratchpadBlob && self == Self::BOOLBERRY,
        }
    }

    /// The byte range of the whole nonce.
    pub fn nonce_range(self, algorithm: &AlgorithmInfo) -> Range<usize> {
        algorithm.header.nonce_offset..algorithm.header.nonce_offset + self.nonce_bytes
    }

    /// The byte range of the parent block's id.
    pub fn parent_range(self, algorithm: &AlgorithmInfo) -> Range<usize> {
        let nonce = self.nonce_range(algorithm);
        match self.parent_follows_nonce {
            _ if algorithm.job_format == JobFormat::BitcoinHeader => BITCOIN_PARENT_RANGE,
            true => nonce.end..nonce.end + BLOCK_ID_BYTES,
            false => nonce.start - BLOCK_ID_BYTES..nonce.start,
        }
    }

    /// Parses a job's target. Returns it with the equivalent difficulty.
    pub fn parse_target(self, hex: &Value) -> Result<(Target, f64), String> {
        // The exclusive upper bound of a share's top 64 bits.
        let bound = match parse_hex_bytes(hex).unwrap_or_default()[..] {
            [a, b, c, d] => match u32::from_le_bytes([a, b, c, d]) {
                short if short == 0 || self.short_target_is_upper_word => u64::from(short) << 32,
                short => u64::MAX / u64::from(u32::MAX / short),
            },
            ref long => u64::from_le_bytes(
                long.try_into().map_err(|_| "the target is not 8 or 16 hex digits")?,
            ),
        };
        let mut largest = [0xff; 32];
        largest[24..]
            .copy_from_slice(&bound.checked_sub(1).ok_or("the target is zero")?.to_le_bytes());
        Ok((Target::from_digest(&largest), (u64::MAX / bound) as f64))
    }
}

/// A hashing blob whose length is valid for its algorithm.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Blob {
    pub id: Value,
    algorithm: Algorithm,
    format: BlobFormat,
    /// Contains the first nonce of the range.
    bytes: Vec<u8>,
    nicehash: bool,
}

impl Blob {
    /// With `nicehash`, the nonce's top byte is reserved for the pool even if it is zero.
    pub fn parse_job(
        job: &Value,
        algorithm: Algorithm,
        format: BlobFormat,
        nicehash: bool,
        scratchpad: Option<Snapshot>,
    ) -> Result<JobSpec, String> {
        let id = parse_job_id(&job["job_id"])?;
        let bytes = parse_hex_bytes(&job["blob"]).ok_or("the blob is not hex")?;
        let content = Box::new(Self::new(id, algorithm, format, &bytes, nicehash)?);
        let (target, difficulty) = format.parse_target(&job["target"])?;
        let context = Context { scratchpad, ..parse_context(job, algorithm)? };
        Ok(JobSpec { algorithm, context, difficulty, target, network_target: None, content })
    }

    pub fn new(
        id: Value,
        algorithm: Algorithm,
        format: BlobFormat,
        bytes: &[u8],
        nicehash: bool,
    ) -> Result<Self, String> {
        algorithm
            .info()
            .check_header(bytes)
            .map_err(|error| format!("its blob cannot be hashed: {error}"))?;
        let nonce = algorithm.info().header.read_nonce(bytes);
        let nicehash = format.supports_nicehash && (nicehash || nonce != 0);
        let bytes = algorithm
            .info()
            .header
            .replace_nonce(bytes, if nicehash { nonce & !NICEHASH_MASK } else { 0 });
        Ok(Self { id, algorithm, format, bytes, nicehash })
    }
}

impl JobContent for Blob {
    fn id(&self) -> &Value {
        &self.id
    }

    fn difficulty_factor(&self) -> Option<f64> {
        None
    }

    /// Only an 8-byte nonce can be rolled: `roll` is added to the upper half that the pool sent.
    fn header(&self, roll: u64) -> Option<Vec<u8>> {
        let mut header = self.bytes.clone();
        let nonce = header.get_mut(self.format.nonce_range(self.algorithm.info()))?;
        match nonce[4..].first_chunk_mut() {
            Some(upper) => {
                let rolled = u32::from_le_bytes(*upper).wrapping_add(roll.try_into().ok()?);
                *upper = rolled.to_le_bytes();
            }
            None if roll > 0 => return None,
            None => {}
        }
        Some(header)
    }

    fn nonces(&self) -> RangeInclusive<u32> {
        let first = self.algorithm.info().header.read_nonce(&self.bytes);
        first..=first | if self.nicehash { NICEHASH_MASK } else { u32::MAX }
    }

    /// The id of the parent block.
    fn parent(&self) -> Option<&[u8]> {
        self.bytes.get(self.format.parent_range(self.algorithm.info()))
    }
}

/// Parses the `height` or `seed_hash` of a job or template, if `algorithm` needs it.
pub(crate) fn parse_context(job: &Value, algorithm: Algorithm) -> Result<Context, String> {
    let describe_missing =
        |what| format!("{algorithm} needs {what}, and the job has none; check -a");
    let mut context = Context::default();
    if algorithm.info().context_input == Some(ContextInput::Height) {
        let height = parse_height(&job["height"]);
        context.height = height.ok_or_else(|| describe_missing("the block's height"))?;
    }
    if algorithm.info().context_input == Some(ContextInput::SeedHash) {
        context.seed = Some(
            parse_hex_array(&job["seed_hash"]).ok_or_else(|| describe_missing("a seed hash"))?,
        );
    }
    Ok(context)
}

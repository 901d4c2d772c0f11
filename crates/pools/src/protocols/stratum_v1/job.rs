//! Builds block headers from the parameters of `mining.notify`.

use adit_core::CoinbaseHash;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use crate::config::pool_config::PoolConfig;
use crate::job::JobContent;
use crate::json::fields::{
    get_param, is_true, parse_hex_array, parse_hex_bytes, parse_hex_word, parse_job_id,
    parse_whole_number,
};

const HEADER_BYTES: usize = 80;
const MAX_BRANCHES: usize = 32;
const MAX_EXTRANONCE_BYTES: usize = 32;

/// A job template with the other inputs of its headers.
#[derive(Debug, PartialEq)]
pub(crate) struct BitcoinWork {
    pub template: JobTemplate,
    pub extranonce: Extranonce,
    pub coinbase_hash: CoinbaseHash,
    pub difficulty_factor: f64,
}

impl BitcoinWork {
    pub fn new(template: JobTemplate, extranonce: Extranonce, config: &PoolConfig) -> Self {
        let PoolConfig { coinbase_hash, difficulty_factor, .. } = *config;
        Self { template, extranonce, coinbase_hash, difficulty_factor }
    }
}

impl JobContent for BitcoinWork {
    fn id(&self) -> &Value {
        &self.template.id
    }

    /// Returns the header whose extranonce2 is `roll`, if `roll` fits the extranonce2 size.
    fn header(&self, roll: u64) -> Option<Vec<u8>> {
        Some(self.template.header(&self.extranonce.concatenate(roll)?, self.coinbase_hash))
    }

    fn difficulty_factor(&self) -> Option<f64> {
        Some(self.difficulty_factor)
    }

    fn parent(&self) -> Option<&[u8]> {
        Some(&self.template.previous_hash)
    }
}

/// Extranonce1, and the size of extranonce2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Extranonce {
    pub prefix: Vec<u8>,
    pub rolled_bytes: usize,
}

impl Extranonce {
    /// Parses `[extranonce1, extranonce2_size]`.
    pub fn parse(params: &[Value]) -> Result<Self, String> {
        let prefix = parse_hex_bytes(get_param(params, 0)).ok_or("extranonce1 is not hex")?;
        let rolled_bytes = match get_param(params, 1) {
            Value::Null => 0,
            size => parse_whole_number(size)
                .ok_or("the size of extranonce2 is not a non-negative integer")?,
        };
        if rolled_bytes.max(prefix.len() as u64) > MAX_EXTRANONCE_BYTES as u64 {
            return Err(format!("an extranonce has more than {MAX_EXTRANONCE_BYTES} bytes"));
        }
        Ok(Self { prefix, rolled_bytes: rolled_bytes as usize })
    }

    /// Returns extranonce1 followed by extranonce2, if `roll` fits.
    pub fn concatenate(&self, roll: u64) -> Option<Vec<u8>> {
        Some([&self.prefix[..], &self.encode_extranonce2(roll)?].concat())
    }

    /// Encodes `roll` as a big-endian extranonce2, if it fits.
    pub fn encode_extranonce2(&self, roll: u64) -> Option<Vec<u8>> {
        let mut padded = [0; MAX_EXTRANONCE_BYTES];
        padded[MAX_EXTRANONCE_BYTES - 8..].copy_from_slice(&roll.to_be_bytes());
        let (excess, kept) = padded.split_at(MAX_EXTRANONCE_BYTES - self.rolled_bytes);
        excess.iter().all(|&byte| byte == 0).then(|| kept.to_vec())
    }
}

/// The content of a `mining.notify`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobTemplate {
    /// The job id as received, string or number.
    pub id: Value,
    /// As transmitted, with each four-byte word reversed.
    pub previous_hash: [u8; 32],
    /// Coinbase1: the coinbase transaction before the extranonce.
    pub coinbase_start: Vec<u8>,
    /// Coinbase2: the coinbase transaction after the extranonce.
    pub coinbase_end: Vec<u8>,
    /// The Merkle branch of the coinbase.
    pub branches: Vec<[u8; 32]>,
    /// The block version.
    pub version: u32,
    /// The network target in compact form, nBits.
    pub bits: u32,
    /// The block timestamp, nTime.
    pub time: u32,
}

impl JobTemplate {
    /// Parses the parameters of `mining.notify`. Returns the template and the `clean_jobs` flag.
    pub fn parse(params: &[Value]) -> Result<(Self, bool), String> {
        let field = |index| get_param(params, index);
        let id = parse_job_id(field(0))?;
        let branches = match field(4) {
            Value::Null => &[][..],
            Value::Array(branches) if branches.len() <= MAX_BRANCHES => branches,
            _ => {
                return Err(format!(
                    "the Merkle branch is not a list of at most {MAX_BRANCHES} hashes"
                ));
            }
        };
        let branches: Option<_> = branches.iter().map(parse_hex_array).collect();
        let template = Self {
            id,
            previous_hash: parse_hex_array(field(1))
                .ok_or("the previous hash is not 64 hex digits")?,
            coinbase_start: parse_hex_bytes(field(2)).ok_or("coinbase1 is not hex")?,
            coinbase_end: parse_hex_bytes(field(3)).ok_or("coinbase2 is not hex")?,
            branches: branches.ok_or("a Merkle branch hash is not 64 hex digits")?,
            version: parse_hex_word(field(5)).ok_or("the version is not 8 hex digits")?,
            bits: parse_hex_word(field(6)).ok_or("nBits is not 8 hex digits")?,
            time: parse_hex_word(field(7)).ok_or("the time is not 8 hex digits")?,
        };
        Ok((template, is_true(field(8))))
    }

    /// The inverse of [`Self::parse`].
    pub fn to_params(&self, clean: bool) -> Value {
        json!([
            self.id,
            hex::encode(self.previous_hash),
            hex::encode(&self.coinbase_start),
            hex::encode(&self.coinbase_end),
            self.branches.iter().map(hex::encode).collect::<Vec<_>>(),
            format!("{:08x}", self.version),
            format!("{:08x}", self.bits),
            format!("{:08x}", self.time),
            clean,
        ])
    }

    /// Builds the coinbase transaction for a complete `extranonce`.
    pub fn coinbase(&self, extranonce: &[u8]) -> Vec<u8> {
        [&self.coinbase_start, extranonce, &self.coinbase_end].concat()
    }

    /// Builds the header for a complete `extranonce`, with nonce zero.
    pub fn header(&self, extranonce: &[u8], coinbase_hash: CoinbaseHash) -> Vec<u8> {
        let coinbase = self.coinbase(extranonce);
        let leaf = match coinbase_hash {
            CoinbaseHash::Sha256 => Sha256::digest(&coinbase).into(),
            CoinbaseHash::Sha256d => sha256d(&coinbase),
        };
        let root =
            self.branches.iter().fold(leaf, |node, branch| sha256d(&[node, *branch].concat()));

        let mut header = Vec::with_capacity(HEADER_BYTES);
        header.extend(self.version.to_le_bytes());
        header.extend(swap_words(&self.previous_hash));
        header.extend(root);
        header.extend([self.time, self.bits, 0].iter().flat_map(|word| word.to_le_bytes()));
        header
    }
}

/// Reverses each group of four bytes.
pub(crate) fn swap_words(bytes: &[u8]) -> Vec<u8> {
    bytes.chunks(4).flat_map(|word| word.iter().rev()).copied().collect()
}

/// Computes double SHA-256.
pub fn sha256d(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(Sha256::digest(bytes)).into()
}

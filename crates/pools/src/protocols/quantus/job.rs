//! Parses a Quantus job into headers and a 512-bit target.

use adit_core::{Algorithm, Context, Target};
use ruint::aliases::U512;
use serde_json::Value;

use crate::job::{JobContent, JobSpec, get_process_entropy};
use crate::json::fields::{parse_hex_array, parse_hex_digits, parse_job_id};

/// The nonce's first 32 bytes are the extranonce, zeros and an 8-byte roll. The solver sets the
/// other 32.
const MAX_EXTRANONCE_BYTES: usize = 24;
/// Every integer up to this value is exact as an `f64`.
const MAX_EXACT_FLOAT: f64 = (1u64 << 53) as f64;

/// The exclusive upper bound of a 64-byte big-endian digest. It is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QuantusTarget(U512);

impl QuantusTarget {
    /// Returns `(2^512 − 1) / difficulty`, or `None` unless `difficulty` is a positive integer that
    /// JSON has kept exact, as a number or a decimal string.
    pub fn from_difficulty(difficulty: &Value) -> Option<Self> {
        let parse_float = || {
            let is_exact = |number: &f64| number.fract() == 0.0 && *number <= MAX_EXACT_FLOAT;
            difficulty.as_f64().filter(is_exact).map(|number| number as u64)
        };
        let difficulty = match difficulty.as_str() {
            Some(digits) => U512::from_str_radix(digits, 10).ok()?,
            None => U512::from(difficulty.as_u64().or_else(parse_float)?),
        };
        U512::MAX.checked_div(difficulty).map(Self)
    }

    /// Returns `None` for a truncated or zero target.
    fn from_hex(target: &Value) -> Option<Self> {
        let bytes: [u8; 64] = hex::decode(parse_hex_digits(target)?).ok()?.try_into().ok()?;
        Some(Self(U512::from_be_bytes(bytes))).filter(|target| !target.0.is_zero())
    }

    /// The bound as pools write it, the most significant byte first.
    pub fn to_be_bytes(self) -> [u8; 64] {
        self.0.to_be_bytes()
    }

    /// Whether `digest` is a share.
    pub fn is_met_by(self, digest: &[u8; 64]) -> bool {
        U512::from_be_bytes(*digest) < self.0
    }

    /// Returns the upper half of the largest digest that is a share.
    fn truncate_to_upper_half(self) -> Target {
        let largest: [u8; 64] = (self.0 - U512::ONE).to_be_bytes();
        Target::from_be_bytes(std::array::from_fn(|index| largest[index]))
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct QuantusJob {
    pub id: Value,
    pub target: QuantusTarget,
    mining_hash: [u8; 32],
    /// Padded with zeros.
    extranonce: [u8; MAX_EXTRANONCE_BYTES],
    header_bytes: usize,
}

impl QuantusJob {
    pub fn parse(job: &Value, algorithm: Algorithm) -> Result<JobSpec, String> {
        let target = parse_share_target(job)?;
        let content = Self {
            id: parse_job_id(&job["job_id"])?,
            target,
            mining_hash: parse_hex_array(&job["mining_hash"])
                .ok_or("`mining_hash` is not 64 hex digits")?,
            extranonce: parse_extranonce(&job["extranonce"]).ok_or_else(|| {
                format!("`extranonce` is not hex of at most {MAX_EXTRANONCE_BYTES} bytes")
            })?,
            header_bytes: algorithm.info().header.typical_bytes,
        };
        Ok(JobSpec {
            algorithm,
            context: Context::default(),
            difficulty: f64::from(U512::MAX / target.0),
            target: target.truncate_to_upper_half(),
            network_target: None,
            content: Box::new(content),
        })
    }
}

impl JobContent for QuantusJob {
    fn id(&self) -> &Value {
        &self.id
    }

    /// The roll starts at a random value, since rigs may share an extranonce or have none.
    fn header(&self, roll: u64) -> Option<Vec<u8>> {
        let roll = get_process_entropy().wrapping_add(roll).to_be_bytes();
        let mut header = [&self.mining_hash[..], &self.extranonce, &roll].concat();
        header.resize(self.header_bytes, 0);
        Some(header)
    }

    fn difficulty_factor(&self) -> Option<f64> {
        None
    }

    /// A job does not name its parent, but equal mining hashes imply equal parents.
    fn parent(&self) -> Option<&[u8]> {
        Some(&self.mining_hash)
    }
}

/// Returns the lower of the bounds that `difficulty` and an untruncated `target` specify.
fn parse_share_target(job: &Value) -> Result<QuantusTarget, &'static str> {
    let bounds = [
        QuantusTarget::from_difficulty(&job["difficulty"]),
        QuantusTarget::from_hex(&job["target"]),
    ];
    let problem = "`difficulty` is not an exact positive integer, nor `target` 128 hex digits";
    bounds.into_iter().flatten().min().ok_or(problem)
}

fn parse_extranonce(extranonce: &Value) -> Option<[u8; MAX_EXTRANONCE_BYTES]> {
    let digits = if extranonce.is_null() { "" } else { parse_hex_digits(extranonce)? };
    let mut padded = [0; MAX_EXTRANONCE_BYTES];
    hex::decode_to_slice(digits, padded.get_mut(..digits.len() / 2)?).ok()?;
    Some(padded)
}

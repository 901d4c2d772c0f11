//! Epic's job templates. The roll selects the nonce's upper bits.

use adit_core::{Algorithm, Target};
use serde_json::Value;
use sha3::{Digest, Keccak256};

use crate::job::{JobContent, JobSpec, get_process_entropy};
use crate::json::fields::{parse_height, parse_hex_bytes, parse_job_id, parse_whole_number};

/// The name of ProgPoW among the blockchain's three algorithms.
pub(super) const ALGORITHM_NAME: &str = "progpow";
/// Keeps nonces below 2^53. They are sent as JSON numbers, which a pool may parse as doubles.
const ROLL_COUNT: u64 = 1 << 21;

#[derive(Debug, PartialEq)]
pub(super) struct EpicJob {
    pub id: Value,
    header_hash: [u8; 32],
    /// Little-endian. It is the only identification of the block.
    height: [u8; 8],
}

impl EpicJob {
    pub fn parse(template: &Value, algorithm: Algorithm) -> Result<JobSpec, String> {
        let id = parse_job_id(&template["job_id"])?;
        let height = parse_height(&template["height"]).ok_or("the height is missing or invalid")?;
        let context = algorithm.create_context(height).map_err(|error| error.to_string())?;
        let pre_pow = parse_hex_bytes(&template["pre_pow"]).filter(|bytes| !bytes.is_empty());
        let header_hash = compute_header_hash(&pre_pow.ok_or("pre_pow is empty or not hex")?);
        let (difficulty, target) = parse_difficulty_list(&template["difficulty"])
            .ok_or("the difficulty of progpow is not a positive integer")?;
        Ok(JobSpec {
            algorithm,
            context,
            difficulty: difficulty as f64,
            target,
            network_target: parse_difficulty_list(&template["block_difficulty"])
                .map(|(_, target)| target),
            content: Box::new(Self { id, header_hash, height: height.to_le_bytes() }),
        })
    }

    /// The upper bits start at a random value, because all rigs of a node get the same template.
    pub fn compose_nonce(roll: u64, lower: u32) -> Option<u64> {
        let upper = get_process_entropy().wrapping_add(roll) % ROLL_COUNT;
        (roll < ROLL_COUNT).then_some(upper << 32 | u64::from(lower))
    }
}

impl JobContent for EpicJob {
    fn id(&self) -> &Value {
        &self.id
    }

    fn header(&self, roll: u64) -> Option<Vec<u8>> {
        Some([&self.header_hash[..], &Self::compose_nonce(roll, 0)?.to_le_bytes()].concat())
    }

    fn difficulty_factor(&self) -> Option<f64> {
        None
    }

    fn parent(&self) -> Option<&[u8]> {
        Some(&self.height)
    }
}

/// Returns ProgPoW's header hash for an Epic block header without its nonce.
pub fn compute_header_hash(pre_pow: &[u8]) -> [u8; 32] {
    Keccak256::digest(pre_pow).into()
}

/// Returns ProgPoW's difficulty and its target, from a list of `[algorithm, difficulty]`.
fn parse_difficulty_list(list: &Value) -> Option<(u64, Target)> {
    let entry = list.as_array()?.iter().find(|entry| entry[0] == ALGORITHM_NAME)?;
    let difficulty = entry[1].as_u64().or_else(|| parse_whole_number(&entry[1]))?;
    Some((difficulty, Target::from_expected_hashes(difficulty.into())?))
}

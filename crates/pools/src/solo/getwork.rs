//! `getwork`: the node returns a header, and keeps the rest of the block.

use adit_core::{Context, Target};
use serde_json::{Value, json};

use super::candidate::{BlockCandidate, create_block_job_spec};
use super::rpc::Rpc;
use crate::config::pool_config::PoolConfig;
use crate::error::{PoolError, malformed};
use crate::job::JobContent;
use crate::json::fields::{parse_hex_array, parse_hex_bytes};
use crate::protocols::stratum_v1::job::swap_words;

const METHOD: &str = "getwork";
const METHOD_NOT_FOUND: i64 = -32601;
/// Only the timestamp can be rolled, and nodes accept one that is up to an hour or two ahead.
const MAX_SECONDS_AHEAD: u64 = 1800;
/// Only NeoScrypt's nodes send a bare Bitcoin header. All others reverse each word of their data.
const BARE_HEADER_BYTES: usize = 80;
const MAX_DATA_BYTES: usize = 256;
/// The timestamp and nBits directly precede the nonce.
const TIME_BEFORE_NONCE: usize = 8;

#[derive(Debug, PartialEq)]
struct WorkData {
    id: Value,
    difficulty_factor: f64,
    header: Vec<u8>,
    time_offset: usize,
}

impl JobContent for WorkData {
    fn id(&self) -> &Value {
        &self.id
    }

    fn difficulty_factor(&self) -> Option<f64> {
        Some(self.difficulty_factor)
    }

    fn header(&self, roll: u64) -> Option<Vec<u8>> {
        let mut header = self.header.clone();
        let time = header.get_mut(self.time_offset..)?.first_chunk_mut()?;
        *time = u32::from_le_bytes(*time).wrapping_add(roll as u32).to_le_bytes();
        (roll <= MAX_SECONDS_AHEAD).then_some(header)
    }

    fn parent(&self) -> Option<&[u8]> {
        self.header.get(4..36)
    }
}

pub(super) async fn fetch_candidate(rpc: &Rpc) -> Result<BlockCandidate, PoolError> {
    match rpc.call(METHOD, json!([])).await? {
        Ok(work) => parse_candidate(&work, &rpc.config).map_err(malformed("header")),
        Err(rpc_error) if rpc_error.code == Some(METHOD_NOT_FOUND) => Err(PoolError::Node(
            "has no getwork; name a payout address with --coinbase-addr".into(),
        )),
        Err(rpc_error) => Err(rpc.create_call_error(METHOD, &rpc_error)),
    }
}

fn parse_candidate(work: &Value, config: &PoolConfig) -> Result<BlockCandidate, &'static str> {
    let PoolConfig { algorithm, difficulty_factor, .. } = *config;
    let data = parse_hex_bytes(&work["data"]).ok_or("`data` is not hex")?;
    let header_bytes = algorithm.info().header.typical_bytes;
    if !(header_bytes..=MAX_DATA_BYTES).contains(&data.len()) || data.len() % 4 != 0 {
        return Err("the length of `data` does not match the algorithm");
    }
    let reorder = if data.len() == BARE_HEADER_BYTES { <[u8]>::to_vec } else { swap_words };
    let mut header = reorder(&data);
    let padding = header.split_off(header_bytes);
    let target = parse_hex_array(&work["target"]).filter(|target| *target != [0; 32]);
    let target = Target::from_digest(&target.ok_or("`target` is missing or invalid")?);

    let data = WorkData {
        // A prefix of the Merkle root, which differs between jobs.
        id: json!(hex::encode(header.get(36..44).unwrap_or_default())),
        difficulty_factor,
        header: algorithm.info().header.replace_nonce(&header, 0),
        time_offset: algorithm.info().header.nonce_offset.saturating_sub(TIME_BEFORE_NONCE),
    };
    Ok(BlockCandidate {
        tip: json!(data.parent().map(hex::encode)),
        spec: create_block_job_spec(algorithm, Context::default(), target, Box::new(data)),
        assembler: Box::new(move |share| Some(reorder(&[&share.header()?[..], &padding].concat()))),
        long_poll_id: None,
    })
}

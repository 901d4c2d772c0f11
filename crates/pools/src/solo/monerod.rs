//! Monero's daemon, which returns a complete block and its hashing blob.

use std::sync::Arc;

use adit_core::{Algorithm, Target};
use serde_json::{Value, json};

use super::candidate::{BlockCandidate, create_block_job_spec, format_job_id};
use super::rpc::Rpc;
use crate::config::pool_config::PoolConfig;
use crate::config::protocol_selection::NodeApi;
use crate::error::{PoolError, malformed};
use crate::job::get_process_entropy;
use crate::json::fields::{parse_hex_bytes, parse_hex_digits};
use crate::protocols::cryptonote::job::{Blob, BlobFormat, parse_context};
use crate::protocols::cryptonote::monero::select_template_algorithm;
use crate::protocols::stratum_v1::job::sha256d;

/// The error codes for an address that cannot be parsed, and for a subaddress.
const INVALID_ADDRESS_CODES: [i64; 2] = [-4, -12];

/// Whether the port of `config` answers monerod's RPC. The request has no credentials.
pub(crate) async fn is_monerod(config: PoolConfig) -> bool {
    let Ok(rpc) = Rpc::new(Arc::new(config), NodeApi::Monerod) else { return false };
    let reply = rpc.call_expecting_result("get_block_count", json!({})).await;
    reply.is_ok_and(|result| result["count"].is_number())
}

pub(super) async fn fetch_candidate(rpc: &Rpc) -> Result<BlockCandidate, PoolError> {
    const METHOD: &str = "get_block_template";
    let config = &rpc.config;
    let address = config.payout_address.as_ref().unwrap_or(&config.user);
    // The daemon repeats a template, so two rigs with one wallet would otherwise duplicate work.
    let extra_nonce = hex::encode(get_process_entropy().to_le_bytes());
    let params = json!({ "wallet_address": address, "extra_nonce": extra_nonce });
    let template = rpc.call(METHOD, params).await?.map_err(|rpc_error| match rpc_error.code {
        Some(code) if INVALID_ADDRESS_CODES.contains(&code) => {
            PoolError::InvalidPayoutAddress(rpc.redactor.sanitize(&rpc_error.text))
        }
        _ => rpc.create_call_error(METHOD, &rpc_error),
    })?;
    let blob = parse_hex_bytes(&template["blockhashing_blob"]).unwrap_or_default();
    let version = *blob
        .first()
        .ok_or("`blockhashing_blob` is missing or invalid")
        .map_err(malformed("template"))?;
    let algorithm = select_template_algorithm(config, address, version).ok_or_else(|| {
        PoolError::Node(format!(
            "requires blocks of version {version}, whose algorithm Adit does not know"
        ))
    })?;
    parse_candidate(&template, &blob, algorithm).map_err(malformed("template"))
}

fn parse_candidate(
    template: &Value,
    blob: &[u8],
    algorithm: Algorithm,
) -> Result<BlockCandidate, String> {
    let id = format_job_id(template["height"].as_u64().unwrap_or(0), &sha256d(blob));
    let content = Box::new(Blob::new(id, algorithm, BlobFormat::CRYPTONOTE, blob, false)?);
    let nonce = BlobFormat::CRYPTONOTE.nonce_range(algorithm.info());
    let block = parse_hex_bytes(&template["blocktemplate_blob"]).unwrap_or_default();
    if block.len() < nonce.end || block.get(..nonce.end) != blob.get(..nonce.end) {
        return Err("`blocktemplate_blob` and `blockhashing_blob` have different headers".into());
    }
    let wide_difficulty = parse_hex_digits(&template["wide_difficulty"])
        .and_then(|digits| u128::from_str_radix(digits, 16).ok());
    let difficulty = wide_difficulty.or(template["difficulty"].as_u64().map(u128::from));
    let target = difficulty
        .and_then(Target::from_expected_hashes)
        .ok_or("`difficulty` is missing or invalid")?;
    Ok(BlockCandidate {
        spec: create_block_job_spec(
            algorithm,
            parse_context(template, algorithm)?,
            target,
            content,
        ),
        assembler: Box::new(move |share| {
            Some([&share.header()?[..nonce.end], &block[nonce.end..]].concat())
        }),
        tip: template["prev_hash"].clone(),
        long_poll_id: None,
    })
}

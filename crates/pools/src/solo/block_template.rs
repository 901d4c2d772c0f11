//! `getblocktemplate`: the miner builds the coinbase and assembles the block.

use adit_core::{Context, Target};
use serde_json::{Value, json};

use super::candidate::{BlockCandidate, create_block_job_spec, format_job_id};
use super::rpc::Rpc;
use crate::config::pool_config::PoolConfig;
use crate::error::{PoolError, malformed};
use crate::job::{Share, get_process_entropy};
use crate::json::fields::{is_blank, parse_hex_array, parse_hex_bytes, parse_hex_word};
use crate::protocols::stratum_v1::job::{
    BitcoinWork, Extranonce, JobTemplate, sha256d, swap_words,
};

/// A node ignores unknown rules, and Litecoin's requires both.
const RULES: [&str; 2] = ["segwit", "mweb"];
/// These fields require coinbase payments, without which the block is invalid.
const UNSUPPORTED_FIELDS: [&str; 6] =
    ["masternode", "smartnode", "superblock", "founder", "payee", "coinbase_payload"];
/// The size of each extranonce half: the process entropy, then the roll.
const EXTRANONCE_HALF_BYTES: usize = 8;
/// Anyone can spend an output of a later witness version, until a soft fork defines it.
const LAST_WITNESS_VERSION: u64 = 1;
const MWEB_FOLLOWS: u8 = 1;

pub(super) async fn fetch_candidate(
    rpc: &Rpc,
    long_poll_id: Option<Value>,
) -> Result<BlockCandidate, PoolError> {
    const METHOD: &str = "getblocktemplate";
    let script = fetch_payout_script(rpc).await?;
    let response = match long_poll_id {
        Some(id) => {
            rpc.call_without_timeout(METHOD, json!([{ "rules": RULES, "longpollid": id }])).await
        }
        None => rpc.call(METHOD, json!([{ "rules": RULES }])).await,
    };
    let template = response?.map_err(|rpc_error| rpc.create_call_error(METHOD, &rpc_error))?;
    if let Some(feature) = find_unsupported_feature(&template) {
        let feature = rpc.redactor.sanitize(feature);
        return Err(PoolError::Node(format!(
            "requires blocks with {feature}, which Adit cannot build"
        )));
    }
    parse_candidate(&template, &script, &rpc.config).map_err(malformed("template"))
}

async fn fetch_payout_script(rpc: &Rpc) -> Result<Vec<u8>, PoolError> {
    let address = &rpc.config.payout_address;
    let address_info = rpc.call_expecting_result("validateaddress", json!([address])).await?;
    let create_error = |reason: &str| PoolError::InvalidPayoutAddress(reason.to_owned());
    if address_info["isvalid"] == false {
        return Err(create_error("it is not a valid address on this blockchain"));
    }
    if address_info["isvalid"] != true {
        return Err(malformed("validateaddress reply")("`isvalid` is missing"));
    }
    let is_future =
        address_info["witness_version"].as_u64().is_some_and(|v| v > LAST_WITNESS_VERSION);
    let script = parse_hex_bytes(&address_info["scriptPubKey"]).filter(|script| !script.is_empty());
    let payable = script.filter(|_| !is_future && address_info["ismweb"] != true);
    payable.ok_or_else(|| create_error("a coinbase cannot pay to this kind of address"))
}

fn find_unsupported_feature(template: &Value) -> Option<&str> {
    let rules = template["rules"].as_array().into_iter().flatten();
    let mut mandatory = rules.filter_map(|rule| rule.as_str()?.strip_prefix('!'));
    let field = UNSUPPORTED_FIELDS.into_iter().find(|&field| !is_blank(&template[field]));
    field.or_else(|| mandatory.find(|rule| !RULES.contains(rule)))
}

fn parse_candidate(
    template: &Value,
    script: &[u8],
    config: &PoolConfig,
) -> Result<BlockCandidate, &'static str> {
    let get_word = |key: &str| template[key].as_i64().map(|number| number as u32);
    let height = get_word("height").ok_or("the height is missing or invalid")?;
    let bits = parse_hex_word(&template["bits"]).ok_or("nBits is not 8 hex digits")?;
    let target = Target::from_bits(bits).ok_or("nBits is not a valid target")?;
    let parent = parse_reversed_hash(&template["previousblockhash"])
        .ok_or("`previousblockhash` is missing or invalid")?;

    let transactions =
        template["transactions"].as_array().ok_or("`transactions` is missing or invalid")?;
    let (mut ids, mut block_tail) = (Vec::new(), Vec::new());
    for transaction in transactions {
        // Before segwit, there was only `hash`.
        let id = transaction.get("txid").unwrap_or(&transaction["hash"]);
        ids.push(parse_reversed_hash(id).ok_or("a transaction has no id")?);
        block_tail.extend(parse_hex_bytes(&transaction["data"]).ok_or("a transaction is not hex")?);
    }
    if let Some(mweb) = parse_optional_hex(&template["mweb"])? {
        block_tail.push(MWEB_FOLLOWS);
        block_tail.extend(mweb);
    }

    let reward =
        template["coinbasevalue"].as_u64().ok_or("`coinbasevalue` is missing or invalid")?;
    let mut outputs = vec![(reward, script.to_vec())];
    outputs.extend(
        parse_optional_hex(&template["default_witness_commitment"])?.map(|script| (0, script)),
    );
    let time = get_word("curtime").ok_or("`curtime` is missing or invalid")?;
    let content_hash = sha256d(&[ids.as_flattened(), &time.to_le_bytes()].concat());
    let job = JobTemplate {
        id: format_job_id(height.into(), &content_hash),
        previous_hash: swap_words(&parent).try_into().unwrap_or_default(),
        coinbase_start: encode_coinbase_start(height),
        coinbase_end: encode_coinbase_end(&outputs),
        branches: compute_merkle_branch(ids),
        version: get_word("version").ok_or("`version` is missing or invalid")?,
        bits,
        time,
    };
    let prefix = get_process_entropy().to_le_bytes().to_vec();
    let extranonce = Extranonce { prefix, rolled_bytes: EXTRANONCE_HALF_BYTES };
    let content = Box::new(BitcoinWork::new(job, extranonce, config));

    let count = encode_compact_size(1 + transactions.len());
    Ok(BlockCandidate {
        spec: create_block_job_spec(config.algorithm, Context::default(), target, content),
        assembler: Box::new(move |share| assemble_block(share, &count, &block_tail)),
        tip: template["previousblockhash"].clone(),
        long_poll_id: template.get("longpollid").filter(|id| id.is_string()).cloned(),
    })
}

/// The node adds the coinbase witness itself.
fn assemble_block(share: &Share, count: &[u8], block_tail: &[u8]) -> Option<Vec<u8>> {
    let work = share.job.content.downcast_ref::<BitcoinWork>()?;
    let coinbase = work.template.coinbase(&work.extranonce.concatenate(share.roll)?);
    Some([&share.header()?, count, &coinbase, block_tail].concat())
}

/// Parses a hash into block byte order. RPC encodes it reversed.
fn parse_reversed_hash(rpc_hash: &Value) -> Option<[u8; 32]> {
    let mut hash = parse_hex_array(rpc_hash)?;
    hash.reverse();
    Some(hash)
}

fn parse_optional_hex(field: &Value) -> Result<Option<Vec<u8>>, &'static str> {
    (!is_blank(field))
        .then(|| parse_hex_bytes(field).ok_or("`mweb` or `default_witness_commitment` is not hex"))
        .transpose()
}

/// Encodes the coinbase up to the extranonce, which ends the input script.
fn encode_coinbase_start(height: u32) -> Vec<u8> {
    let extranonce_bytes = 2 * EXTRANONCE_HALF_BYTES;
    let script = [encode_script_number(height), vec![extranonce_bytes as u8]].concat();
    let (version, one_input, no_output) = (1u32.to_le_bytes(), [1], [&[0; 32][..], &[0xff; 4]]);
    let script_bytes = encode_compact_size(script.len() + extranonce_bytes);
    [&version[..], &one_input, &no_output.concat(), &script_bytes, &script].concat()
}

fn encode_coinbase_end(outputs: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let (final_sequence, no_lock_time) = ([0xff; 4], [0; 4]);
    let mut bytes = [&final_sequence[..], &encode_compact_size(outputs.len())].concat();
    for (value, script) in outputs {
        bytes.extend(
            [&value.to_le_bytes()[..], &encode_compact_size(script.len()), script].concat(),
        );
    }
    bytes.extend(no_lock_time);
    bytes
}

/// Encodes the minimal push of `number`, the only valid encoding of the block height.
fn encode_script_number(number: u32) -> Vec<u8> {
    const OP_1: u8 = 0x51;
    match number {
        0 => vec![0],
        1..=16 => vec![OP_1 + (number - 1) as u8],
        _ => {
            // One bit more, for the sign.
            let length = (number.ilog2() as usize + 2).div_ceil(8);
            [&[length as u8], &u64::from(number).to_le_bytes()[..length]].concat()
        }
    }
}

fn encode_compact_size(count: usize) -> Vec<u8> {
    let bytes = (count as u64).to_le_bytes();
    match count {
        0..0xfd => vec![bytes[0]],
        0xfd..=0xffff => [&[0xfd], &bytes[..2]].concat(),
        _ => [&[0xfe], &bytes[..4]].concat(),
    }
}

/// Returns the siblings on the path from the coinbase to the root, from the other transaction ids.
fn compute_merkle_branch(mut level: Vec<[u8; 32]>) -> Vec<[u8; 32]> {
    let mut branches = Vec::new();
    while let Some((&sibling, others)) = level.split_first() {
        branches.push(sibling);
        let parent = |pair: &[[u8; 32]]| sha256d(&[pair[0], pair[pair.len() - 1]].concat());
        level = others.chunks(2).map(parent).collect();
    }
    branches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_encoded_minimally() {
        let heights = [1, 16, 17, 127, 128, 32_767, 32_768, 840_000, u32::MAX];
        assert_eq!(
            heights.map(|height| hex::encode(encode_script_number(height))).join(" "),
            "51 60 0111 017f 028000 02ff7f 03008000 0340d10c 05ffffffff00"
        );
        let sizes = [252, 253, 65_535, 65_536].map(|count| hex::encode(encode_compact_size(count)));
        assert_eq!(sizes, ["fc", "fdfd00", "fdffff", "fe00000100"]);
    }

    #[test]
    fn merkle_branch_yields_the_root_of_the_full_tree() {
        let join = |left: [u8; 32], right| sha256d(&[left, right].concat());
        for count in 1..=18 {
            let ids: Vec<_> = (0..count).map(|index| sha256d(&[index])).collect();
            let mut level = ids.clone();
            while level.len() > 1 {
                level = level.chunks(2).map(|pair| join(pair[0], *pair.last().unwrap())).collect();
            }
            assert_eq!(
                compute_merkle_branch(ids[1..].to_vec()).into_iter().fold(ids[0], join),
                level[0]
            );
        }
    }
}

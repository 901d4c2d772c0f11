//! The algorithms and hashrates that a login offers to the pool.

use adit_core::{Algorithm, JobFormat};
use serde_json::{Value, json};

use crate::config::pool_config::PoolConfig;

/// Lets the pool send Stratum jobs, with their extranonce, at any time after the login.
const STRATUM_JOBS_EXTENSION: &str = "mo-native";
/// MoneroOcean's own placeholder for the hashrate of a miner's only algorithm.
const SINGLE_ALGORITHM_HASHRATE: f64 = 1.0;

/// Adds the offer to the `params` of a login.
pub(super) fn add_offer(params: &mut Value, config: &PoolConfig) {
    use JobFormat::{BitcoinHeader, HeaderHashAndHeight, HeaderHashAndSeed};
    let mut hashrates = config.list_switching_hashrates();
    if hashrates.is_empty() {
        let format = config.algorithm.info().job_format;
        let is_stratum = matches!(format, BitcoinHeader | HeaderHashAndHeight | HeaderHashAndSeed);
        if !is_stratum {
            params["algo"] = json!(list_algorithm_names(config));
            return;
        }
        // Without `algo-perf`, the pool ignores `algo` and sends its default algorithm.
        hashrates.push((config.algorithm, SINGLE_ALGORITHM_HASHRATE));
    }
    let entries = hashrates.iter().map(|&(algorithm, hashrate)| (get_name(algorithm), hashrate));
    params["algo"] = entries.clone().map(|(name, _)| name).collect();
    params["algo-perf"] = entries.collect();
    params["extensions"] = json!([STRATUM_JOBS_EXTENSION]);
    if let Some(interval) = config.switching.min_interval.filter(|interval| !interval.is_zero()) {
        params["algo-min-time"] = json!(interval.as_secs_f64().ceil() as u64);
    }
}

/// Returns the configured algorithm, and then the others that have its job format.
fn list_algorithm_names(config: &PoolConfig) -> Vec<&'static str> {
    let configured = config.algorithm.info();
    let others = (config.catalog.iter().map(Algorithm::info))
        .filter(|other| other.job_format == configured.job_format && other.name != configured.name);
    [configured].into_iter().chain(others).map(|info| info.name).collect()
}

/// The pool reads `kawpow1` as hashes per second, and `kawpow` as multiples of about 2^32 of them.
fn get_name(algorithm: Algorithm) -> &'static str {
    match algorithm.info().name {
        "kawpow" => "kawpow1",
        name => name,
    }
}

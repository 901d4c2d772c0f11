//! Identifies the algorithm of a job that the configured protocol cannot parse.

use adit_core::{Algorithm, JobFormat};
use serde_json::Value;

use super::job::JobTemplate;
use crate::config::pool_config::PoolConfig;
use crate::error::{PoolError, malformed};
use crate::json::fields::{get_param, parse_hash, parse_height, parse_hex_array};
use crate::protocols::json_rpc::state::SessionState;
use crate::protocols::pearl::job::BLOCK_HEADER_BYTES as PEARL_HEADER_BYTES;

/// Returns the error for a `job` that the configured protocol rejected because of `problem`.
pub(crate) fn diagnose_job(state: &SessionState, job: &[Value], problem: String) -> PoolError {
    let configured = state.config.algorithm.info().job_format;
    match detect_job_format(job).filter(|&format| format != configured) {
        None => malformed("job")(problem),
        // Only pools that switch algorithms name one in a Stratum job.
        Some(_) if state.call_algorithm.is_some() && !get_param(job, 0).is_object() => {
            PoolError::RequiresLogin
        }
        Some(format) => identify_algorithm(&state.config, format, job)
            .map_or_else(|error| error, PoolError::DetectedAlgorithm),
    }
}

/// Returns the format that the types of the fields of `job` match.
pub(crate) fn detect_job_format(job: &[Value]) -> Option<JobFormat> {
    let field = |index| get_param(job, index);
    let object = field(0).get("job").unwrap_or(field(0));
    if parse_hash(&object["mining_hash"]).is_some() {
        Some(JobFormat::QuantusHeader)
    } else if parse_hex_array::<PEARL_HEADER_BYTES>(&object["header"]).is_some() {
        Some(JobFormat::PearlHeader)
    } else if JobTemplate::parse(job).is_ok() {
        Some(JobFormat::BitcoinHeader)
    } else if parse_hash(field(1)).and(parse_hash(field(2))).is_none() {
        None
    } else if field(3).is_boolean() || job.len() == 3 {
        Some(JobFormat::HeaderHashAndSeed)
    } else {
        parse_height(field(5)).map(|_| JobFormat::HeaderHashAndHeight)
    }
}

/// Returns the only algorithm of `format` whose epochs, if it has any, match `job`. Otherwise the error names the
/// candidates.
pub(crate) fn identify_algorithm(
    config: &PoolConfig,
    format: JobFormat,
    job: &[Value],
) -> Result<Algorithm, PoolError> {
    let (get_hash, height) = (|index| parse_hash(get_param(job, index)), get_param(job, 5));
    let matches_epoch = |algorithm: &Algorithm| match format {
        JobFormat::HeaderHashAndHeight => parse_height(height)
            .zip(get_hash(2))
            .is_some_and(|(height, seed)| algorithm.compute_epoch_seed(height) == Ok(seed)),
        JobFormat::HeaderHashAndSeed => {
            get_hash(1).is_some_and(|seed| algorithm.create_epoch_context(&seed).is_ok())
        }
        _ => true,
    };
    let of_format = config.catalog.iter().filter(|algorithm| algorithm.info().job_format == format);
    let candidates: Vec<_> = of_format.filter(matches_epoch).collect();
    let cause = match (format, &candidates[..]) {
        (JobFormat::BitcoinHeader, _) => {
            "a Bitcoin-family coin, whose algorithm they do not name; choose it with -a".to_owned()
        }
        (_, []) => "a fork of Ethash or ProgPoW that Adit does not mine".to_owned(),
        (_, [only]) => return Ok(*only),
        (_, several) => {
            let names: Vec<_> = several.iter().map(|algorithm| algorithm.info().name).collect();
            format!("{}; choose one with -a", names.join(" or "))
        }
    };
    let configured = config.algorithm;
    Err(PoolError::WrongSetting(format!(
        "the pool's jobs are not for {configured}, but for {cause}"
    )))
}

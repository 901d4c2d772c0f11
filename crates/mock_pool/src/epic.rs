//! The pool's side of one Epic Cash connection.

use adit_core::{Algorithm, AlgorithmError, CpuHasher, Solution, Target};
use pools::codec::{MessageWriter, compute_header_hash, get_param};
use serde_json::{Value, json};

use crate::ethash::FIRST_HEIGHT;
use crate::handler::{
    ErrorReply, PoolHandler, create_error, parse_suggested_difficulty, wrap_error,
};
use crate::job_history::{IssuedJob, JobHistory};
use crate::settings::PoolSettings;

/// The algorithms of consecutive blocks.
const BLOCK_ALGORITHMS: [&str; 4] = ["progpow", "progpow", "progpow", "randomx"];

pub(super) struct EpicPool {
    algorithm: Algorithm,
    hasher: Box<dyn CpuHasher>,
    jobs: JobHistory,
    /// Whether the miner has asked for a template, after which it gets each new one.
    is_subscribed: bool,
}

impl EpicPool {
    pub fn new(settings: &PoolSettings, connection_id: u32) -> Result<Self, AlgorithmError> {
        Ok(Self {
            algorithm: settings.algorithm,
            hasher: settings.algorithm.create_reference_hasher()?,
            jobs: JobHistory::new(settings.difficulty, connection_id),
            is_subscribed: false,
        })
    }

    fn create_template(&mut self) -> Option<Value> {
        let job = self.jobs.create_job()?;
        Some(json!({
            "height": get_height(&job),
            "job_id": job.id.parse::<u64>().ok()?,
            "algorithm": get_block_algorithm(&job),
            "difficulty": [["cuckoo", 1], ["randomx", 1], ["progpow", job.round_difficulty()]],
            "block_difficulty": [["progpow", u64::MAX]],
            "pre_pow": hex::encode(job.template_hash),
        }))
    }

    fn validate_share(&mut self, share: &Value) -> Result<(), ErrorReply> {
        let job = self.jobs.find_job(&json!(share["job_id"].to_string()))?;
        let height = get_height(&job);
        if share["height"] != height {
            return Err(create_error(21, "Solution submitted too late"));
        }
        if get_block_algorithm(&job) != "progpow" {
            return Err(create_error(20, "Not the progpow turn"));
        }
        let nonce = share["nonce"].as_u64().ok_or_else(|| create_error(20, "Invalid nonce"))?;
        let header = [&compute_header_hash(&job.template_hash)[..], &nonce.to_le_bytes()].concat();
        self.hasher.set_context(&self.algorithm.create_context(height).map_err(wrap_error)?);
        let Solution { digest, proof } =
            self.hasher.compute_solution(&header).map_err(wrap_error)?;
        if share["pow"]["ProgPow"] != json!(proof) {
            return Err(create_error(20, "Failed to validate solution"));
        }
        let target = Target::from_expected_hashes(job.round_difficulty().into());
        self.jobs.accept_share(&job, digest, target.is_some_and(|target| target.is_met_by(&digest)))
    }
}

impl PoolHandler for EpicPool {
    fn handle_request(&mut self, method: &str, params: &[Value]) -> Result<Value, ErrorReply> {
        match method {
            "login" => self.jobs.is_logged_in = true,
            "getjobtemplate" => {
                self.is_subscribed = true;
                return self.create_template().ok_or_else(|| create_error(24, "Unauthenticated"));
            }
            "mining.suggest_difficulty" => {
                self.jobs.difficulty = parse_suggested_difficulty(params)?;
            }
            "submit" => self.validate_share(get_param(params, 0))?,
            _ => return Err(create_error(20, "Method not found")),
        }
        Ok(json!("ok"))
    }

    fn needs_new_job(&self) -> bool {
        self.is_subscribed && self.jobs.needs_new_job()
    }

    fn issue_job(&mut self, writer: &mut MessageWriter) {
        if let Some(template) = self.create_template() {
            writer.call(None, "job", template);
        }
    }

    fn advance_chain(&mut self) -> Result<(), AlgorithmError> {
        self.jobs.advance_template();
        Ok(())
    }
}

fn get_height(job: &IssuedJob) -> u64 {
    FIRST_HEIGHT + u64::from(job.template_index)
}

fn get_block_algorithm(job: &IssuedJob) -> &'static str {
    BLOCK_ALGORITHMS[job.template_index as usize % BLOCK_ALGORITHMS.len()]
}

//! The pool's side of one Quantus connection.

use adit_core::{AlgorithmError, CpuHasher, Solution};
use pools::codec::{MessageWriter, QuantusTarget, get_param, parse_hex_array};
use serde_json::{Value, json};

use crate::handler::{
    ErrorReply, PoolHandler, create_error, parse_suggested_difficulty, wrap_error,
};
use crate::job_history::{IssuedJob, JobHistory};
use crate::settings::{AcceptedShare, PoolSettings};

pub(super) struct QuantusPool {
    settings: PoolSettings,
    hasher: Box<dyn CpuHasher>,
    extranonce: [u8; 4],
    jobs: JobHistory,
}

impl QuantusPool {
    pub fn new(settings: &PoolSettings, connection_id: u32) -> Result<Self, AlgorithmError> {
        Ok(Self {
            settings: settings.clone(),
            hasher: settings.algorithm.create_reference_hasher()?,
            extranonce: connection_id.to_be_bytes(),
            jobs: JobHistory::new(settings.difficulty, connection_id),
        })
    }

    fn create_job(&mut self) -> Option<Value> {
        let job = self.jobs.create_job()?;
        Some(json!({
            "job_id": job.id,
            "mining_hash": hex::encode(job.template_hash),
            "extranonce": hex::encode(self.extranonce),
            "difficulty": job.round_difficulty(),
            "target": hex::encode(compute_target(&job).to_be_bytes()),
        }))
    }

    fn validate_share(&mut self, share: &Value) -> Result<(), ErrorReply> {
        let job = self.jobs.find_job(&share["job_id"])?;
        let nonce = parse_hex_array::<64>(&share["nonce"]);
        let nonce = nonce.filter(|nonce| nonce.starts_with(&self.extranonce));
        let nonce = nonce.ok_or_else(|| create_error(20, "Invalid nonce"))?;
        let input = [&job.template_hash[..], &nonce].concat();
        let Solution { digest, proof } =
            self.hasher.compute_solution(&input).map_err(wrap_error)?;
        let result = parse_hex_array(&share["result"]).filter(|result| proof.ends_with(result));
        let result = result.ok_or_else(|| create_error(20, "Bad hash"))?;

        let target = compute_target(&job);
        self.jobs.accept_share(&job, digest, target.is_met_by(&result))?;
        self.settings.report_share(&AcceptedShare {
            hash_count: job.round_difficulty() as f64,
            header: &job.template_hash,
            target: &target.to_be_bytes(),
            proof: &proof,
        });
        Ok(())
    }
}

impl PoolHandler for QuantusPool {
    fn handle_request(&mut self, method: &str, params: &[Value]) -> Result<Value, ErrorReply> {
        let mut result = json!({ "status": "OK" });
        match method {
            "login" => {
                self.jobs.is_logged_in = true;
                result["id"] = json!(hex::encode(self.extranonce));
                result["job"] = json!(self.create_job());
            }
            "mining.suggest_difficulty" => {
                self.jobs.difficulty = parse_suggested_difficulty(params)?;
            }
            "submit" => self.validate_share(get_param(params, 0))?,
            "keepalived" => result["status"] = json!("KEEPALIVED"),
            _ => return Err(create_error(20, "not supported")),
        }
        Ok(result)
    }

    fn needs_new_job(&self) -> bool {
        self.jobs.needs_new_job()
    }

    fn issue_job(&mut self, writer: &mut MessageWriter) {
        if let Some(job) = self.create_job() {
            writer.call(None, "job", json!({ "clean_jobs": false, "job": job }));
        }
    }

    fn advance_chain(&mut self) -> Result<(), AlgorithmError> {
        self.jobs.advance_template();
        Ok(())
    }
}

fn compute_target(job: &IssuedJob) -> QuantusTarget {
    QuantusTarget::from_difficulty(&job.round_difficulty().into()).expect("the difficulty is not 0")
}

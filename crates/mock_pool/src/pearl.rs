//! The pool's side of one Pearl connection: named parameters, base targets and plain proofs.

use adit_core::{AlgorithmError, Target, hashes_per_difficulty};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pools::codec::{
    BLOCK_HEADER_BYTES, CERTIFICATE_VERSION, MessageWriter, PARENT_RANGE, get_param,
    scale_base_target,
};
use serde_json::{Value, json};

use crate::handler::{
    ErrorReply, PoolHandler, create_error, parse_suggested_difficulty, wrap_error,
};
use crate::job_history::{IssuedJob, JobHistory};
use crate::settings::{AcceptedShare, PoolSettings};

const TEMPLATES_PER_BLOCK: u32 = 8;
const BLOCK_VERSION: u32 = 0x2000_0000;
/// The network target, which is near the real one, so that no share is a block.
const NETWORK_BITS: u32 = 0x1801_0000;

pub(super) struct PearlPool {
    settings: PoolSettings,
    jobs: JobHistory,
}

impl PearlPool {
    pub fn new(settings: &PoolSettings, connection_id: u32) -> Self {
        let jobs = JobHistory::new(settings.difficulty, connection_id);
        Self { settings: settings.clone(), jobs }
    }

    /// Returns the difficulty of `job` and its base target. A share takes at least two nonces on
    /// average, so that the scaled target has 256 bits.
    fn compute_target(&self, job: &IssuedJob) -> (f64, Target) {
        let hashes_per_nonce = self.settings.algorithm.solver().get_hashes_per_nonce() as f64;
        let difficulty = job.difficulty.max(2.0 * hashes_per_nonce / hashes_per_difficulty(1.0));
        let target = Target::from_difficulty(difficulty, 1.0);
        (difficulty, target.unwrap_or(Target::from_be_bytes([0; 32])))
    }

    fn validate_share(&mut self, share: &Value) -> Result<(), ErrorReply> {
        let job = self.jobs.find_job(&share["job_id"])?;
        let proof =
            share["plain_proof"].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        let proof = proof.ok_or_else(|| create_error(20, "plain_proof is not base64"))?;
        let header = create_block_header(&job);
        let (digest, hashes_per_nonce) =
            self.settings.algorithm.solver().verify_proof(&header, &proof).map_err(wrap_error)?;

        let (difficulty, base_target) = self.compute_target(&job);
        let target = scale_base_target(base_target, hashes_per_nonce);
        self.jobs.accept_share(&job, digest, target.is_none_or(|t| t.is_met_by(&digest)))?;
        self.settings.report_share(&AcceptedShare {
            hash_count: difficulty * hashes_per_difficulty(1.0),
            header: &header,
            target: &base_target.to_be_bytes(),
            proof: &proof,
        });
        Ok(())
    }
}

impl PoolHandler for PearlPool {
    fn handle_request(&mut self, method: &str, params: &[Value]) -> Result<Value, ErrorReply> {
        match method {
            "mining.authorize" if get_param(params, 0)["wallet"].is_string() => {
                self.jobs.is_logged_in = true;
            }
            "mining.suggest_difficulty" => {
                self.jobs.difficulty = parse_suggested_difficulty(params)?;
            }
            "mining.submit" => self.validate_share(get_param(params, 0))?,
            _ => return Err(create_error(20, "not supported")),
        }
        Ok(json!(true))
    }

    fn needs_new_job(&self) -> bool {
        self.jobs.needs_new_job()
    }

    fn issue_job(&mut self, writer: &mut MessageWriter) {
        let Some(job) = self.jobs.create_job() else { return };
        let (difficulty, base_target) = self.compute_target(&job);
        let params = json!({
            "job_id": job.id,
            "header": hex::encode(create_block_header(&job)),
            "target": hex::encode(base_target.to_be_bytes()),
            "diff": difficulty,
            "cert_version": CERTIFICATE_VERSION,
        });
        writer.call(None, "mining.notify", params);
    }

    fn advance_chain(&mut self) -> Result<(), AlgorithmError> {
        self.jobs.advance_template();
        Ok(())
    }
}

/// Returns the version, the parent's hash, the Merkle root, the time and nBits.
fn create_block_header(job: &IssuedJob) -> Vec<u8> {
    let parent = (job.template_index / TEMPLATES_PER_BLOCK).to_le_bytes();
    let mut header = [BLOCK_VERSION.to_le_bytes(), parent].concat();
    header.resize(PARENT_RANGE.end, 0);
    header.extend(job.template_hash);
    header.extend([job.template_index, NETWORK_BITS].map(u32::to_le_bytes).as_flattened());
    debug_assert_eq!(header.len(), BLOCK_HEADER_BYTES);
    header
}

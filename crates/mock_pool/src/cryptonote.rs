//! The pool's side of one CryptoNote or Boolberry connection.

use std::collections::{HashSet, VecDeque};

use adit_core::{Algorithm, AlgorithmError, Context, CpuHasher, Solution};
use pools::codec::{
    Addendum, BlobFormat, BlockRef, MessageWriter, get_param, parse_hex_array, parse_hex_bytes,
};
use serde_json::{Value, json};

use crate::chain::MockChain;
use crate::handler::{
    ErrorReply, PoolHandler, create_error, parse_suggested_difficulty, wrap_error,
};

const MAX_LIVE_JOBS: usize = 8;
/// A new block invalidates a GPU's batch, which takes seconds with CryptoNight.
const JOBS_PER_CRYPTONOTE_BLOCK: u32 = 8;

struct IssuedJob {
    id: Value,
    blob: Vec<u8>,
    context: Context,
    target: Value,
    accepted_nonces: HashSet<Vec<u8>>,
}

pub(super) struct CryptoNotePool {
    algorithm: Algorithm,
    format: BlobFormat,
    hasher: Box<dyn CpuHasher>,
    difficulty: f64,
    connection_id: u32,
    logged_in: bool,
    chain: MockChain,
    /// The tip of the miner's scratchpad.
    miner_tip: BlockRef,
    interval_count: u32,
    issued_job_count: u32,
    jobs: VecDeque<IssuedJob>,
}

impl CryptoNotePool {
    /// `connection_id` must be unique, so that no two connections get the same work.
    pub fn new(
        algorithm: Algorithm,
        format: BlobFormat,
        difficulty: f64,
        connection_id: u32,
    ) -> Result<Self, AlgorithmError> {
        Ok(Self {
            algorithm,
            format,
            hasher: algorithm.create_reference_hasher()?,
            difficulty,
            connection_id,
            logged_in: false,
            chain: MockChain::new(algorithm)?,
            miner_tip: BlockRef::default(),
            interval_count: 0,
            issued_job_count: 0,
            jobs: VecDeque::new(),
        })
    }

    fn is_boolberry(&self) -> bool {
        self.format == BlobFormat::BOOLBERRY
    }

    /// A difficulty below 1 is treated as 1.
    fn compute_target(&self) -> Value {
        let bound = (u64::MAX / (self.difficulty as u64).max(1)).to_le_bytes();
        json!(hex::encode(if self.is_boolberry() { &bound[4..] } else { &bound }))
    }

    /// Creates a job for a `request` that may specify the miner's tip.
    fn create_job_for_request(&mut self, request: &Value) -> Result<Value, ErrorReply> {
        self.miner_tip = BlockRef::parse(&request["hi"]).unwrap_or(self.miner_tip);
        self.chain.catch_up(self.miner_tip).map_err(wrap_error)?;
        Ok(self.create_job())
    }

    fn create_job(&mut self) -> Value {
        self.issued_job_count += 1;
        let algorithm = self.algorithm.info();
        let mut blob = vec![1; algorithm.header.typical_bytes];
        blob[self.format.nonce_range(algorithm)].fill(0);
        blob[self.format.parent_range(algorithm)].copy_from_slice(&self.chain.tip().id);
        let root = [self.connection_id, self.issued_job_count].map(u32::to_le_bytes);
        blob[algorithm.header.typical_bytes - 8..].copy_from_slice(root.as_flattened());

        let (id, target) = (json!(self.issued_job_count.to_string()), self.compute_target());
        let context = self.chain.context.clone();
        let mut job = json!({
            "job_id": id,
            "blob": hex::encode(&blob),
            "target": target,
            "algo": algorithm.name,
            "height": context.height,
        });
        if let Some(seed) = context.seed {
            job["seed_hash"] = json!(hex::encode(seed));
        }
        if self.is_boolberry() {
            let addenda = self.chain.list_addenda_after(self.miner_tip);
            job["addms"] = addenda.iter().map(Addendum::to_json).collect();
            self.miner_tip = addenda.last().map_or(self.miner_tip, |last| last.block);
        }
        if self.jobs.len() == MAX_LIVE_JOBS {
            self.jobs.pop_front();
        }
        self.jobs.push_back(IssuedJob {
            id,
            blob,
            context,
            target,
            accepted_nonces: HashSet::new(),
        });
        job
    }

    fn encode_scratchpad(&mut self) -> Result<Value, ErrorReply> {
        let snapshot = self.chain.context.scratchpad.as_ref();
        let contents = snapshot.ok_or_else(|| create_error(20, "not supported"))?.read();
        let hex = hex::encode(contents.map_err(wrap_error)?.bytes());
        self.miner_tip = self.chain.tip();
        Ok(json!({ "status": "OK", "hi": self.miner_tip.to_json(), "scratchpad_hex": hex }))
    }

    fn validate_share(&mut self, share: &Value) -> Result<Value, ErrorReply> {
        let job = self.jobs.iter_mut().find(|job| job.id == share["job_id"]);
        let job = job.ok_or_else(|| create_error(21, "Invalid job id"))?;
        let nonce_range = self.format.nonce_range(self.algorithm.info());
        let nonce =
            parse_hex_bytes(&share["nonce"]).filter(|nonce| nonce.len() == nonce_range.len());
        let nonce = nonce.ok_or_else(|| create_error(20, "Invalid nonce"))?;
        job.blob[nonce_range].copy_from_slice(&nonce);

        self.hasher.set_context(&job.context);
        let Solution { digest, proof } =
            self.hasher.compute_solution(&job.blob).map_err(wrap_error)?;
        if [&share["result"], &share["commitment"]].map(parse_hex_array)
            != [Some(digest), proof.try_into().ok()]
        {
            return Err(create_error(20, "Bad hash"));
        }
        let (target, _) = self.format.parse_target(&job.target).map_err(wrap_error)?;
        if !target.is_met_by(&digest) {
            return Err(create_error(23, "Low difficulty share"));
        }
        if !job.accepted_nonces.insert(nonce) {
            return Err(create_error(22, "Duplicate share"));
        }
        Ok(json!({ "status": "OK" }))
    }
}

impl PoolHandler for CryptoNotePool {
    fn handle_request(&mut self, method: &str, params: &[Value]) -> Result<Value, ErrorReply> {
        let (request, login_id) = (get_param(params, 0), json!(self.connection_id.to_string()));
        match method {
            "login" => {
                self.logged_in = true;
                let (job, extensions) =
                    (self.create_job_for_request(request)?, ["algo", "keepalive"]);
                Ok(json!({ "id": login_id, "job": job, "extensions": extensions, "status": "OK" }))
            }
            "mining.suggest_difficulty" => {
                self.difficulty = parse_suggested_difficulty(params)?;
                Ok(json!({ "status": "OK" }))
            }
            _ if !self.logged_in || request["id"] != login_id => {
                Err(create_error(24, "Unauthenticated"))
            }
            "getjob" => self.create_job_for_request(request),
            "getfullscratchpad" => self.encode_scratchpad(),
            "submit" => self.validate_share(request),
            "keepalived" => Ok(json!({ "status": "KEEPALIVED" })),
            _ => Err(create_error(20, "not supported")),
        }
    }

    fn needs_new_job(&self) -> bool {
        self.jobs.back().is_some_and(|job| job.target != self.compute_target())
    }

    fn issue_job(&mut self, writer: &mut MessageWriter) {
        if self.logged_in {
            writer.call(None, "job", self.create_job());
        }
    }

    fn advance_chain(&mut self) -> Result<(), AlgorithmError> {
        self.interval_count += 1;
        let has_new_block =
            self.is_boolberry() || self.interval_count.is_multiple_of(JOBS_PER_CRYPTONOTE_BLOCK);
        self.chain.add_blocks(has_new_block.into())
    }

    fn change_seed(&mut self) {
        self.chain.change_seed();
        self.jobs.clear();
    }
}

//! The pool's side of one Stratum connection.

use std::collections::{HashSet, VecDeque};

use adit_core::{Algorithm, Target};
use pools::codec::{JobTemplate, MessageWriter, get_param, parse_hex_array, parse_hex_word};
use serde_json::{Value, json};

use crate::handler::{
    ErrorReply, PoolHandler, create_error, parse_suggested_difficulty, wrap_error,
};

const EXTRANONCE2_BYTES: usize = 4;
const MAX_LIVE_JOBS: usize = 8;
/// The network target is too hard for any demo to find a block.
const NETWORK_BITS: u32 = 0x1900_ffff;
const FIRST_JOB_TIME: u32 = 1_700_000_000;

struct IssuedJob {
    template: JobTemplate,
    difficulty: f64,
    accepted_shares: HashSet<([u8; EXTRANONCE2_BYTES], u32)>,
}

pub(super) struct StratumPool {
    algorithm: Algorithm,
    difficulty: f64,
    extranonce1: [u8; 4],
    subscribed: bool,
    authorized: bool,
    issued_job_count: u32,
    jobs: VecDeque<IssuedJob>,
}

impl StratumPool {
    /// `connection_id` must be unique, so that no two connections get the same work.
    pub fn new(algorithm: Algorithm, difficulty: f64, connection_id: u32) -> Self {
        Self {
            algorithm,
            difficulty,
            extranonce1: connection_id.to_be_bytes(),
            subscribed: false,
            authorized: false,
            issued_job_count: 0,
            jobs: VecDeque::new(),
        }
    }

    fn validate_share(&mut self, params: &[Value]) -> Result<Value, ErrorReply> {
        let job = self.jobs.iter_mut().find(|job| job.template.id == *get_param(params, 1));
        let job = job.ok_or_else(|| create_error(21, "job not found"))?;
        let extranonce2 = parse_hex_array(get_param(params, 2));
        let extranonce2 =
            extranonce2.ok_or_else(|| create_error(20, "wrong size of extranonce2"))?;
        if parse_hex_word(get_param(params, 3)) != Some(job.template.time) {
            return Err(create_error(20, "wrong time"));
        }
        let nonce = parse_hex_word(get_param(params, 4))
            .ok_or_else(|| create_error(20, "wrong size of nonce"))?;

        let adit_core::AlgorithmInfo { coinbase_hash, difficulty_factor, .. } =
            *self.algorithm.info();
        let header = job.template.header(&[self.extranonce1, extranonce2].concat(), coinbase_hash);
        let digest = (self.algorithm.info().check_header(&header))
            .and_then(|()| {
                self.algorithm.hash_header(
                    &self.algorithm.info().header.replace_nonce(&header, nonce),
                    &Default::default(),
                )
            })
            .map_err(wrap_error)?;
        let target = Target::from_difficulty(job.difficulty, difficulty_factor);
        if !target.is_some_and(|target| target.is_met_by(&digest)) {
            let share_difficulty = Target::from_digest(&digest).difficulty(difficulty_factor);
            return Err((23, format!("low difficulty share of {share_difficulty}")));
        }
        if !job.accepted_shares.insert((extranonce2, nonce)) {
            return Err(create_error(22, "duplicate share"));
        }
        Ok(json!(true))
    }
}

impl PoolHandler for StratumPool {
    fn handle_request(&mut self, method: &str, params: &[Value]) -> Result<Value, ErrorReply> {
        match method {
            "mining.subscribe" => {
                self.subscribed = true;
                Ok(json!([[], hex::encode(self.extranonce1), EXTRANONCE2_BYTES]))
            }
            _ if !self.subscribed => Err(create_error(25, "not subscribed")),
            "mining.authorize" => {
                self.authorized = true;
                Ok(json!(true))
            }
            _ if !self.authorized => Err(create_error(24, "unauthorized worker")),
            "mining.suggest_difficulty" => {
                self.difficulty = parse_suggested_difficulty(params)?;
                Ok(json!(true))
            }
            "mining.submit" => self.validate_share(params),
            _ => Err(create_error(20, "not supported")),
        }
    }

    fn needs_new_job(&self) -> bool {
        self.jobs.back().is_none_or(|job| job.difficulty != self.difficulty)
    }

    fn issue_job(&mut self, writer: &mut MessageWriter) {
        if !self.authorized {
            return;
        }
        self.issued_job_count += 1;
        let template = JobTemplate {
            id: json!(self.issued_job_count.to_string()),
            previous_hash: std::array::from_fn(|index| index as u8),
            coinbase_start: b"Adit's built-in pool".to_vec(),
            coinbase_end: self.issued_job_count.to_le_bytes().to_vec(),
            branches: vec![[1; 32], [2; 32]],
            version: 0x2000_0000,
            bits: NETWORK_BITS,
            time: FIRST_JOB_TIME + self.issued_job_count,
        };
        writer.call(None, "mining.set_difficulty", json!([self.difficulty]));
        writer.call(None, "mining.notify", template.to_params(self.jobs.is_empty()));
        if self.jobs.len() == MAX_LIVE_JOBS {
            self.jobs.pop_front();
        }
        let (difficulty, accepted_shares) = (self.difficulty, HashSet::new());
        self.jobs.push_back(IssuedJob { template, difficulty, accepted_shares });
    }
}

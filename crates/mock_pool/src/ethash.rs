//! The pool's side of one connection in the Ethash family. The first request selects the dialect.

use std::collections::{HashSet, VecDeque};

use adit_core::{Algorithm, AlgorithmError, CpuHasher, JobFormat, Solution, Target};
use pools::codec::{MessageWriter, format_hash, get_param, parse_hash, parse_hex_digits, sha256d};
use serde_json::{Value, json};

use crate::handler::{
    ErrorReply, PoolHandler, create_error, parse_suggested_difficulty, wrap_error,
};

const MAX_LIVE_JOBS: usize = 8;
/// In the first epoch, whose DAG is the smallest.
pub(super) const FIRST_HEIGHT: u64 = 999;
/// At least one epoch of each algorithm at these heights.
const EPOCH_BLOCKS: u64 = 30_000;
const NETWORK_BITS: &str = "1900ffff";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    KawPow,
    EthereumStratum,
    EthProxy,
}

struct IssuedJob {
    id: Value,
    header_hash: [u8; 32],
    height: u64,
    difficulty: f64,
    accepted_nonces: HashSet<u64>,
}

pub(super) struct EthashPool {
    algorithm: Algorithm,
    hasher: Box<dyn CpuHasher>,
    difficulty: f64,
    connection_id: u32,
    dialect: Option<Dialect>,
    authorized: bool,
    height: u64,
    issued_job_count: u32,
    jobs: VecDeque<IssuedJob>,
}

impl EthashPool {
    /// `connection_id` must be unique, so that no two connections get the same work.
    pub fn new(
        algorithm: Algorithm,
        difficulty: f64,
        connection_id: u32,
    ) -> Result<Self, AlgorithmError> {
        Ok(Self {
            algorithm,
            hasher: algorithm.create_reference_hasher()?,
            difficulty,
            connection_id,
            dialect: None,
            authorized: false,
            height: FIRST_HEIGHT,
            issued_job_count: 0,
            jobs: VecDeque::new(),
        })
    }

    fn format_prefix(&self) -> String {
        match self.dialect {
            Some(Dialect::EthProxy) => String::new(),
            _ => format!("{:04x}", self.connection_id as u16),
        }
    }

    fn compute_target(&self, difficulty: f64) -> Target {
        let target = Target::from_difficulty(difficulty, self.algorithm.info().difficulty_factor);
        target.unwrap_or(Target::from_threshold(0))
    }

    /// Returns zero beyond the last supported epoch, where every share is rejected with the reason.
    fn compute_seed(&self, height: u64) -> [u8; 32] {
        self.algorithm.compute_epoch_seed(height).unwrap_or_default()
    }

    /// Returns the newest job in eth-proxy's format.
    fn get_work(&mut self) -> Value {
        if self.jobs.is_empty() {
            self.add_job();
        }
        let job = self.jobs.iter().last().into_iter();
        let fields = |job: &IssuedJob| {
            let target = self.compute_target(job.difficulty).to_be_bytes();
            let hashes = [job.header_hash, self.compute_seed(job.height), target].map(format_hash);
            let is_zano = self.algorithm.info().job_format == JobFormat::ZanoWork;
            hashes.into_iter().chain(is_zano.then(|| format!("{:#018x}", job.height)))
        };
        job.flat_map(fields).collect()
    }

    fn add_job(&mut self) -> (Value, [u8; 32]) {
        self.issued_job_count += 1;
        let id = json!(self.issued_job_count.to_string());
        let header_hash = sha256d(
            [self.connection_id, self.issued_job_count].map(u32::to_le_bytes).as_flattened(),
        );
        if self.jobs.len() == MAX_LIVE_JOBS {
            self.jobs.pop_front();
        }
        let (height, difficulty, accepted_nonces) = (self.height, self.difficulty, HashSet::new());
        self.jobs.push_back(IssuedJob {
            id: id.clone(),
            header_hash,
            height,
            difficulty,
            accepted_nonces,
        });
        (id, header_hash)
    }

    fn validate_share(&mut self, params: &[Value]) -> Result<Value, ErrorReply> {
        let (field, prefix) = (|index| get_param(params, index), self.format_prefix());
        let digits = |index| parse_hex_digits(field(index)).unwrap_or_default();
        // A share has the job id, the header hash or both. EthereumStratum sends no mix hash.
        let (id, nonce, claimed_hashes) = match self.dialect {
            Some(Dialect::KawPow) => (Some(field(1)), digits(2).to_owned(), Some([3, 4])),
            Some(Dialect::EthProxy) => (None, digits(0).to_owned(), Some([1, 2])),
            _ => (Some(field(1)), format!("{prefix}{}", digits(2)), None),
        };
        let claimed_hashes =
            claimed_hashes.map(|indices| indices.map(|index| parse_hash(field(index))));
        let matches_job = |job: &IssuedJob| {
            id.is_none_or(|id| *id == job.id)
                && claimed_hashes
                    .is_none_or(|[header_hash, _]| header_hash == Some(job.header_hash))
        };
        let index = self
            .jobs
            .iter()
            .position(matches_job)
            .ok_or_else(|| create_error(21, "job not found"))?;
        let is_in_range = nonce.len() == 16 && nonce.starts_with(&prefix);
        let nonce = u64::from_str_radix(&nonce, 16).ok().filter(|_| is_in_range);
        let nonce = nonce.ok_or_else(|| create_error(20, "nonce out of range"))?;

        let IssuedJob { header_hash, height, difficulty, .. } = self.jobs[index];
        self.hasher.set_context(&self.algorithm.create_context(height).map_err(wrap_error)?);
        let header = [&header_hash[..], &nonce.to_le_bytes()].concat();
        let Solution { digest, proof } =
            self.hasher.compute_solution(&header).map_err(wrap_error)?;
        if claimed_hashes.is_some_and(|[_, mix]| mix != proof.try_into().ok()) {
            return Err(create_error(20, "wrong mix"));
        }
        if !self.compute_target(difficulty).is_met_by(&digest) {
            return Err(create_error(23, "low difficulty share"));
        }
        if !self.jobs[index].accepted_nonces.insert(nonce) {
            return Err(create_error(22, "duplicate share"));
        }
        Ok(json!(true))
    }
}

impl PoolHandler for EthashPool {
    fn handle_request(&mut self, method: &str, params: &[Value]) -> Result<Value, ErrorReply> {
        let job_format = self.algorithm.info().job_format;
        let is_kawpow = job_format == JobFormat::HeaderHashAndHeight;
        match (method, self.dialect) {
            ("mining.subscribe", None) if is_kawpow => {
                self.dialect = Some(Dialect::KawPow);
                Ok(json!([null, self.format_prefix()]))
            }
            ("mining.subscribe", None) if job_format == JobFormat::HeaderHashAndSeed => {
                self.dialect = Some(Dialect::EthereumStratum);
                Ok(json!([["mining.notify", "", "EthereumStratum/1.0.0"], self.format_prefix()]))
            }
            ("eth_submitLogin", None | Some(Dialect::EthProxy)) if !is_kawpow => {
                (self.dialect, self.authorized) = (Some(Dialect::EthProxy), true);
                Ok(json!(true))
            }
            (_, None) => Err(create_error(25, "not subscribed")),
            ("mining.authorize", _) => {
                self.authorized = true;
                Ok(json!(true))
            }
            _ if !self.authorized => Err(create_error(24, "unauthorized worker")),
            ("mining.suggest_difficulty", _) => {
                self.difficulty = parse_suggested_difficulty(params)?;
                Ok(json!(true))
            }
            ("eth_getWork", Some(Dialect::EthProxy)) => Ok(self.get_work()),
            ("mining.submit" | "eth_submitWork", _) => self.validate_share(params),
            _ => Err(create_error(20, "not supported")),
        }
    }

    fn needs_new_job(&self) -> bool {
        match self.jobs.back() {
            Some(job) => job.difficulty != self.difficulty,
            None => self.dialect != Some(Dialect::EthProxy),
        }
    }

    fn issue_job(&mut self, writer: &mut MessageWriter) {
        if !self.authorized {
            return;
        }
        let clean = self.jobs.back().is_none_or(|job| job.height != self.height);
        let (id, header_hash) = self.add_job();
        let target = self.compute_target(self.difficulty).to_be_bytes();
        let [header_hash, seed, target] =
            [header_hash, self.compute_seed(self.height), target].map(hex::encode);
        match self.dialect {
            Some(Dialect::EthProxy) => writer.reply(json!(0), Ok(self.get_work())),
            Some(Dialect::KawPow) => {
                writer.call(None, "mining.set_target", json!([target]));
                let job = json!([id, header_hash, seed, target, clean, self.height, NETWORK_BITS]);
                writer.call(None, "mining.notify", job);
            }
            _ => {
                writer.call(None, "mining.set_difficulty", json!([self.difficulty]));
                writer.call(None, "mining.notify", json!([id, seed, header_hash, clean]));
            }
        }
    }

    fn advance_chain(&mut self) -> Result<(), AlgorithmError> {
        self.height += 1;
        Ok(())
    }

    fn change_seed(&mut self) {
        self.height += EPOCH_BLOCKS;
        self.jobs.clear();
    }
}

//! The jobs and share validation of a mock Stratum pool. It shares no code with the client, and
//! records every protocol violation.

use std::collections::HashSet;

use adit_core::Algorithm;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::time::Instant;

const BITS: u32 = 0x1d00_ffff;

pub struct Job {
    /// The expected number of hashes per share.
    hashes_per_share: u32,
    pub withdrawal_time: Option<Instant>,
}

/// Returns the pool index in a header's version field, and the job index in its time field.
pub fn parse_pool_and_job(header: &[u8]) -> (usize, usize) {
    let parse_word =
        |offset: usize| u32::from_le_bytes(header[offset..offset + 4].try_into().unwrap()) as usize;
    (parse_word(0), parse_word(68))
}

pub struct ShareValidator {
    pool_index: usize,
    algorithm: Algorithm,
    pub jobs: Vec<Job>,
    subscription_count: u32,
    /// Subscriptions up to this ID cannot be resumed.
    last_expired_subscription: u32,
    /// The headers of all shares.
    pub received: HashSet<Vec<u8>>,
    pub violations: Vec<String>,
}

impl ShareValidator {
    pub fn new(pool_index: usize, algorithm: Algorithm) -> Self {
        let (received, violations) = Default::default();
        let jobs = vec![Job { hashes_per_share: 4, withdrawal_time: None }];
        Self {
            pool_index,
            algorithm,
            jobs,
            subscription_count: 0,
            last_expired_subscription: 0,
            received,
            violations,
        }
    }

    pub fn add_job(&mut self, hashes_per_share: u32, clean: bool) {
        for job in self.jobs.iter_mut().filter(|_| clean) {
            job.withdrawal_time.get_or_insert_with(Instant::now);
        }
        self.jobs.push(Job { hashes_per_share, withdrawal_time: None });
    }

    pub fn expire_subscriptions(&mut self) {
        self.last_expired_subscription = self.subscription_count;
    }

    /// Returns the subscription ID, which is also its extranonce1, and the result of
    /// `mining.subscribe`.
    pub fn subscribe(&mut self, params: &Value) -> (u32, Value) {
        let requested = params[1].as_str().and_then(|id| id.strip_prefix("session")?.parse().ok());
        let subscription = requested
            .filter(|&requested| requested > self.last_expired_subscription)
            .unwrap_or_else(|| {
                self.subscription_count += 1;
                self.subscription_count
            });
        let topics = json!([["mining.notify", format!("session{subscription}")]]);
        (subscription, json!([topics, format!("{subscription:08x}"), 4]))
    }

    /// Returns the messages for the newest job. It sets `clean_jobs` if the previous job is
    /// withdrawn.
    pub fn format_notification(&self) -> String {
        let id = self.jobs.len() - 1;
        let clean = id == 0 || self.jobs[id - 1].withdrawal_time.is_some();
        let difficulty = 65535.0 / 2f64.powi(48) * f64::from(self.jobs[id].hashes_per_share);
        let [version, bits, time] =
            [self.pool_index as u32, BITS, id as u32].map(|w| format!("{w:08x}"));
        let previous = "00".repeat(32);
        let job = json!([id.to_string(), previous, "c0", "1b", [], version, bits, time, clean]);
        let difficulty = json!({"method": "mining.set_difficulty", "params": [difficulty]});
        format!("{difficulty}\n{}\n", json!({"method": "mining.notify", "params": job}))
    }

    /// Returns whether the share is accepted. Every rejection is a violation, unless the job is
    /// withdrawn.
    pub fn validate_share(&mut self, subscription: u32, share: &Value) -> bool {
        let result = self.check_share(subscription, share);
        result.unwrap_or_else(|violation| {
            self.violations.push(format!("{violation}: {share}"));
            false
        })
    }

    fn check_share(&mut self, subscription: u32, share: &Value) -> Result<bool, &'static str> {
        let id: usize = share[1].as_str().and_then(|id| id.parse().ok()).ok_or("malformed")?;
        let job = self.jobs.get(id).ok_or("unknown job")?;
        let parse_word = |field: usize| {
            let text = share[field].as_str().filter(|text| text.len() == 8);
            text.and_then(|text| u32::from_str_radix(text, 16).ok()).ok_or("malformed")
        };
        if parse_word(3)? != id as u32 {
            return Err("wrong time");
        }
        let extranonce = [subscription.to_be_bytes(), parse_word(2)?.to_be_bytes()].concat();
        let root = sha256d(&[&[0xc0], &extranonce[..], &[0x1b]].concat());
        let tail = [id as u32, BITS, parse_word(4)?].map(u32::to_le_bytes).concat();
        let header = [&(self.pool_index as u32).to_le_bytes()[..], &[0; 32], &root, &tail].concat();
        let digest = match self.algorithm.info().name {
            "sha256d" => sha256d(&header),
            _ => self.algorithm.hash_header(&header, &Default::default()).unwrap(),
        };
        if u32::from(digest[31]) * job.hashes_per_share >= 256 {
            return Err("invalid");
        }
        self.received.insert(header).then_some(job.withdrawal_time.is_none()).ok_or("duplicate")
    }
}

fn sha256d(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(Sha256::digest(bytes)).into()
}

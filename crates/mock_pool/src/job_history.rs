//! The jobs of a protocol whose pool sends a complete header, as Epic's and Pearl's do.

use std::collections::{HashSet, VecDeque};

use adit_core::Digest;
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::handler::{ErrorReply, create_error};

/// More than a client keeps, so that a share in transit stays valid.
const MAX_LIVE_JOBS: usize = 16;

#[derive(Clone)]
pub(crate) struct IssuedJob {
    pub id: String,
    /// The number of job intervals before it. Jobs that differ only in difficulty share it.
    pub template_index: u32,
    /// Unique to the connection and the template.
    pub template_hash: [u8; 32],
    pub difficulty: f64,
}

impl IssuedJob {
    /// Returns the difficulty as an integer of at least 1.
    pub fn round_difficulty(&self) -> u64 {
        (self.difficulty as u64).max(1)
    }
}

pub(crate) struct JobHistory {
    /// The difficulty of the next job.
    pub difficulty: f64,
    pub is_logged_in: bool,
    connection_id: u32,
    template_index: u32,
    issued_job_count: u32,
    jobs: VecDeque<IssuedJob>,
    /// The template index and digest of each accepted share of the live jobs.
    accepted_shares: HashSet<(u32, Digest)>,
}

impl JobHistory {
    /// `connection_id` must be unique, so that no two connections get the same work.
    pub fn new(difficulty: f64, connection_id: u32) -> Self {
        Self {
            difficulty,
            is_logged_in: false,
            connection_id,
            template_index: 0,
            issued_job_count: 0,
            jobs: VecDeque::new(),
            accepted_shares: HashSet::new(),
        }
    }

    /// Whether the miner has logged in, and lacks a job at the current difficulty.
    pub fn needs_new_job(&self) -> bool {
        self.is_logged_in && self.jobs.back().is_none_or(|job| job.difficulty != self.difficulty)
    }

    pub fn advance_template(&mut self) {
        self.template_index += 1;
    }

    /// Adds a job for the current template. Returns `None` before the login.
    pub fn create_job(&mut self) -> Option<IssuedJob> {
        self.is_logged_in.then_some(())?;
        if self.jobs.len() == MAX_LIVE_JOBS {
            self.jobs.pop_front();
            let oldest_index = self.jobs.front()?.template_index;
            self.accepted_shares.retain(|(template_index, _)| *template_index >= oldest_index);
        }
        self.issued_job_count += 1;
        let seed = [self.connection_id, self.template_index].map(u32::to_le_bytes);
        self.jobs.push_back(IssuedJob {
            id: self.issued_job_count.to_string(),
            template_index: self.template_index,
            template_hash: Sha256::digest(seed.as_flattened()).into(),
            difficulty: self.difficulty,
        });
        self.jobs.back().cloned()
    }

    pub fn find_job(&self, id: &Value) -> Result<IssuedJob, ErrorReply> {
        if !self.is_logged_in {
            return Err(create_error(24, "Unauthenticated"));
        }
        let job = self.jobs.iter().find(|job| *id == job.id);
        job.cloned().ok_or_else(|| create_error(21, "Invalid job id"))
    }

    /// Accepts a share whose `digest` has been verified, unless it misses its target or is repeated.
    pub fn accept_share(
        &mut self,
        job: &IssuedJob,
        digest: Digest,
        meets_target: bool,
    ) -> Result<(), ErrorReply> {
        if !meets_target {
            return Err(create_error(23, "Low difficulty share"));
        }
        let is_new = self.accepted_shares.insert((job.template_index, digest));
        is_new.then_some(()).ok_or_else(|| create_error(22, "Duplicate share"))
    }
}

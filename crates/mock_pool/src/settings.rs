//! The settings of a pool, and the record of an accepted share.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use adit_core::Algorithm;
use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;

/// A callback, which runs on the connection's thread before the reply is sent.
pub type ShareObserver = Arc<dyn Fn(&AcceptedShare<'_>) + Send + Sync>;

/// The settings of a pool and of each of its connections.
#[derive(Clone)]
pub struct PoolSettings {
    /// The algorithm, whose job format selects the protocol.
    pub algorithm: Algorithm,
    /// The initial difficulty, which a miner can change with `mining.suggest_difficulty`.
    pub difficulty: f64,
    /// The loopback port. Zero selects a free one.
    pub port: u16,
    /// The time between two jobs with different headers.
    pub job_interval: Duration,
    /// The number of accepted shares after which the seed or epoch changes. Zero never changes it.
    pub shares_per_seed: u32,
    /// Receives each accepted share of Quantus and Pearl.
    pub share_observer: Option<ShareObserver>,
}

impl PoolSettings {
    /// Returns the settings of a pool on a free port that sends a job every 4 s.
    pub fn new(algorithm: Algorithm, difficulty: f64) -> Self {
        let job_interval = Duration::from_secs(4);
        Self {
            algorithm,
            difficulty,
            port: 0,
            job_interval,
            shares_per_seed: 0,
            share_observer: None,
        }
    }

    pub(crate) fn report_share(&self, share: &AcceptedShare<'_>) {
        if let Some(observer) = &self.share_observer {
            observer(share);
        }
    }
}

/// An accepted share. It displays as `HEADER_HEX TARGET_HEX PROOF_BASE64`.
pub struct AcceptedShare<'a> {
    /// The expected number of hashes at its job's difficulty.
    pub hash_count: f64,
    /// The job's block header or mining hash.
    pub header: &'a [u8],
    /// The job's target as sent, big-endian.
    pub target: &'a [u8],
    /// As in [`adit_core::Solution`].
    pub proof: &'a [u8],
}

impl fmt::Display for AcceptedShare<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let proof = Base64Display::new(self.proof, &BASE64_STANDARD);
        write!(f, "{} {} {proof}", hex::encode(self.header), hex::encode(self.target))
    }
}

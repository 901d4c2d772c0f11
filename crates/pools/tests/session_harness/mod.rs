//! A harness that drives a session without I/O.

#![allow(dead_code, reason = "each test binary uses a subset")]

pub mod stratum;

use std::sync::Arc;
use std::time::{Duration, Instant};

use pools::{BoxedSession, DropReason, Event, Job, Password, PoolConfig, PoolError, Share};
use serde_json::{Value, json};

/// A session, with the test acting as the pool.
pub struct SessionHarness {
    pub session: BoxedSession,
    pub now: Instant,
}

impl SessionHarness {
    pub fn for_algorithm(algorithm: &str, configure: impl FnOnce(&mut PoolConfig)) -> Self {
        let url = "eu.pool.example:3333".parse().unwrap();
        let mut config = PoolConfig::new(
            url,
            "WALLET.rig1",
            registry::find_algorithm(algorithm).unwrap(),
            registry::get_catalog(),
        )
        .unwrap();
        config.password = Password::new("c=BTC,d=0.1");
        configure(&mut config);
        let now = Instant::now();
        Self { session: BoxedSession::new(config, now), now }
    }

    pub fn send(&mut self, bytes: &[u8]) -> Result<Vec<Event>, PoolError> {
        self.session.receive(bytes);
        std::iter::from_fn(|| self.session.poll(self.now).transpose()).collect()
    }

    pub fn send_line(&mut self, line: impl std::fmt::Display) -> Result<Vec<Event>, PoolError> {
        self.send(format!("{line}\n").as_bytes())
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Vec<Event>, PoolError> {
        self.send_line(json!({"method": method, "params": params}))
    }

    pub fn advance_time(&mut self, seconds: u64) -> Result<Vec<Event>, PoolError> {
        self.now += Duration::from_secs(seconds);
        self.send(b"")
    }

    /// Submits a share whose digest meets any target.
    pub fn submit(&mut self, job: &Arc<Job>) -> Result<Value, DropReason> {
        let share = Share {
            job: Arc::clone(job),
            roll: 0,
            nonce: 7,
            digest: [0; 32],
            proof: Vec::new(),
            device_index: 0,
        };
        self.session.submit(share, self.now).map(|()| self.take_sent_messages().pop().unwrap())
    }

    /// Returns the messages that the miner has sent since the last call.
    pub fn take_sent_messages(&mut self) -> Vec<Value> {
        let text = String::from_utf8(self.session.output().to_vec()).unwrap();
        self.session.consume_output(text.len());
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[track_caller]
pub fn expect_job(events: Result<Vec<Event>, PoolError>) -> Arc<Job> {
    match &events.unwrap()[..] {
        [Event::Job(job)] => Arc::clone(job),
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub fn expect_notice(events: Result<Vec<Event>, PoolError>) -> String {
    match &events.unwrap()[..] {
        [Event::Notice(text)] => text.clone(),
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub fn expect_error(events: Result<Vec<Event>, PoolError>) -> String {
    events.unwrap_err().to_string()
}

/// Returns the lines of `recording` that start with `prefix`, without it.
pub fn get_recorded(recording: &'static str, prefix: &str) -> Vec<&'static str> {
    recording.lines().filter_map(|line| line.strip_prefix(prefix)).collect()
}

/// A Monero mainnet address.
pub const MONERO_ADDRESS: &str = "46EXH5JuM71KDSrcT79fGv5qjHPHjJh2MBCapcgswZcXMfnCsDZFu5VLyha2jx4cN\
    KBrz9JkyZs3yJMfBu4Di9vUU1JeKiU";

/// Returns a string with the prefix and the length of a CryptoNote coin's addresses.
pub fn create_address(prefix: &str, length: usize) -> String {
    format!("{prefix:x<length$}")
}

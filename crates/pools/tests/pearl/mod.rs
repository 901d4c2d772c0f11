//! The Pearl client against scripted pools, one for each documented dialect.

mod jobs;
mod logins;
mod shares;

use std::sync::Arc;

use pools::{Event, Job, PoolConfig, PoolError, Share};
use serde_json::{Value, json};

use crate::session_harness::SessionHarness;

/// The base target at difficulty 2^21.
const BASE_TARGET: &str = "00000000000007fff80000000000000000000000000000000000000000000000";
/// [`BASE_TARGET`] times the 2^19 multiply-adds of a tile.
const FINAL_TARGET: &str = "000000003fffc000000000000000000000000000000000000000000000000000";
const PROOF_BYTES: usize = 136_000;

fn create_header(parent: u8, merkle_root: u8) -> String {
    let [parent, merkle_root] = [parent, merkle_root].map(|byte| hex::encode([byte; 32]));
    format!("00000020{parent}{merkle_root}0000006b00000118")
}

fn create_job(changes: Value) -> Value {
    let header = create_header(1, 1);
    let mut job =
        json!({"job_id": "a", "header": header, "target": BASE_TARGET, "cert_version": 3});
    changes.as_object().unwrap().iter().for_each(|(key, value)| job[key] = value.clone());
    job
}

/// Returns a share that meets any target, with a proof of real size.
fn create_share(job: &Arc<Job>) -> Share {
    let proof = (0..PROOF_BYTES).map(|index| (index % 129) as u8).collect();
    Share { job: Arc::clone(job), roll: 0, nonce: 0, digest: [0; 32], proof, device_index: 0 }
}

/// Accepts the login with a reply whose `type` is `session_type`.
fn log_in(session_type: Value, configure: impl FnOnce(&mut PoolConfig)) -> SessionHarness {
    let mut harness = SessionHarness::for_algorithm("pearlhash", configure);
    harness.take_sent_messages();
    let reply = json!({"id": 1, "error": null, "result": true, "type": session_type});
    assert!(harness.send_line(reply).unwrap().is_empty());
    harness
}

fn log_in_with_defaults() -> SessionHarness {
    log_in(Value::Null, |_| {})
}

fn notify(harness: &mut SessionHarness, changes: Value) -> Result<Vec<Event>, PoolError> {
    harness.call("mining.notify", create_job(changes))
}

/// Submits a share, and returns the request.
fn submit(harness: &mut SessionHarness, job: &Arc<Job>) -> Value {
    harness.session.submit(create_share(job), harness.now).unwrap();
    harness.take_sent_messages().pop().unwrap()
}

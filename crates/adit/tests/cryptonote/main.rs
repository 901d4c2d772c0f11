//! The `adit` binary against mock CryptoNote pools on loopback.

mod moneroocean;
#[path = "../support/mod.rs"]
mod support;
mod switching;

use std::collections::HashSet;

use adit_core::Context;
use serde_json::{Value, json};
use support::adit_process::AditProcess;
use support::mock_pool_connection::{MockPoolConnection, bind_loopback};

const HEIGHT: u64 = 1_806_261;

fn start_miner(arguments: &str) -> AditProcess {
    AditProcess::start(&format!("-a cn-pico --devices cpu --threads 1 -u user {arguments}"))
}

/// Half of all hashes are shares.
fn create_job(algorithm: &str, blob: &[u8]) -> Value {
    let blob = hex::encode(blob);
    json!({"job_id": algorithm, "algo": algorithm, "height": HEIGHT, "blob": blob, "target": "ffffff7f"})
}

/// Accepts shares until one is for `job`, validates that share, and returns its nonce.
fn receive_valid_share(pool: &mut MockPoolConnection, job: &Value) -> Vec<u8> {
    let share = loop {
        let mut request = pool.expect_request("submit");
        pool.send_result(&request, json!({"status": "OK"}));
        if request["params"]["job_id"] == job["job_id"] {
            break request["params"].take();
        }
    };
    let decode_hex = |hex: &Value| hex::decode(hex.as_str().unwrap()).unwrap();
    let (mut blob, nonce) = (decode_hex(&job["blob"]), decode_hex(&share["nonce"]));
    blob[39..43].copy_from_slice(&nonce);
    let algorithm = registry::find_algorithm(job["algo"].as_str().unwrap()).unwrap();
    let mut hasher = algorithm.create_reference_hasher().unwrap();
    hasher.set_context(&Context::at_height(HEIGHT));
    let digest = hasher.compute_solution(&blob).unwrap().digest;
    assert!(decode_hex(&share["result"]) == digest && digest[31] < 0x80, "{algorithm}: {share}");
    nonce
}

#[test]
fn jobs_switch_the_algorithm_within_one_connection() {
    let (listener, address) = bind_loopback();
    let miner = start_miner(&format!("-o {address} --rig-id rig7"));
    let mut pool = MockPoolConnection::accept(&listener);
    let login = pool.expect_request("login");
    assert_eq!(login["params"]["rigid"], "rig7");
    pool.send_result(&login, json!({"id": "me"}));
    for (algorithm, length) in [("cn/1", 43), ("cn-pico", 76), ("cn/r", 135), ("cn-lite/1", 77)] {
        let job = create_job(algorithm, &vec![0; length]);
        pool.send_message(json!({"method": "job", "params": job}));
        assert_ne!(receive_valid_share(&mut pool, &job), receive_valid_share(&mut pool, &job));
    }
    miner.send_signal("TERM");
    let log = miner.expect_exit_code(0);
    assert!(log.contains("switching to cn/r") && log.contains("job cn/r: difficulty 2\n"), "{log}");
    assert!(!log.contains("WARN"), "{log}");
}

#[test]
fn nicehash_nonce_byte_is_preserved() {
    let (listener, address) = bind_loopback();
    let _miner = start_miner(&format!("-o {address}"));
    let mut pool = MockPoolConnection::accept(&listener);
    let (login, job) = (pool.expect_request("login"), create_job("cn-pico", &[0xa7; 76]));
    pool.send_result(&login, json!({"id": "me", "job": job}));
    for _ in 0..5 {
        assert_eq!(receive_valid_share(&mut pool, &job)[2..], [0, 0xa7]);
    }
}

#[test]
fn unsupported_algorithm_triggers_failover() {
    let (listener, address) = bind_loopback();
    let fallback = mock_pool::start(registry::find_algorithm("cn-pico").unwrap(), 2.0).unwrap();
    let miner = start_miner(&format!("-o {address} -o {fallback} --shares 2"));
    let mut pool = MockPoolConnection::accept(&listener);
    let login = pool.expect_request("login");
    pool.send_result(&login, json!({"id": "me", "job": create_job("cn/unheard-of", &[0; 76])}));
    let log = miner.expect_exit_code(0);
    assert!(log.contains("wants cn/unheard-of, which Adit cannot mine"), "{log}");
}

#[test]
fn builtin_pool_accepts_commitments_across_seed_change() {
    // The pool rejects shares for the first seed after two, so the third share uses the second
    // seed.
    let pool =
        mock_pool::start_changing_seeds(registry::find_algorithm("rx/2").unwrap(), 4.0, 2).unwrap();
    let arguments = format!("-a rx/2 --devices cpu --threads 1 -o {pool} -u user --shares 3 -P");
    let log = AditProcess::start(&format!("{arguments} --randomx-mode light")).expect_exit_code(0);
    let seeds: HashSet<_> = log.split("seed_hash\":\"").skip(1).map(|rest| &rest[..64]).collect();
    assert!(seeds.len() == 2 && !log.contains("Bad hash"), "{log}");
}

//! The Quantus client against scripted pools.

use std::collections::HashSet;
use std::sync::Arc;

use pools::{DropReason, Event, Job, PoolError, Share};
use serde_json::{Value, json};

use crate::session_harness::{SessionHarness, expect_error, expect_job};

/// `(2^512 − 1) / 17` is `0f` in every byte, and this difficulty is 17 × 2^32.
const DIFFICULTY: u64 = 17 << 32;

fn create_bound() -> [u8; 64] {
    std::array::from_fn(|index| if index < 4 { 0 } else { 0x0f })
}

fn create_job(changes: Value) -> Value {
    let mut job = json!({
        "algo": "qpow-poseidon2",
        "job_id": "1",
        "mining_hash": "11".repeat(32),
        "extranonce": "a1a2a3a4",
        "difficulty": DIFFICULTY,
        "target": hex::encode(create_bound()),
    });
    changes.as_object().unwrap().iter().for_each(|(key, value)| job[key] = value.clone());
    job
}

fn log_in(job: Value) -> (SessionHarness, Result<Vec<Event>, PoolError>) {
    let mut harness = SessionHarness::for_algorithm("quantus", |_| {});
    let login = harness.take_sent_messages().remove(0);
    assert_eq!([&login["method"], &login["params"]["login"]], ["login", "WALLET.rig1"]);
    let result = json!({"id": "me", "status": "OK", "extensions": ["keepalive"], "job": job});
    let events = harness.send_line(json!({"id": 1, "result": result}));
    (harness, events)
}

fn submit_digest(
    harness: &mut SessionHarness,
    job: &Arc<Job>,
    full_digest: [u8; 64],
) -> Result<Value, DropReason> {
    let digest = std::array::from_fn(|index| full_digest[31 - index]);
    let (job, proof) = (Arc::clone(job), [[0x77; 64], full_digest].concat());
    let share = Share { job, roll: 0, nonce: 0, digest, proof, device_index: 0 };
    harness.session.submit(share, harness.now).map(|()| harness.take_sent_messages().remove(0))
}

#[test]
fn session_has_a_login_a_share_and_a_keepalive() {
    let (mut harness, events) = log_in(create_job(json!({})));
    let job = expect_job(events);
    assert_eq!(job.difficulty, DIFFICULTY as f64);
    assert_eq!(job.target.to_be_bytes(), create_bound()[..32]);

    let request = submit_digest(&mut harness, &job, [0; 64]).unwrap();
    let (nonce, result) = ("77".repeat(64), "00".repeat(64));
    assert_eq!(request["method"], "submit");
    assert_eq!(
        request["params"],
        json!({"id": "me", "job_id": "1", "nonce": nonce, "result": result})
    );
    let events = harness.send_line(json!({"id": request["id"], "result": {"status": "OK"}}));
    assert!(matches!(events.unwrap()[..], [Event::ShareResult(_, Ok(()))]));

    harness.advance_time(60).unwrap();
    assert_eq!(harness.take_sent_messages()[0]["method"], "keepalived");
}

#[test]
fn share_must_be_below_all_512_bits_of_the_target() {
    let (mut harness, events) = log_in(create_job(json!({"target": "000000000f0f0f0f"})));
    let job = expect_job(events);
    for (last_byte, is_sent) in [(0x0e, true), (0x0f, false), (0x10, false)] {
        let mut digest = create_bound();
        digest[63] = last_byte;
        assert_eq!(submit_digest(&mut harness, &job, digest).is_ok(), is_sent, "{last_byte}");
    }
}

#[test]
fn target_is_exact_in_every_representation() {
    let bound = hex::encode(&create_bound()[..32]);
    let lower_target = format!("{:0<128}", "0000000001");
    for (difficulty, target, expected) in [
        (json!(DIFFICULTY as f64), Value::Null, bound.clone()),
        (json!(DIFFICULTY.to_string()), json!("ff"), bound.clone()),
        (Value::Null, json!(hex::encode(create_bound())), bound.clone()),
        (json!(DIFFICULTY), json!("ff".repeat(64)), bound),
        (json!(DIFFICULTY), json!(lower_target), format!("{:f<64}", "0000000000")),
        // Neither of these is exact as an `f64`.
        (json!(u64::MAX), Value::Null, "0000000000000001".repeat(4)),
        (json!(u128::MAX.to_string()), Value::Null, format!("{:0>32}", 1).repeat(2)),
    ] {
        let job = create_job(json!({"difficulty": difficulty, "target": target}));
        assert_eq!(hex::encode(expect_job(log_in(job).1).target.to_be_bytes()), expected);
    }
}

#[test]
fn every_roll_has_its_own_header_with_the_extranonce() {
    for extranonce in [String::new(), "a1a2a3a4".to_owned(), "a5".repeat(24)] {
        let job = expect_job(log_in(create_job(json!({"extranonce": extranonce}))).1);
        let headers = [0, 1, 1 << 32, u64::MAX].map(|roll| job.header(roll).unwrap());
        assert_eq!(HashSet::from(headers.clone()).len(), 4);
        for header in headers {
            assert!(hex::encode(&header).starts_with(&("11".repeat(32) + &extranonce)));
            assert_eq!(header[64..], [0; 36]);
        }
    }
}

#[test]
fn earlier_job_is_withdrawn_by_clean_jobs_or_another_mining_hash() {
    let same_hash = create_job(json!({"job_id": "2"}));
    let other_hash = create_job(json!({"job_id": "2", "mining_hash": "22".repeat(32)}));
    for (params, is_withdrawn) in [
        (json!({"clean_jobs": true, "job": same_hash}), true),
        (json!({"clean_jobs": false, "job": other_hash}), false),
        (json!({"job": other_hash}), true),
        (same_hash, false),
    ] {
        let (mut harness, events) = log_in(create_job(json!({})));
        let first = expect_job(events);
        assert_eq!(expect_job(harness.call("job", params.clone())).name, "2");
        assert_eq!(first.is_withdrawn(), is_withdrawn, "{params}");
    }
}

#[test]
fn unusable_job_ends_the_connection() {
    let invalid_difficulties = [json!(0), json!(-1), json!(1.5), json!(1e30), json!("1e3")];
    let cases = invalid_difficulties
        .map(|difficulty| (json!({"difficulty": difficulty, "target": "0f"}), "`difficulty`"));
    for (changes, problem) in cases.into_iter().chain([
        (json!({"difficulty": "9".repeat(1 << 19), "target": null}), "`difficulty`"),
        (json!({"mining_hash": "11"}), "`mining_hash`"),
        (json!({"extranonce": "a1a"}), "`extranonce`"),
        (json!({"extranonce": "00".repeat(25)}), "at most 24 bytes"),
        (json!({"algo": "rx/0"}), "rx/0"),
    ]) {
        let error = expect_error(log_in(create_job(changes)).1);
        assert!(error.contains(problem), "{error}");
    }
}

//! Targets, difficulties, headers, certificate versions and dictated parameters.

use pools::{Event, PoolConfig};
use serde_json::{Value, json};

use super::{
    BASE_TARGET, FINAL_TARGET, create_header, log_in, log_in_with_defaults, notify, submit,
};
use crate::session_harness::{expect_error, expect_job, expect_notice};

fn use_final_scheme(config: &mut PoolConfig) {
    config.url = "stratum-final+tcp://pool.example:1".parse().unwrap();
}

#[test]
fn base_target_is_scaled_and_difficulty_is_in_the_units_of_the_pool() {
    for (changes, difficulty) in [
        (json!({}), 2_097_152.0),
        (json!({"job_id": "00000000_2097152"}), 2_097_152.0),
        (json!({"job_id": "00000000_17"}), 2_097_152.0),
        (json!({"diff": 2_097_120}), 2_097_120.0),
        // This pool counts millions of multiply-adds.
        (json!({"difficulty": 9_007_336_696u64}), 9_007_336_696.0),
    ] {
        let job = expect_job(notify(&mut log_in_with_defaults(), changes.clone()));
        assert_eq!(hex::encode(job.target.to_be_bytes()), FINAL_TARGET, "{changes}");
        assert_eq!(job.difficulty, difficulty);
        assert!((job.difficulty_of(job.target) / difficulty - 1.0).abs() < 1e-4, "{changes}");
        // nBits is 0x18010000, which is 2^184.
        let network_target = hex::encode(job.network_target().unwrap().to_be_bytes());
        assert_eq!(network_target, format!("{:0<64}", "00000000000008"));
    }
}

#[test]
fn job_without_a_target_uses_the_latest_difficulty_or_target() {
    for (method, params) in [
        ("mining.set_difficulty", json!([2_097_152])),
        ("mining.set_difficulty", json!({"difficulty": 2_097_152})),
        ("mining.set_target", json!([BASE_TARGET])),
    ] {
        let mut harness = log_in_with_defaults();
        harness.call(method, params).unwrap();
        let job = expect_job(notify(&mut harness, json!({"target": null})));
        assert_eq!(hex::encode(job.target.to_be_bytes()), FINAL_TARGET);
    }
}

#[test]
fn final_target_is_selected_by_the_difficulty_or_the_scheme() {
    let mut harness = log_in_with_defaults();
    let changes = json!({"target": FINAL_TARGET, "job_id": "a_2097152"});
    let events = notify(&mut harness, changes.clone()).unwrap();
    assert!(matches!(&events[..], [Event::Notice(text), Event::Job(_)] if text.contains("final")));
    let inferred = expect_job(notify(&mut harness, changes));

    let mut harness = log_in(Value::Null, use_final_scheme);
    let configured = expect_job(notify(&mut harness, json!({"target": FINAL_TARGET})));
    for job in [inferred, configured] {
        assert_eq!(hex::encode(job.target.to_be_bytes()), FINAL_TARGET);
        assert_eq!(job.difficulty, 2_097_152.0);
    }
}

#[test]
fn wrong_target_format_ends_the_connection_and_names_the_scheme() {
    let mut harness = log_in(Value::Null, use_final_scheme);
    let error = expect_error(notify(&mut harness, json!({"diff": 2_097_152})));
    assert!(error.contains("base targets; use stratum+tcp://"), "{error}");

    let error =
        expect_error(notify(&mut log_in_with_defaults(), json!({"target": "ff".repeat(30)})));
    assert!(error.contains("too large") && error.contains("stratum-final+tcp://"), "{error}");

    for (changes, is_confirmed) in [(json!({}), false), (json!({"diff": 2_097_152}), true)] {
        let mut harness = log_in_with_defaults();
        let job = expect_job(notify(&mut harness, changes));
        let error = json!({"code": 23, "msg": "hash does not meet difficulty target"});
        let outcomes = [false, false, true, false, false, false].map(|is_accepted| {
            let id = submit(&mut harness, &job)["id"].take();
            let error = if is_accepted { &Value::Null } else { &error };
            harness.send_line(json!({"id": id, "result": is_accepted, "error": error}))
        });
        let [earlier @ .., last] = outcomes;
        assert!(earlier.iter().all(Result::is_ok));
        let names_scheme = last.is_err_and(|error| error.to_string().contains("stratum-final"));
        assert_eq!(names_scheme, !is_confirmed);
    }
}

#[test]
fn roll_changes_only_the_extra_nonce() {
    let job = expect_job(notify(&mut log_in_with_defaults(), json!({})));
    let [first, second, last] = [0, 1, u32::MAX.into()].map(|roll| job.header(roll).unwrap());
    let expanded = job.algorithm.solver().expand_header(&hex::decode(create_header(1, 1)).unwrap());
    for header in [&first, &second, &last] {
        assert_eq!((header.len(), &header[..132]), (136, &expanded.as_ref().unwrap()[..132]));
    }
    assert!(first != second && first != last && second != last);
    assert_eq!(job.header(1 << 32), None);
}

#[test]
fn earlier_job_is_withdrawn_by_clean_jobs_or_another_parent() {
    for (parent, clean_jobs, is_withdrawn) in [(1, false, false), (1, true, true), (2, false, true)]
    {
        let mut harness = log_in_with_defaults();
        let first = expect_job(notify(&mut harness, json!({})));
        let header = create_header(parent, 2);
        notify(&mut harness, json!({"job_id": "b", "header": header, "clean_jobs": clean_jobs}))
            .unwrap();
        assert_eq!(first.is_withdrawn(), is_withdrawn);
    }
}

#[test]
fn unusable_job_ends_the_connection() {
    for (changes, problem) in [
        (json!({"cert_version": 4}), "cert_version 4, and Adit mines only version 3"),
        (json!({"cert_version": 2}), "cert_version 2"),
        (json!({"cert_version": "\u{1b}3"}), r"cert_version \u{1b}3"),
        (json!({"required_cert_version": 4}), "cert_version 4"),
        (json!({"header": "00".repeat(75)}), "`header`"),
        (json!({"target": "00"}), "`target`"),
        (json!({"target": null}), "`target`"),
        (json!({"rank": 100}), "dictates unsupported parameters"),
    ] {
        let error = expect_error(notify(&mut log_in_with_defaults(), changes));
        assert!(error.contains(problem), "{error}");
    }
    let challenge = json!({"seed": "00".repeat(32), "difficulty": 32});
    let error = expect_error(log_in_with_defaults().call("pearl.challenge", challenge));
    assert!(error.contains("requires pearl.challenge"), "{error}");
}

#[test]
fn dictated_parameters_apply_to_further_jobs() {
    let mut harness = log_in_with_defaults();
    let first = expect_job(notify(&mut harness, json!({})));
    let params = json!([{
        "m": 1024, "n": 2048, "k": 2048, "rank": 128, "mma_type": "Int7xInt7ToInt32",
        "rows_pattern": [0, 32], "cols_pattern": Vec::from_iter(0..64),
    }]);
    assert!(expect_notice(harness.call("pearl.set_mining_params", params)).contains("2048"));
    let job = expect_job(notify(&mut harness, json!({"job_id": "b"})));

    let pairs = [
        ("m", "1024"),
        ("n", "2048"),
        ("k", "2048"),
        ("row_pattern", "0,32"),
        ("column_pattern", "0-63"),
    ];
    let expected = (pairs.into_iter())
        .try_fold(first.algorithm, |algorithm, (key, value)| algorithm.with_parameter(key, value));
    assert_eq!(job.algorithm, expected.unwrap());
    assert!(first.is_withdrawn() && job.target < first.target);
}

#[test]
fn unsupported_or_endless_parameters_end_the_connection() {
    for (params, problem) in [
        (json!({"mma_type": "Fp8"}), "mma_type"),
        (json!({"k": 1024, "rank": 128}), "dictates unsupported parameters"),
        (json!({"m": 1u64 << 40}), "dictates unsupported parameters"),
        (json!({"rows_pattern": [0, 1, 7]}), "row_pattern must be"),
    ] {
        let error = expect_error(log_in_with_defaults().call("pearl.set_mining_params", params));
        assert!(error.contains(problem), "{error}");
    }
    let mut harness = log_in_with_defaults();
    let error = (0..17).find_map(|index| {
        harness.call("pearl.set_mining_params", json!({"m": 1024 << (index % 2)})).err()
    });
    assert!(error.unwrap().to_string().contains("16 changes of the mining parameters"));
}

//! The encodings of a proof, and the limits that proofs of real size must fit.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pools::Event;
use serde_json::{Value, json};

use super::{
    FINAL_TARGET, create_header, create_share, log_in, log_in_with_defaults, notify, submit,
};
use crate::session_harness::{expect_error, expect_job};

fn decode_base64(field: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(field.as_str().unwrap()).unwrap()
}

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn proof_is_gzipped_only_if_the_login_reply_or_the_job_offers_it() {
    for (session_type, encodings, is_gzipped, encoding_field) in [
        (Value::Null, Value::Null, false, None),
        (json!("plain"), json!(["none"]), false, None),
        (json!("v2"), Value::Null, true, None),
        (Value::Null, json!(["none", "gzip"]), true, Some("gzip")),
    ] {
        let mut harness = log_in(session_type, |_| {});
        let job = expect_job(notify(&mut harness, json!({"proof_encodings": encodings})));
        let mut params = submit(&mut harness, &job)["params"].take();

        let mut proof = decode_base64(&params["plain_proof"].take());
        if is_gzipped {
            proof = read_all(flate2::read::GzDecoder::new(&proof[..]));
        }
        assert!(proof == create_share(&job).proof);
        let mut expected =
            json!({"wallet": "WALLET", "worker": "rig1", "job_id": "a", "plain_proof": null});
        if let Some(encoding) = encoding_field {
            expected["proof_encoding"] = json!(encoding);
        }
        assert_eq!(params, expected);
    }
}

#[test]
fn rejection_that_names_the_zstd_field_selects_it() {
    let mut harness = log_in_with_defaults();
    let job = expect_job(notify(&mut harness, json!({})));
    for (reason, field) in [("stale", "plain_proof"), ("missing plain_proof_zst", "plain_proof")] {
        let request = submit(&mut harness, &job);
        assert!(request["params"][field].is_string());
        harness.send_line(json!({"id": request["id"], "error": [20, reason]})).unwrap();
    }
    let params = submit(&mut harness, &job)["params"].take();
    let compressed = decode_base64(&params["plain_proof_zst"]);
    let proof = read_all(ruzstd::decoding::StreamingDecoder::new(&compressed[..]).unwrap());
    assert!(params.get("plain_proof").is_none() && proof == create_share(&job).proof);
}

#[test]
fn positional_job_gets_a_positional_share() {
    let mut harness = log_in_with_defaults();
    let params =
        json!(["a", "01".repeat(32), create_header(1, 1), 100_000, "6b000000", "1a07fff8", true]);
    let job = expect_job(harness.call("mining.notify", params));
    assert_eq!(hex::encode(job.target.to_be_bytes()), FINAL_TARGET);
    let proof = BASE64_STANDARD.encode(create_share(&job).proof);
    assert!(submit(&mut harness, &job)["params"] == json!(["WALLET.rig1", "a", proof]));
}

#[test]
fn unauthorized_share_causes_one_new_login() {
    let mut harness = log_in_with_defaults();
    let job = expect_job(notify(&mut harness, json!({})));
    for request in [submit(&mut harness, &job), submit(&mut harness, &job)] {
        harness.send_line(json!({"id": request["id"], "error": [24, "Unauthorized"]})).unwrap();
    }
    let requests = harness.take_sent_messages();
    assert!(matches!(&requests[..], [login] if login["method"] == "mining.authorize"));
}

#[test]
fn unsent_proofs_count_toward_the_output_limit_only_once_they_are_answered() {
    let mut harness = log_in_with_defaults();
    let job = expect_job(notify(&mut harness, json!({})));
    for _ in 0..16 {
        harness.session.submit(create_share(&job), harness.now).unwrap();
    }
    assert!(harness.session.output().len() > 2 << 20);
    assert!(matches!(notify(&mut harness, json!({"job_id": "b"})).unwrap()[..], [Event::Job(_)]));

    let replies: Vec<_> = (2..18).map(|id| json!({"id": id, "result": true})).collect();
    assert!(expect_error(harness.send_line(json!(replies))).contains("bytes of unsent output"));
}

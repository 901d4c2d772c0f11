//! The mock pool's share validation, over TCP.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use adit_core::Target;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mock_pool::PoolSettings;
use pools::codec::{parse_hex_array, scale_base_target};
use pools::{BoxedSession, Event, PoolConfig, PoolUrl};
use serde_json::{Value, json};

fn connect(url: &PoolUrl) -> BufReader<TcpStream> {
    BufReader::new(TcpStream::connect(url.to_string().replace("stratum+tcp://", "")).unwrap())
}

/// Sends a request, and returns every line up to the reply.
fn send_request(
    stream: &mut BufReader<TcpStream>,
    id: u32,
    method: &str,
    params: Value,
) -> Vec<Value> {
    let request = json!({"id": id, "method": method, "params": params});
    stream.get_mut().write_all(format!("{request}\n").as_bytes()).unwrap();
    let mut received: Vec<Value> = Vec::new();
    while received.last().is_none_or(|line| line["id"] != id) {
        received.push(serde_json::from_str(&stream.lines().next().unwrap().unwrap()).unwrap());
    }
    received
}

#[test]
fn stratum_shares_are_validated() {
    let algorithm = registry::find_algorithm("sha256d").unwrap();
    let url = mock_pool::start(algorithm, 1e-8).unwrap();
    let stream = &mut connect(&url);
    let submit_for_error_code = |stream: &mut _, params| {
        send_request(stream, 9, "mining.submit", params).pop().unwrap()["error"][0].as_u64()
    };

    assert_eq!(submit_for_error_code(stream, json!([])), Some(25));
    let mut received = send_request(stream, 1, "mining.subscribe", json!([]));
    assert_eq!(submit_for_error_code(stream, json!([])), Some(24));
    received.extend(send_request(stream, 2, "mining.authorize", json!(["user", "x"])));
    received.extend(send_request(stream, 3, "mining.extranonce.subscribe", json!([])));

    let mut session = BoxedSession::new(
        PoolConfig::new(url, "user", algorithm, registry::get_catalog()).unwrap(),
        Instant::now(),
    );
    received.iter().for_each(|line| session.receive(format!("{line}\n").as_bytes()));
    let Ok(Some(Event::Job(job))) = session.poll(Instant::now()) else { panic!("{received:?}") };
    let header = job.header(0).unwrap();
    let meets_target = |nonce| {
        job.target.is_met_by(
            &algorithm
                .hash_header(
                    &algorithm.info().header.replace_nonce(&header, nonce),
                    &Default::default(),
                )
                .unwrap(),
        )
    };
    let [valid, low_difficulty] =
        [true, false].map(|expected| (0..999).find(|&n| meets_target(n) == expected).unwrap());
    let time = format!("{:08x}", u32::from_le_bytes(header[68..72].try_into().unwrap()));
    let share = json!(["user", job.name, "00000000", time, format!("{valid:08x}")]);

    for (index, field, expected) in [
        (1, "dead", 21),
        (2, "000000", 20),
        (3, "00000000", 20),
        (4, "00", 20),
        (4, &format!("{low_difficulty:08x}"), 23),
    ] {
        let mut invalid = share.clone();
        invalid[index] = json!(field);
        assert_eq!(submit_for_error_code(stream, invalid), Some(expected), "{field}");
    }
    assert_eq!(submit_for_error_code(stream, share.clone()), None);
    assert_eq!(submit_for_error_code(stream, share), Some(22));
}

#[test]
fn cryptonote_shares_are_validated() {
    let algorithm = registry::find_algorithm("cn-pico").unwrap();
    let stream = &mut connect(&mock_pool::start(algorithm, 2.0).unwrap());
    let mut error = |method, params| {
        let reply = send_request(stream, 1, method, params).pop().unwrap();
        (reply["error"]["message"].as_str().unwrap_or_default().to_owned(), reply)
    };
    assert_eq!(error("submit", json!({"id": "1"})).0, "Unauthenticated");
    let login = error("login", json!({"login": "user"})).1["result"].take();
    let blob = hex::decode(login["job"]["blob"].as_str().unwrap()).unwrap();
    let create_share = |nonce: u32| {
        let digest = algorithm
            .hash_header(&algorithm.info().header.replace_nonce(&blob, nonce), &Default::default())
            .unwrap();
        let (nonce, result) = (hex::encode(nonce.to_le_bytes()), hex::encode(digest));
        let job_id = &login["job"]["job_id"];
        (
            digest[31] < 0x80,
            json!({"id": login["id"], "job_id": job_id, "nonce": nonce, "result": result}),
        )
    };
    let [valid, low_difficulty] = [true, false]
        .map(|expected| (0..99).map(create_share).find(|share| share.0 == expected).unwrap().1);

    for (key, field, expected) in [
        ("id", "other", "Unauthenticated"),
        ("job_id", "dead", "Invalid job id"),
        ("nonce", "00", "Invalid nonce"),
        ("result", &"00".repeat(32), "Bad hash"),
    ] {
        let mut invalid = valid.clone();
        invalid[key] = json!(field);
        assert_eq!(error("submit", invalid).0, expected);
    }
    let results = [low_difficulty, valid.clone(), valid].map(|share| error("submit", share).0);
    assert_eq!(results, ["Low difficulty share", "", "Duplicate share"]);
}

/// Returns the error message of the reply, which is empty for an accepted request.
fn request_error_message(stream: &mut BufReader<TcpStream>, method: &str, params: Value) -> String {
    let reply = send_request(stream, 1, method, params).pop().unwrap();
    reply["error"]["message"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn quantus_shares_are_validated() {
    let algorithm = registry::find_algorithm("quantus").unwrap();
    let stream = &mut connect(&mock_pool::start(algorithm, 2.0).unwrap());
    assert_eq!(request_error_message(stream, "submit", json!({})), "Unauthenticated");
    let job = send_request(stream, 1, "login", json!({})).pop().unwrap()["result"]["job"].take();
    let [mining_hash, extranonce] =
        ["mining_hash", "extranonce"].map(|key| job[key].as_str().unwrap());
    let mut hasher = algorithm.create_reference_hasher().unwrap();
    let mut create_share = |counter: u32| {
        let nonce = format!("{extranonce}{counter:0120x}");
        let input = hex::decode(format!("{mining_hash}{nonce}")).unwrap();
        let result = hex::encode(&hasher.compute_solution(&input).unwrap().proof[64..]);
        (result.as_str() < "8", json!({"job_id": job["job_id"], "nonce": nonce, "result": result}))
    };
    let [valid, low_difficulty] = [true, false].map(|expected| {
        (0..99).map(&mut create_share).find(|share| share.0 == expected).unwrap().1
    });

    let wrong_lower_half = format!("{:0<128}", &valid["result"].as_str().unwrap()[..64]);
    for (key, field, expected) in [
        ("job_id", "dead", "Invalid job id"),
        ("nonce", extranonce, "Invalid nonce"),
        ("nonce", &"ff".repeat(64), "Invalid nonce"),
        ("result", &wrong_lower_half, "Bad hash"),
    ] {
        let mut invalid = valid.clone();
        invalid[key] = json!(field);
        assert_eq!(request_error_message(stream, "submit", invalid), expected);
    }
    let results = [low_difficulty, valid.clone(), valid]
        .map(|share| request_error_message(stream, "submit", share));
    assert_eq!(results, ["Low difficulty share", "", "Duplicate share"]);
}

#[test]
fn pearl_shares_are_validated_and_reported() {
    let pool_algorithm = registry::find_algorithm("pearlhash").unwrap();
    let (sender, reported_lines) = mpsc::channel();
    let url = mock_pool::start_with_settings(PoolSettings {
        share_observer: Some(Arc::new(move |share| sender.send(share.to_string()).unwrap())),
        job_interval: Duration::from_hours(1),
        ..PoolSettings::new(pool_algorithm, 1e-9)
    });
    let stream = &mut connect(&url.unwrap());
    assert_eq!(request_error_message(stream, "mining.submit", json!({})), "Unauthenticated");
    assert_eq!(request_error_message(stream, "mining.authorize", json!({"wallet": "user"})), "");
    let job = send_request(stream, 2, "mining.subscribe", json!([])).remove(0)["params"].take();
    let [header, target] = ["header", "target"].map(|key| job[key].as_str().unwrap());

    // The pool reads the parameters from each proof.
    let algorithm = ([("m", "16"), ("n", "32"), ("k", "2048")].into_iter())
        .try_fold(pool_algorithm, |algorithm, (key, value)| algorithm.with_parameter(key, value))
        .unwrap();
    let work_header = algorithm.solver().expand_header(&hex::decode(header).unwrap()).unwrap();
    let base_target = Target::from_be_bytes(parse_hex_array(&job["target"]).unwrap());
    let bound = scale_base_target(base_target, algorithm.solver().get_hashes_per_nonce()).unwrap();
    let mut hasher = algorithm.create_reference_hasher().unwrap();
    let [valid, low_difficulty] = [true, false].map(|expected| {
        let headers =
            (0..99).map(|nonce| algorithm.info().header.replace_nonce(&work_header, nonce));
        let mut solutions = headers.map(|header| hasher.compute_solution(&header).unwrap());
        solutions.find(|solution| bound.is_met_by(&solution.digest) == expected).unwrap().proof
    });

    let mut submit_proof = |proof: &[u8]| {
        let share = json!({"job_id": job["job_id"], "plain_proof": BASE64_STANDARD.encode(proof)});
        request_error_message(stream, "mining.submit", share)
    };
    let mut corrupted = valid.clone();
    corrupted[1000] ^= 1;
    for invalid in [&corrupted[..], &valid[..valid.len() / 2], &vec![0; 1 << 20]] {
        assert!(!["", "Low difficulty share"].contains(&&*submit_proof(invalid)));
    }
    let results = [&low_difficulty, &valid, &valid].map(|proof| submit_proof(proof));
    assert_eq!(results, ["Low difficulty share", "", "Duplicate share"]);
    let expected_line = format!("{header} {target} {}", BASE64_STANDARD.encode(valid));
    assert!(reported_lines.try_iter().eq([expected_line]));
}

//! The CryptoNote client against what pools send.

mod quantus;
mod session_harness;

use std::sync::Arc;

use pools::{DropReason, Event, Job, Password, PoolConfig, RejectionKind, Share};
use serde_json::{Value, json};
use session_harness::{
    MONERO_ADDRESS, SessionHarness, create_address, expect_error, expect_job, get_recorded,
};

const RECORDING: &str = include_str!("data/wire-cryptonote.txt");

fn create_job(id: &str, parent: u8, nonce: &str) -> Value {
    let blob = format!("{}{nonce}{}", hex::encode([parent; 39]), "22".repeat(33));
    json!({"job_id": id, "blob": blob, "target": "ffffff00"})
}

fn create_job_with(key: &str, value: Value) -> Value {
    let mut job = create_job("2", 1, "00000000");
    job[key] = value;
    job
}

fn log_in(
    extensions: Value,
    configure: impl FnOnce(&mut PoolConfig),
) -> (SessionHarness, Arc<Job>) {
    let mut harness = SessionHarness::for_algorithm("cn/0", configure);
    let result =
        json!({"id": "me", "job": create_job("1", 1, "00000000"), "extensions": extensions});
    let job = expect_job(harness.send_line(json!({"id": 1, "result": result})));
    harness.take_sent_messages();
    (harness, job)
}

fn logged_in() -> (SessionHarness, Arc<Job>) {
    log_in(Value::Null, |_| {})
}

#[test]
fn recorded_session_is_reproduced() {
    let mut harness = SessionHarness::for_algorithm("cn/0", |config| {
        (config.user, config.password) = ("WALLET".into(), Password::new("x"));
        config.rig_id = Some("rig1".into());
    });
    let received = get_recorded(RECORDING, "< ");
    let sent = get_recorded(RECORDING, "> ");
    let mut sent: Vec<Value> = sent.iter().map(|line| line.parse().unwrap()).collect();
    let login = harness.take_sent_messages().remove(0);
    for key in ["agent", "algo"] {
        sent[0]["params"][key] = login["params"][key].clone();
    }
    assert_eq!(login, sent[0]);

    for (turn, difficulty, nonces) in [(0, 50.0, 0..=u32::MAX), (1, 40.0, 0x5a << 24..=0x5aff_ffff)]
    {
        let job = expect_job(harness.send_line(received[2 * turn]));
        assert_eq!((job.difficulty, job.nonces(), job.header(1)), (difficulty, nonces, None));
        let hash = |nonce| {
            job.algorithm.hash_header(
                &job.algorithm.info().header.replace_nonce(&job.header(0).unwrap(), nonce),
                &Default::default(),
            )
        };
        let nonce = job.nonces().start() + [0x3e, 5][turn];
        let digest = hash(nonce).unwrap();
        let share = Share {
            job: Arc::clone(&job),
            roll: 0,
            nonce,
            digest,
            proof: Vec::new(),
            device_index: 0,
        };
        assert!((difficulty..100.0).contains(&share.difficulty()));
        harness.session.submit(share, harness.now).unwrap();
        assert_eq!(harness.take_sent_messages(), [sent[1 + turn].clone()]);
        assert!(matches!(
            harness.send_line(received[2 * turn + 1]).unwrap()[..],
            [Event::ShareResult(_, Ok(()))]
        ));
    }
    for turn in [3, 4] {
        harness.advance_time(59).unwrap();
        assert!(harness.take_sent_messages().is_empty());
        assert_eq!((harness.session.deadline() - harness.now).as_secs(), 1);
        harness.advance_time(1).unwrap();
        assert_eq!(harness.take_sent_messages(), [sent[turn].clone()]);
        harness.send_line(received[turn + 1]).unwrap();
    }
    assert_eq!(harness.take_sent_messages()[0]["params"], login["params"]);
}

#[test]
fn login_offers_the_configured_algorithm_first_and_only_those_of_its_protocol() {
    let login = SessionHarness::for_algorithm("cn/2", |_| {}).take_sent_messages().remove(0);
    let offered = login["params"]["algo"].as_array().unwrap();
    let count = |name| offered.iter().filter(|offer| *offer == name).count();
    assert_eq!(offered[0], "cn/2");
    assert_eq!(["cn/0", "cn/2", "cn-pico", "x11", "wildkeccak"].map(count), [1, 1, 1, 0, 0]);
}

#[test]
fn share_must_be_strictly_below_either_size_of_target() {
    // The four bytes stand for difficulty 0xffffffff / 0x30000000 = 5.
    for (target, bound) in [("00000030", u64::MAX / 5), ("efcdab8967452301", 0x0123_4567_89ab_cdef)]
    {
        let job = expect_job(logged_in().0.call("job", create_job_with("target", json!(target))));
        let meets = |low: u8, top: u64| {
            let digest = [&[low; 24][..], &top.to_le_bytes()].concat();
            job.target.is_met_by(&digest.try_into().unwrap())
        };
        assert!(meets(0xff, bound - 1) && !meets(0, bound), "{target}");
    }
}

#[test]
fn nicehash_mode_is_enabled_by_option_extension_host_or_nonce() {
    let on_host =
        |host: &str| log_in(json!([]), |c| c.url = format!("{host}:1").parse().unwrap()).1;
    for job in [
        log_in(json!([]), |config| config.nicehash = true).1,
        log_in(json!(["nicehash"]), |_| {}).1,
        on_host("cryptonight.eu.NiceHash.com"),
        expect_job(logged_in().0.call("job", create_job("2", 1, "01000000"))),
    ] {
        assert_eq!(job.nonces(), 0..=0xff_ffff);
    }
    assert_eq!(on_host("notnicehash.com").nonces(), 0..=u32::MAX);
}

#[test]
fn job_timeout_is_twelve_block_intervals_of_the_current_algorithm() {
    for (algorithm, timeout_seconds) in [("rx/0", 1440), ("rx/wow", 3600)] {
        let (mut harness, _) = logged_in();
        let mut job = create_job_with("algo", json!(algorithm));
        job["seed_hash"] = json!("5e".repeat(32));
        harness.call("job", job).unwrap();
        harness.advance_time(timeout_seconds - 1).unwrap();
        assert!(harness.take_sent_messages().is_empty());
        assert_eq!(
            expect_error(harness.advance_time(1)),
            format!("the pool sent no job for {timeout_seconds} s")
        );
    }
}

#[test]
fn pool_may_ignore_every_keepalive() {
    let (mut harness, job) = log_in(json!([]), |config| config.keepalive = true);
    for _ in 0..20 {
        harness.advance_time(30).unwrap();
        harness.advance_time(30).unwrap();
        assert_eq!(harness.take_sent_messages()[0]["method"], "keepalived");
    }
    // An ignored keepalive does not consume a reply without an id.
    harness.advance_time(5).unwrap();
    harness.submit(&job).unwrap();
    let events = harness.send_line(json!({"result": {"status": "OK"}})).unwrap();
    assert!(matches!(events[..], [Event::ShareResult(_, Ok(()))]));
}

#[test]
fn pool_that_answered_a_keepalive_times_out_only_if_it_sends_nothing() {
    let (mut harness, _) = log_in(json!(["keepalive"]), |_| {});
    harness.advance_time(60).unwrap();
    let id = harness.take_sent_messages()[0]["id"].take();
    harness.send_line(json!({"id": id, "result": {"status": "KEEPALIVED"}})).unwrap();
    harness.advance_time(60).unwrap();
    harness.call("job", create_job("2", 2, "00000000")).unwrap();
    harness.advance_time(60).unwrap();
    assert_eq!(harness.take_sent_messages().len(), 2);
    assert_eq!(expect_error(harness.advance_time(20)), "the pool sent no keepalive reply for 20 s");
}

#[test]
fn monero_block_version_selects_the_randomx_version_of_a_job_without_algo() {
    let (monero, zephyr) = (format!("{MONERO_ADDRESS}+5000.rig1"), create_address("ZEPHYR", 101));
    for (configured, user, version, algo, expected) in [
        ("rx/0", &*monero, 16, None, "rx/0"),
        ("rx/0", &monero, 17, None, "rx/2"),
        ("rx/0", &monero, 19, None, "rx/2"),
        ("rx/0", &monero, 17, Some("rx/0"), "rx/0"),
        ("rx/0", &monero, 7, None, "rx/0"),
        ("rx/2", &monero, 16, None, "rx/0"),
        ("rx/wow", &monero, 17, None, "rx/wow"),
        ("rx/0", "account", 17, None, "rx/2"),
        ("rx/0", "account", 99, None, "rx/0"),
        ("rx/0", &zephyr, 17, None, "rx/0"),
    ] {
        let mut job = create_job("1", version, "00000000");
        (job["algo"], job["seed_hash"]) = (json!(algo), json!("5e".repeat(32)));
        let mut harness =
            SessionHarness::for_algorithm(configured, |config| config.user = user.to_owned());
        let job =
            expect_job(harness.send_line(json!({"id": 1, "result": {"id": "me", "job": job}})));
        assert_eq!(job.algorithm.info().name, expected, "{configured} {user} {version}");
    }
}

#[test]
fn job_specifies_its_algorithm_and_height() {
    let (mut harness, first) = logged_in();
    let mut with_height = create_job_with("algo", json!("CN/R"));
    with_height["height"] = json!(1_806_260);
    let job = expect_job(harness.call("job", with_height));
    assert_eq!((job.algorithm.info().name, job.context.height), ("cn/r", 1_806_260));
    assert!(first.is_withdrawn());
    assert_eq!(
        expect_job(harness.call("job", create_job_with("algo", Value::Null))).algorithm,
        first.algorithm
    );
}

#[test]
fn seed_is_stored_in_the_context_and_commitment_is_submitted() {
    let (mut harness, _) = logged_in();
    let mut with_seed = create_job_with("algo", json!("rx/0"));
    with_seed["seed_hash"] = json!("5e".repeat(32));
    let job = expect_job(harness.call("job", with_seed));
    assert_eq!(job.context.seed, Some([0x5e; 32]));
    assert_eq!(harness.submit(&job).unwrap()["params"].get("commitment"), None);
    let proof = vec![0xc0; 32];
    let share = Share { job, roll: 0, nonce: 8, digest: [0; 32], proof, device_index: 0 };
    harness.session.submit(share, harness.now).unwrap();
    assert_eq!(harness.take_sent_messages()[0]["params"]["commitment"], "c0".repeat(32));
}

#[test]
fn unsupported_or_malformed_job_reports_the_cause() {
    for (key, value, expected_message) in [
        ("algo", json!("cn/r"), "cn/r needs the block's height"),
        ("algo", json!("rx/0"), "rx/0 needs a seed hash"),
        ("algo", json!("x11"), "x11 hashes 80 bytes, not 76"),
        ("algo", json!("kawpow"), "wants kawpow, which Adit cannot mine"),
        ("algo", json!("wildkeccak"), "wants wildkeccak, which"),
        ("algo", json!("\x1b[2J"), r"wants \u{1b}[2J, which"),
        ("blob", json!("00".repeat(42)), "cn/0 hashes 43 to 135 bytes, not 42"),
        ("blob", json!("00".repeat(136)), "cn/0 hashes 43 to 135 bytes, not 136"),
        ("blob", json!(""), "not 0"),
        ("blob", json!("0g"), "the blob is not hex"),
        ("target", json!("00000000"), "the target is zero"),
        ("target", json!("0000000000000000"), "the target is zero"),
        ("target", json!("ffffff"), "not 8 or 16 hex digits"),
        ("target", json!(5), "not 8 or 16 hex digits"),
        ("job_id", json!("j".repeat(257)), "at most 256 bytes"),
    ] {
        let error = expect_error(logged_in().0.call("job", create_job_with(key, value)));
        assert!(error.contains(expected_message), "{error}");
    }
    assert!(expect_error(logged_in().0.call("job", json!("text"))).contains("malformed job"));
}

#[test]
fn four_jobs_of_one_block_stay_live_until_a_new_block() {
    let (mut harness, first) = logged_in();
    let later =
        ["2", "3", "4"].map(|id| expect_job(harness.call("job", create_job(id, 1, "00000000"))));
    assert_eq!(harness.submit(&first).unwrap()["params"]["job_id"], "1");
    harness.call("job", create_job("5", 1, "00000000")).unwrap();
    assert!(first.is_withdrawn() && !later[0].is_withdrawn());
    harness.call("job", create_job("6", 2, "00000000")).unwrap();
    assert!(later[2].is_withdrawn());
    assert_eq!(harness.submit(&later[2]), Err(DropReason::Stale));
}

#[test]
fn unauthenticated_shares_lead_to_one_new_login() {
    let (mut harness, old) = logged_in();
    for share in [harness.submit(&old).unwrap(), harness.submit(&old).unwrap()] {
        let error = json!({"code": -1, "message": "Unauthenticated"});
        let events = harness.send_line(json!({"id": share["id"], "error": error})).unwrap();
        let [Event::ShareResult(_, Err(rejection))] = &events[..] else { panic!("{events:?}") };
        assert_eq!(rejection.kind, RejectionKind::Unauthorized);
    }
    let [login] = &harness.take_sent_messages()[..] else { panic!("not one login") };
    assert_eq!(harness.submit(&old), Err(DropReason::Stale));
    // This pool sends the job before the login reply.
    assert!(harness.call("job", create_job("2", 1, "00000000")).unwrap().is_empty());
    let new = expect_job(harness.send_line(json!({"id": login["id"], "result": {"id": 77}})));
    assert_eq!(harness.submit(&new).unwrap()["params"]["id"], 77);
}

#[test]
fn rejections_are_parsed_from_error_or_status() {
    let (mut harness, job) = logged_in();
    let id = harness.submit(&job).unwrap()["id"].take();
    let events = harness.send_line(json!({"id": id, "result": {"status": "BUSY"}})).unwrap();
    assert!(
        matches!(&events[..], [Event::ShareResult(_, Err(rejection))] if rejection.reason == "BUSY")
    );

    for (reply, expected_message) in [
        (
            json!({"error": {"code": -1, "message": "bad c=BTC,d=0.1"}}),
            "refused the login: bad ***",
        ),
        (json!({"id": 1, "result": {"status": "BANNED"}}), "refused the login: BANNED"),
        (json!({"id": 1, "result": true}), "`id` is missing"),
    ] {
        assert!(
            expect_error(SessionHarness::for_algorithm("cn/0", |_| {}).send_line(reply))
                .ends_with(expected_message)
        );
    }
}

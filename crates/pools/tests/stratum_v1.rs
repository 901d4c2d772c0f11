//! The Stratum client against what real pools send.

mod pearl;
mod pool_harness;
mod session_harness;

use pools::{DropReason, Event, Password, PoolError, RejectionKind, Share};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use session_harness::stratum::create_job_params;
use session_harness::{SessionHarness, expect_error, expect_job, expect_notice, get_recorded};

const RECORDING: &str = include_str!("data/wire-stratum-scrypt.txt");

#[test]
fn recorded_session_is_reproduced() {
    let mut harness = SessionHarness::with_config(|config| {
        (config.difficulty_factor, config.password) = (65536.0, Password::new("x"));
    });
    let (remote, local) = (get_recorded(RECORDING, "< "), get_recorded(RECORDING, "> "));
    let local: Vec<Value> = local.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let job = expect_job(harness.send_line(remote[..5].join("\n")));
    assert_eq!(harness.take_sent_messages()[1..], local[1..3]);

    let mut header = job.header(1).unwrap();
    header[76] = 0xae;
    assert_eq!(hex::encode(header), get_recorded(RECORDING, "# header (nonce 0xae): ")[0]);
    assert_eq!(job.target.threshold(), 0x0063_ff9c);

    let digest = hex::decode(get_recorded(RECORDING, "# scrypt hash, memory order: ")[0]).unwrap();
    let share = Share {
        job,
        roll: 1,
        nonce: 0,
        digest: digest.try_into().unwrap(),
        proof: Vec::new(),
        device_index: 0,
    };
    assert!(share.is_block() && (share.difficulty() - 0.5137).abs() < 1e-4);
    for nonce in [0xaf, 0xae, 0xae] {
        harness.session.submit(Share { nonce, ..share.clone() }, harness.now).unwrap();
    }
    assert_eq!(harness.take_sent_messages(), local[3..6]);

    let results =
        [remote[7], remote[5], remote[6]].map(|line| match &harness.send_line(line).unwrap()[..] {
            [Event::ShareResult(share, result)] => {
                (share.nonce, result.clone().err().map(|r| r.kind))
            }
            other => panic!("{other:?}"),
        });
    let (duplicate, low_difficulty) =
        (Some(RejectionKind::Other), Some(RejectionKind::LowDifficulty));
    assert_eq!(results, [(0xae, duplicate), (0xaf, low_difficulty), (0xae, None)]);
}

#[test]
fn login_is_sent_unmodified_and_ids_may_be_strings_or_absent() {
    let mut harness = SessionHarness::new();
    harness.call("mining.notify", create_job_params("early", true)).unwrap();
    harness.send_line(json!({"id": "1", "result": ["x", "", "2", "extra"]})).unwrap();
    assert_eq!(harness.take_sent_messages()[1]["params"], json!(["WALLET.rig1", "c=BTC,d=0.1"]));
    assert_eq!(expect_job(harness.send_line(json!({"result": true}))).name, "early");
}

#[test]
fn replies_without_id_match_the_oldest_pending_request() {
    let results = |events: Result<Vec<Event>, PoolError>| match &events.unwrap()[..] {
        [Event::ShareResult(_, result)] => Some(result.is_ok()),
        _ => None,
    };
    for replies_to_extranonce_request in [true, false] {
        let mut harness = SessionHarness::new().subscribed();
        harness.send_line(json!({"id": null, "result": null, "error": null})).unwrap();
        let job = harness.notify("1", true);
        assert!(harness.submit(&job).and(harness.submit(&job)).is_ok());
        match replies_to_extranonce_request {
            true => {
                assert_eq!(results(harness.send_line(json!({"id": null, "error": "What?"}))), None)
            }
            false => assert!(harness.advance_time(2).is_ok()),
        }
        assert_eq!(results(harness.send_line(json!({"result": true}))), Some(true));
        assert_eq!(results(harness.send_line(json!({"id": null, "error": "Stale"}))), Some(false));
    }
}

#[test]
fn messages_may_be_padded_or_share_a_line() {
    let difficulty = json!({"method": "mining.set_difficulty", "params": [8]});
    let job = json!({"method": "mining.notify", "params": create_job_params("1", true)});
    for line in [
        format!("{difficulty}{job}"),
        format!("[{difficulty}, {job}]"),
        format!("\u{feff}{difficulty}\r\n\0 {job}\0"),
    ] {
        assert_eq!(expect_job(SessionHarness::logged_in().send_line(line)).difficulty, 8.0);
    }
}

#[test]
fn every_rejection_format_is_reported_once() {
    use RejectionKind::{LowDifficulty, Other};
    let mut harness = SessionHarness::logged_in();
    let job = harness.notify("1", true);
    for (mut reply, kind, reason) in [
        (json!({"result": false}), Other, "no reason given"),
        (json!({"result": false, "reject-reason": "Above target"}), LowDifficulty, "Above target"),
        (json!({"result": null, "error": [21, "Stale", null]}), Other, "Stale"),
        (json!({"error": {"code": 23, "message": "No"}}), LowDifficulty, "No"),
        (json!({"error": [23, "Invalid time rolling"]}), Other, "Invalid time rolling"),
        (json!({"result": true, "error": "Dup\x1b"}), Other, r"Dup\u{1b}"),
        (json!({"result": null, "error": null}), Other, "no reason given"),
        (json!({"result": "false"}), Other, "no reason given"),
        (json!({"result": {"status": "Stale"}}), Other, "Stale"),
        (json!({"error": 22}), Other, "error 22"),
    ] {
        reply["id"] = harness.submit(&job).unwrap()["id"].clone();
        let events = harness.send_line(format!("{reply}\n{reply}")).unwrap();
        let [Event::ShareResult(_, Err(rejection))] = &events[..] else { panic!("{events:?}") };
        assert_eq!((rejection.kind, rejection.reason.as_str()), (kind, reason));
    }
    assert_eq!(harness.session.pending_share_count(), 0);
}

#[test]
fn requests_are_answered_with_their_own_id() {
    let mut harness = SessionHarness::logged_in();
    harness.send_line(json!({"id": "a", "method": "mining.ping"})).unwrap();
    harness.send_line(json!({"id": 1.5, "method": "client.get_version", "params": []})).unwrap();
    harness.send_line(json!({"id": 9, "method": "client.dance"})).unwrap();
    let received = harness.take_sent_messages();
    assert_eq!(received[0], json!({"id": "a", "result": "pong", "error": null}));
    assert!(
        received[1]["id"] == 1.5 && received[1]["result"].as_str().unwrap().starts_with("adit/")
    );
    assert!(received[2]["id"] == 9 && received[2]["error"][0] == 20);
}

#[test]
fn extranonce_subscription_is_optional_and_never_awaited() {
    let mut harness = SessionHarness::logged_in();
    harness.notify("1", true);
    assert!(harness.advance_time(100).is_ok());
    assert!(
        harness.send_line(json!({"id": 3, "error": [20, "Not supported."]})).unwrap().is_empty()
    );

    let mut harness =
        SessionHarness::with_config(|config| config.subscribe_to_extranonce = false).subscribed();
    harness.take_sent_messages();
    harness.send_line(json!({"id": 2, "result": true})).unwrap();
    assert!(harness.take_sent_messages().is_empty());
}

#[test]
fn new_difficulty_applies_from_the_next_job() {
    let mut harness = SessionHarness::logged_in();
    assert_eq!(harness.notify("1", true).difficulty, 1.0);
    for (input, expected) in [
        (json!([1e-7]), 1e-7),
        (json!(["8"]), 8.0),
        (json!([1u64 << 40]), 2f64.powi(40)),
        (json!(0.0004), 0.0004),
    ] {
        assert!(harness.call("mining.set_difficulty", input).unwrap().is_empty());
        assert_eq!(harness.notify("1", false).difficulty, expected);
    }
    let notice = expect_notice(harness.call("mining.set_difficulty", json!([0])));
    assert_eq!(notice, "ignored an invalid difficulty: 0");
    assert_eq!(harness.notify("2", false).difficulty, 0.0004);
}

#[test]
fn high_first_difficulty_also_applies_to_the_preceding_job() {
    let mut harness = SessionHarness::logged_in();
    let job = harness.notify("1", true);
    assert_eq!(expect_job(harness.call("mining.set_difficulty", json!([512]))).difficulty, 512.0);
    let mut digest = [0; 32];
    digest[27] = 0x80;
    assert!(job.target.is_met_by(&digest));
    let low_difficulty =
        Share { job, roll: 0, nonce: 0, digest, proof: Vec::new(), device_index: 0 };
    assert_eq!(harness.session.submit(low_difficulty, harness.now), Err(DropReason::Stale));
}

#[test]
fn clean_job_invalidates_all_others() {
    let mut harness = SessionHarness::logged_in();
    let (first, second) = (harness.notify("1", true), harness.notify("2", false));
    assert!(harness.submit(&first).is_ok());
    harness.notify("2", true);
    assert_eq!(harness.submit(&first), Err(DropReason::Stale));
    assert!(harness.submit(&second).is_ok());
}

#[test]
fn extranonce2_has_exactly_the_size_that_the_pool_set() {
    let mut harness = SessionHarness::logged_in();
    for size in [0, 1, 3, 8, 9, 32] {
        harness.call("mining.set_extranonce", json!(["cc", size])).unwrap();
        let job = harness.notify("1", true);
        assert_eq!(harness.submit(&job).unwrap()["params"][2], "00".repeat(size));
        assert_eq!(job.header(1 << 24).is_some(), size > 3);
    }
    assert!(
        expect_error(harness.call("mining.set_extranonce", json!(["cc", 33]))).contains("32 bytes")
    );
}

#[test]
fn non_message_lines_are_reported_with_the_password_redacted() {
    let mut harness = SessionHarness::logged_in();
    let notice = expect_notice(harness.send(b"\r\n\n\xff\x07 c=BTC,d=0.1\r\n"));
    assert_eq!(notice, "ignored a line that is not a message: \u{fffd}\\u{7} ***");
    assert_eq!(harness.send_line("[]\n{}\n".repeat(50)).unwrap().len(), 9);
    let notice = expect_notice(harness.call("client.show_message", json!(["hi\nthere"])));
    assert_eq!(notice, r"message from the pool: hi\nthere");
    harness.notify("1", true);
}

#[test]
fn new_extranonce_applies_from_the_next_job_and_invalidates_earlier_jobs() {
    let mut harness = SessionHarness::logged_in();
    let old = harness.notify("1", true);
    assert!(harness.call("mining.set_extranonce", json!(["cc", 4])).unwrap().is_empty());
    assert!(harness.submit(&old).is_ok());
    assert_ne!(harness.notify("2", false).header(0), old.header(0));
    assert_eq!(harness.submit(&old), Err(DropReason::Stale));
}

#[test]
fn reconnection_stays_within_the_domain() {
    for (params, address, seconds) in [
        (json!([]), "eu.pool.example:3333", 0),
        (json!(["us.pool.example", "4444", 5]), "us.pool.example:4444", 5),
        (json!(["", 5555, 1e30]), "eu.pool.example:5555", 300),
    ] {
        let outcome = SessionHarness::logged_in().call("client.reconnect", params);
        let Err(PoolError::Redirected { url, wait }) = outcome else { panic!("{outcome:?}") };
        assert_eq!((url, wait.as_secs()), (address.parse().unwrap(), seconds));
    }
    let other_domain =
        SessionHarness::logged_in().call("client.reconnect", json!(["other.example", 1]));
    let disabled = SessionHarness::with_config(|c| c.follow_reconnect = false)
        .call("client.reconnect", json!([]));
    for outcome in [other_domain, disabled] {
        assert!(expect_notice(outcome).starts_with("ignored a request to reconnect"));
    }
}

#[test]
fn reconnection_keeps_tls_and_stays_within_the_registrable_domain() {
    let request_reconnection = |host: &str| {
        let url = "stratum+ssl://pool.duckdns.org:443".parse().unwrap();
        SessionHarness::with_config(|config| config.url = url)
            .call("client.reconnect", json!([host, 3333]))
    };
    let outcome = request_reconnection("eu.pool.duckdns.org");
    let Err(PoolError::Redirected { url, .. }) = outcome else { panic!("{outcome:?}") };
    assert_eq!(url.to_string(), "stratum+ssl://eu.pool.duckdns.org:3333");
    for host in ["other.duckdns.org", "127.0.0.1", "stratum+tcp://pool.duckdns.org"] {
        assert!(
            expect_notice(request_reconnection(host)).starts_with("ignored a request"),
            "{host}"
        );
    }
}

#[test]
fn rejected_login_reports_the_reason() {
    let rejection = json!({"id": 2, "error": [24, "bad password c=BTC,d=0.1"]});
    let error = expect_error(SessionHarness::new().subscribed().send_line(rejection));
    assert_eq!(error, "the pool refused the login: bad password ***");
}

#[test]
fn unauthorized_shares_trigger_one_login() {
    let mut harness = SessionHarness::logged_in();
    let job = harness.notify("1", true);
    for request in [harness.submit(&job), harness.submit(&job)] {
        harness
            .send_line(json!({"id": request.unwrap()["id"], "error": "Unauthenticated"}))
            .unwrap();
    }
    let methods: Vec<_> =
        harness.take_sent_messages().iter().map(|line| line["method"].clone()).collect();
    assert_eq!(methods, ["mining.authorize"]);
}

#[test]
fn tls_and_http_responses_are_detected() {
    assert!(
        expect_error(SessionHarness::new().send(&[0x15, 3, 1, 0, 2, 2, 70])).contains("speaks TLS")
    );
    assert!(
        expect_error(SessionHarness::new().send_line("HTTP/1.1 400 Bad Request"))
            .contains("speaks HTTP")
    );
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        (-2..40).prop_map(Value::from),
        "[0-9a-f]{0,8}|.{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 8, 4, |inner| prop::collection::vec(inner, 0..4).prop_map(Value::from))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn events_do_not_depend_on_chunk_size(size in 1..700usize) {
        let stream = get_recorded(RECORDING, "< ")[..5].join("\r\n") + "\r\n";
        let expected = SessionHarness::new().send(stream.as_bytes()).unwrap();
        let mut harness = SessionHarness::new();
        let actual: Vec<_> = stream.as_bytes().chunks(size).flat_map(|c| harness.send(c).unwrap()).collect();
        prop_assert_eq!(format!("{actual:?}"), format!("{expected:?}"));
    }

    #[test]
    fn any_parameter_value_yields_printable_text_and_complete_headers(
        method in "mining\\.(notify|set_difficulty|set_extranonce)|client\\.(reconnect|show_message)",
        index in 0..9usize,
        value in any_json(),
    ) {
        let mut params = if method == "mining.notify" { create_job_params("1", true) } else { json!(["00", 1]) };
        let index = index % params.as_array().unwrap().len();
        params[index] = value;
        let text = match SessionHarness::logged_in().call(&method, params).as_deref() {
            Ok([Event::Job(job)]) => {
                prop_assert_eq!(job.header(0).map(|header| header.len()), Some(80));
                job.name.clone()
            }
            Ok([Event::Notice(text)]) => text.clone(),
            Ok(_) => String::new(),
            Err(error) => error.to_string(),
        };
        prop_assert!(!text.chars().any(char::is_control));
    }
}

//! The three dialects of the Ethash family, and Zano's and Epic's protocols.

mod pool_harness;
mod session_harness;

use std::sync::Arc;

use pool_harness::{PoolHarness, create_config, run_without_events};
use pools::{DropReason, Event, Job, Password, Pool, PoolConfig, PoolError, Share};
use serde_json::{Value, json};
use session_harness::{SessionHarness, expect_error, expect_job, get_recorded};

const RECORDING: &str = include_str!("data/wire-kawpow.txt");
const MIX: [u8; 32] = [0x77; 32];

impl SessionHarness {
    fn with_prefix(algorithm: &str, prefix: &str) -> Self {
        let mut harness = Self::for_algorithm(algorithm, |_| {});
        harness.send_line(json!({"id": 1, "result": [null, prefix]})).unwrap();
        harness.send_line(json!({"id": 2, "result": true})).unwrap();
        harness
    }

    fn submit_and_get_params(&mut self, job: &Arc<Job>, roll: u64, nonce: u32) -> Value {
        let share = Share { roll, proof: MIX.to_vec(), ..pool_harness::create_share(job, nonce) };
        self.session.submit(share, self.now).unwrap();
        self.take_sent_messages().pop().unwrap()["params"].take()
    }
}

fn create_kawpow_job() -> Value {
    json!(["1", "11".repeat(32), "00".repeat(32), "0f".repeat(32), true, 436, "207fffff"])
}

fn compute_seed(height: u64) -> String {
    hex::encode(registry::find_algorithm("etchash").unwrap().compute_epoch_seed(height).unwrap())
}

fn get_full_nonce(job: &Job, roll: u64, nonce: u32) -> u64 {
    let header = job.algorithm.info().header.replace_nonce(&job.header(roll).unwrap(), nonce);
    u64::from_le_bytes(header[32..].try_into().unwrap())
}

/// Returns the first share at or after the nonce `first`.
fn find_share(job: &Arc<Job>, first: u32) -> Share {
    let mut hasher = job.algorithm.create_reference_hasher().unwrap();
    hasher.set_context(&job.context);
    let header = job.header(0).unwrap();
    let mut shares = (first..).map(|nonce| {
        let proof = hasher
            .compute_solution(&job.algorithm.info().header.replace_nonce(&header, nonce))
            .unwrap();
        Share { digest: proof.digest, proof: proof.proof, ..pool_harness::create_share(job, nonce) }
    });
    shares.find(|share| job.target.is_met_by(&share.digest)).unwrap()
}

#[test]
fn recorded_kawpow_share_is_reproduced() {
    let mut harness =
        SessionHarness::for_algorithm("kawpow", |config| config.password = Password::new("x"));
    let job = expect_job(harness.send_line(get_recorded(RECORDING, "< ")[..4].join("\n")));
    let share = find_share(&job, 0xb2);
    let digest: Vec<_> = share.digest.into_iter().rev().collect();
    assert_eq!(hex::encode(digest), get_recorded(RECORDING, "# final hash, BE: ")[0]);
    assert!(share.is_block());
    harness.session.submit(share, harness.now).unwrap();
    let remote: Value = get_recorded(RECORDING, "> ")[2].parse().unwrap();
    assert_eq!(harness.take_sent_messages().pop().unwrap()["params"], remote["params"]);
}

#[test]
fn every_nonce_keeps_a_prefix_of_any_length() {
    for digits in 1..=12 {
        let prefix = &"fedcba987654"[..digits];
        let mut harness = SessionHarness::with_prefix("etchash", prefix);
        let job = json!(["1", compute_seed(0), "11".repeat(32), true]);
        let job = expect_job(harness.call("mining.notify", job));
        let rolls = 1u64 << 32usize.saturating_sub(4 * digits);
        assert!(job.header(rolls).is_none());
        for (roll, nonce, fill) in
            [(0, *job.nonces().start(), "0"), (rolls - 1, *job.nonces().end(), "f")]
        {
            let miner_digits = fill.repeat(16 - digits);
            assert_eq!(
                format!("{:x}", get_full_nonce(&job, roll, nonce)),
                format!("{prefix}{miner_digits}")
            );
            assert_eq!(
                harness.submit_and_get_params(&job, roll, nonce),
                json!(["WALLET.rig1", "1", miner_digits])
            );
        }
    }
    let long = SessionHarness::with_prefix("kawpow", "")
        .call("mining.set_extranonce", json!(["00".repeat(7)]));
    assert!(expect_error(long).contains("more than 6 bytes"));
}

#[test]
fn ethereum_stratum_sends_its_version_and_uses_bitcoin_difficulty() {
    let mut harness = SessionHarness::with_prefix("etchash", "0xab");
    assert_eq!(harness.take_sent_messages()[0]["params"][1], "EthereumStratum/1.0.0");
    harness.call("mining.set_difficulty", json!([0.5])).unwrap();
    let job = json!(["1", compute_seed(12_000_000), format!("0x{}", "11".repeat(32)), true]);
    let job = expect_job(harness.call("mining.notify", job));
    assert_eq!(hex::encode(&job.target.to_be_bytes()[..7]), "00000001fffe00");
    assert_eq!(
        hex::encode(job.algorithm.compute_epoch_seed(job.context.height).unwrap()),
        compute_seed(12_000_000)
    );
}

#[test]
fn kawpow_job_target_overrides_set_target() {
    let mut harness = SessionHarness::with_prefix("kawpow", "517d");
    harness.call("mining.set_target", json!([format!("0x{}", "f".repeat(60))])).unwrap();
    let mut params = create_kawpow_job();
    assert_eq!(
        expect_job(harness.call("mining.notify", params.clone())).target.threshold(),
        0x0f0f_0f0f
    );
    params[3] = Value::Null;
    assert_eq!(expect_job(harness.call("mining.notify", params)).target.threshold(), 0xffff);
}

#[test]
fn job_with_out_of_range_fields_is_rejected() {
    for (index, field) in [
        (1, json!("11")),
        (3, json!("00")),
        (3, json!("1".repeat(65))),
        (5, json!(null)),
        (5, json!(1u64 << 50)),
    ] {
        let mut params = create_kawpow_job();
        params[index] = field;
        assert!(
            expect_error(SessionHarness::with_prefix("kawpow", "").call("mining.notify", params))
                .contains("malformed job")
        );
    }
    let unknown_seed = json!(["1", "5e".repeat(32), "11".repeat(32), true]);
    assert!(
        expect_error(SessionHarness::with_prefix("ethash", "").call("mining.notify", unknown_seed))
            .contains("malformed job")
    );
}

#[test]
fn eth_proxy_accepts_work_with_any_id() {
    let mut harness =
        SessionHarness::for_algorithm("etchash", |c| c.url = "stratum1+tcp://a:1".parse().unwrap());
    let work = |byte: &str, height| {
        json!([
            format!("0x{}", byte.repeat(32)),
            format!("0x{}", compute_seed(0)),
            "0x1ffffffffffffffffffffffffffffffffffffffffffffffffffffffffff",
            height
        ])
    };
    assert_eq!(harness.take_sent_messages()[0]["params"], json!(["WALLET", "c=BTC,d=0.1"]));
    assert!(harness.send_line(json!({"result": work("01", "0x10")})).unwrap().is_empty());
    let first = expect_job(harness.send_line(json!({"id": 1, "result": true})));
    assert_eq!(
        (harness.take_sent_messages()[0]["method"].as_str(), first.target.threshold()),
        (Some("eth_getWork"), 0x1ff)
    );

    let nonce = format!("{:#018x}", get_full_nonce(&first, 9, 7));
    let [header_hash, mix] = [[1; 32], MIX].map(|bytes| format!("0x{}", hex::encode(bytes)));
    assert_eq!(harness.submit_and_get_params(&first, 9, 7), json!([nonce, header_hash, mix]));
    for id in [json!(0), json!(null), json!(3)] {
        expect_job(harness.send_line(json!({"id": id, "result": work("02", "0x10")})));
    }
    assert!(harness.session.pending_share_count() == 1 && !first.is_withdrawn());
    expect_job(harness.send_line(json!({"id": 0, "result": work("03", "0x11")})));
    assert!(first.is_withdrawn());
}

#[test]
fn eth_proxy_sends_the_bare_account_and_a_top_level_worker() {
    for (user, rig_id, expected_account, expected_worker) in [
        ("0xab.rig1", None, "0xab", Some("rig1")),
        ("0xab", Some("shed"), "0xab", Some("shed")),
        ("0xab.rig1", Some("shed"), "0xab", Some("shed")),
        ("0xab", None, "0xab", None),
        ("a.b@pool.example", None, "a.b@pool.example", None),
    ] {
        let mut harness = SessionHarness::for_algorithm("etchash", |config| {
            config.url = "stratum1+tcp://a:1".parse().unwrap();
            (config.user, config.rig_id) = (user.into(), rig_id.map(String::from));
        });
        harness.send_line(json!({"id": 1, "result": true})).unwrap();
        let job = expect_job(
            harness.send_line(json!({"id": 2, "result": ["11".repeat(32), compute_seed(0), "ff"]})),
        );
        harness
            .session
            .submit(
                Share { proof: MIX.to_vec(), ..pool_harness::create_share(&job, 1) },
                harness.now,
            )
            .unwrap();
        let [login, _, submission] = &harness.take_sent_messages()[..] else {
            panic!("expected 3 requests")
        };
        assert_eq!(login["params"][0], expected_account);
        assert_eq!(
            [login, submission].map(|request| request["worker"].as_str()),
            [expected_worker; 2]
        );
    }
}

#[test]
fn stratum_appends_the_rig_id_to_a_user_without_a_worker() {
    for (algorithm, notification) in [
        ("kawpow", create_kawpow_job()),
        ("etchash", json!(["1", compute_seed(0), "11".repeat(32), true])),
        ("sha256d", session_harness::stratum::create_job_params("1", true)),
    ] {
        for (user, expected) in [("WALLET", "WALLET.shed"), ("WALLET.rig1", "WALLET.rig1")] {
            let mut harness = SessionHarness::for_algorithm(algorithm, |config| {
                (config.user, config.rig_id) = (user.into(), Some("shed".into()));
            });
            harness.send_line(json!({"id": 1, "result": [null, "ab", 4]})).unwrap();
            assert_eq!(harness.take_sent_messages()[1]["params"][0], expected);
            harness.send_line(json!({"id": 2, "result": true})).unwrap();
            let job = expect_job(harness.call("mining.notify", notification.clone()));
            assert_eq!(harness.submit_and_get_params(&job, 0, 1)[0], expected);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn plain_url_tries_both_dialects_and_keeps_the_one_that_works() {
    let mut harness = PoolHarness::new(create_config("etchash", "stratum+tcp://pool.example:1"));
    for rejection in [json!({"error": "Method not found"}), json!({"id": 1, "result": true})] {
        let mut server = harness.accept_stream().await;
        run_without_events(&mut harness.pool, server.receive_request("mining.subscribe")).await;
        server.send_line(&rejection).await;
        let Event::Notice(text) = harness.pool.next_event().await else { panic!("no notice") };
        assert!(text.ends_with("trying eth-proxy"), "{text}");
        let mut server = harness.accept_stream().await;
        if rejection["result"] == true {
            run_without_events(
                &mut harness.pool,
                server.reply_with_result("eth_submitLogin", json!(true)),
            )
            .await;
            run_without_events(&mut harness.pool, server.receive_request("eth_getWork")).await;
        }
        drop(server);
        assert!(matches!(
            harness.expect_error().await.0,
            PoolError::Closed | PoolError::ClosedWithoutData
        ));
    }
    let mut server = harness.accept_stream().await;
    run_without_events(&mut harness.pool, server.receive_request("eth_submitLogin")).await;
}

#[tokio::test]
async fn mock_pool_validates_each_dialect_across_an_epoch_change() {
    for (algorithm, scheme) in [
        ("kawpow", "stratum"),
        ("progpowz", "stratum"),
        ("etchash", "stratum1"),
        ("ethash", "stratum2"),
    ] {
        let algorithm = registry::find_algorithm(algorithm)
            .unwrap()
            .with_parameter("dataset", "small")
            .unwrap();
        let difficulty = 2.0 / adit_core::hashes_per_difficulty(algorithm.info().difficulty_factor);
        let address =
            mock_pool::start_changing_seeds(algorithm, difficulty, 2).unwrap().authority();
        let url = format!("{scheme}+tcp://{address}").parse().unwrap();
        let mut pool =
            Pool::new(PoolConfig::new(url, "user", algorithm, registry::get_catalog()).unwrap());
        let mut seeds = Vec::new();
        let Event::Job(mut job) = pool.next_event().await else { panic!("no job") };
        while seeds.len() < 4 {
            let share = find_share(&job, 100 * seeds.len() as u32);
            let get_seed = |job: &Job| algorithm.compute_epoch_seed(job.context.height).unwrap();
            let seed = get_seed(&job);
            // The pool recomputes the digest.
            let low_difficulty =
                (0..).find(|&nonce| find_share(&job, nonce).nonce != nonce).unwrap();
            for share in [Share { nonce: low_difficulty, ..share.clone() }, share] {
                pool.submit(share).unwrap();
            }
            let mut results = Vec::new();
            while results.len() < 2 || (seeds.len() == 2 && seeds[0] == get_seed(&job)) {
                match pool.next_event().await {
                    Event::Job(new) => job = new,
                    Event::ShareResult(_, result) => {
                        results.push(result.is_ok());
                        seeds.extend(result.ok().map(|()| seed));
                    }
                    other => panic!("{other:?}"),
                }
            }
            assert!(!results[0], "{algorithm}");
            assert!(results[1], "{algorithm}");
        }
        assert!(seeds[0] == seeds[1] && seeds[1] != seeds[2] && seeds[2] == seeds[3]);
    }
}

#[track_caller]
fn expect_pause(events: Result<Vec<Event>, PoolError>) {
    assert!(matches!(events.as_deref(), Ok([Event::Paused(_)])), "{events:?}");
}

/// The messages are those of the Stratum server in Zano's node.
#[test]
fn zano_work_is_hashed_at_its_height() {
    let log_in = || {
        let mut harness = SessionHarness::for_algorithm("progpowz", |_| {});
        assert_eq!(harness.take_sent_messages()[0]["method"], "eth_submitLogin");
        harness.send_line(json!({"jsonrpc": "2.0", "id": 1, "result": true})).unwrap();
        harness
    };
    let create_work = |byte: &str, height: Value| {
        let hashes = [byte.repeat(32), compute_seed(3_957_880), "0f".repeat(32)];
        let [header_hash, seed, target] = hashes.map(|digits| format!("0x{digits}"));
        json!({"jsonrpc": "2.0", "result": [header_hash, seed, target, height]})
    };
    let mut harness = log_in();
    let jobs = ["01", "02", "03"]
        .map(|byte| expect_job(harness.send_line(create_work(byte, json!("0x00000000003c6478")))));
    assert_eq!(jobs[0].context, jobs[0].algorithm.create_context(3_957_880).unwrap());
    assert_eq!(jobs.each_ref().map(|job| job.is_withdrawn()), [true, false, false]);
    expect_pause(harness.send_line(json!({"jsonrpc": "2.0", "result": []})));
    assert!(jobs[2].is_withdrawn());

    for height in [Value::Null, json!("0xffffffffff"), json!(-1)] {
        let error = expect_error(log_in().send_line(create_work("01", height)));
        assert!(error.contains("malformed job") && error.contains("height"), "{error}");
    }
}

/// The messages are those of the Stratum server in Epic's node, whose replies repeat the method.
fn log_in_to_epic() -> SessionHarness {
    let mut harness = SessionHarness::for_algorithm("progpow-epic", |_| {});
    let reply = json!({"id": 1, "method": "login", "result": "ok", "error": null});
    assert!(harness.send_line(reply).unwrap().is_empty());
    let [login, request] = &harness.take_sent_messages()[..] else { panic!("expected 2 requests") };
    assert_eq!(login["params"]["login"], "WALLET.rig1");
    assert_eq!(request["method"], "getjobtemplate");
    assert_eq!(request["params"], json!({"algorithm": "progpow"}));
    harness
}

fn create_epic_template(height: u64, job_id: u64, algorithm: &str) -> Value {
    json!({
        "height": height,
        "job_id": job_id,
        "algorithm": algorithm,
        "difficulty": [["cuckoo", 3], ["randomx", 4000], ["progpow", 65_536]],
        "block_difficulty": [["cuckoo", 9], ["randomx", 9000], ["progpow", 1 << 24]],
        "pre_pow": hex::encode("abc"),
        "epochs": [],
    })
}

#[test]
fn epic_share_has_the_height_an_exact_nonce_and_the_mix_hash() {
    let mut harness = log_in_to_epic();
    let template = create_epic_template(3_852_820, 4, "progpow");
    let reply = json!({"id": 2, "method": "getjobtemplate", "result": template, "error": null});
    let job = expect_job(harness.send_line(reply));
    // The published Keccak-256 of "abc".
    let expected_hash = "4e03657aea45a94fc7d47ba826c8d667c0d1e6e33a64a036ec44f58fa12d6c45";
    assert_eq!(hex::encode(&job.header(0).unwrap()[..32]), expected_hash);
    assert_eq!([job.target.threshold(), job.network_target().unwrap().threshold()], [0xffff, 0xff]);

    let last_roll = (1 << 21) - 1;
    assert!(job.header(last_roll + 1).is_none());
    let nonce = get_full_nonce(&job, last_roll, 7);
    assert!(nonce < 1 << 53);
    let expected =
        json!({"height": 3_852_820, "job_id": 4, "nonce": nonce, "pow": {"ProgPow": MIX}});
    let too_late = json!({"code": -32503, "message": "Solution submitted too late"});
    for (id, key, value) in [(3, "result", json!("blockfound - 1a")), (4, "error", too_late)] {
        assert_eq!(harness.submit_and_get_params(&job, last_roll, 7), expected);
        let events = harness.send_line(json!({"id": id, "method": "submit", key: value})).unwrap();
        let [Event::ShareResult(_, result)] = &events[..] else { panic!("{events:?}") };
        assert_eq!(result.is_ok(), key == "result");
    }
}

#[test]
fn epic_pauses_during_the_blocks_of_other_algorithms() {
    let mut harness = log_in_to_epic();
    expect_pause(harness.call("job", create_epic_template(9, 0, "randomx")));
    // Neither the timeout of the first job nor a second event follows.
    assert!(harness.advance_time(600).unwrap().is_empty());
    assert!(harness.call("job", create_epic_template(10, 0, "cuckoo")).unwrap().is_empty());
    assert!(harness.advance_time(600).unwrap().is_empty());

    let jobs = [(11, 0), (12, 1), (12, 2)].map(|(height, job_id)| {
        expect_job(harness.call("job", create_epic_template(height, job_id, "progpow")))
    });
    assert_eq!(jobs.each_ref().map(|job| job.is_withdrawn()), [true, false, false]);
    expect_pause(harness.call("job", create_epic_template(13, 0, "randomx")));
    assert_eq!(harness.submit(&jobs[2]), Err(DropReason::Stale));
    assert!(matches!(harness.advance_time(721), Err(PoolError::Timeout { .. })));
}

#[test]
fn epic_template_with_out_of_range_fields_is_rejected() {
    for (key, value) in [
        ("height", json!(1u64 << 50)),
        ("job_id", Value::Null),
        ("pre_pow", json!("")),
        ("pre_pow", json!("xy")),
        ("difficulty", json!([["progpow", 0]])),
        ("difficulty", json!([["randomx", 1], "progpow", []])),
    ] {
        let mut template = create_epic_template(9, 0, "progpow");
        template[key] = value;
        assert!(expect_error(log_in_to_epic().call("job", template)).contains("malformed job"));
    }
}

//! Pools and ports that speak another dialect or algorithm than the configured one.

mod pool_harness;
mod session_harness;

use pool_harness::{PoolHarness, ServerStream, create_config, run_without_events};
use pools::{Event, PoolError};
use serde_json::{Value, json};
use session_harness::{MONERO_ADDRESS, SessionHarness, expect_error, expect_job};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

fn compute_seed(algorithm: &str, height: u64) -> String {
    hex::encode(registry::find_algorithm(algorithm).unwrap().compute_epoch_seed(height).unwrap())
}

fn create_kawpow_job(seed_height: u64) -> Value {
    let seed = compute_seed("kawpow", seed_height);
    json!(["1", "11".repeat(32), seed, "0f".repeat(32), true, 4_000_000, "1b00ffff"])
}

fn create_ethash_job(height: u64) -> Value {
    json!(["1", compute_seed("ethash", height), "11".repeat(32), true])
}

fn create_bitcoin_job() -> Value {
    json!([
        "1",
        "11".repeat(32),
        "01",
        "02".repeat(40),
        [],
        "20000000",
        "1d00ffff",
        "6b38a1f0",
        true
    ])
}

fn create_blob_job(version: u8, algorithm: Option<&str>) -> Value {
    let (blob, seed) = (format!("{version:02x}{}", "00".repeat(75)), "5e".repeat(32));
    json!({"job_id": "1", "blob": blob, "target": "ffffff00", "seed_hash": seed, "algo": algorithm})
}

impl PoolHarness {
    /// Accepts a connection, and returns it with its first request.
    async fn accept_request(&mut self, method: &str) -> (ServerStream<DuplexStream>, Value) {
        let mut server = self.accept_stream().await;
        let request = run_without_events(&mut self.pool, server.receive_request(method)).await;
        (server, request)
    }

    async fn refuse_request(&mut self, method: &str, reason: &str) {
        let (mut server, request) = self.accept_request(method).await;
        server.send_line(json!({"id": request["id"], "error": {"message": reason}})).await;
    }

    async fn serve_stratum_job(&mut self, job: Value) {
        let mut server = self.accept_stream().await;
        run_without_events(&mut self.pool, server.accept_login("aa")).await;
        server.call("mining.notify", job).await;
    }

    /// Closes each connection of a first round, and of a second one up to the port probe.
    async fn close_until_port_probe(&mut self) {
        self.accept_request("login").await;
        assert!(self.expect_error().await.0.to_string().starts_with("the pool closed"));
        self.accept_request("login").await;
        self.accept_request("mining.subscribe").await;
    }
}

#[tokio::test(start_paused = true)]
async fn kawpow_pool_is_mined_whatever_stratum_algorithm_was_chosen() {
    for (algorithm, scheme) in [("x16r", "stratum"), ("etchash", "stratum2")] {
        let mut harness = PoolHarness::new(create_config(algorithm, &format!("{scheme}://h:1")));
        harness.serve_stratum_job(create_kawpow_job(4_000_000)).await;
        assert!(harness.expect_error().await.0.to_string().contains("jobs are for kawpow"));
        harness.serve_stratum_job(create_kawpow_job(4_000_000)).await;
        let job = harness.expect_job().await;
        assert_eq!((job.algorithm.info().name, job.context.height), ("kawpow", 4_000_000));
        assert_eq!(job.difficulty, job.target.difficulty(1.0));
    }
}

#[tokio::test(start_paused = true)]
async fn ambiguous_stratum_job_names_the_candidates() {
    let mut ambiguous_job = create_kawpow_job(2_000_000);
    ambiguous_job[5] = json!(2_000_000);
    for (algorithm, job, expected) in [
        ("kawpow", create_ethash_job(21_000_000), "ethash or etchash; choose one with -a"),
        ("kawpow", create_ethash_job(21_030_000), "jobs are for ethash, so"),
        ("kawpow", create_bitcoin_job(), "a Bitcoin-family coin"),
        ("x11", ambiguous_job, "kawpow or meowpow; choose one with -a"),
        ("x11", create_kawpow_job(0), "that Adit does not mine"),
        ("x11", json!(["1"]), "malformed job"),
    ] {
        let mut harness = PoolHarness::new(create_config(algorithm, "h:1"));
        harness.serve_stratum_job(job).await;
        let error = harness.expect_error().await.0.to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn unknown_method_leads_to_a_cryptonote_login_which_is_kept() {
    let mut harness = PoolHarness::new(create_config("x11", "h:1"));
    harness.refuse_request("mining.subscribe", "Invalid method").await;
    let (mut server, login) = harness.accept_request("login").await;
    assert_eq!(login["params"]["algo"], json!(["x11"]));
    let result = json!({"id": "me", "job": create_blob_job(16, Some("rx/0"))});
    server.send_line(json!({"id": login["id"], "result": result})).await;
    assert_eq!(harness.expect_job().await.algorithm.info().name, "rx/0");
    let Event::Notice(notice) = harness.pool.next_event().await else { panic!("no notice") };
    assert_eq!(notice, "the pool speaks CryptoNote, not Stratum");
    drop(server);
    for _ in 0..3 {
        harness.expect_error().await;
        harness.accept_request("login").await;
    }
}

#[tokio::test(start_paused = true)]
async fn finding_of_a_probe_replaces_the_errors_of_later_rounds() {
    let mut harness = PoolHarness::new(create_config("rx/0", "h:1"));
    harness.refuse_request("login", "Not supported").await;
    harness.serve_stratum_job(create_bitcoin_job()).await;
    for _ in 0..3 {
        let error = harness.expect_error().await.0.to_string();
        assert!(error.contains("not for rx/0, but for a Bitcoin-family coin"), "{error}");
        harness.refuse_request("login", "Not supported").await;
    }
}

#[tokio::test(start_paused = true)]
async fn refused_probe_login_is_reported() {
    let mut harness = PoolHarness::new(create_config("x11", "h:1"));
    harness.refuse_request("mining.subscribe", "Invalid method").await;
    harness.refuse_request("login", "Invalid address").await;
    assert_eq!(
        harness.expect_error().await.0.to_string(),
        "Stratum failed, and in CryptoNote the pool refused the login: Invalid address; check -a"
    );
}

#[tokio::test(start_paused = true)]
async fn refused_wallet_causes_no_probe() {
    let mut harness = PoolHarness::new(create_config("rx/0", "h:1"));
    for _ in 0..4 {
        harness.refuse_request("login", "Invalid address").await;
        assert!(matches!(harness.expect_error().await.0, PoolError::Refused { .. }));
    }
}

#[tokio::test(start_paused = true)]
async fn explicit_ethash_scheme_falls_back_to_the_other_dialect() {
    let mut harness = PoolHarness::new(create_config("etchash", "ethproxy+tcp://h:1"));
    harness.refuse_request("eth_submitLogin", "Method not found").await;
    harness.serve_stratum_job(create_ethash_job(21_000_000)).await;
    assert_eq!(harness.expect_job().await.algorithm.info().name, "etchash");
}

#[tokio::test(start_paused = true)]
async fn monerod_port_suggests_daemon_and_its_probe_has_no_credentials() {
    let mut harness = PoolHarness::new(create_config("rx/0", "h:1"));
    harness.close_until_port_probe().await;
    let (_, mut stream) = harness.accept().await;
    let mut request = [0; 1024];
    let length = run_without_events(&mut harness.pool, stream.read(&mut request)).await.unwrap();
    let request = String::from_utf8_lossy(&request[..length]);
    assert!(request.starts_with("POST /json_rpc ") && !request.contains("Authorization"));
    let body = r#"{"result": {"count": 1}}"#;
    let response = format!("HTTP/1.1 200 Ok\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(response.as_bytes()).await.unwrap();
    assert!(harness.expect_error().await.0.to_string().contains("monerod's RPC port"));
}

#[tokio::test(start_paused = true)]
async fn probes_without_a_finding_report_the_configured_protocol_and_pause() {
    let mut harness = PoolHarness::new(create_config("rx/0", "h:1"));
    harness.close_until_port_probe().await;
    for expected_first_byte in [b'P', 0x16] {
        let (_, mut stream) = harness.accept().await;
        let first_byte = run_without_events(&mut harness.pool, stream.read_u8()).await;
        assert_eq!(first_byte.unwrap(), expected_first_byte);
    }
    for _ in 0..10 {
        assert!(matches!(harness.expect_error().await.0, PoolError::ClosedWithoutData));
        harness.accept_request("login").await;
    }
}

#[tokio::test(start_paused = true)]
async fn pool_port_with_daemon_suggests_removing_it() {
    let mut harness = PoolHarness::new(create_config("rx/0", "http://h:1"));
    let (_, mut stream) = harness.accept().await;
    run_without_events(&mut harness.pool, stream.read_u8()).await.unwrap();
    stream.write_all(b"{\"error\":\"parse error\"}\n").await.unwrap();
    assert!(harness.expect_error().await.0.to_string().contains("without --daemon"));
}

#[test]
fn seed_hash_in_a_job_without_algo_indicates_randomx() {
    let log_in = |algorithm, user: &str| {
        let mut harness = SessionHarness::for_algorithm(algorithm, |c| c.user = user.to_owned());
        let result = json!({"id": "me", "job": create_blob_job(16, None)});
        harness.send_line(json!({"id": 1, "result": result}))
    };
    assert_eq!(expect_job(log_in("cn/2", MONERO_ADDRESS)).algorithm.info().name, "rx/0");
    let events = log_in("cn/2", "account").unwrap();
    let [Event::Notice(notice), Event::Job(job)] = &events[..] else { panic!("{events:?}") };
    assert!(notice.starts_with("check -a") && job.algorithm.info().name == "cn/2", "{notice}");
}

#[test]
fn pearl_and_quantus_are_identified_by_the_fields_of_their_jobs() {
    let pearl = json!({"job_id": "1", "header": "00".repeat(76)});
    let quantus = json!({"job_id": "1", "mining_hash": "00".repeat(32), "algo": "qpow-poseidon2"});
    for (job, name) in [(pearl, "pearlhash"), (quantus, "quantus")] {
        let login_reply = json!({"id": 1, "result": {"id": "me", "job": job}});
        for result in [
            SessionHarness::for_algorithm("rx/0", |_| {}).send_line(login_reply),
            SessionHarness::for_algorithm("x11", |_| {}).call("mining.notify", job),
        ] {
            let Err(PoolError::DetectedAlgorithm(algorithm)) = result else { panic!("{result:?}") };
            assert_eq!(algorithm.info().name, name);
        }
    }
}

#[test]
fn moneroocean_is_asked_for_the_named_algorithm_or_switches_without_one() {
    let open = |algorithm, is_named| {
        SessionHarness::for_algorithm(algorithm, |config| {
            config.url = "gulf.moneroocean.stream:1".parse().unwrap();
            config.is_algorithm_named = is_named;
            assert_eq!(config.switches_algorithms(), !is_named);
            let algorithms = config.list_uncalibrated_algorithms();
            config.add_hashrates(algorithms.into_iter().map(|algorithm| (algorithm, 5.0)));
        })
    };
    let get_hashrates = |mut harness: SessionHarness| {
        harness.take_sent_messages()[0]["params"].get("algo-perf").cloned()
    };
    for name in ["ghostrider", "etchash"] {
        assert_eq!(get_hashrates(open(name, true)), Some(json!({name: 1.0})));
    }
    for name in ["kawpow", "rx/0", "cn/r"] {
        assert_eq!(get_hashrates(open(name, true)), None);
    }
    assert_eq!(get_hashrates(SessionHarness::for_algorithm("rx/0", |_| {})), None);
    let hashrates = get_hashrates(open("rx/0", false)).unwrap();
    assert_eq!((hashrates.as_object().unwrap().len(), &hashrates["kawpow1"]), (7, &json!(5.0)));

    let result = json!({"id": "me", "job": create_blob_job(16, None)});
    let error =
        expect_error(open("ghostrider", true).send_line(json!({"id": 1, "result": result})));
    assert!(error.contains("not for ghostrider, but for a CryptoNote coin"), "{error}");
}

#[test]
fn stratum_jobs_after_a_cryptonote_login_keep_their_own_share_target() {
    let mut harness = SessionHarness::for_algorithm("rx/0", |_| {});
    let notify = |harness: &mut SessionHarness, algorithm: &str, job| {
        harness.send_line(json!({"method": "mining.notify", "params": job, "algo": algorithm}))
    };
    harness.call("mining.set_difficulty", json!([4])).unwrap();
    assert!(notify(&mut harness, "etchash", create_ethash_job(0)).unwrap().is_empty());
    let result = json!({"id": "me", "algo": "etchash", "extra_nonce": "00a7"});
    let first = expect_job(harness.send_line(json!({"id": 1, "result": result})));
    assert_eq!(
        harness.submit(&first).unwrap()["params"],
        json!(["WALLET.rig1", "1", "000000000007"])
    );

    harness.call("mining.set_target", json!(["0f".repeat(32)])).unwrap();
    let kawpow = expect_job(harness.call("mining.notify", create_kawpow_job(4_000_000)));
    assert!(kawpow.algorithm.info().name == "kawpow" && first.is_withdrawn());
    assert_eq!(expect_job(notify(&mut harness, "etchash", create_ethash_job(0))).difficulty, 4.0);
    let ghostrider = expect_job(notify(&mut harness, "gr", create_bitcoin_job()));
    assert_eq!(ghostrider.difficulty, ghostrider.target.difficulty(65536.0).round());
    assert_eq!(
        expect_job(harness.call("job", create_blob_job(16, None))).algorithm.info().name,
        "rx/0"
    );
    assert!(
        expect_error(notify(&mut harness, "autolykos2", json!([]))).contains("wants autolykos2")
    );
}

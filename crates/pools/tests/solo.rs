//! The node clients against scripted nodes.

mod pool_harness;
mod session_harness;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pool_harness::{
    PoolHarness, ServerStream, create_config, create_share, run_without_events, suspend,
};
use pools::{DropReason, Event, Job, Password, PoolConfig, PoolError, Share};
use serde_json::{Value, json};
use session_harness::{MONERO_ADDRESS, create_address};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, DuplexStream};

const RECORDING: &str = include_str!("data/wire-solo.txt");
const SCRIPT: &str = "76a91406255e022a23cb8de2d403d0e30dd7c8952c8a4888ac";

/// Parses the recorded line at `index` among those that start with `prefix`.
fn get_recorded(prefix: &str, index: usize) -> Value {
    session_harness::get_recorded(RECORDING, prefix)[index]
        .trim_start_matches("200 ")
        .parse()
        .unwrap()
}

fn get_template() -> Value {
    get_recorded("< ", 0)["result"].take()
}

/// An HTTP request that awaits its response.
struct HttpCall {
    head: String,
    params: Value,
    server: ServerStream<DuplexStream>,
}

impl HttpCall {
    async fn reply(mut self, status: u16, body: impl ToString) {
        let body = body.to_string();
        let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n", body.len());
        self.server.0.write_all((head + &body).as_bytes()).await.ok();
        self.server.0.flush().await.ok();
    }

    async fn reply_with_result(self, result: Value) {
        self.reply(200, json!({"result": result, "error": null})).await;
    }

    async fn reply_with_error(self, code: i32, message: &str) {
        self.reply(500, json!({"result": null, "error": {"code": code, "message": message}})).await;
    }
}

impl PoolHarness {
    async fn expect_call(&mut self, method: &str) -> HttpCall {
        let mut server = self.accept_stream().await;
        let reading = async {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                assert!(server.0.read_line(&mut head).await.unwrap() > 0);
            }
            let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
            let mut body = vec![0; length.unwrap().parse().unwrap()];
            server.0.read_exact(&mut body).await.unwrap();
            (head, serde_json::from_slice::<Value>(&body).unwrap())
        };
        let (head, mut request) = run_without_events(&mut self.pool, reading).await;
        assert_eq!(request["method"], method);
        HttpCall { head, params: request["params"].take(), server }
    }

    async fn expect_template_call(&mut self) -> HttpCall {
        let address_info = json!({"isvalid": true, "scriptPubKey": SCRIPT});
        self.expect_call("validateaddress").await.reply_with_result(address_info).await;
        self.expect_call("getblocktemplate").await
    }

    async fn serve_template(&mut self, template: Value) -> Arc<Job> {
        self.expect_template_call().await.reply_with_result(template).await;
        self.expect_job().await
    }

    async fn expect_error_text(&mut self) -> String {
        self.expect_error().await.0.to_string()
    }
}

fn create_node_client(configure: impl FnOnce(&mut PoolConfig)) -> PoolHarness {
    let mut config = create_config("scrypt", "http://node.example:9332");
    (config.payout_address, config.password) = (Some("mine".into()), Password::new("sesame"));
    configure(&mut config);
    PoolHarness::new(config)
}

fn create_monerod_client(algorithm: &str, address: &str) -> PoolHarness {
    let mut config = create_config(algorithm, "daemon+http://node.example:1");
    config.user = address.to_owned();
    PoolHarness::new(config)
}

fn create_error_reply(code: i32) -> Value {
    json!({"error": {"code": code, "message": "error text"}})
}

/// Asserts that the pending block is resubmitted after each of `replies`, and that the error
/// `rejection_code` ends the retries.
async fn assert_retries(
    harness: &mut PoolHarness,
    method: &str,
    replies: &[(u16, Value)],
    rejection_code: i32,
) {
    for (status, body) in replies {
        harness.expect_call(method).await.reply(*status, body).await;
        assert_eq!(
            (harness.expect_error().await.1, harness.pool.pending_share_count()),
            (0, 1),
            "{status} {body}"
        );
    }
    harness.expect_call(method).await.reply(500, create_error_reply(rejection_code)).await;
    assert!(matches!(harness.pool.next_event().await, Event::ShareResult(_, Err(_))));
}

fn list_files(directory: &Path) -> Vec<PathBuf> {
    let list = |directory| std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    list(directory.to_owned()).flat_map(list).collect()
}

#[tokio::test(start_paused = true)]
async fn block_differs_from_the_recorded_one_only_in_its_extranonce() {
    let mut harness = create_node_client(|_| {});
    let job = harness.serve_template(get_template()).await;
    assert!(create_share(&job, 0).is_block());
    harness.pool.submit(Share { roll: 5, ..create_share(&job, 0) }).unwrap();
    assert_eq!(harness.pool.submit(create_share(&job, 1)), Err(DropReason::Stale));

    let call = harness.expect_call("submitblock").await;
    assert!(call.head.contains("Authorization: Basic dXNlcjpzZXNhbWU=\r\n"), "{}", call.head);
    let remote = get_recorded("> ", 1)["params"][0].take();
    let [local, remote] = [&call.params[0], &remote].map(|block| block.as_str().unwrap());
    let (start, end) = remote.split_once("06530474657374").unwrap();
    // The Merkle root depends on the extranonce.
    assert_eq!((&local[..72], &local[136..start.len()]), (&start[..72], &start[136..]));
    assert!(local[start.len()..].starts_with("125310"));
    assert!(local.ends_with(&format!("0000000000000005{end}")));
}

#[tokio::test(start_paused = true)]
async fn block_is_saved_first_and_resubmitted_until_the_node_returns_a_result() {
    let directory = TempDir::new().unwrap();
    let start =
        || create_node_client(|config| config.block_directory = Some(directory.path().to_owned()));
    let mut harness = start();
    let job = harness.serve_template(get_template()).await;
    drop(harness.expect_template_call().await);
    harness.expect_error().await;

    harness.pool.submit(create_share(&job, 1)).unwrap();
    let [file] = &list_files(directory.path())[..] else { panic!("not one file") };
    let block = json!([std::fs::read_to_string(file).unwrap()]);
    for failure in ["disconnect", "starting", "login", "overload", "timeout"] {
        let call = harness.expect_call("submitblock").await;
        assert_eq!(call.params, block);
        match failure {
            "disconnect" => drop(call),
            "starting" => call.reply_with_error(-28, "Loading block index").await,
            "login" => call.reply(401, "").await,
            "overload" => call.reply(503, "Work queue depth exceeded").await,
            _ => {}
        }
        assert_eq!(
            (harness.expect_error().await.1, harness.pool.pending_share_count()),
            (0, 1),
            "{failure}"
        );
    }

    let mut harness = start();
    let call = harness.expect_call("submitblock").await;
    assert_eq!(call.params, block);
    call.reply_with_result(json!("duplicate")).await;
    harness.serve_template(get_template()).await;
    assert!(list_files(directory.path()).is_empty());
}

#[tokio::test(start_paused = true)]
async fn rejected_block_is_archived_without_resubmission_or_second_long_poll() {
    let directory = TempDir::new().unwrap();
    let mut harness =
        create_node_client(|config| config.block_directory = Some(directory.path().to_owned()));
    let job = harness.serve_template(get_template()).await;
    harness.pool.submit(create_share(&job, 1)).unwrap();
    harness.expect_call("submitblock").await.reply_with_result(json!("bad-cb sesame\x1b")).await;
    let Event::ShareResult(_, Err(rejection)) = harness.pool.next_event().await else {
        panic!("no rejection")
    };
    assert_eq!(rejection.reason, r"bad-cb ***\u{1b}");
    assert!(
        matches!(&list_files(directory.path())[..], [file] if file.extension().unwrap() == "refused")
    );
    harness.serve_template(get_template()).await;
    harness.expect_call("getbestblockhash").await;
}

#[tokio::test(start_paused = true)]
async fn long_poll_has_no_timeout_while_health_checks_succeed() {
    let mut harness = create_node_client(|_| {});
    let first = harness.serve_template(get_template()).await;
    let long_poll = harness.expect_template_call().await;
    assert_eq!(long_poll.params[0]["longpollid"], get_template()["longpollid"]);
    for _ in 0..30 {
        harness
            .expect_call("getbestblockhash")
            .await
            .reply_with_result(get_template()["previousblockhash"].take())
            .await;
    }
    let mut next = get_template();
    next["previousblockhash"] = json!("11".repeat(32));
    long_poll.reply_with_result(next).await;
    let second = harness.expect_job().await;
    assert!(first.is_withdrawn() && !second.is_withdrawn());
    assert!(harness.expect_error_text().await.contains("did not answer"));
}

#[tokio::test(start_paused = true)]
async fn tip_is_polled_when_long_polling_is_disabled() {
    let mut harness = create_node_client(|config| config.long_poll = false);
    harness.serve_template(get_template()).await;
    harness
        .expect_call("getbestblockhash")
        .await
        .reply_with_result(get_template()["previousblockhash"].take())
        .await;
    harness.expect_call("getbestblockhash").await.reply_with_result(json!("11".repeat(32))).await;
    assert_eq!(harness.expect_template_call().await.params, json!([{"rules": ["segwit", "mweb"]}]));
}

#[tokio::test(start_paused = true)]
async fn unpayable_address_is_rejected() {
    for address_info in [
        json!({"isvalid": false}),
        json!({"isvalid": true}),
        json!({"isvalid": true, "scriptPubKey": ""}),
        json!({"isvalid": true, "scriptPubKey": "5202751e", "witness_version": 2}),
    ] {
        let mut harness = create_node_client(|_| {});
        harness.expect_call("validateaddress").await.reply_with_result(address_info).await;
        assert!(matches!(harness.expect_error().await.0, PoolError::InvalidPayoutAddress(_)));
    }
}

#[tokio::test(start_paused = true)]
async fn unsupported_or_malformed_template_reports_the_cause() {
    let mut harness = create_node_client(|_| {});
    for (key, value, expected_message) in [
        ("masternode", json!([{"amount": 1}]), "blocks with masternode"),
        ("coinbase_payload", json!("02"), "blocks with coinbase_payload"),
        ("rules", json!(["!segwit", "!signet"]), "blocks with signet"),
        ("coinbasevalue", json!(-1), "`coinbasevalue` is missing"),
        ("bits", json!("00000000"), "not a valid target"),
        ("transactions", json!([{"data": "00"}]), "no id"),
        ("mweb", json!("0"), "not hex"),
        ("mutable", ("[".repeat(20) + &"]".repeat(20)).parse().unwrap(), "levels of nesting"),
    ] {
        let mut template = get_template();
        template[key] = value;
        harness.expect_template_call().await.reply_with_result(template).await;
        let text = harness.expect_error_text().await;
        assert!(text.contains(expected_message), "{text}");
    }
    harness.expect_template_call().await.reply_with_error(-10, "downloading blocks").await;
    assert_eq!(harness.expect_error_text().await, "the node is not ready: downloading blocks");
    let call = harness.expect_template_call().await;
    let (text, ()) =
        tokio::join!(harness.expect_error_text(), call.reply(200, " ".repeat(33 << 20)));
    assert!(text.contains("bytes in one reply"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn cookie_is_reread_and_redacted() {
    let directory = TempDir::new().unwrap();
    let cookie = directory.path().join(".cookie");
    let mut harness = create_node_client(|config| config.rpc_cookie = Some(cookie.clone()));
    assert!(matches!(harness.expect_error().await.0, PoolError::Cookie(_)));
    for (secret, login) in [("one1", "YzpvbmUx"), ("two2", "Yzp0d28y")] {
        std::fs::write(&cookie, format!("c:{secret}\n")).unwrap();
        let call = harness.expect_call("validateaddress").await;
        assert!(call.head.contains(&format!("Basic {login}\r\n")), "{}", call.head);
        call.reply_with_error(-1, &format!("{secret} {login}")).await;
        assert_eq!(harness.expect_error_text().await, "the node refused validateaddress: *** ***");
    }
}

#[tokio::test(start_paused = true)]
async fn getwork_reverses_each_word_rolls_the_time_and_returns_all_of_the_data() {
    let swap_words = |bytes: &[u8]| bytes.chunks(4).flat_map(|w| w.iter().rev()).copied().collect();
    for (algorithm, data_bytes) in [("credits", 168), ("scrypt", 128), ("neoscrypt", 80)] {
        let mut harness = PoolHarness::new(create_config(algorithm, "http://node.example:1"));
        if algorithm != "credits" {
            harness.accept_stream().await.send_line("HTTP/1.1 400 Bad Request").await;
            let Event::Notice(text) = harness.pool.next_event().await else { panic!("no notice") };
            assert!(text.ends_with("trying getwork"), "{text}");
        }
        let encode_data = |data: &[u8]| -> Vec<u8> {
            if algorithm == "neoscrypt" { data.to_vec() } else { swap_words(data) }
        };
        let mut data: Vec<u8> = (0..data_bytes).collect();
        let target = format!("{}0f000000", "ff".repeat(28));
        let work = json!({"data": hex::encode(encode_data(&data)), "target": target});
        harness.expect_call("getwork").await.reply_with_result(work).await;
        let job = harness.expect_job().await;
        assert_eq!((job.target.threshold(), job.header(1801)), (15, None));

        harness.pool.submit(Share { roll: 2, ..create_share(&job, 0x0403_0201) }).unwrap();
        let nonce = job.algorithm.info().header.nonce_offset;
        data[nonce - 8] += 2;
        data[nonce..nonce + 4].copy_from_slice(&[1, 2, 3, 4]);
        let call = harness.expect_call("getwork").await;
        assert_eq!(call.params, json!([hex::encode(encode_data(&data))]));
        call.reply_with_result(json!(true)).await;
        assert!(matches!(harness.pool.next_event().await, Event::ShareResult(_, Ok(()))));
    }
}

#[tokio::test(start_paused = true)]
async fn http_url_keeps_stratum_once_confirmed() {
    let mut harness = PoolHarness::new(create_config("sha256d", "http://pool.example:1"));
    for _ in 0..2 {
        let mut server = harness.accept_stream().await;
        run_without_events(&mut harness.pool, server.accept_login("aa")).await;
        drop(server);
        assert!(matches!(harness.expect_error().await.0, PoolError::Closed));
    }
}

#[tokio::test(start_paused = true)]
async fn recorded_monerod_block_is_reproduced() {
    let mut harness = create_monerod_client("cn/r", MONERO_ADDRESS);
    let call = harness.expect_call("get_block_template").await;
    assert!(call.head.starts_with("POST /json_rpc ") && !call.head.contains("Authorization"));
    assert_eq!(call.params["wallet_address"], MONERO_ADDRESS);
    call.reply(200, get_recorded("< ", 3)).await;
    let job = harness.expect_job().await;
    assert_eq!((job.algorithm.info().name, job.difficulty.round()), ("cn/0", 1.0));

    harness.pool.submit(create_share(&job, 0x0403_0201)).unwrap();
    harness.expect_call("submit_block").await.reply_with_result(json!({"status": "BUSY"})).await;
    harness.expect_error().await;
    let call = harness.expect_call("submit_block").await;
    assert_eq!(call.params, get_recorded("> ", 4)["params"]);
    call.reply(200, get_recorded("< ", 4)).await;
    assert!(matches!(harness.pool.next_event().await, Event::ShareResult(_, Ok(()))));
}

#[tokio::test(start_paused = true)]
async fn block_version_selects_the_algorithm_only_for_monero() {
    let (zephyr, sumokoin) = (create_address("ZEPHYR", 101), create_address("Sumoo", 99));
    for (configured, address, version, expected) in [
        ("cn/0", MONERO_ADDRESS, 6, "cn/0"),
        ("cn/0", MONERO_ADDRESS, 7, "cn/1"),
        ("cn/0", MONERO_ADDRESS, 9, "cn/2"),
        ("cn/0", MONERO_ADDRESS, 10, "cn/r"),
        ("cn/0", MONERO_ADDRESS, 12, "rx/0"),
        ("rx/0", MONERO_ADDRESS, 1, "cn/0"),
        ("rx/0", MONERO_ADDRESS, 17, "rx/2"),
        ("rx/2", MONERO_ADDRESS, 16, "rx/0"),
        ("rx/0", MONERO_ADDRESS, 0, "version 0"),
        ("cn-pico", MONERO_ADDRESS, 10, "cn-pico"),
        ("rx/0", &zephyr, 7, "rx/0"),
        ("rx/0", &zephyr, 17, "rx/0"),
        ("cn/r", &sumokoin, 7, "cn/r"),
    ] {
        let mut harness = create_monerod_client(configured, address);
        let mut template = get_recorded("< ", 3)["result"].take();
        for key in ["blockhashing_blob", "blocktemplate_blob"] {
            template[key] =
                json!(format!("{version:02x}{}", &template[key].as_str().unwrap()[2..]));
        }
        template["seed_hash"] = json!("5e".repeat(32));
        harness.expect_call("get_block_template").await.reply_with_result(template).await;
        match harness.pool.next_event().await {
            Event::Job(job) => assert_eq!(job.algorithm.info().name, expected),
            other => assert!(format!("{other:?}").contains(expected), "{other:?}"),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_block_result_ends_the_retries() {
    let common_replies = |rejection_code| {
        vec![
            (429, create_error_reply(-32005)),
            (503, json!({"error": "Service unavailable"})),
            (503, create_error_reply(rejection_code)),
            (403, create_error_reply(-1)),
            (404, create_error_reply(-32601)),
            (500, create_error_reply(-32603)),
            (200, json!({"error": "rate limit exceeded"})),
            (200, json!({"error": null})),
            (200, json!({"result": {"status": "PAYMENT REQUIRED"}})),
            (200, create_error_reply(-9)),
        ]
    };
    let mut harness = create_node_client(|_| {});
    let job = harness.serve_template(get_template()).await;
    harness.pool.submit(create_share(&job, 1)).unwrap();
    assert_retries(&mut harness, "submitblock", &common_replies(-22), -22).await;

    let mut harness = PoolHarness::new(create_config("credits", "http://node.example:1"));
    let work = json!({"data": "00".repeat(168), "target": "0f".repeat(32)});
    harness.expect_call("getwork").await.reply_with_result(work).await;
    let job = harness.expect_job().await;
    harness.pool.submit(create_share(&job, 1)).unwrap();
    assert_retries(&mut harness, "getwork", &common_replies(-8), -8).await;

    for rejection_code in [-7, -10] {
        let mut harness = create_monerod_client("cn/0", MONERO_ADDRESS);
        harness.expect_call("get_block_template").await.reply(200, get_recorded("< ", 3)).await;
        let job = harness.expect_job().await;
        harness.pool.submit(create_share(&job, 1)).unwrap();
        let replies = common_replies(rejection_code);
        assert_retries(&mut harness, "submit_block", &replies, rejection_code).await;
    }
}

#[tokio::test(start_paused = true)]
async fn rejected_blocks_keep_separate_files_up_to_the_limit() {
    for (old_count, expected_file_count) in [(0, 3), (1000, 1001)] {
        let directory = TempDir::new().unwrap();
        let node_directory = directory.path().join("getblocktemplate-node.example-9332");
        std::fs::create_dir(&node_directory).unwrap();
        std::fs::write(node_directory.join("last-refused"), "00").unwrap();
        for index in 0..old_count {
            let file = std::fs::File::create(node_directory.join(format!("{index}.refused")));
            file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        let mut harness =
            create_node_client(|config| config.block_directory = Some(directory.path().to_owned()));
        let mut blocks = vec![json!("00")];
        // Both shares have the same digest, and so the same file name.
        for nonce in [1, 2] {
            let job = harness.serve_template(get_template()).await;
            harness.pool.submit(create_share(&job, nonce)).unwrap();
            let call = harness.expect_call("submitblock").await;
            blocks.push(call.params[0].clone());
            call.reply_with_result(json!("high-hash")).await;
            assert!(matches!(harness.pool.next_event().await, Event::ShareResult(_, Err(_))));
        }
        let read_block = |path| json!(std::fs::read_to_string(path).unwrap());
        let stored: Vec<_> = list_files(directory.path()).into_iter().map(read_block).collect();
        assert_eq!(stored.len(), expected_file_count);
        assert!(blocks.iter().all(|block| stored.contains(block)));
    }
}

#[tokio::test(start_paused = true)]
async fn suspension_does_not_time_out_a_call() {
    let mut harness = create_node_client(|_| {});
    let call = harness.expect_template_call().await;
    suspend(65).await;
    // A real socket is reported readable only after the expired timers have fired.
    harness.run_idle(1).await;
    call.reply_with_result(get_template()).await;
    harness.expect_job().await;
}

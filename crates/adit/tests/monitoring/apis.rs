//! The responses and access control of the sgminer and HTTP APIs.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::harness::*;
use crate::support::adit_process::AditProcess;
use crate::support::mock_pool_connection::bind_loopback;

const JSON_CONTENT_TYPE_HEADER: &str = "Content-Type: application/json\r\n";

fn get_reply_status(reply: &Value) -> (&str, u64) {
    (reply["STATUS"][0]["STATUS"].as_str().unwrap(), reply["STATUS"][0]["Code"].as_u64().unwrap())
}

#[test]
fn both_apis_are_read_only_by_default_and_expose_no_password() {
    let rig = Rig::start_and_wait_for_share("--http-no-restricted");
    let reports = [
        ("summary", "", 11, "/SUMMARY/0/KHS 15s"),
        ("devs", "", 9, "/DEVS/0/MHS 5s"),
        ("gpu", "0", 17, "/GPU/0/Intensity"),
        ("pools", "", 7, "/POOLS/0/Last Share Difficulty"),
        ("version", "", 22, "/VERSION/0/API"),
        ("config", "", 33, "/CONFIG/0/Strategy"),
        ("gpucount", "", 20, "/GPUS/0/Count"),
        ("devdetails", "", 69, "/DEVDETAILS/0/Model"),
        ("coin", "", 78, "/COIN/0/Hash Method"),
        ("check", "quit", 72, "/CHECK/0/Access"),
    ];
    for (command, parameter, code, field) in reports {
        let reply = rig.call_sgminer(command, parameter);
        assert_eq!(get_reply_status(&reply), ("S", code));
        assert!(reply.pointer(field).is_some() && !reply.to_string().contains(PASSWORD), "{reply}");
    }
    for (command, code) in
        [("quit", 45), ("privileged", 45), ("unknown", 14), ("gpufan", 14), ("gpu", 1)]
    {
        assert_eq!(get_reply_status(&rig.call_sgminer(command, "7")), ("E", code), "{command}");
    }
    assert!(send_request(rig.api_port, "{command}").contains("\"Code\":23"));
    let text = send_request(rig.api_port, "gpu|0");
    assert!(text.starts_with("STATUS=S,") && text.contains("|GPU=0,") && text.ends_with("|\0"));

    for path in [
        "/",
        "/page.json",
        "/history.json",
        "/metrics",
        "/1/summary",
        "/2/summary",
        "/2/backends",
        "/api.json",
    ] {
        let (status, body) = rig.http_get(path, "");
        assert!(status == 200 && !body.contains(PASSWORD), "{path}: {status} {body}");
    }
    assert_eq!(rig.http_get("/2/config", "").0, 403);
    assert_eq!(rig.http_get("/metrics", "Host: rebound.example\r\n").0, 421);
    assert_eq!(rig.http_get("/metrics", "Origin: http://foreign.example\r\n").0, 403);
    assert_eq!(rig.http_get("/metrics", &format!("Padding: {}\r\n", "x".repeat(17_000))).0, 431);
    assert_eq!(
        send_http_request(
            rig.http_port,
            "POST /json_rpc",
            JSON_CONTENT_TYPE_HEADER,
            r#"{"method":"pause"}"#
        )
        .0,
        403
    );
}

#[test]
fn token_and_allow_list_grant_control_except_to_cross_origin_requests() {
    let flags = format!("--api-allow W:127.0.0.1 --http-access-token {TOKEN} --http-no-restricted");
    let mut rig = Rig::start_and_wait_for_share(&flags);
    assert_eq!(rig.http_get("/metrics", "").0, 401);
    assert_eq!(rig.http_get("/page.json", "Authorization: Bearer guess\r\n").0, 403);
    let (status_code, config) = rig.http_get("/2/config", AUTHORIZATION_HEADER);
    assert!(status_code == 200 && !config.contains(TOKEN) && !config.contains(PASSWORD));
    let send_pause = |headers: &str| {
        let status =
            send_http_request(rig.http_port, "POST /json_rpc", headers, r#"{"method":"pause"}"#).0;
        (status, rig.http_get("/2/summary", AUTHORIZATION_HEADER).1.contains("\"paused\":true"))
    };
    assert_eq!(send_pause(JSON_CONTENT_TYPE_HEADER), (401, false));
    assert_eq!(
        send_pause(&format!("{AUTHORIZATION_HEADER}Content-Type: text/plain\r\n")),
        (415, false)
    );
    assert_eq!(
        send_pause(&format!("{AUTHORIZATION_HEADER}{JSON_CONTENT_TYPE_HEADER}Origin: null\r\n")),
        (403, false)
    );
    assert_eq!(
        send_pause(&format!("{AUTHORIZATION_HEADER}{JSON_CONTENT_TYPE_HEADER}")),
        (200, true)
    );

    for request in ["quit| / HTTP/1.1\r\n\r\n", "POST / HTTP/1.1\r\n\r\n{\"command\":\"quit\"}"] {
        assert_eq!(send_request(rig.api_port, request), "");
    }
    assert_eq!(get_reply_status(&rig.call_sgminer("summary+quit", "")["quit"][0]), ("E", 45));
    assert_eq!(get_reply_status(&rig.call_sgminer("disablepool", "0")), ("E", 51));
    let second_pool = start_pool();
    assert_eq!(
        get_reply_status(&rig.call_sgminer("addpool", &format!("{second_pool},a\\,b,{PASSWORD}"))),
        ("S", 55)
    );
    assert_eq!(get_reply_status(&rig.call_sgminer("switchpool", "1")), ("S", 27));
    rig.miner.wait_for_log_line(&format!("mining for {second_pool}"));
    assert_eq!(get_reply_status(&rig.call_sgminer("removepool", "0")), ("S", 68));
    let pools = rig.call_sgminer("pools", "");
    assert_eq!((&pools["POOLS"][0]["User"], &pools["POOLS"][1]), (&json!("a,b"), &Value::Null));
    rig.call_sgminer("gpudisable", "0");
    assert_eq!(rig.call_sgminer("gpu", "0")["GPU"][0]["Enabled"], "N");
    assert_eq!(rig.call_sgminer("quit", "")["STATUS"][0]["Msg"], "BYE");
    assert!(!rig.miner.expect_exit_code(0).contains(PASSWORD));
}

#[test]
fn page_commands_need_token_permission_and_same_origin_and_echo_no_secret() {
    let token_flag = format!("--http-access-token {TOKEN}");
    let [rig_without_token, restricted_rig, rig] =
        ["--http-no-restricted", &token_flag, &format!("{token_flag} --http-no-restricted")]
            .map(|flags| Rig::start(&start_pool(), flags));
    let post = |rig: &Rig, headers: &str, body: &Value| {
        send_http_request(rig.http_port, "POST /command", headers, &body.to_string())
    };
    let (headers, pause) =
        (format!("{AUTHORIZATION_HEADER}{JSON_CONTENT_TYPE_HEADER}"), json!({"command": "pause"}));
    for (rig, headers, expected_status) in [
        (&rig_without_token, &*headers, 403),
        (&restricted_rig, &headers, 403),
        (&rig, JSON_CONTENT_TYPE_HEADER, 401),
        (&rig, AUTHORIZATION_HEADER, 415),
        (&rig, &format!("{headers}Origin: http://foreign.example\r\n"), 403),
    ] {
        assert_eq!(post(rig, headers, &pause).0, expected_status, "{headers}");
        assert!(rig.http_get("/page.json", AUTHORIZATION_HEADER).1.contains("\"paused\":false"));
    }
    assert_eq!(rig.http_get("/command", AUTHORIZATION_HEADER).0, 404);
    assert_eq!(rig.http_get("/history.json", "").0, 401);

    let add_pool = |group_index: i32, url: &str| json!({"command": "add_pool", "group": group_index, "url": url, "user": "u", "password": PASSWORD});
    for (body, expected_status) in [
        (json!([PASSWORD]), 400),
        (json!({"command": PASSWORD}), 400),
        (json!({"command": "switch_pool", "index": -1}), 400),
        (json!({"command": "enable_device", "index": 1}), 409),
        (json!({"command": "remove_pool", "index": 0}), 409),
        (add_pool(1, "127.0.0.1:1"), 400),
        (add_pool(0, &format!("u:{PASSWORD}@127.0.0.1:1")), 400),
        (add_pool(0, &start_pool()), 200),
    ] {
        let (status, response) = post(&rig, &headers, &body);
        assert!(status == expected_status && !response.contains(PASSWORD), "{body}: {response}");
    }
    rig.miner.send_signal("TERM");
    let log = rig.miner.expect_exit_code(0);
    assert!(log.contains("added the pool") && !log.contains(PASSWORD) && !log.contains(TOKEN));
}

#[test]
fn busy_and_stalled_clients_block_neither_mining_nor_other_clients_nor_shutdown() {
    let rig = Rig::start_and_wait_for_share("");
    let open_stalled_connection = |(port, request): (u16, &str)| {
        let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    let stalled_requests = [
        (rig.api_port, "{\"comm"),
        (rig.api_port, "summary+devs+pools"),
        (rig.http_port, "GET /metr"),
        (rig.http_port, "GET /page.js HTTP/1.1\r\n\r\n"),
    ];
    let _unread_connections: Vec<_> =
        stalled_requests.into_iter().cycle().take(400).map(open_stalled_connection).collect();
    let (initial_accepted_count, mut request_count) = (rig.get_accepted_count(), 0);
    // Sends 20 requests every 100 ms.
    wait_until("more shares", || {
        (0..20).for_each(|_| assert_eq!(rig.http_get("/metrics", "").0, 200));
        request_count += 20;
        rig.get_accepted_count() >= initial_accepted_count + 5 && request_count >= 200
    });
    rig.miner.send_signal("TERM");
    assert!(!rig.miner.expect_exit_code(0).contains("WARN"));
}

#[test]
fn port_in_use_and_invalid_log_file_report_specific_errors() {
    let (_occupying_listener, address) = bind_loopback();
    let port = address.port();
    for (flags, expected) in [
        (format!("--http-port {port}"), format!("port {port}, for HTTP: ")),
        (format!("--api-listen --api-port {port}"), format!("port {port}, for the sgminer API: ")),
        ("--log-file /".to_owned(), "cannot open the log file /: ".to_owned()),
    ] {
        let log = AditProcess::start(&format!("demo --devices cpu {flags}")).expect_exit_code(1);
        assert!(log.contains(&expected), "{log}");
    }
}

#[test]
fn json_log_writes_statistics_to_stderr_and_the_log_file() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("log");
    let flags = format!("--log-json --status-interval 0.5 --log-file {}", file.display());
    let mut miner = AditProcess::start(&format!("{} {flags}", format_mining_flags(&start_pool())));
    let statistics: Value = miner.wait_for_log_line("\"figures\"").parse().unwrap();
    assert_eq!(statistics["summary"]["algo"], "sha256d");
    miner.send_signal("TERM");
    let log = miner.expect_exit_code(0);
    assert!(log.lines().all(|line| line.parse::<Value>().unwrap()["time"].is_string()));
    assert!(!log.contains(" listening on "), "a port is open without being configured: {log}");
    let file_log = std::fs::read_to_string(file).unwrap();
    assert!(log.lines().all(|line| file_log.contains(line)));
}

//! The binary's log contains no password, even if a pool echoes it.

mod support;

use serde_json::json;
use support::adit_process::AditProcess;
use support::mock_pool_connection::{MockPoolConnection, bind_loopback};

#[test]
fn protocol_dump_redacts_the_password() {
    for (algorithm, method, password) in
        [("sha256d", "mining.authorize", "hun\"ter/2"), ("cn-pico", "login", "Zq")]
    {
        let (listener, address) = bind_loopback();
        let mut miner = AditProcess::start(&format!(
            "-a {algorithm} --devices cpu --threads 1 --debug -P -o {address} -u rig -p {password}"
        ));
        let mut pool = MockPoolConnection::accept(&listener);
        if method == "mining.authorize" {
            let subscription = pool.expect_request("mining.subscribe");
            pool.send_result(&subscription, json!([null, "aa", 4]));
        }
        let login = pool.expect_request(method);
        assert!(login.to_string().contains(&json!(password).to_string()));
        pool.send_message(json!([login]));
        pool.send_message(json!({"method": "client.show_message", "params": [login.clone()]}));
        pool.send_message(json!({"id": login["id"], "error": {"code": 24, "data": login}}));
        miner.wait_for_log_line("refused the login");
        miner.send_signal("TERM");

        let log = miner.expect_exit_code(0);
        let sent = log.lines().find(|line| line.contains(" > ") && line.contains(method));
        assert!(sent.is_some_and(|line| line.contains("\"rig\"") && line.contains("***")), "{log}");
        assert!(log.contains(" < ") && !log.contains("ter/2") && !log.contains("Zq"), "{log}");
    }
}

//! The login forms, and the fallback from each to the next.

use pools::{Event, PoolError};
use serde_json::{Value, json};
use tokio::io::DuplexStream;

use super::{create_job, create_share, submit};
use crate::pool_harness::{PoolHarness, ServerStream, create_config, run_without_events};
use crate::session_harness::{SessionHarness, expect_job};

type Server = ServerStream<DuplexStream>;

/// The requests of each form, in the order of the fallback.
const FORMS: [&[&str]; 4] = [
    &["mining.authorize"],
    &["mining.subscribe", "mining.authorize"],
    &["mining.configure", "mining.subscribe", "mining.authorize"],
    &["login"],
];

/// Accepts a connection, and returns it with the login. The requests must be those of `FORMS[index]`.
async fn receive_login(harness: &mut PoolHarness, index: usize) -> (Server, Value) {
    let mut server = harness.accept_stream().await;
    let mut request = Value::Null;
    for (id, method) in (1..).zip(FORMS[index]) {
        request = run_without_events(&mut harness.pool, server.receive_request(method)).await;
        assert_eq!(request["id"], id);
    }
    (server, request)
}

/// Returns a client whose first `refusal_count` logins have been refused.
async fn create_refused_client(refusal_count: usize) -> PoolHarness {
    let mut config = create_config("pearlhash", "pool.example:1");
    config.rig_id = Some("rig1".to_owned());
    let mut harness = PoolHarness::new(config);
    for index in 0..refusal_count {
        let (mut server, login) = receive_login(&mut harness, index).await;
        server.send_line(json!({"id": login["id"], "error": {"code": 20, "msg": "no"}})).await;
        let error = harness.expect_error().await.0.to_string();
        assert!(error.starts_with("the pool refused the login (") && error.ends_with("): no"));
    }
    harness
}

#[tokio::test(start_paused = true)]
async fn each_form_is_tried_in_turn_and_kept_once_it_yields_a_job() {
    let agent = create_config("pearlhash", "pool.example:1").user_agent;
    let named = json!({
        "wallet": "user", "worker": "rig1", "pass": "x", "password": "x", "agent": agent,
        "type": "v2",
    });
    let cryptonote =
        json!({"login": "user.rig1", "pass": "x", "agent": agent, "algo": ["pearlhash"]});
    let cases = [
        (named.clone(), json!(true), json!({"wallet": "user", "worker": "rig1"})),
        (named, json!(true), json!({"wallet": "user", "worker": "rig1"})),
        (json!(["user.rig1", "x"]), json!(true), json!({"worker": "user.rig1"})),
        (cryptonote, json!({"id": "me", "status": "OK"}), json!({"id": "me"})),
    ];
    for (index, (login_params, result, mut share_params)) in cases.into_iter().enumerate() {
        let mut harness = create_refused_client(index).await;
        let (mut server, login) = receive_login(&mut harness, index).await;
        assert_eq!(login["params"], login_params);
        // The job precedes the login reply, and the other requests get none.
        server.call("mining.notify", create_job(json!({}))).await;
        harness.run_idle(100).await;
        server.send_line(json!({"id": login["id"], "result": result})).await;
        let job = harness.expect_job().await;

        harness.pool.submit(create_share(&job)).unwrap();
        let (event, mut params) =
            harness.join_next_event(server.reply_with_result("mining.submit", json!(true))).await;
        assert!(matches!(event, Event::ShareResult(_, Ok(()))));
        assert!(params.as_object_mut().unwrap().remove("plain_proof").is_some());
        share_params["job_id"] = json!("a");
        assert_eq!(params, share_params);

        for _ in 0..2 {
            drop(server);
            harness.expect_error().await;
            server = receive_login(&mut harness, index).await.0;
        }
    }
    receive_login(&mut create_refused_client(FORMS.len()).await, 0).await;
}

#[tokio::test(start_paused = true)]
async fn form_whose_shares_get_no_reply_is_replaced() {
    let mut harness = create_refused_client(2).await;
    let (mut server, login) = receive_login(&mut harness, 2).await;
    server.send_line(json!({"id": login["id"], "result": true})).await;
    server.call("mining.notify", create_job(json!({}))).await;
    let job = harness.expect_job().await;
    harness.pool.submit(create_share(&job)).unwrap();
    assert!(matches!(harness.expect_error().await, (PoolError::Timeout { .. }, 1)));
    receive_login(&mut harness, 3).await;
}

#[test]
fn login_reply_may_contain_the_first_job() {
    let mut harness = SessionHarness::for_algorithm("pearlhash", |_| {});
    let result = json!({"id": "me", "job": create_job(json!({}))});
    assert_eq!(expect_job(harness.send_line(json!({"id": 1, "result": result}))).name, "a");
    assert_eq!(expect_job(harness.call("job", create_job(json!({"job_id": 2})))).name, "2");
}

#[test]
fn worker_is_sent_where_the_pool_reads_it() {
    for (host, user, rig_id, wallet, worker) in [
        ("pool.example", "W", None, "W", "adit"),
        ("pool.example", "solo:W+X.a", None, "solo:W+X", "a"),
        ("pool.example", "W.a", Some("b"), "W", "b"),
        ("prl.kryptex.network", "W.a", None, "W.a", "a"),
        ("prl.kryptex.network", "W", Some("b"), "W.b", "b"),
        ("prl.kryptex.network", "W/a", Some("b"), "W/a", "b"),
    ] {
        let mut harness = SessionHarness::for_algorithm("pearlhash", |config| {
            config.url = format!("{host}:1").parse().unwrap();
            (config.user, config.rig_id) = (user.to_owned(), rig_id.map(str::to_owned));
        });
        let login = harness.take_sent_messages().remove(0);
        harness.send_line(json!({"id": 1, "result": true})).unwrap();
        let job = expect_job(harness.call("mining.notify", create_job(json!({}))));
        for request in [login, submit(&mut harness, &job)] {
            let params = &request["params"];
            assert_eq!([&params["wallet"], &params["worker"]], [wallet, worker], "{host} {user}");
        }
    }
}

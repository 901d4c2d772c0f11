//! The jobs and shares of a closed connection, and their resumption.

mod pool_harness;

use std::sync::Arc;
use std::time::Duration;

use pool_harness::{PoolHarness, ServerStream, create_config, create_share, run_without_events};
use pools::{DropReason, Event, Job, PoolError};
use serde_json::json;
use tokio::io::{AsyncWriteExt, DuplexStream};

async fn start_mining() -> (PoolHarness, ServerStream<DuplexStream>, Arc<Job>) {
    let mut harness = PoolHarness::new(create_config("sha256d", "eu.pool.example:3333"));
    let mut server = harness.accept_stream().await;
    run_without_events(&mut harness.pool, server.accept_login("aa")).await;
    server.notify("1", 1, true).await;
    let job = harness.expect_job().await;
    (harness, server, job)
}

/// Returns a disconnected client with one held share.
async fn disconnect_with_held_share() -> (PoolHarness, Arc<Job>) {
    let (mut harness, server, job) = start_mining().await;
    drop(server);
    assert!(matches!(harness.expect_error().await, (PoolError::Closed, 0)));
    harness.pool.submit(create_share(&job, 1)).unwrap();
    assert!(
        !job.is_withdrawn()
            && !harness.pool.is_connected()
            && harness.pool.pending_share_count() == 1
    );
    (harness, job)
}

async fn accept_share(harness: &mut PoolHarness, server: &mut ServerStream<DuplexStream>) -> u32 {
    let (event, params) =
        harness.join_next_event(server.reply_with_result("mining.submit", json!(true))).await;
    let Event::ShareResult(share, Ok(())) = event else { panic!("{event:?}") };
    assert_eq!(params[4], format!("{:08x}", share.nonce));
    share.nonce
}

#[tokio::test(start_paused = true)]
async fn held_share_is_sent_after_its_job_is_confirmed() {
    for (id, clean) in [("1", true), ("2", false)] {
        let (mut harness, job) = disconnect_with_held_share().await;
        let mut server = harness.accept_stream().await;
        assert_eq!(
            run_without_events(&mut harness.pool, server.accept_login("aa")).await[1],
            "s-1"
        );
        harness.pool.submit(create_share(&job, 2)).unwrap();
        server.notify(id, 1, clean).await;
        harness.expect_job().await;
        for nonce in [1, 2] {
            assert_eq!(accept_share(&mut harness, &mut server).await, nonce);
        }
        assert!(!job.is_withdrawn() && harness.pool.pending_share_count() == 0);
    }
}

#[tokio::test(start_paused = true)]
async fn held_share_is_dropped_if_the_subscription_or_job_changed() {
    for (extranonce, difficulty, id, parent, clean) in [
        ("bb", 1, "1", 1, false),
        ("bb", 1, "2", 1, false),
        ("aa", 1, "2", 1, true),
        ("aa", 1, "2", 2, false),
        ("aa", 1, "1", 2, false),
        ("aa", 2, "2", 1, false),
    ] {
        let (mut harness, job) = disconnect_with_held_share().await;
        let mut server = harness.accept_stream().await;
        run_without_events(&mut harness.pool, server.accept_login(extranonce)).await;
        server.call("mining.set_difficulty", json!([difficulty])).await;
        server.notify(id, parent, clean).await;
        harness.expect_job().await;
        assert!(matches!(harness.pool.next_event().await, Event::Dropped(_, DropReason::Offline)));
        assert!(job.is_withdrawn() && harness.pool.pending_share_count() == 0);
    }
}

#[tokio::test(start_paused = true)]
async fn share_that_may_have_arrived_is_never_sent_again() {
    let (mut harness, mut server, job) = start_mining().await;
    harness.pool.submit(create_share(&job, 1)).unwrap();
    run_without_events(&mut harness.pool, server.receive_request("mining.submit")).await;
    drop(server);
    harness.pool.submit(create_share(&job, 2)).unwrap();
    assert!(matches!(harness.expect_error().await, (PoolError::Closed, 1)));

    let mut server = harness.accept_stream().await;
    run_without_events(&mut harness.pool, server.accept_login("aa")).await;
    server.notify("1", 1, true).await;
    harness.expect_job().await;
    assert_eq!(accept_share(&mut harness, &mut server).await, 2);
    assert_eq!(harness.pool.pending_share_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn unsent_shares_beyond_the_limit_are_reported_as_dropped() {
    let (mut harness, server, job) = start_mining().await;
    drop(server);
    (0..33).for_each(|nonce| harness.pool.submit(create_share(&job, nonce)).unwrap());
    assert_eq!((harness.expect_error().await.1, harness.pool.pending_share_count()), (0, 33));
    assert!(
        matches!(harness.pool.next_event().await, Event::Dropped(share, _) if share.nonce == 32)
    );
}

#[tokio::test(start_paused = true)]
async fn held_shares_are_limited_and_expire() {
    let (mut harness, job) = disconnect_with_held_share().await;
    let held = 1
        + (2..100).filter(|&nonce| harness.pool.submit(create_share(&job, nonce)).is_ok()).count();
    assert_eq!(held, 32);
    let mut dropped = 0;
    while harness.pool.pending_share_count() > 0 {
        match harness.pool.next_event().await {
            Event::Dropped(_, DropReason::Offline) => dropped += 1,
            Event::Disconnected {
                error: PoolError::Timeout { .. },
                unanswered_share_count: 0,
                ..
            } => {}
            other => panic!("{other:?}"),
        }
    }
    assert!(dropped == held && job.is_withdrawn());
    assert_eq!(harness.pool.submit(create_share(&job, 100)), Err(DropReason::Stale));
}

#[tokio::test(start_paused = true)]
async fn failed_resumption_is_not_requested_again() {
    let (mut harness, _) = disconnect_with_held_share().await;
    drop(harness.accept_stream().await);
    harness.expect_error().await;
    let mut server = harness.accept_stream().await;
    assert_eq!(
        run_without_events(&mut harness.pool, server.accept_login("aa"))
            .await
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test(start_paused = true)]
async fn last_message_needs_no_line_feed() {
    let (mut harness, mut server, job) = start_mining().await;
    harness.pool.submit(create_share(&job, 1)).unwrap();
    let request =
        run_without_events(&mut harness.pool, server.receive_request("mining.submit")).await;
    let result = json!({"id": request["id"], "result": true}).to_string();
    server.0.into_inner().write_all(result.as_bytes()).await.unwrap();
    assert!(matches!(harness.pool.next_event().await, Event::ShareResult(_, Ok(()))));
    assert!(matches!(harness.expect_error().await, (PoolError::Closed, 0)));
}

#[tokio::test(start_paused = true)]
async fn redirection_applies_to_one_connection() {
    let (mut harness, mut server, _) = start_mining().await;
    server.call("client.reconnect", json!(["us.pool.example", "4444"])).await;
    for authority in ["us.pool.example:4444", "eu.pool.example:3333"] {
        harness.expect_error().await;
        assert_eq!(harness.accept().await.0.authority(), authority);
    }
}

#[tokio::test(start_paused = true)]
async fn round_trip_is_that_of_the_latest_share() {
    let (mut harness, mut server, job) = start_mining().await;
    assert_eq!(harness.pool.round_trip(), None);
    harness.pool.submit(create_share(&job, 1)).unwrap();
    harness.run_idle(70).await;
    accept_share(&mut harness, &mut server).await;
    assert_eq!(harness.pool.round_trip(), Some(Duration::from_millis(70)));
}

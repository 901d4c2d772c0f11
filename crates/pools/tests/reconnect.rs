//! The reconnection delay, and timeouts across a suspension of the process.

mod pool_harness;

use std::sync::Arc;
use std::time::Duration;

use pool_harness::{
    PoolHarness, ServerStream, create_config, create_share, run_without_events, suspend,
};
use pools::{Event, Job, PoolError};
use serde_json::json;
use tokio::io::DuplexStream;
use tokio::time::Instant;

fn create_client() -> PoolHarness {
    PoolHarness::new(create_config("sha256d", "pool.example:3333"))
}

async fn start_mining(harness: &mut PoolHarness) -> (ServerStream<DuplexStream>, Arc<Job>) {
    let mut server = harness.accept_stream().await;
    run_without_events(&mut harness.pool, server.accept_login("aa")).await;
    server.notify("1", 1, true).await;
    let job = harness.expect_job().await;
    (server, job)
}

/// Returns the delays, in seconds, after eight connections that the pool closes after
/// `duration_ms`. With a `result`, each connection carries one share.
async fn measure_delays(duration_ms: u64, result: Option<bool>) -> Vec<f64> {
    let (mut harness, mut delays) = (create_client(), Vec::new());
    for nonce in 0..8 {
        let (mut server, job) = start_mining(&mut harness).await;
        if let Some(result) = result {
            harness.pool.submit(create_share(&job, nonce)).unwrap();
            harness.join_next_event(server.reply_with_result("mining.submit", json!(result))).await;
        }
        harness.run_idle(duration_ms).await;
        drop(server);
        let event = harness.pool.next_event().await;
        let Event::Disconnected { retry_in, .. } = event else { panic!("{event:?}") };
        delays.push(retry_in.as_secs_f64());
    }
    delays
}

#[tokio::test(start_paused = true)]
async fn productive_connection_resets_the_delay() {
    assert_eq!(measure_delays(10_000, Some(true)).await, [0.5; 8]);
    assert_eq!(measure_delays(10_000, None).await, [0.5; 8]);
}

#[tokio::test(start_paused = true)]
async fn short_or_unproductive_connections_back_off() {
    assert_eq!(measure_delays(1, Some(true)).await, [0.5, 1.0, 2.0, 4.0, 5.0, 5.0, 5.0, 5.0]);
    let expected = [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 30.0, 30.0];
    assert_eq!(measure_delays(1, None).await, expected);
    assert_eq!(measure_delays(10_000, Some(false)).await, expected);
}

#[tokio::test(start_paused = true)]
async fn share_result_that_arrives_during_a_suspension_is_read() {
    let mut harness = create_client();
    let (mut server, job) = start_mining(&mut harness).await;
    harness.pool.submit(create_share(&job, 1)).unwrap();
    let request =
        run_without_events(&mut harness.pool, server.receive_request("mining.submit")).await;
    server.send_line(json!({"id": request["id"], "result": true})).await;
    suspend(65).await;
    assert!(matches!(harness.pool.next_event().await, Event::ShareResult(_, Ok(()))));
}

#[tokio::test(start_paused = true)]
async fn unanswered_share_times_out_after_20_seconds_of_running_time() {
    let mut harness = create_client();
    let (_server, job) = start_mining(&mut harness).await;
    harness.pool.submit(create_share(&job, 1)).unwrap();
    harness.run_idle(8_500).await;
    suspend(65).await;
    let resumed_at = Instant::now();
    assert!(matches!(harness.expect_error().await, (PoolError::Timeout { .. }, 1)));
    assert!((11..=13).contains(&resumed_at.elapsed().as_secs()));
}

#[tokio::test(start_paused = true)]
async fn jobs_queued_during_a_suspension_pass_the_job_timeout_and_rate_limit() {
    let mut config = create_config("sha256d", "pool.example:3333");
    config.max_job_rate = 2;
    let mut harness = PoolHarness::new(config);
    let (mut server, _) = start_mining(&mut harness).await;
    for index in 0..10 {
        server.notify(&index.to_string(), 2, true).await;
    }
    suspend(Duration::from_hours(8).as_secs()).await;
    for index in 0..10 {
        assert_eq!(harness.expect_job().await.name, index.to_string());
    }
}

#[tokio::test(start_paused = true)]
async fn held_share_survives_a_suspension_during_the_login() {
    let mut harness = create_client();
    let (server, job) = start_mining(&mut harness).await;
    drop(server);
    harness.expect_error().await;
    harness.pool.submit(create_share(&job, 1)).unwrap();
    let mut server = harness.accept_stream().await;
    suspend(65).await;
    run_without_events(&mut harness.pool, server.accept_login("aa")).await;
    server.notify("1", 1, true).await;
    harness.expect_job().await;
    let (event, _) =
        harness.join_next_event(server.reply_with_result("mining.submit", json!(true))).await;
    assert!(matches!(event, Event::ShareResult(_, Ok(()))));
}

//! A harness that connects a [`Pool`] to in-memory streams, with the test as the server.

#![allow(dead_code, reason = "each test binary uses a subset")]

use std::sync::Arc;
use std::time::Duration;

use pools::{Dialer, Event, Job, Pool, PoolConfig, PoolError, PoolUrl, Share};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufStream, DuplexStream};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

const PIPE_BYTES: usize = 1 << 16;

pub fn create_config(algorithm: &str, url: &str) -> PoolConfig {
    let algorithm = registry::find_algorithm(algorithm).unwrap();
    let mut config =
        PoolConfig::new(url.parse().unwrap(), "user", algorithm, registry::get_catalog()).unwrap();
    config.block_directory = None;
    config
}

pub struct PoolHarness {
    pub pool: Pool,
    connections: UnboundedReceiver<(PoolUrl, DuplexStream)>,
}

impl PoolHarness {
    pub fn new(mut config: PoolConfig) -> Self {
        let (sender, connections) = unbounded_channel();
        config.dialer = Some(Dialer::new(move |url| {
            let (local, remote) = tokio::io::duplex(PIPE_BYTES);
            sender.send((url, remote)).unwrap();
            async { Ok(local) }
        }));
        Self { pool: Pool::new(config), connections }
    }

    /// Runs the client, which must emit no event, until it connects.
    pub async fn accept(&mut self) -> (PoolUrl, DuplexStream) {
        run_without_events(&mut self.pool, self.connections.recv()).await.unwrap()
    }

    pub async fn accept_stream(&mut self) -> ServerStream<DuplexStream> {
        ServerStream::new(self.accept().await.1)
    }

    /// Runs the client, which must emit no event, for `milliseconds`.
    pub async fn run_idle(&mut self, milliseconds: u64) {
        run_without_events(&mut self.pool, tokio::time::sleep(Duration::from_millis(milliseconds)))
            .await;
    }

    pub async fn expect_job(&mut self) -> Arc<Job> {
        match self.pool.next_event().await {
            Event::Job(job) => job,
            other => panic!("{other:?}"),
        }
    }

    /// Returns the error of a disconnection, and the number of unanswered shares.
    pub async fn expect_error(&mut self) -> (PoolError, usize) {
        match self.pool.next_event().await {
            Event::Disconnected { error, unanswered_share_count: unanswered, .. } => {
                (error, unanswered)
            }
            other => panic!("{other:?}"),
        }
    }

    /// Returns the next event, while running `server_task` concurrently.
    pub async fn join_next_event<T>(&mut self, server_task: impl Future<Output = T>) -> (Event, T) {
        tokio::join!(self.pool.next_event(), server_task)
    }
}

/// Runs the client concurrently with `step`, during which it must emit no event.
pub async fn run_without_events<T>(pool: &mut Pool, step: impl Future<Output = T>) -> T {
    tokio::select! {
        biased;
        output = step => output,
        event = pool.next_event() => panic!("{event:?}"),
    }
}

/// The server's end of a connection.
pub struct ServerStream<S>(pub BufStream<S>);

impl<S: AsyncRead + AsyncWrite + Unpin> ServerStream<S> {
    pub fn new(stream: S) -> Self {
        Self(BufStream::new(stream))
    }

    pub async fn send_line(&mut self, message: impl std::fmt::Display) {
        self.0.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        self.0.flush().await.unwrap();
    }

    pub async fn call(&mut self, method: &str, params: Value) {
        self.send_line(json!({"method": method, "params": params})).await;
    }

    /// Returns the next request for `method`.
    pub async fn receive_request(&mut self, method: &str) -> Value {
        loop {
            let mut line = String::new();
            self.0.read_line(&mut line).await.unwrap();
            let request: Value = line.parse().unwrap();
            if request["method"] == method {
                return request;
            }
        }
    }

    /// Replies to the next request for `method`, and returns its parameters.
    pub async fn reply_with_result(&mut self, method: &str, result: Value) -> Value {
        let mut request = self.receive_request(method).await;
        self.send_line(json!({"id": request["id"], "result": result})).await;
        request["params"].take()
    }

    /// Accepts a Stratum miner's login, and returns the parameters of its subscription.
    pub async fn accept_login(&mut self, extranonce: &str) -> Value {
        let subscriptions = json!([["mining.set_difficulty", "d"], ["mining.notify", "s-1"]]);
        let params =
            self.reply_with_result("mining.subscribe", json!([subscriptions, extranonce, 4])).await;
        self.reply_with_result("mining.authorize", json!(true)).await;
        params
    }

    pub async fn notify(&mut self, id: &str, parent: u8, clean: bool) {
        let parent = hex::encode([parent; 32]);
        let job = json!([id, parent, "01", "02", [], "20000000", "1d00ffff", "6b38a1f0", clean]);
        self.call("mining.notify", job).await;
    }
}

/// Returns a share whose digest meets any target.
pub fn create_share(job: &Arc<Job>, nonce: u32) -> Share {
    Share {
        job: Arc::clone(job),
        roll: 0,
        nonce,
        digest: [0; 32],
        proof: Vec::new(),
        device_index: 0,
    }
}

/// Advances the clock while no client is polled, as SIGSTOP does.
pub async fn suspend(seconds: u64) {
    tokio::time::advance(Duration::from_secs(seconds)).await;
}

//! A mock pool behind a simulated network that cuts connections, and delays, reorders and drops
//! messages.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use adit_core::{Algorithm, CoinbaseHash};
use fastrand::Rng;
use pools::{Dialer, Password, PoolConfig};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::defective_pools::Defect;
use crate::share_validator::ShareValidator;

/// Large enough that no write blocks.
const PIPE_BYTES: usize = 1 << 20;
const NEVER: Duration = Duration::from_secs(1 << 20);

#[derive(Clone, Copy, Debug)]
pub enum PoolFault {
    /// The connection closes after this many more bytes from the client.
    CutUpstream(usize),
    /// The connection closes after this many more bytes to the client.
    CutDownstream(usize),
    /// Each later message is delayed by up to this time, so replies are reordered.
    Delay(Duration),
    /// The connection stays open, and delivers nothing.
    Stall,
    Restart {
        downtime: Duration,
        can_resume: bool,
    },
}

/// One connection's history.
#[derive(Default)]
pub struct Connection {
    pub subscription: u32,
    pub login_time: Option<Instant>,
    /// When a fault first affected it.
    pub fault_time: Option<Instant>,
    /// When the client closed it.
    pub close_time: Option<Instant>,
    is_stalled: bool,
    read_buffer: Vec<u8>,
    /// Keyed by delivery time and sequence number. The flag marks a reply that accepts a share.
    send_queue: BTreeMap<(Instant, usize), (String, bool)>,
    message_count: usize,
    last_notification_time: Option<Instant>,
    waker: Arc<Notify>,
}

pub struct Server {
    pub validator: ShareValidator,
    pub connections: Vec<Connection>,
    pub defect: Option<Defect>,
    /// The share acceptances that were written completely, even if their newline was cut off.
    pub sent_acceptance_count: u64,
    rng: Rng,
    latency: Duration,
    upstream_byte_limit: Option<usize>,
    downstream_byte_limit: Option<usize>,
    down_until: Instant,
}

#[derive(Clone)]
pub struct MockPool {
    server: Arc<Mutex<Server>>,
    pool_index: usize,
    algorithm: Algorithm,
}

impl MockPool {
    pub fn new(pool_index: usize, algorithm: &str, seed: u64) -> Self {
        let algorithm = registry::find_algorithm(algorithm).unwrap();
        let server = Server {
            validator: ShareValidator::new(pool_index, algorithm),
            connections: Vec::new(),
            defect: None,
            sent_acceptance_count: 0,
            rng: Rng::with_seed(seed),
            latency: Duration::ZERO,
            upstream_byte_limit: None,
            downstream_byte_limit: None,
            down_until: Instant::now(),
        };
        Self { server: Arc::new(Mutex::new(server)), pool_index, algorithm }
    }

    pub fn lock_server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    /// No socket is opened for its address.
    pub fn create_config(&self) -> PoolConfig {
        let url = format!("127.0.0.1:{}", self.pool_index + 1).parse().unwrap();
        let mut config =
            PoolConfig::new(url, "user", self.algorithm, registry::get_catalog()).unwrap();
        (config.difficulty_factor, config.coinbase_hash) = (1.0, CoinbaseHash::Sha256d);
        config.password = Password::new("hunter2");
        let pool = self.clone();
        config.dialer = Some(Dialer::new(move |_| std::future::ready(pool.accept())));
        config
    }

    pub fn send_job(&self, hashes_per_share: u32, clean: bool) {
        let mut server = self.lock_server();
        server.validator.add_job(hashes_per_share, clean);
        (0..server.connections.len()).for_each(|index| server.notify_job(index));
    }

    pub fn inject_fault(&self, fault: PoolFault) {
        let (server, now) = (&mut *self.lock_server(), Instant::now());
        match fault {
            PoolFault::CutUpstream(bytes) => server.upstream_byte_limit = Some(bytes),
            PoolFault::CutDownstream(bytes) => server.downstream_byte_limit = Some(bytes),
            PoolFault::Delay(latency) => server.latency = latency,
            PoolFault::Stall | PoolFault::Restart { .. } => {
                for connection in server
                    .connections
                    .iter_mut()
                    .filter(|connection| connection.close_time.is_none())
                {
                    connection.is_stalled = matches!(fault, PoolFault::Stall);
                    connection.fault_time.get_or_insert(now);
                    connection.waker.notify_one();
                }
            }
        }
        if let PoolFault::Restart { downtime, can_resume } = fault {
            server.down_until = now + downtime;
            if !can_resume {
                server.validator.expire_subscriptions();
            }
        }
    }

    pub fn clear_faults(&self) {
        let mut server = self.lock_server();
        (server.upstream_byte_limit, server.downstream_byte_limit) = (None, None);
        (server.latency, server.down_until) = (Duration::ZERO, Instant::now());
    }

    fn accept(&self) -> std::io::Result<DuplexStream> {
        let mut server = self.lock_server();
        if Instant::now() < server.down_until {
            return Err(ErrorKind::ConnectionRefused.into());
        }
        let (server_stream, client_stream) = duplex(PIPE_BYTES);
        tokio::spawn(self.clone().serve(server.connections.len(), server_stream));
        server.connections.push(Connection::default());
        Ok(client_stream)
    }

    async fn serve(self, index: usize, mut stream: DuplexStream) {
        let waker = Arc::clone(&self.lock_server().connections[index].waker);
        let mut buffer = [0; 1024];
        loop {
            let (bytes, should_close, due_time) = self.lock_server().flush(index);
            if !bytes.is_empty() && stream.write_all(&bytes).await.is_err() {
                break;
            }
            if should_close {
                stream.shutdown().await.unwrap();
            }
            tokio::select! {
                read = stream.read(&mut buffer) => match read.unwrap() {
                    0 => break,
                    count => self.lock_server().receive(index, &buffer[..count]),
                },
                () = waker.notified() => {}
                () = sleep_until(due_time) => {}
            }
        }
        self.lock_server().connections[index].close_time = Some(Instant::now());
    }
}

impl Server {
    /// Returns the bytes that are due, whether the stream ends after them, and the next delivery
    /// time.
    fn flush(&mut self, index: usize) -> (Vec<u8>, bool, Instant) {
        let (connection, now, mut bytes) =
            (&mut self.connections[index], Instant::now(), Vec::new());
        while connection.fault_time.is_none()
            && let Some(next) =
                connection.send_queue.first_entry().filter(|next| next.key().0 <= now)
        {
            let (text, is_acceptance) = next.remove();
            let delivered = truncate_at_limit(
                &mut self.downstream_byte_limit,
                text.as_bytes(),
                &mut connection.fault_time,
            );
            self.sent_acceptance_count +=
                u64::from(is_acceptance && delivered.len() >= text.trim_end().len());
            bytes.extend(delivered);
        }
        let due_time =
            connection.send_queue.keys().next().filter(|_| connection.fault_time.is_none());
        (
            bytes,
            connection.fault_time.is_some() && !connection.is_stalled,
            due_time.map_or(now + NEVER, |&(due_time, _)| due_time),
        )
    }

    fn receive(&mut self, index: usize, bytes: &[u8]) {
        let connection = &mut self.connections[index];
        if connection.fault_time.is_some() {
            return;
        }
        connection.read_buffer.extend(truncate_at_limit(
            &mut self.upstream_byte_limit,
            bytes,
            &mut connection.fault_time,
        ));
        while let Some(end) =
            self.connections[index].read_buffer.iter().position(|&byte| byte == b'\n')
        {
            let request: Vec<u8> = self.connections[index].read_buffer.drain(..=end).collect();
            self.handle_request(index, &serde_json::from_slice(&request).unwrap());
        }
    }

    fn handle_request(&mut self, index: usize, request: &Value) {
        let (connection, params) = (&mut self.connections[index], &request["params"]);
        let method = request["method"].as_str().unwrap();
        let result = match method {
            "mining.subscribe" => {
                let result;
                (connection.subscription, result) = self.validator.subscribe(params);
                result
            }
            "mining.authorize" => {
                connection.login_time = Some(Instant::now());
                self.notify_job(index);
                json!(true)
            }
            "mining.submit" => {
                match (self.validator.validate_share(connection.subscription, params), self.defect)
                {
                    (_, Some(Defect::IgnoresShares)) => return,
                    (_, Some(Defect::ClosesOnShare)) => {
                        connection.fault_time.get_or_insert_with(Instant::now);
                        return;
                    }
                    (is_valid, defect) => json!(is_valid && defect != Some(Defect::RejectsShares)),
                }
            }
            _ => return,
        };
        let is_acceptance = method == "mining.submit" && result == true;
        let due_time = self.sample_delivery_time();
        let reply = format!("{}\n", json!({"id": request["id"], "result": result}));
        self.connections[index].enqueue_message(due_time, reply, is_acceptance);
    }

    /// Job notifications are never reordered.
    fn notify_job(&mut self, index: usize) {
        let delivery_time = self.sample_delivery_time();
        let connection = &mut self.connections[index];
        if connection.login_time.is_some() && connection.close_time.is_none() {
            let due_time = connection
                .last_notification_time
                .map_or(delivery_time, |last| last.max(delivery_time));
            connection.last_notification_time = Some(due_time);
            connection.enqueue_message(due_time, self.validator.format_notification(), false);
        }
    }

    fn sample_delivery_time(&mut self) -> Instant {
        Instant::now() + self.latency.mul_f64(self.rng.f64())
    }
}

impl Connection {
    fn enqueue_message(&mut self, due_time: Instant, text: String, is_acceptance: bool) {
        self.message_count += 1;
        self.send_queue.insert((due_time, self.message_count), (text, is_acceptance));
        self.waker.notify_one();
    }
}

/// Returns the prefix of `bytes` that fits `byte_limit`. Exceeding the limit clears it and sets
/// `fault_time`.
fn truncate_at_limit<'a>(
    byte_limit: &mut Option<usize>,
    bytes: &'a [u8],
    fault_time: &mut Option<Instant>,
) -> &'a [u8] {
    let Some(limit) = *byte_limit else { return bytes };
    *byte_limit = limit.checked_sub(bytes.len());
    if byte_limit.is_none() {
        *fault_time = Some(Instant::now());
    }
    &bytes[..limit.min(bytes.len())]
}

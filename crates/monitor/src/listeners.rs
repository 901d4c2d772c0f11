//! The TCP listeners of the APIs, and the server thread.

use std::collections::VecDeque;
use std::io;
use std::net::{self, IpAddr};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use engine::Stats;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tracing::{debug, info, warn};

use crate::context::MonitorContext;
use crate::http::{self, HttpSettings};
use crate::sgminer::{self, SgminerSettings};
use crate::{log, xmrig};

/// The limit per listener. At the limit, a new connection evicts the oldest, so that idle clients
/// cannot deny service to others.
const MAX_CONNECTION_COUNT: usize = 64;
/// The maximum lifetime of a connection.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
/// The maximum wait at shutdown for pending responses, such as the reply to `quit`.
const SHUTDOWN_GRACE_PERIOD: Duration = Duration::from_millis(250);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Binding failed: the port is in use, or the address is not local.
#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {host}, port {port}, for {service}")]
pub struct BindError {
    service: &'static str,
    host: String,
    port: u16,
    source: io::Error,
}

/// Listeners that are bound but not yet accepting connections.
pub struct Listeners {
    sgminer: Option<(net::TcpListener, SgminerSettings)>,
    http: Option<(net::TcpListener, HttpSettings)>,
}

impl Listeners {
    /// Binds a listener for each API whose settings are `Some`, and logs its address.
    pub fn bind(
        sgminer: Option<SgminerSettings>,
        http: Option<HttpSettings>,
    ) -> Result<Self, BindError> {
        let mut listeners = Self { sgminer: None, http: None };
        if let Some(settings) = sgminer {
            let (listener, address) =
                bind_listener("the sgminer API", settings.get_listen_address(), settings.port)?;
            info!("sgminer API listening on {address}");
            listeners.sgminer = Some((listener, settings));
        }
        if let Some(settings) = http {
            let (listener, address) = bind_listener("HTTP", &settings.host, settings.port)?;
            info!("web page, XMRig API and /metrics listening on http://{address}");
            if !address.ip().is_loopback() && settings.token.is_none() {
                warn!(
                    "http://{address} is readable without authentication; set --http-access-token"
                );
            }
            listeners.http = Some((listener, settings));
        }
        Ok(listeners)
    }

    /// Spawns the thread that serves the listeners and records the hashrate history until the
    /// engine stops. With `log_statistics`, it also logs all statistics once per status interval.
    pub fn spawn_server(
        self,
        context: Arc<MonitorContext>,
        log_statistics: bool,
    ) -> io::Result<ServerThread> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (mut sgminer, mut http) = {
            let _runtime_guard = runtime.enter();
            (
                self.sgminer.map(ActiveListener::new).transpose()?,
                self.http.map(ActiveListener::new).transpose()?,
            )
        };
        let server = async move {
            let mut last_log_time = Duration::ZERO;
            let on_snapshot = |stats: &Stats| {
                if log_statistics
                    && stats.elapsed - last_log_time >= context.identity.status_interval
                {
                    last_log_time = stats.elapsed;
                    let history = context.copy_history(stats);
                    log::log_statistics(&xmrig::build_log_document(
                        stats,
                        &context.identity,
                        &history,
                    ));
                }
            };
            let is_allowed = SgminerSettings::is_peer_allowed;
            tokio::select! {
                () = context.record_snapshots(on_snapshot) => {}
                () = accept_connections(&mut sgminer, &context, is_allowed, sgminer::serve_connection) => {}
                () = accept_connections(&mut http, &context, |_, _| true, http::serve_connection) => {}
            }
            let connections = sgminer.into_iter().flat_map(|listener| listener.connections);
            let connections =
                connections.chain(http.into_iter().flat_map(|listener| listener.connections));
            let pending_responses = async {
                for connection in connections {
                    let _aborted = connection.await;
                }
            };
            let _timed_out = timeout(SHUTDOWN_GRACE_PERIOD, pending_responses).await;
        };
        let builder = thread::Builder::new().name("monitor".to_owned());
        builder.spawn(move || runtime.block_on(server)).map(ServerThread)
    }
}

/// The thread that serves the listeners.
pub struct ServerThread(thread::JoinHandle<()>);

impl ServerThread {
    /// Waits for the thread to send its pending responses and exit. The engine must have stopped.
    pub fn join(self) {
        let _panic_already_logged = self.0.join();
    }
}

fn bind_listener(
    service: &'static str,
    host: &str,
    port: u16,
) -> Result<(net::TcpListener, net::SocketAddr), BindError> {
    let result = net::TcpListener::bind((host.trim_matches(['[', ']']), port));
    result
        .and_then(|listener| listener.local_addr().map(|address| (listener, address)))
        .map_err(|source| BindError { service, host: host.to_owned(), port, source })
}

struct ActiveListener<S> {
    listener: TcpListener,
    settings: Arc<S>,
    /// Oldest first.
    connections: VecDeque<JoinHandle<()>>,
}

impl<S> ActiveListener<S> {
    fn new((listener, settings): (net::TcpListener, S)) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        Ok(Self { listener, settings: Arc::new(settings), connections: VecDeque::new() })
    }
}

/// Never returns.
async fn accept_connections<S, F: Future<Output = io::Result<()>> + Send + 'static>(
    listener: &mut Option<ActiveListener<S>>,
    context: &Arc<MonitorContext>,
    is_peer_allowed: fn(&S, IpAddr) -> bool,
    serve_connection: fn(TcpStream, Arc<S>, Arc<MonitorContext>) -> F,
) {
    let Some(ActiveListener { listener, settings, connections }) = listener else {
        return std::future::pending().await;
    };
    loop {
        let stream = match listener.accept().await {
            Ok((stream, peer)) if is_peer_allowed(settings, peer.ip()) => stream,
            Ok((_, peer)) => {
                debug!("rejected API client {peer}: not in the allow list");
                continue;
            }
            Err(error) => {
                debug!("cannot accept an API connection: {error}");
                sleep(ACCEPT_RETRY_DELAY).await;
                continue;
            }
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() >= MAX_CONNECTION_COUNT {
            connections.pop_front().inspect(JoinHandle::abort);
        }
        let connection = timeout(
            CONNECTION_TIMEOUT,
            serve_connection(stream, settings.clone(), context.clone()),
        );
        connections.push_back(tokio::spawn(async {
            if let Err(error) = connection.await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                debug!("API connection failed: {error}");
            }
        }));
        // Yield, so that a burst of connections does not evict tasks that have not been polled yet.
        tokio::task::yield_now().await;
    }
}

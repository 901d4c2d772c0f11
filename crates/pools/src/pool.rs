//! The client of one pool or node, with reconnection and protocol detection.

use std::net::IpAddr;
use std::time::Duration;

use crate::backoff::Backoff;
use crate::client::{ConnectionInfo, PoolClient};
use crate::clock::now;
use crate::config::dialer::BoxFuture;
use crate::config::pool_config::PoolConfig;
use crate::config::protocol_selection::{Dialect, ProtocolKind, select_dialect};
use crate::error::PoolError;
use crate::event::{DropReason, Event};
use crate::job::Share;
use crate::port_probe::diagnose_port;
use crate::protocol_detector::{NextAttempt, ProtocolDetector};
use crate::protocols::create_protocol;
use crate::rejection_diagnostics::RejectionDiagnostics;
use crate::solo::node::Node;

enum Peer {
    Pool(Box<PoolClient>),
    Node(Box<Node>),
}

impl Peer {
    fn new(config: &PoolConfig, protocol: ProtocolKind, delay: Duration) -> Self {
        match protocol {
            ProtocolKind::Pool(dialect) => Self::Pool(Box::new(PoolClient::new(
                config,
                create_protocol(dialect, config),
                delay,
            ))),
            ProtocolKind::Node(api) => Self::Node(Box::new(Node::new(config, api, delay))),
        }
    }

    fn connection_info(&self) -> Option<ConnectionInfo> {
        match self {
            Self::Pool(client) => client.connection_info(),
            Self::Node(node) => node.connection_info(),
        }
    }

    fn is_protocol_confirmed(&self) -> bool {
        match self {
            Self::Pool(client) => client.is_protocol_confirmed(),
            Self::Node(node) => node.connection_info().is_some(),
        }
    }
}

/// A client of one pool or node. It does I/O only during [`Self::next_event`], and dropping it
/// closes the connection.
///
/// Each share that [`Self::submit`] accepts ends in exactly one [`Event::ShareResult`] or
/// [`Event::Dropped`], or is counted in one [`Event::Disconnected`].
pub struct Pool {
    config: PoolConfig,
    peer: Peer,
    /// The protocol of `peer`.
    protocol: ProtocolKind,
    /// `None` once the peer has confirmed a protocol.
    detector: Option<ProtocolDetector>,
    /// While this runs, `peer` does not connect.
    port_probe: Option<BoxFuture<'static, Option<&'static str>>>,
    backoff: Backoff,
    diagnostics: RejectionDiagnostics,
    /// Returned by the next [`Self::next_event`].
    notice: Option<String>,
}

impl Pool {
    /// Creates a client, which connects during the first [`Self::next_event`].
    pub fn new(config: PoolConfig) -> Self {
        let detector = ProtocolDetector::new(&config);
        let protocol = detector.get_protocol();
        Self {
            peer: Peer::new(&config, protocol, Duration::ZERO),
            protocol,
            detector: Some(detector),
            port_probe: None,
            backoff: Backoff::default(),
            diagnostics: RejectionDiagnostics::new(&config, protocol),
            notice: None,
            config,
        }
    }

    /// Waits for the next event. Cancel-safe.
    pub async fn next_event(&mut self) -> Event {
        let event = loop {
            if let Some(event) = self.run_peer().await {
                break event;
            }
        };
        self.backoff.record_event(&event);
        if let Event::ShareResult(share, result) = &event {
            self.notice =
                self.diagnostics.record_result(share.difficulty(), share.job.difficulty, result);
        }
        event
    }

    /// Sends `share`, or holds it while a closed connection may still be resumed. A node's block
    /// is written to disk, and resubmitted until the node returns a result.
    pub fn submit(&mut self, share: Share) -> Result<(), DropReason> {
        match &mut self.peer {
            Peer::Pool(client) => client.submit(share),
            Peer::Node(node) => node.submit(share),
        }
    }

    /// Requests a share difficulty for the current connection.
    pub fn suggest_difficulty(&mut self, difficulty: f64) {
        if let Peer::Pool(client) = &mut self.peer {
            client.suggest_difficulty(difficulty);
        }
    }

    /// The number of submitted shares, sent or held, whose outcome has not been reported.
    pub fn pending_share_count(&self) -> usize {
        match &self.peer {
            Peer::Pool(client) => client.pending_share_count(),
            Peer::Node(node) => node.pending_share_count(),
        }
    }

    /// Whether a connection is open, or a node has returned a job since its last error.
    pub fn is_connected(&self) -> bool {
        self.peer.connection_info().is_some()
    }

    /// Whether its connections are encrypted.
    pub fn uses_tls(&self) -> bool {
        self.config.uses_tls()
    }

    /// The peer's IP address, or `None` if disconnected or behind a proxy.
    pub fn peer_ip(&self) -> Option<IpAddr> {
        self.peer.connection_info()?.ip
    }

    /// The round-trip time of this connection's latest share.
    pub fn round_trip(&self) -> Option<Duration> {
        match &self.peer {
            Peer::Pool(client) => client.round_trip(),
            Peer::Node(node) => node.round_trip(),
        }
    }

    /// Returns the likely cause of the recent rejections, which [`Event::Notice`] repeats only rarely.
    pub fn diagnose_rejections(&self) -> Option<String> {
        self.diagnostics.diagnose_rejections()
    }

    /// Writes the scratchpad to its cache file, if the protocol has one.
    pub async fn save_scratchpad(&mut self) {
        if let Peer::Pool(client) = &mut self.peer {
            client.save_state().await;
        }
    }

    /// Returns `None` if a connection failed and a probe follows it.
    async fn run_peer(&mut self) -> Option<Event> {
        if let Some(notice) = self.notice.take() {
            return Some(Event::Notice(notice));
        }
        if let (Some(probe), Some(detector)) = (&mut self.port_probe, &mut self.detector) {
            let error = detector.record_port_diagnosis(probe.await);
            let protocol = detector.get_protocol();
            self.port_probe = None;
            return Some(self.reconnect(error, Some(protocol)));
        }
        let outcome = match &mut self.peer {
            Peer::Pool(client) => client.next_event().await,
            Peer::Node(node) => node.next_event().await,
        };
        self.confirm_protocol(matches!(outcome, Ok(Event::Job(_))));
        outcome.map_or_else(|error| self.recover(error), Some)
    }

    /// Ends the detection if the peer has confirmed the protocol. A probe also needs a job.
    fn confirm_protocol(&mut self, has_job: bool) {
        let Some(detector) = &self.detector else { return };
        match detector.get_replaced_protocol() {
            None if self.peer.is_protocol_confirmed() => {}
            Some(configured) if has_job => {
                self.notice = Some(format!("the pool speaks {}, not {configured}", self.protocol));
            }
            _ => return,
        }
        self.detector = None;
    }

    fn recover(&mut self, error: PoolError) -> Option<Event> {
        let dialect = match (&error, &mut self.detector) {
            (PoolError::DetectedAlgorithm(algorithm), _) => {
                self.config.set_algorithm(*algorithm);
                select_dialect(&self.config)
            }
            (PoolError::RequiresLogin, _) => Dialect::CryptoNote,
            (PoolError::Redirected { .. }, _) | (_, None) => {
                return Some(self.reconnect(error, None));
            }
            (_, Some(detector)) => {
                let attempt = detector.record_failure(error, self.peer.connection_info().is_some());
                let protocol = detector.get_protocol();
                return self.start_attempt(attempt, protocol);
            }
        };
        self.detector = None;
        Some(self.reconnect(error, Some(ProtocolKind::Pool(dialect))))
    }

    fn start_attempt(&mut self, attempt: NextAttempt, protocol: ProtocolKind) -> Option<Event> {
        let notice = match attempt {
            NextAttempt::EndRound(error) => {
                return Some(
                    self.reconnect(error, (protocol != self.protocol).then_some(protocol)),
                );
            }
            NextAttempt::Connect { notice } => notice,
            NextAttempt::ProbePort => {
                self.port_probe = Some(Box::pin(diagnose_port(self.config.clone())));
                None
            }
        };
        self.replace_peer(protocol, Duration::ZERO);
        notice.map(Event::Notice)
    }

    /// Schedules the next connection after `error`. With a `new_protocol`, no state carries over.
    fn reconnect(&mut self, error: PoolError, new_protocol: Option<ProtocolKind>) -> Event {
        let connection_info = self.peer.connection_info();
        let duration =
            connection_info.map_or(Duration::ZERO, |connection_info| now() - connection_info.since);
        let delay = self.backoff.compute_delay(duration, &error);
        let (url, mut retry_in) = match &error {
            PoolError::Redirected { url, wait } => (url, delay.max(*wait)),
            _ => (&self.config.url, delay),
        };
        let mut unanswered_share_count = 0;
        match (new_protocol, &mut self.peer) {
            (Some(protocol), _) => {
                unanswered_share_count = self.pending_share_count();
                self.replace_peer(protocol, retry_in);
            }
            (_, Peer::Pool(client)) => {
                unanswered_share_count = client.reconnect(&error, url, retry_in);
            }
            (_, Peer::Node(node)) => retry_in = node.delay_retry(retry_in),
        }
        Event::Disconnected { error, unanswered_share_count, retry_in }
    }

    fn replace_peer(&mut self, protocol: ProtocolKind, delay: Duration) {
        (self.peer, self.protocol) = (Peer::new(&self.config, protocol, delay), protocol);
        self.diagnostics = RejectionDiagnostics::new(&self.config, protocol);
    }
}

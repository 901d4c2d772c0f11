//! Successive connections to one pool, and the state that is carried from each to the next.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use tokio::time::sleep_until;

use crate::clock::{SuspensionDetector, now};
use crate::config::dialer::BoxFuture;
use crate::config::pool_config::PoolConfig;
use crate::config::url::PoolUrl;
use crate::error::PoolError;
use crate::event::{DropReason, Event};
use crate::job::Share;
use crate::resume_state::{ClosedSession, ResumeState};
use crate::session::{Protocol, Session};
use crate::transport::connection::Connection;
use crate::transport::dial::dial;
use crate::transport::tcp::ConnectedStream;

enum ConnectionState {
    Connecting(BoxFuture<'static, Result<ConnectedStream, PoolError>>),
    /// Connected, and waiting for [`Protocol::load_state`], on which the login may depend.
    Loading(Option<ConnectedStream>),
    Open(Box<Connection>, ConnectionInfo),
}

impl ConnectionState {
    fn connect_after(delay: Duration, config: &PoolConfig, url: &PoolUrl) -> Self {
        let (config, url, start_time) = (config.clone(), url.clone(), now() + delay);
        Self::Connecting(Box::pin(async move {
            sleep_until(start_time.into()).await;
            dial(&config, &url).await
        }))
    }

    fn session(&self) -> Option<&dyn Session> {
        let Self::Open(connection, _) = self else { return None };
        Some(&*connection.session)
    }
}

/// The start time and peer address of an established connection.
#[derive(Clone, Copy)]
pub(crate) struct ConnectionInfo {
    pub since: Instant,
    pub ip: Option<IpAddr>,
}

pub(crate) struct PoolClient {
    config: PoolConfig,
    protocol: Box<dyn Protocol>,
    state: ConnectionState,
    /// Set between two connections. The next session takes it.
    resume_state: Option<ResumeState>,
    /// Held shares that can no longer be sent, until they are reported.
    dropped_shares: Vec<Share>,
    /// Measures only while there is a `resume_state`, whose deadline it postpones.
    suspension_detector: SuspensionDetector,
}

impl PoolClient {
    pub fn new(config: &PoolConfig, protocol: Box<dyn Protocol>, delay: Duration) -> Self {
        Self {
            config: config.clone(),
            protocol,
            state: ConnectionState::connect_after(delay, config, &config.url),
            resume_state: None,

            dropped_shares: Vec::new(),
            suspension_detector: SuspensionDetector::new(),
        }
    }

    /// After an error, call [`Self::reconnect`]. Cancel-safe.
    pub async fn next_event(&mut self) -> Result<Event, PoolError> {
        loop {
            if let Some(share) = self.dropped_shares.pop() {
                return Ok(Event::Dropped(share, DropReason::Offline));
            }
            let suspension = self.suspension_detector.measure_suspension();
            let Some(resume_state) = self.resume_state_mut() else {
                return self.drive_connection().await;
            };
            resume_state.deadline += suspension.unwrap_or_default();
            let deadline = resume_state.deadline;
            if now() >= deadline {
                self.dropped_shares =
                    self.resume_state_mut().take().map(|state| state.shares).unwrap_or_default();
                continue;
            }
            tokio::select! {
                biased;
                () = sleep_until(self.suspension_detector.limit_deadline(deadline)) => {}
                event = self.drive_connection() => return event,
            }
        }
    }

    /// Closes the connection, and connects to `url` after `delay`. Returns the number of shares
    /// that will never get a result.
    pub fn reconnect(&mut self, error: &PoolError, url: &PoolUrl, delay: Duration) -> usize {
        let next = ConnectionState::connect_after(delay, &self.config, url);
        let ConnectionState::Open(connection, _) = std::mem::replace(&mut self.state, next) else {
            return 0;
        };
        let session = connection.session;
        self.protocol.on_disconnect(&*session, error);
        let ClosedSession { resume_state, dropped_shares, unanswered_share_count } =
            session.close(now());
        (self.resume_state, self.suspension_detector) = (resume_state, SuspensionDetector::new());
        self.dropped_shares.extend(dropped_shares);
        unanswered_share_count
    }

    pub fn submit(&mut self, share: Share) -> Result<(), DropReason> {
        match (&mut self.state, &mut self.resume_state) {
            (ConnectionState::Open(connection, _), _) => connection.session.submit(share, now()),
            (_, Some(resume_state)) => resume_state.hold_share(share),
            (_, None) => Err(DropReason::Offline),
        }
    }

    pub fn suggest_difficulty(&mut self, difficulty: f64) {
        if let ConnectionState::Open(connection, _) = &mut self.state {
            connection.session.suggest_difficulty(difficulty);
        }
    }

    pub fn pending_share_count(&self) -> usize {
        let held_count =
            self.resume_state.as_ref().map_or(0, |resume_state| resume_state.shares.len());
        held_count
            + self.dropped_shares.len()
            + self.state.session().map_or(0, Session::pending_share_count)
    }

    pub fn connection_info(&self) -> Option<ConnectionInfo> {
        let ConnectionState::Open(_, connection_info) = self.state else { return None };
        Some(connection_info)
    }

    pub fn round_trip(&self) -> Option<Duration> {
        self.state.session()?.round_trip()
    }

    /// Whether the pool has confirmed the protocol on this connection.
    pub fn is_protocol_confirmed(&self) -> bool {
        self.state.session().is_some_and(Session::is_protocol_confirmed)
    }

    pub async fn save_state(&mut self) {
        self.protocol.save_state(self.state.session()).await;
    }

    fn resume_state_mut(&mut self) -> &mut Option<ResumeState> {
        match &mut self.state {
            ConnectionState::Open(connection, _) => connection.session.resume_state_mut(),
            _ => &mut self.resume_state,
        }
    }

    async fn drive_connection(&mut self) -> Result<Event, PoolError> {
        loop {
            match &mut self.state {
                ConnectionState::Connecting(future) => {
                    self.state = ConnectionState::Loading(Some(future.await?))
                }
                ConnectionState::Loading(connected) => {
                    self.protocol.load_state().await;
                    let ConnectedStream { stream, ip } =
                        connected.take().ok_or(PoolError::Closed)?;
                    let (config, resume_state) = (self.config.clone(), self.resume_state.take());
                    let session = self.protocol.open_session(config, resume_state, now());
                    let connection = Box::new(Connection::new(session, stream));
                    self.state =
                        ConnectionState::Open(connection, ConnectionInfo { since: now(), ip });
                }
                ConnectionState::Open(connection, _) => {
                    let event = connection.next_event().await?;
                    self.protocol.on_event(&*connection.session, &event);
                    return Ok(event);
                }
            }
        }
    }
}

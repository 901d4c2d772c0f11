//! Selects the protocol of each connection attempt, until the peer confirms one.
//!
//! A round tries each protocol that the settings allow. If the failures suggest that the pool
//! speaks none of them, a round also probes the other dialects, and then the port.

use std::io::ErrorKind;

use crate::config::pool_config::PoolConfig;
use crate::config::protocol_selection::{ProtocolKind, list_probe_dialects, select_protocols};
use crate::error::PoolError;

/// The number of failed rounds between two with probes.
const PROBE_INTERVAL_ROUNDS: u32 = 16;
/// How pools reject a request of another dialect.
const UNKNOWN_METHOD_PHRASES: [&str; 4] =
    ["method", "not supported", "unsupported", "not subscribed"];

/// What follows a failed connection. [`ProtocolDetector::get_protocol`] returns the next protocol.
pub(crate) enum NextAttempt {
    /// Connect at once, and log the notice if there is one.
    Connect { notice: Option<String> },
    /// Run the port probe, and pass its result to [`ProtocolDetector::record_port_diagnosis`].
    ProbePort,
    /// Report the error, and start the next round after a delay.
    EndRound(PoolError),
}

/// How strongly an error suggests that the pool speaks another dialect.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    None,
    /// A pool that is down or overloaded causes the error too.
    Weak,
    Strong,
}

pub(crate) struct ProtocolDetector {
    /// The protocols that the settings allow, followed by the probes.
    protocols: Vec<ProtocolKind>,
    configured_count: usize,
    /// The index of the current attempt's protocol.
    index: usize,
    can_probe_port: bool,
    /// The number of rounds that ended with evidence of another dialect.
    suspect_round_count: u32,
    /// The error of the last configured protocol, while probes run.
    configured_error: Option<PoolError>,
    /// The finding of the latest probes, which replaces the errors of later rounds.
    diagnosis: Option<String>,
}

impl ProtocolDetector {
    pub fn new(config: &PoolConfig) -> Self {
        let (first, second) = select_protocols(config);
        let mut protocols: Vec<_> = [first].into_iter().chain(second).collect();
        let configured_count = protocols.len();
        let probes = list_probe_dialects(config).iter().copied().map(ProtocolKind::Pool);
        protocols.extend(probes.filter(|&probe| probe != first && Some(probe) != second));
        Self {
            protocols,
            configured_count,
            index: 0,
            can_probe_port: !config.url.is_http(),
            suspect_round_count: 0,
            configured_error: None,
            diagnosis: None,
        }
    }

    pub fn get_protocol(&self) -> ProtocolKind {
        self.protocols[self.index]
    }

    /// Returns the configured protocol that the current attempt replaces, if it is a probe.
    pub fn get_replaced_protocol(&self) -> Option<ProtocolKind> {
        (self.index >= self.configured_count).then(|| self.protocols[0])
    }

    /// Records the `error` of the current attempt, which may have failed before it `was_connected`.
    pub fn record_failure(&mut self, error: PoolError, was_connected: bool) -> NextAttempt {
        let failed = self.get_protocol();
        if !was_connected {
            return NextAttempt::EndRound(self.end_round(error));
        }
        if self.index + 1 < self.configured_count {
            self.index += 1;
            let notice = format!("{failed}: {error}; trying {}", self.get_protocol());
            return NextAttempt::Connect { notice: Some(notice) };
        }
        if let Some(configured) = self.get_replaced_protocol() {
            tracing::debug!("the {failed} probe failed: {error}");
            self.diagnosis = describe_probe_finding(configured, failed, error);
        } else if self.is_probe_due(weigh_evidence(&error)) {
            (self.configured_error, self.diagnosis) = (Some(error), None);
        } else {
            return NextAttempt::EndRound(self.end_round(error));
        }

        if self.diagnosis.is_none() && self.index + 1 < self.protocols.len() {
            self.index += 1;
            return NextAttempt::Connect { notice: None };
        }
        let is_closed = self.configured_error.as_ref().is_some_and(is_closed_by_peer);
        if self.diagnosis.is_none() && self.can_probe_port && is_closed {
            return NextAttempt::ProbePort;
        }
        NextAttempt::EndRound(self.end_probes())
    }

    /// Ends the round with the result of the port probe, and returns its error.
    pub fn record_port_diagnosis(&mut self, diagnosis: Option<&str>) -> PoolError {
        self.diagnosis = diagnosis.map(str::to_owned);
        self.end_probes()
    }

    /// Weak evidence must repeat, so that one dropped connection delays no failover.
    fn is_probe_due(&mut self, evidence: Evidence) -> bool {
        let due_remainder = match evidence {
            Evidence::None => return false,
            Evidence::Weak => 1,
            Evidence::Strong => 0,
        };
        let round_index = self.suspect_round_count;
        self.suspect_round_count = round_index.wrapping_add(1);
        round_index % PROBE_INTERVAL_ROUNDS == due_remainder
    }

    fn end_probes(&mut self) -> PoolError {
        let error = self.configured_error.take().unwrap_or(PoolError::Closed);
        self.end_round(error)
    }

    fn end_round(&mut self, error: PoolError) -> PoolError {
        (self.index, self.configured_error) = (0, None);
        match &self.diagnosis {
            Some(diagnosis) if weigh_evidence(&error) != Evidence::None => {
                PoolError::WrongSetting(diagnosis.clone())
            }
            _ => error,
        }
    }
}

fn weigh_evidence(error: &PoolError) -> Evidence {
    let is_unknown_method = |reason: &str| {
        let reason = reason.to_lowercase();
        UNKNOWN_METHOD_PHRASES.iter().any(|phrase| reason.contains(phrase))
    };
    match error {
        PoolError::Refused { reason, .. } if is_unknown_method(reason) => Evidence::Strong,
        PoolError::Malformed { what: "subscription" | "login reply", .. } => Evidence::Strong,
        PoolError::Refused { what: "the subscription", .. } | PoolError::Timeout { .. } => {
            Evidence::Weak
        }
        _ if is_closed_by_peer(error) => Evidence::Weak,
        _ => Evidence::None,
    }
}

fn is_closed_by_peer(error: &PoolError) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
    match error {
        PoolError::Io(error) => {
            matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset)
        }
        _ => matches!(error, PoolError::Closed | PoolError::ClosedWithoutData),
    }
}

/// Returns a diagnosis if the `error` of a probe shows that the pool understood it.
fn describe_probe_finding(
    configured: ProtocolKind,
    probe: ProtocolKind,
    error: PoolError,
) -> Option<String> {
    match error {
        PoolError::WrongSetting(diagnosis) => Some(diagnosis),
        PoolError::Refused { .. } | PoolError::UnsupportedAlgorithm(_)
            if weigh_evidence(&error) == Evidence::None =>
        {
            Some(format!("{configured} failed, and in {probe} {error}; check -a"))
        }
        _ => None,
    }
}

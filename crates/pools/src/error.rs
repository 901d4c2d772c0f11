//! The errors that end a connection.

use std::io;
use std::time::Duration;

use adit_core::{Algorithm, AlgorithmError};

use crate::config::fingerprint::Fingerprint;
use crate::config::url::PoolUrl;

/// The error that ended a connection.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum PoolError {
    #[error("cannot connect: {0}")]
    Connect(io::Error),
    #[error("cannot connect through the proxy: {0}")]
    Proxy(io::Error),
    #[error("the TLS handshake failed: {0}")]
    Tls(String),
    #[error(
        "this port does not speak TLS; Adit never falls back to plain TCP, so use the pool's TLS \
         port, or stratum+tcp:// without --tls"
    )]
    TlsUnsupported,
    #[error(
        "the certificate is not trusted: {reason}. If it is the pool's own, add \
         --tls-fingerprint {fingerprint} after its -o, or --tls-no-verify to accept any \
         certificate from this pool"
    )]
    UntrustedCertificate { reason: String, fingerprint: Fingerprint },
    #[error("the certificate is not the pinned one; its fingerprint is {0}")]
    FingerprintMismatch(Fingerprint),
    #[error("connection I/O error: {0}")]
    Io(#[from] io::Error),
    #[error("the pool closed the connection")]
    Closed,
    #[error(
        "the pool closed the connection without sending data; for a TLS port add --tls, for \
         monerod's add --daemon, and otherwise check -a"
    )]
    ClosedWithoutData,
    #[error("this is not a plain Stratum port: it speaks {0}")]
    WrongProtocol(&'static str),
    /// The message names the setting that does not match the pool.
    #[error("{0}")]
    WrongSetting(String),
    #[error("the pool's jobs are for {0}, so Adit mines that instead; -a {0} avoids this step")]
    DetectedAlgorithm(Algorithm),
    #[error("the pool selects the algorithm at a CryptoNote login, so Adit uses that instead")]
    RequiresLogin,
    #[error("the pool sent a line of more than {max_bytes} bytes")]
    LineTooLong { max_bytes: usize },
    #[error("the pool exceeded the limit of {limit} {what}")]
    LimitExceeded { limit: usize, what: &'static str },
    #[error("the pool sent a malformed {what}: {problem}")]
    Malformed { what: &'static str, problem: String },
    #[error("the pool refused {what}: {reason}")]
    Refused { what: &'static str, reason: String },
    #[error("the pool sent no {what} for {} s", timeout.as_secs())]
    Timeout { what: &'static str, timeout: Duration },
    #[error("the pool wants {0}, which Adit cannot mine over this protocol")]
    UnsupportedAlgorithm(String),
    #[error("cannot mine for this pool: {0}")]
    Incompatible(String),
    #[error("cannot allocate the pool's scratchpad: {0}")]
    ScratchpadAllocation(AlgorithmError),
    #[error("the node does not accept the payout address: {0}")]
    InvalidPayoutAddress(String),
    #[error("the node {0}")]
    Node(String),
    #[error("cannot read the node's cookie file: {0}")]
    Cookie(io::Error),
    #[error("the pool no longer recognizes the subscription")]
    Unsubscribed,
    #[error("the pool requested a reconnection to {url}")]
    Redirected { url: PoolUrl, wait: Duration },
}

impl PoolError {
    /// Whether the pool refused the user or password, or the node refused the payout address.
    pub fn is_login_refusal(&self) -> bool {
        matches!(self, Self::Refused { what, .. } if what.starts_with("the login"))
            || matches!(self, Self::InvalidPayoutAddress(_))
    }
}

/// Returns a function that wraps a parse error of the message part `what`.
pub(crate) fn malformed<E: ToString>(what: &'static str) -> impl Fn(E) -> PoolError {
    move |problem| PoolError::Malformed { what, problem: problem.to_string() }
}

//! Clients of pools and nodes.
//!
//! A [`session::Session`] implements a protocol as a state machine over bytes and does no I/O.
//! `transport` opens streams and moves a session's bytes over them. A [`Pool`] selects the protocol
//! and reconnects indefinitely. It also represents a node (`solo`), whose shares are blocks.

mod backoff;
mod boxed_session;
mod client;
mod clock;
pub mod codec;
mod config;
mod error;
mod event;
mod job;
mod json;
mod pool;
mod port_probe;
mod protocol_detector;
mod protocols;
mod rate_limiter;
mod redaction;
mod rejection_diagnostics;
mod resume_state;
pub mod session;
mod solo;
mod transport;

pub use boxed_session::BoxedSession;
pub use config::dialer::Dialer;
pub use config::error::ConfigError;
pub use config::fingerprint::Fingerprint;
pub use config::pool_config::{PoolConfig, coinbase_hash_name, parse_coinbase_hash};
pub use config::proxy::Proxy;
pub use config::switching::AlgorithmSwitching;
pub use config::url::PoolUrl;
pub use config::url_login::UrlLogin;
pub use error::PoolError;
pub use event::{DownloadProgress, DropReason, Event, Rejection, RejectionKind};
pub use job::{Job, Share};
pub use pool::Pool;
pub use protocols::boolberry::cache::default_scratchpad_cache;
pub use redaction::Password;

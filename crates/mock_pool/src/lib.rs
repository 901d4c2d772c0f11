//! A pool on loopback, for `adit demo` and for tests. It validates every share and pays nothing.

mod chain;
mod cryptonote;
mod epic;
mod ethash;
mod handler;
mod job_history;
mod pearl;
mod quantus;
mod server;
mod settings;
mod stratum_v1;

pub use server::{start, start_changing_seeds, start_with_settings};
pub use settings::{AcceptedShare, PoolSettings, ShareObserver};

//! Monitoring front ends: the log, a terminal dashboard, a web page, and the sgminer, XMRig and
//! Prometheus APIs.
//!
//! All except the log render the same statistics snapshot from the engine. They run on dedicated
//! threads, so that a slow client or terminal never blocks a device or a pool connection.

mod add_pool;
mod context;
mod dashboard;
mod day_history;
mod derived_stats;
mod earning;
mod escape;
mod history;
mod http;
mod identity;
mod listeners;
mod log;
mod metrics;
mod mutex;
mod page;
mod sgminer;
mod tables;
mod terminal_mode;
#[cfg(test)]
mod test_fixtures;
mod xmrig;

pub use context::MonitorContext;
pub use dashboard::Dashboard;
pub use http::HttpSettings;
pub use listeners::{BindError, Listeners, ServerThread};
pub use log::{Log, LogFormat};
pub use sgminer::{AllowList, SgminerSettings};

//! The rig's names, and the other values that are constant during a run.

use std::time::Duration;

use adit_core::Catalog;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The values that are constant during a run.
pub struct Identity {
    pub host_name: String,
    pub worker_id: String,
    pub status_interval: Duration,
    /// The algorithms that this build supports.
    pub catalog: Catalog,
}

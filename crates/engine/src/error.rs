//! The errors that end a run.

use std::time::Duration;

/// Why mining cannot continue. A run ends when every mining group has such an error, and returns
/// that of the first group.
#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    /// Every device is retired or supports no pool's work. The log has the reasons.
    #[error("no device is left to mine with")]
    NoDeviceLeft,
    /// [`Settings::give_up_after`](crate::Settings::give_up_after) has elapsed.
    #[error("giving up: no pool has yielded work or accepted shares for {} s", .0.as_secs_f64())]
    NoPool(Duration),
    /// A node rejects the payout address, so its blocks would pay nobody. No other pool is left.
    #[error("{url} does not accept the payout address: {reason}")]
    PayoutRejected {
        /// The node's URL.
        url: String,
        /// The node's error message.
        reason: String,
    },
}

//! The settings of algorithm switching, in which a pool selects the most profitable algorithm from
//! the hashrates that the login reports.

use std::time::Duration;

use adit_core::Algorithm;

/// How a pool may switch algorithms.
#[derive(Clone, Debug, Default)]
pub struct AlgorithmSwitching {
    /// `None` enables it for MoneroOcean's hosts, unless the user named an algorithm.
    pub is_enabled: Option<bool>,
    /// Hashes per second. The calibration adds the missing algorithms; zero excludes one.
    pub hashrates: Vec<(Algorithm, f64)>,
    /// The minimum time between two switches, sent as `algo-min-time`.
    pub min_interval: Option<Duration>,
    /// Whether to ignore the cached calibration.
    pub recalibrate: bool,
}

//! The settings with which the engine starts.

use std::sync::Arc;
use std::time::Duration;

use devices::sensors::{Sensors, SystemSensors};
use devices::{PhysicalDevice, WorkerConfig};
use pools::PoolConfig;

/// A mining group: a set of devices, and the pools among which they fail over.
pub struct GroupSettings {
    /// In order of priority. Workers are created for the first pool before there is a job.
    pub pools: Vec<PoolSettings>,
    /// No device may belong to another group too. Devices are compared by their labels.
    pub devices: Vec<Arc<dyn PhysicalDevice>>,
}

impl GroupSettings {
    /// Accepts [`PoolSettings`], or a [`PoolConfig`] for a pool that uses every device as it is.
    pub fn new(
        pools: impl IntoIterator<Item = impl Into<PoolSettings>>,
        devices: Vec<Arc<dyn PhysicalDevice>>,
    ) -> Self {
        Self { pools: pools.into_iter().map(Into::into).collect(), devices }
    }
}

/// A pool, and how each device of its group mines for it.
#[derive(Clone)]
pub struct PoolSettings {
    /// The pool's address, login and algorithm.
    pub config: PoolConfig,
    /// In the order of [`GroupSettings::devices`]. `None` excludes a device, and a device past the
    /// end uses the launch sizes with which it was opened.
    ///
    /// A device keeps its worker across a pool switch if the algorithm and this value stay equal.
    pub worker_configs: Vec<Option<WorkerConfig>>,
}

impl From<PoolConfig> for PoolSettings {
    fn from(config: PoolConfig) -> Self {
        Self { config, worker_configs: Vec::new() }
    }
}

/// How a group selects its active pool. Every strategy skips pools that are down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// The first pool that works, with failback to an earlier one once that is stable.
    #[default]
    Failover,
    /// The same pool until it fails, then the next.
    RoundRobin,
    /// The next pool after each period of this length.
    Rotate(Duration),
    /// Time slices for all pools, in proportion to their quotas.
    Quota,
}

/// When a pool counts as yielding nothing, and is suspended.
#[derive(Clone, Copy, Debug)]
pub struct YieldPolicy {
    /// The time without hashing, or with only failed shares, that suspends a pool.
    pub timeout: Duration,
    /// The minimum number of consecutive rejected, stale or lost shares that suspends a pool.
    pub failed_share_limit: u32,
}

impl Default for YieldPolicy {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), failed_share_limit: 8 }
    }
}

/// When a device counts as hung, and how often it is restarted.
#[derive(Clone, Copy, Debug)]
pub struct Watchdog {
    /// The minimum hang timeout. The timeout grows with the typical launch duration.
    pub min_hang_timeout: Duration,
    /// The timeout for progress in a kernel or dataset build. It is doubled after a device failure.
    pub build_timeout: Duration,
    /// The delay before the first restart. It doubles with each consecutive failure.
    pub initial_restart_delay: Duration,
    /// A device that fails after this many consecutive restarts is retired.
    pub max_restarts: u32,
    /// The hashing time that resets the count of consecutive restarts.
    pub recovery_time: Duration,
}

impl Default for Watchdog {
    fn default() -> Self {
        Self {
            min_hang_timeout: Duration::from_secs(60),
            build_timeout: Duration::from_secs(5 * 60),
            initial_restart_delay: Duration::from_secs(1),
            max_restarts: 5,
            recovery_time: Duration::from_secs(10 * 60),
        }
    }
}

/// The temperatures at which a device pauses and resumes, in degrees Celsius.
#[derive(Clone, Debug)]
pub struct TemperatureLimits {
    /// For devices without a value in `device_cutoffs`. Infinity disables the limit.
    pub cutoff: f64,
    /// By flat device index.
    pub device_cutoffs: Vec<Option<f64>>,
    /// How far below its cutoff a device resumes.
    pub hysteresis: f64,
}

impl TemperatureLimits {
    pub(crate) fn get_cutoff(&self, device_index: usize) -> f64 {
        self.device_cutoffs.get(device_index).copied().flatten().unwrap_or(self.cutoff)
    }
}

impl Default for TemperatureLimits {
    fn default() -> Self {
        Self { cutoff: 90.0, device_cutoffs: Vec::new(), hysteresis: 10.0 }
    }
}

/// The settings that all mining groups share. By default the run has no limit.
#[derive(Clone)]
pub struct Settings {
    /// How each group selects its active pool.
    pub strategy: Strategy,
    /// How long a pool that has failed must stay up before it replaces a working one.
    pub failback_delay: Duration,
    /// When a pool is suspended.
    pub yield_policy: YieldPolicy,
    /// Ends the run when no pool of any group has yielded work or accepted shares for this long.
    pub give_up_after: Option<Duration>,
    /// Hang detection and restarts of devices.
    pub watchdog: Watchdog,
    /// When devices pause to cool.
    pub temperature: TemperatureLimits,
    /// The source of temperature and power readings.
    pub sensors: Arc<dyn Sensors>,
    /// The interval of the periodic checks of limits and devices. It delays no job or share.
    pub tick_interval: Duration,
    /// The time between status lines.
    pub status_interval: Duration,
    /// Asks the pool for the difficulty that gives one share per this interval.
    pub share_interval: Option<Duration>,
    /// Ends the run at exactly this many accepted shares, of all groups together.
    pub share_limit: Option<u64>,
    /// Ends the run this long after its start.
    pub time_limit: Option<Duration>,
    /// Ends the run this long after the first nonces are hashed.
    pub mining_time_limit: Option<Duration>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            strategy: Strategy::default(),
            failback_delay: Duration::from_secs(60),
            yield_policy: YieldPolicy::default(),
            give_up_after: None,
            watchdog: Watchdog::default(),
            temperature: TemperatureLimits::default(),
            sensors: Arc::new(SystemSensors::default()),
            tick_interval: Duration::from_millis(200),
            status_interval: Duration::from_secs(15),
            share_interval: None,
            share_limit: None,
            time_limit: None,
            mining_time_limit: None,
        }
    }
}

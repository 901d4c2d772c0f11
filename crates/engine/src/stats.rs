//! The statistics snapshot. It contains no password.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use adit_core::Algorithm;
use devices::opencl::{self, PciAddress};
use devices::sensors::Readings;

use crate::settings::Strategy;
use crate::units::Hashrate;

/// The statistics of a run. An index into `groups`, `devices` or `pools` never changes.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// The time since the start.
    pub elapsed: Duration,
    /// Whether [`Command::Pause`](crate::Command::Pause) is in effect.
    pub paused: bool,
    /// How each group selects its active pool.
    pub strategy: Strategy,
    /// The mining groups, in the order given.
    pub groups: Vec<GroupStats>,
    /// The devices of all groups, in the order given.
    pub devices: Vec<DeviceStats>,
    /// The pools of all groups, in the order given or added.
    pub pools: Vec<PoolStats>,
}

impl Stats {
    /// Returns the share counts of all pools together.
    pub fn sum_shares(&self) -> ShareCounts {
        self.pools.iter().map(|pool| pool.shares).sum()
    }

    /// Returns the share counts of a group's pools.
    pub fn sum_group_shares(&self, group_index: usize) -> ShareCounts {
        self.list_pools(group_index).map(|pool| pool.shares).sum()
    }

    /// Returns a group's hashrates: for each window, the sum over the devices that have a value.
    /// There is no total over groups, since they may mine different algorithms.
    pub fn sum_hashrates(&self, group_index: usize) -> Hashrates {
        let sum_window = |select_window: fn(&Hashrates) -> Option<Hashrate>| {
            let values = self.list_devices(group_index).filter_map(|d| select_window(&d.hashrates));
            values.reduce(|sum, hashrate| Hashrate(sum.0 + hashrate.0))
        };
        Hashrates {
            five_seconds: sum_window(|hashrates| hashrates.five_seconds),
            ten_seconds: sum_window(|hashrates| hashrates.ten_seconds),
            one_minute: sum_window(|hashrates| hashrates.one_minute),
            fifteen_minutes: sum_window(|hashrates| hashrates.fifteen_minutes),
            recent: sum_window(|hashrates| hashrates.recent),
            average: sum_window(|hashrates| hashrates.average),
        }
    }

    /// Returns the devices of a group.
    pub fn list_devices(&self, group_index: usize) -> impl Iterator<Item = &DeviceStats> {
        self.devices.iter().filter(move |device| device.group_index == group_index)
    }

    /// Returns the pools of a group, including removed ones.
    pub fn list_pools(&self, group_index: usize) -> impl Iterator<Item = &PoolStats> {
        self.pools.iter().filter(move |pool| pool.group_index == group_index)
    }

    /// Returns the pool for which a group mines.
    pub fn find_active_pool(&self, group_index: usize) -> Option<&PoolStats> {
        self.list_pools(group_index).find(|pool| pool.active)
    }
}

/// One mining group. [`Stats::sum_hashrates`] returns its hashrates.
#[derive(Clone, Debug, Default)]
pub struct GroupStats {
    /// The algorithm of the group's workers, and of all its hashrates.
    pub algorithm: Option<Algorithm>,
}

/// Hashrates over several windows, idle time included. Each is `None` until its window has
/// elapsed, and again after a change of algorithm.
///
/// Every hashrate and hash count is in the unit of the algorithm's pools: nonces, multiplied by
/// [`Solver::get_hashes_per_nonce`](adit_core::Solver::get_hashes_per_nonce).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "the names are the windows")]
pub struct Hashrates {
    pub five_seconds: Option<Hashrate>,
    pub ten_seconds: Option<Hashrate>,
    pub one_minute: Option<Hashrate>,
    pub fifteen_minutes: Option<Hashrate>,
    /// Over the status interval, or as much of it as has elapsed.
    pub recent: Option<Hashrate>,
    /// Since the first batch of this algorithm.
    pub average: Option<Hashrate>,
}

/// The state of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceState {
    /// Building kernels or a dataset, or running the known-answer test.
    Preparing,
    /// Hashing.
    Mining,
    /// Waiting for a job.
    Idle,
    /// Idle because it cannot hash the current work, or the active pool excludes it.
    WorkUnsupported,
    /// The whole run is paused.
    Paused,
    /// Disabled by a command.
    Disabled,
    /// Paused at its temperature limit.
    Cooling,
    /// Failed, and waiting for its restart.
    Restarting,
    /// Failed after the maximum number of consecutive restarts.
    Retired,
    /// The run has ended.
    Stopped,
}

/// These strings are label values of the metrics, and must not change.
impl fmt::Display for DeviceState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Preparing => "preparing",
            Self::Mining => "mining",
            Self::Idle => "idle",
            Self::WorkUnsupported => "sitting out",
            Self::Paused => "paused",
            Self::Disabled => "disabled",
            Self::Cooling => "cooling",
            Self::Restarting => "restarting",
            Self::Retired => "retired",
            Self::Stopped => "stopped",
        })
    }
}

/// An error of a device or pool.
#[derive(Clone, Debug)]
pub struct ErrorRecord {
    /// When it first occurred.
    pub first_time: SystemTime,
    /// When it last occurred.
    pub time: SystemTime,
    /// The number of occurrences.
    pub count: u64,
    /// The latest error message, safe to log.
    pub message: String,
}

impl ErrorRecord {
    pub(crate) fn new(message: String) -> Self {
        let time = SystemTime::now();
        Self { first_time: time, time, count: 1, message }
    }
}

/// One device. Each solution in `solution_count` is also in exactly one of `shares`,
/// `invalid_solution_count`, `above_target_count` and `dropped_solution_count`.
#[derive(Clone, Debug)]
pub struct DeviceStats {
    /// The index of its group in [`Stats::groups`].
    pub group_index: usize,
    /// Its short name in the log, such as `gpu0`.
    pub label: String,
    /// The vendor's model name.
    pub name: String,
    /// Its PCI address, if known.
    pub pci_address: Option<PciAddress>,
    /// Its OpenCL type and limits. `None` for the CPU.
    pub opencl: Option<Arc<opencl::DeviceInfo>>,
    /// Its OpenCL settings for the active pool. `None` for the CPU.
    pub opencl_settings: Option<opencl::Settings>,
    /// Its current state.
    pub state: DeviceState,
    /// False after [`Command::DisableDevice`](crate::Command::DisableDevice).
    pub enabled: bool,
    /// Its hashrates for its group's algorithm.
    pub hashrates: Hashrates,
    /// Its hashes since its group last changed the algorithm.
    pub hash_count: u128,
    /// Its sensor readings. Those older than ten seconds are omitted.
    pub sensors: Readings,
    /// The number of solutions that it has reported.
    pub solution_count: u64,
    /// The outcomes of its shares. `pending` includes solutions that await verification.
    pub shares: ShareCounts,
    /// Solutions that failed verification on the CPU (hardware errors).
    pub invalid_solution_count: u64,
    /// Solutions that meet the 32-bit threshold that devices compare, but not the full target.
    pub above_target_count: u64,
    /// Solutions that arrived faster than they could be verified and submitted.
    pub dropped_solution_count: u64,
    /// When a pool last accepted one of its shares.
    pub last_share_time: Option<SystemTime>,
    /// The number of its restarts.
    pub restart_count: u64,
    /// Its latest failure.
    pub last_error: Option<ErrorRecord>,
}

impl DeviceStats {
    /// Returns its recent hashrate divided by its power.
    pub fn compute_hashes_per_joule(&self) -> Option<f64> {
        Some(self.hashrates.recent?.0 / self.sensors.watts.filter(|&watts| watts > 0.0)?)
    }
}

/// The state of a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolState {
    /// Not needed, and not connected.
    Standby,
    /// Connecting, or downloading its scratchpad.
    Connecting,
    /// It has sent a job that is still valid.
    Alive,
    /// It has failed, is suspended for yielding nothing, or no device can hash its work.
    Down,
    /// Disabled by a command.
    Disabled,
    /// Removed by a command.
    Removed,
}

/// Why a pool yields nothing at present.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolFailure {
    /// The category.
    pub kind: PoolFailureKind,
    /// The error message, safe to log.
    pub message: String,
}

/// The category of a [`PoolFailure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolFailureKind {
    /// Its connection has failed, and it has sent no job since.
    Down,
    /// It refuses the user, the password or the payout address.
    LoginRefused,
    /// It has rejected several shares in a row.
    SharesRejected,
    /// Several shares in a row were stale, unanswered or rejected.
    NoAcceptedShare,
    /// No device hashes its jobs.
    UnusableJobs,
}

/// One pool. Difficulties are in the pool's own units. Its hash counts and its sums and lists of
/// difficulties restart when its `algorithm` changes.
#[derive(Clone, Debug)]
pub struct PoolStats {
    /// The index of its group in [`Stats::groups`].
    pub group_index: usize,
    /// Its configured address.
    pub url: String,
    /// The user or wallet.
    pub user: String,
    /// The algorithm of its latest job, or else the configured one.
    pub algorithm: Algorithm,
    /// Its current state.
    pub state: PoolState,
    /// Whether its group mines for it.
    pub active: bool,
    /// Its rank within its group. 0 is the highest priority.
    pub priority: usize,
    /// Its weight under [`Strategy::Quota`].
    pub quota: u32,
    /// The number of jobs that it has sent.
    pub job_count: u64,
    /// The outcomes of the shares for those jobs.
    pub shares: ShareCounts,
    /// The sum of the job difficulties of its accepted shares.
    pub accepted_difficulty: f64,
    /// The sum of the job difficulties of its rejected shares.
    pub rejected_difficulty: f64,
    /// The hashes that devices have computed for it.
    pub hash_count: u128,
    /// The expected number of hashes for its accepted shares, which gives the effective hashrate.
    pub effective_hash_count: f64,
    /// The number of shares in `effective_hash_count`.
    pub effective_share_count: u64,
    /// The difficulty of its current job.
    pub difficulty: Option<f64>,
    /// When it last accepted a share.
    pub last_share_time: Option<SystemTime>,
    /// The job difficulty of that share.
    pub last_share_difficulty: Option<f64>,
    /// The ten highest difficulties that accepted shares have reached, in descending order.
    pub best_difficulties: Vec<f64>,
    /// Whether its connections use TLS.
    pub tls: bool,
    /// The peer address of its connection, unless a proxy hides that.
    pub ip: Option<IpAddr>,
    /// The response time of the latest share on this connection.
    pub round_trip_time: Option<Duration>,
    /// The time since the first job of its current connection.
    pub uptime: Option<Duration>,
    /// The number of connections that have ended or been refused.
    pub failure_count: u64,
    /// Why it yields nothing, until it recovers.
    pub failure: Option<PoolFailure>,
    /// The likely cause of its recent rejections, as in the log.
    pub diagnosis: Option<String>,
    /// Its last ten distinct failures and rejections, ordered by their last occurrence.
    pub errors: Vec<ErrorRecord>,
}

impl PoolStats {
    /// Sets `algorithm`, and clears the values that are in the previous algorithm's units.
    pub(crate) fn restart_for_algorithm(&mut self, algorithm: Algorithm) {
        self.algorithm = algorithm;
        (self.accepted_difficulty, self.rejected_difficulty) = (0.0, 0.0);
        (self.effective_hash_count, self.effective_share_count) = (0.0, 0);
        self.last_share_difficulty = None;
        self.best_difficulties.clear();
    }
}

/// The number of shares with each outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShareCounts {
    /// Accepted by the pool.
    pub accepted: u64,
    /// Rejected by the pool.
    pub rejected: u64,
    /// Not submitted, because the pool had withdrawn the job.
    pub stale: u64,
    /// Not submitted or not answered, because the connection or the run ended.
    pub lost: u64,
    /// Queued, or awaiting the pool's response.
    pub pending: u64,
    /// The accepted shares that meet the network target.
    pub blocks: u64,
}

/// The final state of a share.
#[derive(Clone, Copy)]
pub(crate) enum ShareOutcome {
    Accepted { is_block: bool },
    Rejected,
    Stale,
    Lost,
}

impl ShareCounts {
    /// Moves one share from `pending` to the count of `outcome`.
    pub(crate) fn record_outcome(&mut self, outcome: ShareOutcome) {
        self.pending -= 1;
        self.blocks += u64::from(matches!(outcome, ShareOutcome::Accepted { is_block: true }));
        *match outcome {
            ShareOutcome::Accepted { .. } => &mut self.accepted,
            ShareOutcome::Rejected => &mut self.rejected,
            ShareOutcome::Stale => &mut self.stale,
            ShareOutcome::Lost => &mut self.lost,
        } += 1;
    }
}

impl std::iter::Sum for ShareCounts {
    fn sum<I: Iterator<Item = Self>>(iterator: I) -> Self {
        iterator.fold(Self::default(), |sum, counts| Self {
            accepted: sum.accepted + counts.accepted,
            rejected: sum.rejected + counts.rejected,
            stale: sum.stale + counts.stale,
            lost: sum.lost + counts.lost,
            pending: sum.pending + counts.pending,
            blocks: sum.blocks + counts.blocks,
        })
    }
}

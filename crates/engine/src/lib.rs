//! Dispatches jobs to devices and submits their shares to pools.
//!
//! One task, the supervisor, runs any number of mining groups. A group has its own pools, pool
//! scheduler, work dispatcher, devices and hashrate, so a failover in one group affects no other.
//!
//! Each device has a worker thread that takes nonce ranges from the dispatcher's nonce allocator, a
//! second thread that verifies its solutions on the CPU, and a third that reads its sensors. Every
//! queue between them is bounded, and the supervisor never blocks on a thread. When the algorithm
//! or a device's `WorkerConfig` changes, the device drops its worker and creates a new one.

mod clock;
mod control;
mod device_supervisor;
mod dispatcher;
mod download_progress;
mod error;
mod fair_select;
mod group_log;
mod log_limiter;
mod mining_group;
mod pool_errors;
mod pool_supervisor;
mod scheduler;
mod settings;
mod stats;
mod status_log;
mod supervisor;
mod sync;
mod units;
mod yield_monitor;

pub use control::{Command, CommandError, Control};
pub use error::EngineError;
pub use settings::{
    GroupSettings, PoolSettings, Settings, Strategy, TemperatureLimits, Watchdog, YieldPolicy,
};
pub use stats::{
    DeviceState, DeviceStats, ErrorRecord, GroupStats, Hashrates, PoolFailure, PoolFailureKind,
    PoolState, PoolStats, ShareCounts, Stats,
};
pub use supervisor::Engine;
pub use units::{Difficulty, Efficiency, Hashrate};

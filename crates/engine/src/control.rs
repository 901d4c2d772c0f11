//! The handle through which other tasks read the statistics and send commands.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};

use crate::settings::PoolSettings;
use crate::stats::Stats;

/// Devices and pools are addressed by their flat indices in [`Stats`], which never change.
pub enum Command {
    /// Only publishes a snapshot.
    Refresh,
    /// Pauses all devices. The pools stay connected.
    Pause,
    /// Ends a pause.
    Resume,
    /// Enables a device, restarts it if it is retired, and retries work that it did not support.
    EnableDevice(usize),
    /// Stops giving work to a device.
    DisableDevice(usize),
    /// Enables a pool and gives it the highest priority in its group. Except under
    /// [`Strategy::Quota`](crate::Strategy::Quota), it becomes active as soon as it has a job.
    SwitchToPool(usize),
    /// Enables a pool, and ends its suspension.
    EnablePool(usize),
    /// Disables a pool. It is disconnected once its pending shares are answered.
    DisablePool(usize),
    /// Adds a pool with the lowest priority in its group, and the highest flat index.
    AddPool {
        /// The index of the group in [`Stats::groups`].
        group_index: usize,
        /// The new pool.
        pool: Box<PoolSettings>,
    },
    /// Disables a pool permanently. Its counts stay in the statistics.
    RemovePool(usize),
    /// Ends the run.
    Stop,
}

/// Why a command had no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum CommandError {
    #[error("there is no mining group {0}")]
    NoSuchGroup(usize),
    #[error("there is no device {0}")]
    NoSuchDevice(usize),
    #[error("there is no pool {0}")]
    NoSuchPool(usize),
    /// No other pool of the same group is enabled.
    #[error("that is the last enabled pool")]
    LastEnabledPool,
    #[error("the run has ended")]
    EngineStopped,
}

pub(crate) type Request = (Command, oneshot::Sender<Result<Arc<Stats>, CommandError>>);

/// A handle to a running engine. The engine never blocks on the holder of a handle.
#[derive(Clone)]
pub struct Control {
    request_sender: mpsc::Sender<Request>,
    // Not exposed, because a borrow of its value would block the publisher.
    snapshot_receiver: watch::Receiver<Arc<Stats>>,
}

impl Control {
    pub(crate) fn new(
        request_sender: mpsc::Sender<Request>,
        snapshot_receiver: watch::Receiver<Arc<Stats>>,
    ) -> Self {
        Self { request_sender, snapshot_receiver }
    }

    /// Returns the latest snapshot, at most about a second old. After the run, the final one.
    pub fn get_stats(&self) -> Arc<Stats> {
        Arc::clone(&self.snapshot_receiver.borrow())
    }

    /// Waits for a snapshot that this method has not yet returned. `None` after the final one.
    pub async fn wait_for_stats(&mut self) -> Option<Arc<Stats>> {
        self.snapshot_receiver.changed().await.ok()?;
        Some(Arc::clone(&self.snapshot_receiver.borrow_and_update()))
    }

    /// Executes `command`, and returns the snapshot from just after it.
    pub async fn send_command(&self, command: Command) -> Result<Arc<Stats>, CommandError> {
        let (reply_sender, reply_receiver) = oneshot::channel();
        self.request_sender
            .send((command, reply_sender))
            .await
            .map_err(|_| CommandError::EngineStopped)?;
        reply_receiver.await.map_err(|_| CommandError::EngineStopped)?
    }
}

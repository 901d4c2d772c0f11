//! State shared by the dashboard and the API servers.

use std::sync::{Arc, Mutex};

use adit_core::Catalog;
use engine::{Control, PoolSettings, Settings, Stats};

use crate::day_history::DayHistory;
use crate::history::{History, RigHistory};
use crate::identity::Identity;
use crate::mutex::lock_ignoring_poison;

/// The engine's control handle and the state that the dashboard and the API servers share.
pub struct MonitorContext {
    pub(crate) control: Control,
    pub(crate) identity: Identity,
    history: Mutex<RigHistory>,
    day_history: Mutex<DayHistory>,
    /// The first configured pool of each mining group. Pools added through the API copy its
    /// algorithm, devices and proxy.
    pub(crate) template_pools: Vec<PoolSettings>,
}

impl MonitorContext {
    /// `template_pools` has the first pool of each mining group. `worker_id` defaults to the host name.
    pub fn new(
        control: Control,
        settings: &Settings,
        template_pools: Vec<PoolSettings>,
        worker_id: Option<String>,
        catalog: Catalog,
    ) -> Arc<Self> {
        let host_name = hostname::get().unwrap_or_default().to_string_lossy().into_owned();
        let worker_id = worker_id.unwrap_or_else(|| host_name.clone());
        Arc::new(Self {
            control,
            identity: Identity {
                host_name,
                worker_id,
                status_interval: settings.status_interval,
                catalog,
            },
            history: Mutex::default(),
            day_history: Mutex::default(),
            template_pools,
        })
    }

    /// Records each statistics snapshot in the history and passes it to `on_snapshot`, until the
    /// engine stops.
    pub(crate) async fn record_snapshots(&self, mut on_snapshot: impl FnMut(&Stats)) {
        let mut control = self.control.clone();
        while let Some(stats) = control.wait_for_stats().await {
            lock_ignoring_poison(&self.history).record_snapshot(&stats);
            lock_ignoring_poison(&self.day_history).record_snapshot(&stats);
            on_snapshot(&stats);
        }
    }

    /// Returns the history of the algorithms in `stats`, which may be newer than the last recorded
    /// snapshot. It is a copy, so that no caller holds the lock while it renders.
    pub(crate) fn copy_history(&self, stats: &Stats) -> RigHistory {
        let mut history = lock_ignoring_poison(&self.history).clone();
        history.align_with(stats);
        history
    }

    /// Returns the last 24 hours of each group's algorithm in `stats`.
    pub(crate) fn copy_day_histories(&self, stats: &Stats) -> Vec<History> {
        lock_ignoring_poison(&self.day_history).collect_histories(stats)
    }
}

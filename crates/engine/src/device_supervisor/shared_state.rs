//! The state that all threads of a device share. It persists across the device's restarts.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use adit_core::Algorithm;
use devices::PhysicalDevice;

use super::hashrate_meter::HashrateMeter;
use crate::clock::Clock;
use crate::dispatcher::{Dispatcher, WorkerSpec};
use crate::stats::{ErrorRecord, ShareCounts, ShareOutcome};
use crate::sync::lock;
use crate::units::convert_to_hashes;

pub(super) struct SharedDeviceState {
    /// The index within the mining group.
    pub device_index: usize,
    pub device: Arc<dyn PhysicalDevice>,
    /// Whether its mining threads yield to all other threads of the process.
    pub has_low_priority: bool,
    pub dispatcher: Arc<Dispatcher>,
    pub clock: Clock,
    counters: Mutex<DeviceCounters>,
}

impl SharedDeviceState {
    pub fn new(
        device_index: usize,
        device: Arc<dyn PhysicalDevice>,
        has_low_priority: bool,
        dispatcher: Arc<Dispatcher>,
    ) -> Self {
        let clock = Clock::from_current_runtime();
        Self {
            device_index,
            device,
            has_low_priority,
            dispatcher,
            clock,
            counters: Mutex::default(),
        }
    }

    /// No other lock may be taken while this one is held.
    pub fn lock_counters(&self) -> MutexGuard<'_, DeviceCounters> {
        lock(&self.counters)
    }

    pub fn supports_spec(&self, spec: &WorkerSpec) -> bool {
        self.device.supports(spec.algorithm)
            && !self.lock_counters().unsupported_specs.contains(spec)
    }
}

/// [`crate::DeviceStats`] documents the fields of the same names.
#[derive(Default)]
pub(super) struct DeviceCounters {
    pub hashrate_meter: HashrateMeter,
    /// By pool index: the pool's algorithm, and the hashes of it.
    pub pool_hash_counts: BTreeMap<usize, (Algorithm, u128)>,
    pub solution_count: u64,
    pub shares: ShareCounts,
    pub invalid_solution_count: u64,
    pub above_target_count: u64,
    pub dropped_solution_count: u64,
    pub last_share_time: Option<SystemTime>,
    pub last_error: Option<ErrorRecord>,
    /// The specs that the device has failed to run, for example for lack of memory.
    pub unsupported_specs: Vec<WorkerSpec>,
}

/// Why a solution is not submitted as a share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DiscardReason {
    Invalid,
    AboveTarget,
    Dropped,
}

impl DeviceCounters {
    /// Ignores the nonces of an algorithm that the pool has left.
    pub fn record_pool_nonces(&mut self, pool_index: usize, algorithm: Algorithm, count: u32) {
        let (pool_algorithm, hash_count) =
            self.pool_hash_counts.entry(pool_index).or_insert((algorithm, 0));
        if *pool_algorithm == algorithm {
            *hash_count += convert_to_hashes(count.into(), algorithm);
        }
    }

    /// Each solution is pending until it is discarded or has a share outcome.
    pub fn record_solutions(&mut self, count: usize) {
        self.solution_count += count as u64;
        self.shares.pending += count as u64;
    }

    pub fn discard_solutions(&mut self, count: usize, reason: DiscardReason) {
        self.shares.pending -= count as u64;
        *match reason {
            DiscardReason::Invalid => &mut self.invalid_solution_count,
            DiscardReason::AboveTarget => &mut self.above_target_count,
            DiscardReason::Dropped => &mut self.dropped_solution_count,
        } += count as u64;
    }

    pub fn record_share_outcome(&mut self, outcome: ShareOutcome) {
        self.shares.record_outcome(outcome);
        if let ShareOutcome::Accepted { .. } = outcome {
            self.last_share_time = Some(SystemTime::now());
        }
    }
}

//! The work dispatcher. It holds a group's current job, and gives each worker nonce ranges that no
//! other worker hashes.

mod nonce_allocator;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use adit_core::{Algorithm, Work};
use devices::{BatchAllocation, WorkerConfig};
use pools::Job;

use crate::sync::lock;
use nonce_allocator::NonceAllocator;
pub(crate) use nonce_allocator::WorkOrigin;

/// The arguments from which a device creates a worker. It keeps the worker while they stay equal.
#[derive(Clone, PartialEq)]
pub(crate) struct WorkerSpec {
    pub algorithm: Algorithm,
    pub config: WorkerConfig,
}

/// The dispatcher's state when a worker was created. The worker is stopped when that changes.
pub(crate) struct Assignment {
    pub spec: WorkerSpec,
    released_work_count: u64,
}

/// Identifies one worker thread to the dispatcher, and carries its cancellation flag.
pub(crate) struct WorkerToken {
    device_index: usize,
    is_cancelled: AtomicBool,
}

impl WorkerToken {
    pub const fn new(device_index: usize) -> Self {
        Self { device_index, is_cancelled: AtomicBool::new(false) }
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
struct State {
    /// By device index. `None` excludes the device.
    worker_specs: Vec<Option<WorkerSpec>>,
    /// The number of `Work` values that had been created at the last [`Dispatcher::release_work`].
    released_work_count: u64,
    paused_devices: HashSet<usize>,
    nonce_allocator: NonceAllocator,
}

impl State {
    fn get_spec(&self, token: &WorkerToken) -> Option<&WorkerSpec> {
        self.worker_specs.get(token.device_index)?.as_ref()
    }

    fn is_paused(&self, token: &WorkerToken) -> bool {
        self.paused_devices.contains(&token.device_index)
    }

    fn must_stop(&self, token: &WorkerToken, assignment: &Assignment) -> bool {
        token.is_cancelled()
            || self.get_spec(token) != Some(&assignment.spec)
            || self.released_work_count != assignment.released_work_count
    }
}

#[derive(Default)]
pub(crate) struct Dispatcher {
    state: Mutex<State>,
    state_changed: Condvar,
}

impl Dispatcher {
    /// Replaces each device's spec, and the job with its pool index. Without a job, devices create
    /// their workers and then idle.
    pub fn dispatch_job(&self, specs: Vec<Option<WorkerSpec>>, job: Option<(usize, Arc<Job>)>) {
        self.update_state(|state| {
            state.worker_specs = specs;
            state.nonce_allocator.set_job(job);
        });
    }

    /// Removes the job. Devices keep their workers.
    pub fn clear_job(&self) {
        self.update_state(|state| state.nonce_allocator.set_job(None));
    }

    /// Removes the job and recreates every worker, so that none keeps a scratchpad in memory.
    pub fn release_work(&self) {
        self.update_state(|state| {
            state.nonce_allocator.set_job(None);
            state.released_work_count = state.nonce_allocator.get_work_count();
        });
    }

    /// A paused device keeps its worker, and gets no work.
    pub fn set_paused(&self, device_index: usize, is_paused: bool) {
        self.update_state(|state| match is_paused {
            true => state.paused_devices.insert(device_index),
            false => state.paused_devices.remove(&device_index),
        });
    }

    /// Tells the thread that holds `token` to exit.
    pub fn cancel_worker(&self, token: &WorkerToken) {
        self.update_state(|_| token.is_cancelled.store(true, Ordering::Relaxed));
    }

    /// Blocks until the device is not paused and has a spec that `is_supported` accepts. Returns
    /// `None` once `token` is cancelled.
    pub fn wait_for_assignment(
        &self,
        token: &WorkerToken,
        is_supported: impl Fn(&WorkerSpec) -> bool,
    ) -> Option<Assignment> {
        let mut state = lock(&self.state);
        state.nonce_allocator.prune_origins();
        while !token.is_cancelled() {
            if let Some(spec) = state.get_spec(token)
                && !state.is_paused(token)
                && is_supported(spec)
            {
                let released_work_count = state.released_work_count;
                return Some(Assignment { spec: spec.clone(), released_work_count });
            }
            state = self.wait_for_change(state);
        }
        None
    }

    /// Allocates up to `nonce_count` nonces. With `is_blocking`, waits for work or a stop.
    pub fn claim_batch(
        &self,
        token: &WorkerToken,
        assignment: &Assignment,
        nonce_count: u32,
        is_blocking: bool,
    ) -> BatchAllocation {
        let mut state = lock(&self.state);
        while !state.must_stop(token, assignment) {
            let may_work = !state.is_paused(token);
            match may_work.then(|| state.nonce_allocator.allocate_batch(nonce_count)).flatten() {
                Some(batch) => return BatchAllocation::Batch(batch),
                None if !is_blocking => return BatchAllocation::Idle,
                None => state = self.wait_for_change(state),
            }
        }
        BatchAllocation::Stop
    }

    /// Blocks until the job of `work` is replaced or the worker must stop.
    pub fn wait_for_other_job(&self, token: &WorkerToken, assignment: &Assignment, work: &Work) {
        let mut state = lock(&self.state);
        while !state.must_stop(token, assignment) && state.nonce_allocator.is_current(work) {
            state = self.wait_for_change(state);
        }
    }

    /// Returns `None` only if this dispatcher did not create `work`.
    pub fn find_origin(&self, work: &Work) -> Option<WorkOrigin> {
        lock(&self.state).nonce_allocator.find_origin(work).cloned()
    }

    fn update_state<T>(&self, update: impl FnOnce(&mut State) -> T) {
        update(&mut lock(&self.state));
        self.state_changed.notify_all();
    }

    fn wait_for_change<'a>(&self, state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        self.state_changed.wait(state).unwrap_or_else(PoisonError::into_inner)
    }
}

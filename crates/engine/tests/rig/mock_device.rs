//! A mock device. It finishes one launch each time that the test allows it, with a scripted
//! behavior.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use adit_core::{Algorithm, Batch, Context, CpuHasher, Digest, top_word};
use devices::opencl::{ClError, PciAddress};
use devices::{BatchAllocation, DeviceError, PhysicalDevice, WorkSource, Worker, WorkerConfig};
use tokio::runtime::Handle;
use tokio::time::Instant;

use crate::share_validator::parse_pool_and_job;

/// Small enough that a stalled pool times out before the engine reaches its limit of pending
/// shares. At that limit the threads would never become quiescent.
pub const NONCES_PER_LAUNCH: u32 = 3;
/// The number of invalid solutions that fails a device.
pub const INVALID_SOLUTION_LIMIT: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MockBehavior {
    Hash,
    /// The launch continues without a heartbeat.
    DelayLaunch,
    /// The launch continues with a build heartbeat.
    ReportBuildProgress,
    RejectWork,
    /// Reports the batch without solutions, as at a very high difficulty.
    ReportNoSolutions,
    /// Drops the batch unreported if its job has been withdrawn.
    AbortIfStale,
    /// Registers a thread that never sends a heartbeat, and continues hashing.
    HangOneThread,
    /// Reports this many invalid solutions with the valid ones.
    ReportInvalidSolutions(u32),
    /// Blocks until [`MockDevice::resume_hung_threads`], and then reports its batch.
    Hang,
    /// Returns the error of a driver that has lost the device.
    Fail,
    Panic,
    FailAllocation,
}

/// A valid solution that was reported to the engine.
pub struct ValidSolution {
    /// Includes the nonce.
    pub header: Vec<u8>,
    pub claim_time: Instant,
    pub report_time: Instant,
}

#[derive(Default)]
pub struct MockState {
    /// The behaviors of the next launches and worker creations. When empty, the default is
    /// [`MockBehavior::Hash`].
    pub launch_behaviors: VecDeque<MockBehavior>,
    pub creation_behaviors: VecDeque<MockBehavior>,
    /// By pool index: what replaces [`MockBehavior::Hash`] for that pool's batches.
    pub behaviors_by_pool: HashMap<usize, MockBehavior>,
    pub build_step_count: u64,
    pub unsupported_algorithm: Option<Algorithm>,
    /// The algorithm and time of each call of `create_worker`.
    pub created_workers: Vec<(Algorithm, Instant)>,
    pub worker_count: usize,
    pub hung_worker_count: usize,
    pub solutions: Vec<ValidSolution>,
    pub invalid_count: u64,
    pub late_report_count: usize,
    /// Whether the current worker thread is waiting for [`MockDevice::finish_launch`].
    pub is_waiting: bool,
    pub is_hung: bool,
    /// Whether it has been woken and has not yet completed its behavior.
    pub is_busy: bool,
    /// If set, the next launch hashes normally: whether the worker gets another batch before the
    /// verifier fails it is a race.
    has_just_reported_invalid: bool,
    resume_count: usize,
    is_shut_down: bool,
}

struct Inner {
    index: u8,
    label: String,
    runtime: Handle,
    state: Mutex<MockState>,
    state_changed: Condvar,
}

#[derive(Clone)]
pub struct MockDevice(Arc<Inner>);

impl MockDevice {
    /// `index` is also its PCI bus number.
    pub fn new(index: u8) -> Self {
        let (label, runtime) = (format!("gpu{index}"), Handle::current());
        let (state, state_changed) = Default::default();
        Self(Arc::new(Inner { index, label, runtime, state, state_changed }))
    }

    pub fn lock_state(&self) -> MutexGuard<'_, MockState> {
        // A failed assertion must not become an abort when the rig is dropped.
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes a waiting worker, and waits up to 1 ms for it to reach its next launch.
    pub fn finish_launch(&self) {
        let mut state = self.lock_state();
        if std::mem::take(&mut state.is_waiting) {
            state.is_busy = true;
            self.0.state_changed.notify_all();
            let timeout = Duration::from_millis(1);
            drop(
                self.0.state_changed.wait_timeout_while(state, timeout, |state| !state.is_waiting),
            );
        }
    }

    pub fn resume_hung_threads(&self) {
        self.update_state(|state| state.resume_count += 1);
    }

    pub fn shut_down(&self) {
        self.update_state(|state| state.is_shut_down = true);
    }

    fn update_state(&self, update: impl FnOnce(&mut MockState)) {
        update(&mut self.lock_state());
        self.0.state_changed.notify_all();
    }

    fn wait_while(&self, predicate: impl Fn(&MockState) -> bool) -> MutexGuard<'_, MockState> {
        let predicate = |state: &mut MockState| predicate(state) && !state.is_shut_down;
        self.0
            .state_changed
            .wait_while(self.lock_state(), predicate)
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn now(&self) -> Instant {
        let _guard = self.0.runtime.enter();
        Instant::now()
    }

    fn wait_for_behavior(&self) -> MockBehavior {
        self.update_state(|state| (state.is_waiting, state.is_busy) = (true, false));
        let mut state = self.wait_while(|state| state.is_waiting);
        let behavior = match (state.is_shut_down, state.has_just_reported_invalid) {
            (true, _) => MockBehavior::Fail,
            (_, true) => MockBehavior::Hash,
            _ => state.launch_behaviors.pop_front().unwrap_or(MockBehavior::Hash),
        };
        state.has_just_reported_invalid =
            matches!(behavior, MockBehavior::ReportInvalidSolutions(_));
        behavior
    }

    /// Runs the behaviors that apply to both worker creation and launches.
    fn simulate_fault(&self, behavior: MockBehavior) -> Result<(), DeviceError> {
        let resume_count = self.lock_state().resume_count;
        self.update_state(|state| {
            (state.is_busy, state.is_hung) = (false, behavior == MockBehavior::Hang)
        });
        match behavior {
            MockBehavior::Hang => drop(self.wait_while(|state| state.resume_count == resume_count)),
            MockBehavior::Fail => return Err(ClError { call: "clFlush", code: -5 }.into()),
            MockBehavior::FailAllocation => {
                return Err(DeviceError::TooLittleMemory { needed: 2, usable: 1 });
            }
            // Unlike `panic!`, this prints nothing.
            MockBehavior::Panic => std::panic::resume_unwind(Box::new(())),
            _ => {}
        }
        Ok(())
    }
}

impl PhysicalDevice for MockDevice {
    fn label(&self) -> &str {
        &self.0.label
    }

    /// Device 0 has no address.
    fn pci_address(&self) -> Option<PciAddress> {
        let bus = self.0.index;
        (bus > 0).then_some(PciAddress { domain: 0, bus, device: 0, function: 0 })
    }

    fn supports(&self, algorithm: Algorithm) -> bool {
        self.lock_state().unsupported_algorithm != Some(algorithm)
    }

    fn create_worker(
        &self,
        algorithm: Algorithm,
        _: &WorkerConfig,
    ) -> Result<Box<dyn Worker>, DeviceError> {
        let now = self.now();
        self.lock_state().created_workers.push((algorithm, now));
        let behavior = self.lock_state().creation_behaviors.pop_front();
        self.simulate_fault(behavior.unwrap_or(MockBehavior::Hash))?;
        self.lock_state().worker_count += 1;
        let hasher = algorithm.create_reference_hasher()?;
        Ok(Box::new(MockWorker { device: self.clone(), algorithm, hasher }))
    }

    fn count_build_steps(&self) -> u64 {
        self.lock_state().build_step_count
    }

    fn compute_digests(
        &self,
        _: Algorithm,
        _: &[(Vec<u8>, Context)],
    ) -> Result<Vec<Digest>, DeviceError> {
        unreachable!("the engine never asks for digests")
    }
}

struct MockWorker {
    device: MockDevice,
    algorithm: Algorithm,
    hasher: Box<dyn CpuHasher>,
}

impl MockWorker {
    /// Returns the batch's valid nonces and its invalid nonces.
    fn hash_batch(&mut self, batch: &Batch) -> (Vec<u32>, Vec<u32>) {
        (batch.first..batch.first + batch.count).partition(|&nonce| {
            let digest = self.hasher.compute_solution(
                &self.algorithm.info().header.replace_nonce(&batch.work.header, nonce),
            );
            top_word(&digest.unwrap().digest) <= batch.work.target.threshold()
        })
    }

    fn report_batch(
        &mut self,
        feed: &dyn WorkSource,
        batch: &Batch,
        claim_time: Instant,
        invalid_count: u32,
    ) {
        let (valid_nonces, invalid_nonces) = self.hash_batch(batch);
        // First the nonces that only hashing shows to be invalid, then nonces outside the batch.
        let invalid_nonces = invalid_nonces
            .into_iter()
            .chain(batch.first + batch.count..)
            .take(invalid_count as usize);
        feed.report_batch(
            batch,
            &valid_nonces.iter().copied().chain(invalid_nonces).collect::<Vec<_>>(),
        );
        let report_time = self.device.now();
        let header = |nonce| self.algorithm.info().header.replace_nonce(&batch.work.header, nonce);
        let mut state = self.device.lock_state();
        state.solutions.extend(valid_nonces.into_iter().map(|n| ValidSolution {
            header: header(n),
            claim_time,
            report_time,
        }));
        state.invalid_count += u64::from(invalid_count);
        state.is_busy = false;
    }
}

impl Worker for MockWorker {
    fn mine(&mut self, feed: &dyn WorkSource) -> Result<(), DeviceError> {
        while let BatchAllocation::Batch(batch) = feed.allocate_batch(NONCES_PER_LAUNCH, true) {
            let claim_time = self.device.now();
            let behavior = loop {
                match self.device.wait_for_behavior() {
                    MockBehavior::DelayLaunch => {}
                    MockBehavior::ReportBuildProgress => feed.send_heartbeat(),
                    MockBehavior::Hash => {
                        let pool = parse_pool_and_job(&batch.work.header).0;
                        break *self
                            .device
                            .lock_state()
                            .behaviors_by_pool
                            .get(&pool)
                            .unwrap_or(&MockBehavior::Hash);
                    }
                    behavior => break behavior,
                }
            };
            self.device.lock_state().hung_worker_count +=
                usize::from(behavior == MockBehavior::Hang);
            match behavior {
                MockBehavior::AbortIfStale if feed.is_stale(&batch.work) => {
                    self.device.simulate_fault(behavior)?
                }
                MockBehavior::Hash | MockBehavior::AbortIfStale => {
                    self.report_batch(feed, &batch, claim_time, 0)
                }
                MockBehavior::ReportNoSolutions => feed.report_batch(&batch, &[]),
                MockBehavior::HangOneThread => {
                    std::thread::scope(|scope| drop(scope.spawn(|| feed.register_thread())));
                    self.report_batch(feed, &batch, claim_time, 0);
                }
                MockBehavior::ReportInvalidSolutions(invalid_count) => {
                    self.report_batch(feed, &batch, claim_time, invalid_count)
                }
                _ => self.device.simulate_fault(behavior)?,
            }
            if behavior == MockBehavior::RejectWork {
                feed.wait_for_supported_work(&batch.work);
            } else if behavior == MockBehavior::Hang {
                self.device.lock_state().hung_worker_count -= 1;
                feed.report_batch(&batch, &self.hash_batch(&batch).0);
                self.device.lock_state().late_report_count += 1;
            }
        }
        Ok(())
    }
}

impl Drop for MockWorker {
    fn drop(&mut self) {
        self.device.lock_state().worker_count -= 1;
    }
}

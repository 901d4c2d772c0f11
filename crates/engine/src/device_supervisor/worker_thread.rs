//! The thread that creates and runs a device's workers, and the work source that it passes to them.

use std::collections::HashSet;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::thread;

use adit_core::{Batch, Work};
use devices::{BatchAllocation, DeviceError, WorkSource};
use tracing::warn;

use super::attempt::Attempt;
use super::health_monitor::{HealthMonitor, WaitReason};
use super::shared_state::DiscardReason;
use super::thread_priority::lower_thread_priority;
use super::verifier::ReportedSolution;
use crate::dispatcher::{Assignment, WorkerSpec};
use crate::stats::ErrorRecord;

pub(super) fn spawn_thread(
    attempt: &Arc<Attempt>,
    verifier_queue: SyncSender<ReportedSolution>,
) -> io::Result<()> {
    let builder = thread::Builder::new().name(attempt.shared.device.label().to_owned());
    let attempt = Arc::clone(attempt);
    let run_thread = move || {
        if attempt.shared.has_low_priority {
            lower_thread_priority();
        }
        if catch_unwind(AssertUnwindSafe(|| run_assignments(&attempt, &verifier_queue))).is_err() {
            attempt.fail("the worker thread panicked".into());
        }
        attempt.lock_health().record_exit();
    };
    builder.spawn(run_thread).map(drop)
}

fn run_assignments(attempt: &Arc<Attempt>, verifier_queue: &SyncSender<ReportedSolution>) {
    let Attempt { shared, token, .. } = &**attempt;
    let wait = || shared.dispatcher.wait_for_assignment(token, |spec| shared.supports_spec(spec));
    while let Some(assignment) = attempt.wait_without_timeout(WaitReason::NoWork, wait) {
        run_worker(&DispatcherClient { attempt, assignment, verifier_queue });
        attempt.update_health(HealthMonitor::begin_worker_creation);
    }
}

/// The worker is dropped on return, which frees the device's memory for the next one.
fn run_worker(client: &DispatcherClient) {
    let (attempt, spec) = (client.attempt, &client.assignment.spec);
    let mut worker = match attempt.shared.device.create_worker(spec.algorithm, &spec.config) {
        Ok(worker) => worker,
        Err(error) => return handle_error(attempt, spec, &error),
    };
    attempt.update_health(HealthMonitor::begin_hashing);
    // The error is recorded before the worker is dropped, which may block forever in a lost driver.
    if let Err(error) = worker.mine(client) {
        handle_error(attempt, spec, &error);
    }
    attempt.update_health(HealthMonitor::begin_worker_drop);
}

/// Fails the attempt, or marks `spec` as unsupported if the device is otherwise healthy.
fn handle_error(attempt: &Attempt, spec: &WorkerSpec, error: &DeviceError) {
    // Just after a failure, an allocation or compiler error may be a consequence of that failure.
    let may_be_transient = attempt.follows_failure && !attempt.lock_health().has_reported();
    if may_be_transient || !error.is_unsupported_work() || attempt.lock_health().is_abandoned() {
        return attempt.fail(error.to_string());
    }
    let message = format!("cannot mine {}: {error}", spec.algorithm);
    warn!("{} {message}", attempt.shared.device.label());
    let mut counters = attempt.shared.lock_counters();
    counters.unsupported_specs.push(spec.clone());
    counters.last_error = Some(ErrorRecord::new(message));
}

/// Connects one worker to the dispatcher, the health monitor, the hashrate meter and the verifier.
struct DispatcherClient<'a> {
    attempt: &'a Arc<Attempt>,
    assignment: Assignment,
    verifier_queue: &'a SyncSender<ReportedSolution>,
}

impl WorkSource for DispatcherClient<'_> {
    fn allocate_batch(&self, nonce_count: u32, is_blocking: bool) -> BatchAllocation {
        let Attempt { shared, token, .. } = &**self.attempt;
        let claim_batch = |is_blocking| {
            shared.dispatcher.claim_batch(token, &self.assignment, nonce_count, is_blocking)
        };
        let claim = match claim_batch(false) {
            BatchAllocation::Idle if is_blocking => {
                self.attempt.wait_without_timeout(WaitReason::NoWork, || claim_batch(true))
            }
            claim => claim,
        };
        let now = self.attempt.update_health(HealthMonitor::record_heartbeat);
        if let BatchAllocation::Batch(batch) = &claim {
            if let Some(origin) = shared.dispatcher.find_origin(&batch.work) {
                self.attempt.lock_health().record_batch_claim(origin.pool_index);
            }
            let algorithm = self.assignment.spec.algorithm;
            shared.lock_counters().hashrate_meter.record_batch_start(algorithm, now);
        }
        claim
    }

    fn report_batch(&self, batch: &Batch, nonces: &[u32]) {
        let shared = &self.attempt.shared;
        if self.attempt.lock_health().is_abandoned() {
            return;
        }
        let Some(origin) = shared.dispatcher.find_origin(&batch.work) else {
            return self.attempt.fail("the worker reported a batch that was not allocated".into());
        };
        let now = self.attempt.update_health(HealthMonitor::record_report);
        self.attempt.lock_health().reset_unreported_batches(origin.pool_index);
        {
            let mut counters = shared.lock_counters();
            let algorithm = self.assignment.spec.algorithm;
            counters.hashrate_meter.record_nonces(algorithm, batch.count, now);
            counters.record_pool_nonces(origin.pool_index, algorithm, batch.count);
            counters.record_solutions(nonces.len());
        }
        let mut seen_nonces = HashSet::new();
        let try_enqueue = |&&nonce: &&u32| {
            // A repeated nonce, or one outside the batch, could become a duplicate share.
            let is_in_batch =
                nonce.checked_sub(batch.first).is_some_and(|offset| offset < batch.count);
            let solution = ReportedSolution {
                attempt: Arc::clone(self.attempt),
                origin: origin.clone(),
                work: Arc::clone(&batch.work),
                nonce,
                is_nonce_valid: is_in_batch && seen_nonces.insert(nonce),
            };
            self.verifier_queue.try_send(solution).is_ok()
        };
        let dropped_count = nonces.len() - nonces.iter().take_while(try_enqueue).count();
        if dropped_count > 0 {
            shared.lock_counters().discard_solutions(dropped_count, DiscardReason::Dropped);
        }
    }

    fn is_stale(&self, work: &Work) -> bool {
        self.attempt.update_health(HealthMonitor::record_heartbeat);
        let origin = self.attempt.shared.dispatcher.find_origin(work);
        self.attempt.lock_health().is_abandoned() || origin.is_some_and(|o| o.job.is_withdrawn())
    }

    fn send_heartbeat(&self) {
        let now = self.attempt.update_health(HealthMonitor::record_build_heartbeat);
        let algorithm = self.assignment.spec.algorithm;
        self.attempt.shared.lock_counters().hashrate_meter.exclude_initial_build(algorithm, now);
    }

    fn register_thread(&self) {
        self.attempt.update_health(|health, now| health.threads.register_thread(now));
    }

    fn unregister_thread(&self) {
        self.attempt.lock_health().threads.unregister_thread();
    }

    fn wait_for_supported_work(&self, work: &Work) {
        let Attempt { shared, token, .. } = &**self.attempt;
        let wait = || shared.dispatcher.wait_for_other_job(token, &self.assignment, work);
        self.attempt.wait_without_timeout(WaitReason::UnsupportedWork, wait);
    }
}

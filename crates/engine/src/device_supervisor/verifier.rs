//! Verifies a device's solutions with the scalar CPU code before they are submitted as shares.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use adit_core::{Algorithm, AlgorithmError, Context, CpuHasher, Solution, Work, top_word};
use pools::Share;
use tokio::sync::mpsc::Sender;

use super::attempt::Attempt;
use super::shared_state::{DiscardReason, SharedDeviceState};
use crate::dispatcher::WorkOrigin;

/// The capacity of the verifier's queue. Further solutions are dropped, so a worker never blocks.
const MAX_QUEUED_SOLUTIONS: usize = 4096;

/// A nonce whose digest, according to the device, meets the target's 32-bit threshold.
pub(super) struct ReportedSolution {
    pub attempt: Arc<Attempt>,
    pub origin: WorkOrigin,
    pub work: Arc<Work>,
    pub nonce: u32,
    /// False if `nonce` is outside its batch, or repeated in its report.
    pub is_nonce_valid: bool,
}

/// A solution that is ready for share submission.
pub(crate) struct VerifiedSolution {
    pub pool_index: usize,
    pub device_index: usize,
    /// `None` if the job became stale before the verification.
    pub share: Option<Share>,
}

/// Spawns a thread that verifies solutions until the returned queue or `output` is closed.
pub(super) fn spawn_thread(
    shared: &Arc<SharedDeviceState>,
    output: &Sender<VerifiedSolution>,
) -> io::Result<SyncSender<ReportedSolution>> {
    let (sender, receiver) = sync_channel(MAX_QUEUED_SOLUTIONS);
    let mut verifier = Verifier { shared: Arc::clone(shared), hasher: None };
    let output = output.clone();
    let run_thread = move || {
        let mut solutions = receiver.into_iter().filter_map(|s| verifier.process_solution(&s));
        solutions.try_for_each(|solution| output.blocking_send(solution).ok())
    };
    thread::Builder::new().name(format!("{} verifier", shared.device.label())).spawn(run_thread)?;
    Ok(sender)
}

struct Verifier {
    shared: Arc<SharedDeviceState>,
    /// The reference hasher of the latest algorithm.
    hasher: Option<(Algorithm, Box<dyn CpuHasher>)>,
}

impl Verifier {
    /// Verifies `solution` and records the result. Returns `None` if it is discarded.
    fn process_solution(&mut self, solution: &ReportedSolution) -> Option<VerifiedSolution> {
        match self.verify_solution(solution) {
            Ok(share) => {
                if share.is_some() {
                    solution.attempt.lock_health().record_solution(true);
                }
                let (pool_index, device_index) =
                    (solution.origin.pool_index, self.shared.device_index);
                return Some(VerifiedSolution { pool_index, device_index, share });
            }
            Err(DiscardReason::Invalid) => self.record_invalid_solution(solution),
            Err(reason) => self.shared.lock_counters().discard_solutions(1, reason),
        }
        None
    }

    fn record_invalid_solution(&self, ReportedSolution { attempt, nonce, .. }: &ReportedSolution) {
        // The remaining solutions of a failed attempt are not logged.
        let should_log = !attempt.lock_health().has_failed();
        attempt.lock_health().record_solution(false);
        if attempt.lock_health().has_failed() {
            attempt.cancel();
        }
        self.shared.lock_counters().discard_solutions(1, DiscardReason::Invalid);
        if should_log {
            let label = self.shared.device.label();
            let count = self.shared.lock_counters().invalid_solution_count;
            tracing::warn!(
                "{label}: invalid solution: wrong hash for nonce {nonce:08x} ({count} so far)"
            );
        }
    }

    /// Returns `Ok(None)` if the job is stale.
    fn verify_solution(
        &mut self,
        solution: &ReportedSolution,
    ) -> Result<Option<Share>, DiscardReason> {
        let ReportedSolution { origin: WorkOrigin { ref job, roll, .. }, ref work, nonce, .. } =
            *solution;
        if !solution.is_nonce_valid {
            return Err(DiscardReason::Invalid);
        }
        if job.is_withdrawn() {
            return Ok(None);
        }
        let Solution { digest, proof } = match self.compute_solution(job.algorithm, work, nonce) {
            Ok(computed) => computed,
            Err(AlgorithmError::Outdated) => return Ok(None),
            Err(error) => {
                solution.attempt.fail(format!("cannot verify a solution: {error}"));
                return Err(DiscardReason::Dropped);
            }
        };
        if top_word(&digest) > work.target.threshold() {
            return Err(DiscardReason::Invalid);
        }
        if !work.target.is_met_by(&digest) {
            return Err(DiscardReason::AboveTarget);
        }
        let job = Arc::clone(job);
        Ok(Some(Share { job, roll, nonce, digest, proof, device_index: self.shared.device_index }))
    }

    fn compute_solution(
        &mut self,
        algorithm: Algorithm,
        work: &Work,
        nonce: u32,
    ) -> Result<Solution, AlgorithmError> {
        let hasher = match self.hasher.take().filter(|(cached, _)| *cached == algorithm) {
            Some((_, hasher)) => hasher,
            None => algorithm.create_reference_hasher()?,
        };
        let (_, hasher) = self.hasher.insert((algorithm, hasher));
        hasher.set_context(&work.context);
        let solution =
            hasher.compute_solution(&algorithm.info().header.replace_nonce(&work.header, nonce));
        // An idle thread must not keep a scratchpad alive.
        hasher.set_context(&Context { scratchpad: None, ..work.context.clone() });
        solution
    }
}

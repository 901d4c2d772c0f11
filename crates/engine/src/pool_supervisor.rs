//! Supervises one pool: its connection, its latest job, share submission and share accounting.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use adit_core::{Algorithm, Digest};
use devices::WorkerConfig;
use pools::{DownloadProgress, DropReason, Job, Pool, PoolConfig, PoolError, Rejection, Share};
use tokio::time::Instant;

use crate::device_supervisor::{DeviceSupervisor, VerifiedSolution};
use crate::dispatcher::WorkerSpec;
use crate::download_progress::DownloadReporter;
use crate::log_limiter::LogLimiter;
use crate::pool_errors::append_error;
use crate::scheduler::PoolHealth;
use crate::settings::{PoolSettings, YieldPolicy};
use crate::stats::{PoolFailure, PoolFailureKind, PoolState, PoolStats, ShareCounts, ShareOutcome};
use crate::units::compute_hashes_per_share;
use crate::yield_monitor::YieldMonitor;

/// A pool stays connected this long after it was last active, for the launches still running.
const DISCONNECT_DELAY: Duration = Duration::from_secs(15);
/// A redirect with a reconnect delay up to this value does not count as a failure.
const MAX_REDIRECT_DELAY: Duration = Duration::from_secs(1);
const MAX_BEST_SHARE_COUNT: usize = 10;
/// The number of rejections in a row that is reported as a failure if the pool has accepted no
/// share. After one, the limit is `YieldPolicy::failed_share_limit`: stale shares come in bursts.
const INITIAL_REJECTION_LIMIT: u32 = 3;
/// The number of shares without a response at which submission to the active pool waits. With the
/// verifiers' queues, which hold no proofs, this bounds memory at any difficulty.
const MAX_PENDING_SHARES: usize = 64;
/// The same limit for the total size of their proofs. A pool that is no longer active has no
/// backpressure, so its shares beyond this limit are lost.
const MAX_PENDING_PROOF_BYTES: usize = 1 << 20;

/// A share that the client has taken for submission, and that has no outcome yet.
struct PendingShare {
    device_index: usize,
    digest: Digest,
    proof_bytes: usize,
}

/// One limiter for each kind of line that the pool can cause. They outlive its connections.
#[derive(Default)]
struct LogLimiters {
    logins: LogLimiter,
    disconnections: LogLimiter,
    notices: LogLimiter,
    downloads: LogLimiter,
}

pub(crate) struct PoolSupervisor {
    pub config: PoolConfig,
    /// One for each device of the group. `None` excludes the device.
    worker_configs: Vec<Option<WorkerConfig>>,
    /// `None` while no connection is needed.
    pub client: Option<Pool>,
    pub job: Option<Arc<Job>>,
    /// Whether the connection is open, and the pool has said that it has no work.
    is_paused: bool,
    pub health: PoolHealth,
    pub is_removed: bool,
    pub last_active_time: Option<Instant>,
    pub yield_monitor: YieldMonitor,
    /// The node's reason for rejecting the payout address, until it sends a job.
    pub payout_error: Option<String>,
    /// The error of the latest connection, until the pool sends a job.
    connection_failure: Option<PoolFailure>,
    /// The number of rejections since the last accepted share, and the latest reason.
    rejection_streak: Option<(u32, String)>,
    log_limiters: LogLimiters,
    download: Option<DownloadReporter>,
    /// Oldest first.
    pending_shares: VecDeque<PendingShare>,
    /// The group fills in the fields that depend on the scheduler and the devices.
    pub stats: PoolStats,
}

impl PoolSupervisor {
    pub fn new(settings: PoolSettings, group_index: usize, yield_policy: YieldPolicy) -> Self {
        let PoolSettings { config, worker_configs } = settings;
        let stats = PoolStats {
            group_index,
            url: config.url.to_string(),
            user: config.user.clone(),
            algorithm: config.algorithm,
            state: PoolState::Standby,
            active: false,
            priority: 0,
            quota: config.quota,
            job_count: 0,
            shares: ShareCounts::default(),
            accepted_difficulty: 0.0,
            rejected_difficulty: 0.0,
            hash_count: 0,
            effective_hash_count: 0.0,
            effective_share_count: 0,
            difficulty: None,
            last_share_time: None,
            last_share_difficulty: None,
            best_difficulties: Vec::new(),
            tls: config.uses_tls(),
            ip: None,
            round_trip_time: None,
            uptime: None,
            failure_count: 0,
            failure: None,
            diagnosis: None,
            errors: Vec::new(),
        };
        Self {
            config,
            worker_configs,
            client: None,
            job: None,
            is_paused: false,
            health: PoolHealth::Unknown,
            is_removed: false,
            last_active_time: None,
            yield_monitor: YieldMonitor::new(yield_policy),
            payout_error: None,
            connection_failure: None,
            rejection_streak: None,
            log_limiters: LogLimiters::default(),
            download: None,
            pending_shares: VecDeque::new(),
            stats,
        }
    }

    /// Returns each device's spec for mining `algorithm` at this pool, or `None` if it is excluded.
    pub fn list_worker_specs(
        &self,
        algorithm: Algorithm,
    ) -> impl Iterator<Item = Option<WorkerSpec>> {
        let configs = self.worker_configs.iter().cloned();
        configs.map(move |config| Some(WorkerSpec { algorithm, config: config? }))
    }

    /// Whether every device keeps its worker in a switch between this pool and `other`.
    pub fn has_same_workers(&self, other: &Self) -> bool {
        let other_specs = other.list_worker_specs(other.stats.algorithm);
        self.list_worker_specs(self.stats.algorithm).eq(other_specs)
    }

    pub fn count_pending_shares(&self) -> usize {
        self.pending_shares.len()
    }

    /// Whether the pending shares are below both limits.
    pub fn has_share_capacity(&self) -> bool {
        self.pending_shares.len() < MAX_PENDING_SHARES && self.has_proof_capacity()
    }

    /// Opens the client if `is_needed`, and otherwise closes it once no share can depend on it.
    pub fn update_connection(&mut self, is_needed: bool, now: Instant) {
        let was_active = self.last_active_time.is_some_and(|time| now - time < DISCONNECT_DELAY);
        if is_needed {
            self.client.get_or_insert_with(|| Pool::new(self.config.clone()));
        } else if !was_active && self.pending_shares.is_empty() {
            self.drop_client();
        }
    }

    /// Closes the client at once. [`Self::update_connection`] opens a new one if it is needed.
    pub fn disconnect(&mut self, workers: &[DeviceSupervisor]) {
        self.close(workers);
        self.drop_client();
    }

    /// Submits a share, also while disconnected: the client may queue it until it reconnects.
    pub fn submit_share(&mut self, solution: VerifiedSolution, workers: &[DeviceSupervisor]) {
        let VerifiedSolution { device_index, share, .. } = solution;
        self.stats.shares.pending += 1;
        self.yield_monitor.record_submission();
        let has_proof_capacity = self.has_proof_capacity();
        let result = match (&mut self.client, share) {
            (Some(client), Some(share)) if has_proof_capacity => {
                let (digest, proof_bytes) = (share.digest, share.proof.len());
                let pending_share = PendingShare { device_index, digest, proof_bytes };
                client.submit(share).map(|()| pending_share)
            }
            (Some(client), None) if client.is_connected() => Err(DropReason::Stale),
            _ => Err(DropReason::Offline),
        };
        match result {
            Ok(pending_share) => self.pending_shares.push_back(pending_share),
            Err(reason) => self.record_share_outcome(&workers[device_index], reason.into()),
        }
    }

    pub fn handle_job(&mut self, job: Arc<Job>) {
        self.stats.job_count += 1;
        (self.payout_error, self.connection_failure) = (None, None);
        if self.job.replace(job).is_none() {
            self.health = PoolHealth::Up(Instant::now());
            let change = if std::mem::take(&mut self.is_paused) { "has work" } else { "logged in" };
            self.log_limiters.logins.log_info(format_args!("{}: {change}", self.stats.url));
        }
    }

    /// The pool counts as down until its next job, so that its fallbacks are mined meanwhile.
    pub fn handle_pause(&mut self, reason: &str) {
        (self.job, self.health, self.is_paused) = (None, PoolHealth::Down, true);
        self.connection_failure =
            Some(PoolFailure { kind: PoolFailureKind::Down, message: reason.to_owned() });
        let line = format_args!("{}: {reason}; waiting for work", self.stats.url);
        self.log_limiters.logins.log_info(line);
    }

    /// Records the pool's response to `share`.
    pub fn handle_share_result(
        &mut self,
        share: &Share,
        result: &Result<(), Rejection>,
        workers: &[DeviceSupervisor],
    ) {
        if share.job.algorithm == self.stats.algorithm {
            self.record_share_difficulty(share, result.is_ok());
        }
        // A new client has no recent results, so only an accepted share clears the diagnosis.
        let diagnosis = self.client.as_ref().and_then(Pool::diagnose_rejections);
        if diagnosis.is_some() || result.is_ok() {
            self.stats.diagnosis = diagnosis;
        }
        let rejection_count = self.rejection_streak.take().map_or(0, |(count, _)| count);
        let outcome = match result {
            Ok(()) => {
                self.stats.last_share_time = Some(SystemTime::now());
                ShareOutcome::Accepted { is_block: share.is_block() }
            }
            Err(rejection) => {
                self.record_error(format!("share rejected: {}", rejection.reason));
                self.rejection_streak =
                    Some((rejection_count.saturating_add(1), rejection.reason.clone()));
                ShareOutcome::Rejected
            }
        };
        self.resolve_share(share, outcome, workers);
    }

    /// Records the `outcome` of `share`, if that is pending.
    pub fn resolve_share(
        &mut self,
        share: &Share,
        outcome: ShareOutcome,
        workers: &[DeviceSupervisor],
    ) {
        let index = self.pending_shares.iter().position(|pending| pending.digest == share.digest);
        if let Some(pending) = index.and_then(|index| self.pending_shares.remove(index)) {
            self.record_share_outcome(&workers[pending.device_index], outcome);
        }
    }

    /// Handles the start, progress or end of a scratchpad download.
    pub fn handle_download(&mut self, event: DownloadProgress) {
        if event != DownloadProgress::Started || self.log_limiters.downloads.try_acquire() {
            DownloadReporter::handle_event(&mut self.download, event, &self.config.url);
        } else {
            self.download = None;
        }
        if event == DownloadProgress::Started {
            (self.job, self.health) = (None, PoolHealth::Unknown);
        }
    }

    pub fn log_notice(&mut self, text: &str) {
        self.log_limiters.notices.log_warning(format_args!("{}: {text}", self.stats.url));
    }

    pub fn handle_disconnect(&mut self, error: &PoolError, retry_delay: Duration) {
        (self.job, self.download, self.is_paused) = (None, None, false);
        let (url, seconds) = (&self.stats.url, retry_delay.as_secs_f64());
        let line = format_args!("{url}: {error}; connecting again in {seconds} s");
        self.log_limiters.disconnections.log_warning(line);
        if matches!(error, PoolError::Redirected { .. }) && retry_delay <= MAX_REDIRECT_DELAY {
            self.health = PoolHealth::Unknown;
        } else {
            self.health = PoolHealth::Down;
            self.stats.failure_count += 1;
            self.record_error(error.to_string());
            let kind = match error.is_login_refusal() {
                true => PoolFailureKind::LoginRefused,
                false => PoolFailureKind::Down,
            };
            self.connection_failure = Some(PoolFailure { kind, message: error.to_string() });
        }
        if let PoolError::InvalidPayoutAddress(reason) = error {
            self.payout_error = Some(reason.clone());
        }
    }

    /// Counts the oldest `count` pending shares as lost. Shares that the client still queues are
    /// newer than those that it has sent.
    pub fn record_lost_shares(&mut self, count: usize, workers: &[DeviceSupervisor]) {
        for _ in 0..count {
            let Some(pending) = self.pending_shares.pop_front() else { return };
            self.record_share_outcome(&workers[pending.device_index], ShareOutcome::Lost);
        }
    }

    /// Counts all pending shares as lost, and clears the progress bar.
    pub fn close(&mut self, workers: &[DeviceSupervisor]) {
        self.record_lost_shares(self.pending_shares.len(), workers);
        self.download = None;
    }

    pub fn record_error(&mut self, message: String) {
        append_error(&mut self.stats.errors, message);
    }

    /// Returns why the pool yields nothing, if its connection or its shares show that.
    pub fn find_failure(&self, policy: YieldPolicy) -> Option<PoolFailure> {
        let rejection_limit = match self.stats.shares.accepted {
            0 => INITIAL_REJECTION_LIMIT,
            _ => policy.failed_share_limit,
        };
        match (&self.connection_failure, &self.rejection_streak) {
            (Some(failure), _) => Some(failure.clone()),
            (None, Some((count, reason))) if *count >= rejection_limit => Some(PoolFailure {
                kind: PoolFailureKind::SharesRejected,
                message: format!("the last {count} shares were rejected: {reason}"),
            }),
            _ => self.yield_monitor.get_current_failure().map(PoolFailure::from),
        }
    }

    fn has_proof_capacity(&self) -> bool {
        let proof_bytes: usize = self.pending_shares.iter().map(|share| share.proof_bytes).sum();
        proof_bytes < MAX_PENDING_PROOF_BYTES
    }

    fn record_share_difficulty(&mut self, share: &Share, is_accepted: bool) {
        let (stats, job_difficulty) = (&mut self.stats, share.job.difficulty);
        if !is_accepted {
            stats.rejected_difficulty += job_difficulty;
            return;
        }
        stats.accepted_difficulty += job_difficulty;
        stats.effective_hash_count += compute_hashes_per_share(&share.job);
        stats.effective_share_count += 1;
        stats.last_share_difficulty = Some(job_difficulty);
        let difficulty = share.difficulty();
        let rank = stats.best_difficulties.partition_point(|&best| best > difficulty);
        stats.best_difficulties.insert(rank, difficulty);
        stats.best_difficulties.truncate(MAX_BEST_SHARE_COUNT);
    }

    fn drop_client(&mut self) {
        (self.client, self.job, self.download) = (None, None, None);
        (self.health, self.connection_failure, self.is_paused) = (PoolHealth::Unknown, None, false);
    }

    fn record_share_outcome(&mut self, worker: &DeviceSupervisor, outcome: ShareOutcome) {
        self.stats.shares.record_outcome(outcome);
        worker.record_share_outcome(outcome);
        match outcome {
            ShareOutcome::Accepted { .. } => self.yield_monitor.record_accepted_share(),
            ShareOutcome::Rejected | ShareOutcome::Stale | ShareOutcome::Lost => {
                self.yield_monitor.record_failed_share();
            }
        }
    }
}

impl From<DropReason> for ShareOutcome {
    fn from(reason: DropReason) -> Self {
        match reason {
            DropReason::Stale => Self::Stale,
            DropReason::Offline => Self::Lost,
        }
    }
}

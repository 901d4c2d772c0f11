//! The log lines about one mining group's jobs, shares and pool switches.

use std::collections::HashSet;

use adit_core::Algorithm;
use pools::{Job, Rejection, Share};
use tracing::{debug, info, warn};

use crate::error::EngineError;
use crate::log_limiter::LogLimiter;
use crate::settings::Strategy;
use crate::stats::PoolStats;
use crate::units::Difficulty;

/// The maximum number of share lines between two status lines. Further shares are only counted.
const MAX_SHARE_LINES: u32 = 100;

#[derive(Default)]
pub(crate) struct GroupLog {
    /// Whether lines begin with their algorithm, to tell them from those of other groups.
    has_prefix: bool,
    has_outage: bool,
    outage_limiter: LogLimiter,
    share_line_count: u32,
    /// The indices of the pools that have been active.
    announced_pools: HashSet<usize>,
    job_limiter: LogLimiter,
    pool_switch_limiter: LogLimiter,
    algorithm_switch_limiter: LogLimiter,
}

impl GroupLog {
    pub fn new(has_prefix: bool) -> Self {
        Self { has_prefix, ..Self::default() }
    }

    pub fn log_pool_switch(&mut self, pool_index: usize, pool: &PoolStats, strategy: Strategy) {
        let (prefix, url) = (self.format_prefix(pool.algorithm), &pool.url);
        // The time slices of `Strategy::Quota` last only seconds.
        match self.announced_pools.insert(pool_index) || strategy != Strategy::Quota {
            true => self.pool_switch_limiter.log_info(format_args!("{prefix}mining for {url}")),
            false => debug!("{prefix}mining for {url}"),
        }
    }

    pub fn log_algorithm_switch(&mut self, previous: Algorithm, algorithm: Algorithm) {
        let prefix = self.format_prefix(previous);
        self.algorithm_switch_limiter.log_info(format_args!("{prefix}switching to {algorithm}"));
    }

    /// Logs only a change between `Some` and `None` in `error`.
    pub fn log_outage<'a>(
        &mut self,
        device_labels: impl Iterator<Item = &'a str>,
        error: Option<EngineError>,
    ) {
        if std::mem::replace(&mut self.has_outage, error.is_some()) == error.is_some() {
            return;
        }
        let devices = device_labels.collect::<Vec<_>>().join(", ");
        let reason = match error {
            None => {
                return self
                    .outage_limiter
                    .log_info(format_args!("the group of {devices} can mine again"));
            }
            Some(EngineError::NoPool(_)) => "no pool yields work or accepts shares".to_owned(),
            Some(error) => error.to_string(),
        };
        self.outage_limiter.log_warning(format_args!(
            "the group of {devices} cannot mine: {reason}; the run continues for the other groups"
        ));
    }

    pub fn log_job(&mut self, job: &Job) {
        let network = job.network_target().map(|target| Difficulty(job.difficulty_of(target)));
        let network = network.map(|network| format!(", network {network}")).unwrap_or_default();
        let (name, difficulty) = (&job.name, Difficulty(job.difficulty));
        let prefix = self.format_prefix(job.algorithm);
        self.job_limiter
            .log_info(format_args!("{prefix}job {name}: difficulty {difficulty}{network}"));
    }

    /// `pool` must already include `share` in its counts.
    pub fn log_share_result(
        &mut self,
        share: &Share,
        result: &Result<(), Rejection>,
        device_label: &str,
        pool: &PoolStats,
    ) {
        let prefix = self.format_prefix(share.job.algorithm);
        self.share_line_count = self.share_line_count.saturating_add(1);
        if self.share_line_count == MAX_SHARE_LINES + 1 {
            info!("{prefix}too many shares to list; the status line counts them");
        }
        let is_first_block = share.is_block() && pool.shares.blocks == 1;
        if self.share_line_count > MAX_SHARE_LINES && !is_first_block {
            return;
        }
        let (actual, required) = (Difficulty(share.difficulty()), Difficulty(share.job.difficulty));
        let details = format!("{device_label}, difficulty {actual} of {required}");
        let best = Difficulty(pool.best_difficulties.first().copied().unwrap_or_default());
        match result {
            Ok(()) if share.is_block() => {
                info!("{prefix}share accepted: {details}, best {best}: BLOCK FOUND")
            }
            Ok(()) => info!("{prefix}share accepted: {details}, best {best}"),
            Err(rejection) => warn!("{prefix}share rejected: {details}: {}", rejection.reason),
        }
    }

    pub fn reset_share_line_count(&mut self) {
        self.share_line_count = 0;
    }

    fn format_prefix(&self, algorithm: Algorithm) -> String {
        if self.has_prefix { format!("{algorithm}: ") } else { String::new() }
    }
}

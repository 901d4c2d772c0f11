//! Diagnoses which setting is wrong when a pool repeatedly rejects shares for low difficulty.
//!
//! With a wrong difficulty factor the pool rates the same digest on another scale: it accepts only
//! the best shares, and its difficulties are a fixed multiple of the local ones. With a wrong
//! coinbase hash or algorithm it computes another digest, and neither holds.

use std::collections::VecDeque;

use adit_core::CoinbaseHash;

use crate::config::pool_config::{PoolConfig, coinbase_hash_name};
use crate::config::protocol_selection::{Dialect, ProtocolKind};
use crate::event::{Rejection, RejectionKind};

/// A diagnosis requires this many low-difficulty rejections in the last [`WINDOW_SIZE`] shares.
const MIN_REJECTION_COUNT: usize = 6;
const WINDOW_SIZE: usize = 24;
/// The number of share results before a diagnosis is repeated.
const REPEAT_INTERVAL: usize = 200;
/// The maximum spread of a constant ratio. Pools round the difficulties that they report.
const TOLERANCE: f64 = 1.1;

struct ShareRecord {
    /// The locally computed share difficulty.
    difficulty: f64,
    /// `difficulty` as a multiple of the job's difficulty.
    margin: f64,
    accepted: bool,
    /// The difficulty in the pool's rejection text.
    reported: Option<f64>,
}

pub(crate) struct RejectionDiagnostics {
    /// Only Bitcoin-family Stratum pools differ in the difficulty factor and the coinbase hash.
    is_stratum: bool,
    factor: f64,
    coinbase_hash: CoinbaseHash,
    recent: VecDeque<ShareRecord>,
    results_until_repeat: usize,
}

impl RejectionDiagnostics {
    pub fn new(config: &PoolConfig, protocol: ProtocolKind) -> Self {
        let PoolConfig { difficulty_factor: factor, coinbase_hash, .. } = *config;
        let is_stratum = protocol == ProtocolKind::Pool(Dialect::Stratum);
        Self { is_stratum, factor, coinbase_hash, recent: VecDeque::new(), results_until_repeat: 0 }
    }

    /// Records the `result` of a share of `difficulty`, and returns a diagnosis if one is due.
    pub fn record_result(
        &mut self,
        difficulty: f64,
        job_difficulty: f64,
        result: &Result<(), Rejection>,
    ) -> Option<String> {
        let reported = match result {
            Ok(()) => None,
            Err(Rejection { kind: RejectionKind::LowDifficulty, reason }) => {
                find_reported_difficulty(reason)
            }
            Err(rejection) if is_digest_mismatch(&rejection.reason) => None,
            Err(_) => return None,
        };
        if self.recent.len() == WINDOW_SIZE {
            self.recent.pop_front();
        }
        let (margin, accepted) = (difficulty / job_difficulty, result.is_ok());
        self.recent.push_back(ShareRecord { difficulty, margin, accepted, reported });
        self.results_until_repeat = self.results_until_repeat.saturating_sub(1);

        if self.results_until_repeat > 0 {
            return None;
        }
        self.diagnose_rejections().inspect(|_| self.results_until_repeat = REPEAT_INTERVAL)
    }

    /// Returns the diagnosis of the recent results, if enough of them are rejections.
    pub fn diagnose_rejections(&self) -> Option<String> {
        let rejected = self.recent.iter().filter(|record| !record.accepted).count();
        if rejected < MIN_REJECTION_COUNT {
            return None;
        }
        let (total, cause) = (self.recent.len(), self.describe_likely_cause());
        Some(format!(
            "{rejected} of the last {total} shares were rejected for low difficulty or a wrong \
             hash. {cause}"
        ))
    }

    fn describe_likely_cause(&self) -> String {
        if !self.is_stratum {
            return "The algorithm is the likely cause: check -a".to_owned();
        }
        let reports =
            || self.recent.iter().filter_map(|record| Some((record.reported?, record.difficulty)));
        let (min, max) = find_min_max(reports().map(|(remote, _)| remote));
        // A constant number is an error code or the required difficulty, not the share's.
        if min < max {
            let (low, high) = find_min_max(reports().map(|(remote, local)| remote / local));
            return if high > low * TOLERANCE {
                self.describe_digest_mismatch(
                    "The pool's share difficulties are unrelated to Adit's",
                )
            } else {
                self.describe_factor_mismatch(
                    "The pool's share difficulties are a fixed multiple of Adit's",
                    high,
                )
            };
        }

        let margins = |accepted| {
            find_min_max(
                self.recent
                    .iter()
                    .filter(|record| record.accepted == accepted)
                    .map(|record| record.margin),
            )
        };
        let ((min_accepted, _), (_, max_rejected)) = (margins(true), margins(false));
        if min_accepted < max_rejected {
            self.describe_digest_mismatch(
                "The pool rejects shares of higher difficulty than it accepts",
            )
        } else if min_accepted.is_finite() {
            let scale = 1.0 / max_rejected.log2().ceil().max(1.0).exp2();
            self.describe_factor_mismatch(
                "The pool accepts only the shares of highest difficulty",
                scale,
            )
        } else if self.factor > 1.0 {
            let diagnosis = self.describe_digest_mismatch("The pool accepts no shares");
            format!(
                "{diagnosis}; failing that, try a --difficulty-factor far below {}",
                self.factor
            )
        } else {
            self.describe_digest_mismatch("The pool accepts no shares")
        }
    }

    /// `scale` is the ratio of the pool's difficulty to the local one. Factors are powers of two.
    fn describe_factor_mismatch(&self, evidence: &str, scale: f64) -> String {
        let local = self.factor;
        let remote = (local * scale).log2().round().exp2();
        if (1.0..local).contains(&remote) {
            format!(
                "{evidence}, so the difficulty factor, now {local}, is the likely cause: try \
                 --difficulty-factor {remote} after this pool's -o"
            )
        } else {
            format!("{evidence}: it seems to require a higher difficulty than it announced")
        }
    }

    fn describe_digest_mismatch(&self, evidence: &str) -> String {
        let other = coinbase_hash_name(match self.coinbase_hash {
            CoinbaseHash::Sha256 => CoinbaseHash::Sha256d,
            CoinbaseHash::Sha256d => CoinbaseHash::Sha256,
        });
        format!(
            "{evidence}, so the coinbase hash or the algorithm is the likely cause: check -a, or \
             try --coinbase-hash {other} after this pool's -o"
        )
    }
}

/// Whether a pool that receives the digest with the share reports that it computed another.
fn is_digest_mismatch(reason: &str) -> bool {
    let reason = reason.to_lowercase();
    ["bad hash", "invalid pow", "invalid result"].iter().any(|phrase| reason.contains(phrase))
}

/// Returns the first positive number in a `reason` such as "low difficulty share of 4.4e-5".
fn find_reported_difficulty(reason: &str) -> Option<f64> {
    reason
        .split(|c: char| c.is_whitespace() || "()[]:=,/<".contains(c))
        .filter_map(|word| word.trim_end_matches('.').parse::<f64>().ok())
        .find(|number| number.is_normal() && *number > 0.0)
}

/// Returns the minimum and the maximum, or infinity and zero if `values` is empty.
fn find_min_max(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, 0.0), |(low, high), value| (low.min(value), high.max(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the diagnoses for 100 shares of jobs of difficulty 1. `pool` returns the rejection
    /// reason of a share, if any.
    fn collect_diagnoses(factor: f64, pool: impl Fn(usize, f64) -> Option<String>) -> Vec<String> {
        let (is_stratum, coinbase_hash) = (true, CoinbaseHash::Sha256d);
        let mut diagnostics = RejectionDiagnostics {
            is_stratum,
            factor,
            coinbase_hash,
            recent: [].into(),
            results_until_repeat: 0,
        };
        let shares = [1.1, 3.0, 1.4, 1.9, 9.0, 1.2, 1.6, 2.2, 1.05, 1.3].repeat(10);
        let kind = RejectionKind::LowDifficulty;
        let diagnosis = shares.into_iter().enumerate().filter_map(|(index, share)| {
            let result =
                pool(index, share).map_or(Ok(()), |reason| Err(Rejection { kind, reason }));
            diagnostics.record_result(share, 1.0, &result)
        });
        diagnosis.collect()
    }

    #[track_caller]
    fn assert_diagnosis_contains(diagnosis: &[String], expected: &str) {
        assert!(matches!(diagnosis, [only] if only.contains(expected)), "{diagnosis:?}");
    }

    #[test]
    fn proportional_difficulties_determine_the_factor() {
        let pool = |_, share: f64| Some(format!("low difficulty share of {:e}", share / 2048.0));
        assert_diagnosis_contains(&collect_diagnoses(65536.0, pool), "--difficulty-factor 32 ");
    }

    #[test]
    fn unrelated_difficulties_indicate_the_coinbase_hash() {
        let pool = |index, _| Some(format!("Low difficulty ({})", 1e-9 * (index + 1) as f64));
        assert_diagnosis_contains(&collect_diagnoses(256.0, pool), "--coinbase-hash sha256 ");
    }

    #[test]
    fn accepting_only_double_difficulty_indicates_half_the_factor() {
        let pool = |_, share| (share < 2.0).then(|| "error 23".to_owned());
        assert_diagnosis_contains(&collect_diagnoses(256.0, pool), "--difficulty-factor 128 ");
    }

    #[test]
    fn rejecting_all_shares_reports_both_causes() {
        let pool = |_, _| Some("Above target".to_owned());
        assert_diagnosis_contains(&collect_diagnoses(256.0, pool), "--coinbase-hash sha256 ");
        assert_diagnosis_contains(
            &collect_diagnoses(256.0, pool),
            "--difficulty-factor far below 256",
        );
        assert!(!collect_diagnoses(1.0, pool)[0].contains("--difficulty-factor"));
    }

    #[test]
    fn equal_difficulties_indicate_no_setting() {
        let pool = |_, share| Some(format!("low difficulty share of {share}"));
        assert_diagnosis_contains(
            &collect_diagnoses(256.0, pool),
            "higher difficulty than it announced",
        );
    }

    #[test]
    fn wrong_hash_at_a_cryptonote_pool_indicates_the_algorithm() {
        let (url, algorithm) = ("h:1".parse().unwrap(), registry::find_algorithm("rx/0").unwrap());
        let config = PoolConfig::new(url, "user", algorithm, registry::get_catalog()).unwrap();
        for (reason, is_diagnosed) in [("Invalid PoW", true), ("Duplicate share", false)] {
            let mut diagnostics =
                RejectionDiagnostics::new(&config, ProtocolKind::Pool(Dialect::CryptoNote));
            let result = Err(Rejection { kind: RejectionKind::Other, reason: reason.to_owned() });
            let diagnosis = (0..6).find_map(|_| diagnostics.record_result(2.0, 1.0, &result));
            assert_eq!(diagnosis.is_some_and(|text| text.ends_with("check -a")), is_diagnosed);
        }
    }

    #[test]
    fn few_rejections_yield_no_diagnosis() {
        let pool = |index, _| (index % 10 == 0).then(|| "low difficulty".to_owned());
        assert_eq!(collect_diagnoses(256.0, pool), Vec::<String>::new());
    }
}

//! The summary of a candidate's plan, and the result of its measurement.

use std::hash::{DefaultHasher, Hash, Hasher};

use codegen::TuningOverrides;

/// A list of stage names.
pub(super) type StageNames = Vec<&'static str>;

/// A candidate's kernels and launch sizes.
#[derive(Clone, Debug)]
pub(super) struct PlanSummary {
    pub kernels: Vec<KernelSummary>,
    /// The effective value of each tuning parameter of each stage.
    pub values: TuningOverrides,
    pub lookup_gap: u32,
    pub queue_count: u32,
    /// The nonce count of a launch, or `None` if it follows the hashrate.
    pub nonce_count: Option<u32>,
    /// Launches of a multiple of this many nonces leave no work-group idle.
    pub wave: u32,
}

#[derive(Clone, Debug)]
pub(super) struct KernelSummary {
    pub stages: StageNames,
    /// The hash of its source and launch geometry.
    pub fingerprint: u64,
}

/// One measurement.
#[derive(Clone, Debug)]
pub(super) struct Measurement {
    /// In hashes per second.
    pub hashrate: f64,
    /// Lower than `hashrate` where a nonce counts as many hashes.
    pub nonces_per_second: f64,
    /// Each kernel's time per hash.
    pub kernel_times: Vec<f64>,
}

/// The metric by which a candidate is judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Metric {
    /// The time of the kernels with these indices.
    Kernels(Vec<usize>),
    /// The hashrate.
    Program,
}

pub(super) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl PlanSummary {
    /// Whether kernel times carry information beyond the hashrate. With several queues they
    /// overlap.
    pub fn is_separable(&self) -> bool {
        self.kernels.len() > 1 && self.queue_count == 1
    }

    pub fn has_same_kernel_boundaries(&self, other: &Self) -> bool {
        let list_boundaries =
            |summary: &Self| Vec::from_iter(summary.kernels.iter().map(|k| k.stages.clone()));
        list_boundaries(self) == list_boundaries(other)
    }

    /// Returns the indices of the kernels that run any of `stages`.
    pub fn find_kernels(&self, stages: &[&str]) -> Vec<usize> {
        let runs_any =
            |&index: &usize| self.kernels[index].stages.iter().any(|s| stages.contains(s));
        (0..self.kernels.len()).filter(runs_any).collect()
    }

    /// Returns a hash that is equal for two candidates that execute identically within `scope`.
    pub fn fingerprint(&self, metric: &Metric) -> u64 {
        let get_fingerprint = |index: usize| self.kernels[index].fingerprint;
        match metric {
            Metric::Kernels(indices) => {
                fingerprint(Vec::from_iter(indices.iter().copied().map(get_fingerprint)))
            }
            Metric::Program => {
                let all = Vec::from_iter((0..self.kernels.len()).map(get_fingerprint));
                fingerprint((all, self.queue_count, self.nonce_count))
            }
        }
    }

    /// Returns each stage alone, and the stages of each kernel together, since some parameters
    /// affect a whole kernel. No two sets in a batch share a kernel, so one candidate can test a
    /// whole batch.
    pub fn list_stage_batches(&self) -> Vec<Vec<StageNames>> {
        let single_stages =
            self.kernels.iter().flat_map(|kernel| &kernel.stages).map(|&stage| vec![stage]);
        let kernel_stages = self.kernels.iter().map(|kernel| kernel.stages.clone());
        let mut batches: Vec<Vec<StageNames>> = Vec::new();
        for mut stages in single_stages.chain(kernel_stages) {
            stages.dedup();
            if batches.iter().any(|batch| batch.contains(&stages)) {
                continue;
            }
            let kernel_indices = self.find_kernels(&stages);
            let is_disjoint = |batch: &&mut Vec<StageNames>| {
                let used_indices = self.find_kernels(&batch.concat());
                self.is_separable()
                    && !kernel_indices.iter().any(|index| used_indices.contains(index))
            };
            match batches.iter_mut().find(is_disjoint) {
                Some(batch) => batch.push(stages),
                None => batches.push(vec![stages]),
            }
        }
        batches
    }
}

impl Measurement {
    /// Returns the relative speed-up over `other`: 0.01 for one per cent.
    pub fn compute_gain(&self, other: &Self, metric: &Metric) -> f64 {
        let time = |measurement: &Self| match metric {
            Metric::Kernels(indices) => {
                indices.iter().filter_map(|&index| measurement.kernel_times.get(index)).sum()
            }
            Metric::Program => measurement.hashrate.recip(),
        };
        Some(time(other) / time(self) - 1.0).filter(|gain| gain.is_finite()).unwrap_or(0.0)
    }
}

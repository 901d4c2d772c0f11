//! Coordinate descent over noisy hashrate measurements, independent of OpenCL.

use std::collections::HashSet;
use std::time::Duration;

use tracing::{debug, info, warn};

use super::line_search::{Improvement, LineSearch, MIN_GAIN};
use super::parameter_change::{Parameter, ParameterChange, TunedParameter, list_changes};
use super::plan_summary::{Measurement, Metric, PlanSummary};
use crate::batch_sizer::BatchSizer;
use crate::error::DeviceError;
use crate::opencl::tuning_file::Tuning;

/// A change of one parameter can make a change of another profitable.
const MAX_ROUND_COUNT: usize = 3;
const LOOKUP_GAPS: [u32; 5] = [1, 2, 3, 4, 8];
const QUEUE_COUNTS: [u32; 4] = [1, 2, 3, 4];
/// A longer launch would lose as much on stale jobs as it gains in a benchmark.
const MAX_LAUNCH_DURATION: Duration = Duration::from_millis(100);
/// The number of measurement pairs in the final comparison with the defaults.
const FINAL_PAIR_COUNT: u32 = 2;

/// A tuning parameter's key and possible values.
pub(super) type TuningParameter = (&'static str, &'static [u32]);

/// Every side effect of a search.
pub(super) trait CandidateEvaluator {
    /// Plans a candidate without building it. Fails if it does not fit.
    fn summarize(&self, tuning: &Tuning) -> Result<PlanSummary, DeviceError>;
    /// Fails if the candidate does not build, or computes an incorrect result.
    fn measure(&self, tuning: &Tuning) -> Result<Measurement, DeviceError>;
    fn store(&self, tuning: &Tuning) -> Result<(), DeviceError>;
    fn has_time_left(&self) -> bool;
}

/// The result of a search.
#[derive(Clone, Debug)]
pub struct TuningResult {
    /// The hashrate with the defaults.
    pub default_hashrate: f64,
    /// The hashrate with `changes`. Never below that with the defaults.
    pub tuned_hashrate: f64,
    /// The differences from the defaults, including those of earlier searches.
    pub changes: Vec<TunedParameter>,
    /// Whether the time limit ended the search.
    pub is_timed_out: bool,
}

pub(super) struct TuningSearch<'a> {
    label: &'a str,
    evaluator: &'a dyn CandidateEvaluator,
    best: Tuning,
    /// The summary of `best`.
    summary: PlanSummary,
    /// The fingerprints of all measured or rejected candidates.
    tried: HashSet<u64>,
    is_timed_out: bool,
}

/// The tuning with which candidates are compared.
struct Baseline {
    tuning: Tuning,
    summary: PlanSummary,
    /// Measured on first use so that it is recent, since a GPU slows down as it heats up.
    measurement: Option<Measurement>,
}

impl<'a> TuningSearch<'a> {
    /// Runs a search. Fails only if the defaults, the best tuning so far or the tuning file fail.
    pub fn run(
        label: &'a str,
        evaluator: &'a dyn CandidateEvaluator,
        parameters: &[TuningParameter],
        stored: Tuning,
    ) -> Result<TuningResult, DeviceError> {
        let defaults = evaluator.summarize(&Tuning::default())?;
        let (best, summary) = (Tuning::default(), defaults.clone());
        let mut search =
            Self { label, evaluator, best, summary, tried: [].into(), is_timed_out: false };
        search.resume(stored)?;
        for _ in 0..MAX_ROUND_COUNT {
            let before = search.best.clone();
            parameters.iter().try_for_each(|&parameter| search.vary_stage_parameter(parameter))?;
            search.vary_program_parameter(Parameter::LookupGap, &LOOKUP_GAPS)?;
            if search.best == before {
                break;
            }
        }
        // Stages may have been timed on one queue, but that count was never compared with others.
        search.tried.clear();
        search.vary_program_parameter(Parameter::QueueCount, &QUEUE_COUNTS)?;
        search.vary_nonce_count()?;
        let (before, after) = search.compare_with_defaults()?;
        let names = Vec::from_iter(parameters.iter().map(|&(name, _)| name));
        let changes = list_changes(&names, &defaults, &search.summary);
        Ok(TuningResult {
            default_hashrate: before,
            tuned_hashrate: after,
            changes,
            is_timed_out: search.is_timed_out,
        })
    }

    /// Starts from an earlier search's result, unless that fails or is slower than the defaults.
    fn resume(&mut self, stored: Tuning) -> Result<(), DeviceError> {
        if stored == self.best {
            // Warms the GPU up, since it is faster in its first seconds.
            return self.evaluator.measure(&self.best).map(drop);
        }
        // Measured twice, so that one outlier does not discard an earlier search's result.
        let is_confirmed =
            || self.measure_gain(&stored).map(|gain| gain.is_some_and(|gain| gain > -MIN_GAIN));
        if is_confirmed()? || is_confirmed()? {
            info!("{}: starting from the stored tuning", self.label);
            return self.adopt_tuning(stored);
        }
        warn!(
            "{}: the stored tuning is worse than the defaults; starting from the defaults",
            self.label
        );
        self.adopt_tuning(Tuning::default())
    }

    fn vary_stage_parameter(&mut self, (name, values): TuningParameter) -> Result<(), DeviceError> {
        let mut baseline = self.create_stage_baseline();
        for batch in baseline.summary.list_stage_batches() {
            let line_search = |stages| {
                let parameter = Parameter::Stage { name, stages };
                let start = parameter.get_value(&baseline.summary)?;
                Some(LineSearch::new(parameter, values, start))
            };
            let line_searches = batch.into_iter().filter_map(line_search).collect();
            let before = self.best.clone();
            self.run_line_searches(&mut baseline, line_searches)?;
            if self.best != before {
                baseline = self.create_stage_baseline();
            }
        }
        Ok(())
    }

    fn vary_program_parameter(
        &mut self,
        parameter: Parameter,
        values: &[u32],
    ) -> Result<(), DeviceError> {
        let start = parameter.get_value(&self.summary).unwrap_or_default();
        self.run_line_searches(
            &mut self.create_baseline(),
            vec![LineSearch::new(parameter, values, start)],
        )
    }

    /// Doubles and halves the launch size, in whole waves.
    fn vary_nonce_count(&mut self) -> Result<(), DeviceError> {
        if !self.has_time_left() {
            return Ok(());
        }
        let measurement = self.evaluator.measure(&self.best)?;
        let PlanSummary { wave, queue_count, nonce_count, .. } = self.summary;
        let max_nonce_count = (measurement.nonces_per_second * MAX_LAUNCH_DURATION.as_secs_f64()
            / f64::from(queue_count)) as u32;
        let mut batch_sizer = BatchSizer::new(wave);
        batch_sizer.record_batch(max_nonce_count, MAX_LAUNCH_DURATION);
        let start = nonce_count.unwrap_or_else(|| batch_sizer.get_next_size(u32::MAX));
        let whole_waves = |factor: f64| (f64::from(start) * factor) as u32 / wave * wave;
        let mut values = Vec::from([0.125, 0.25, 0.5, 2.0, 4.0].map(whole_waves));
        values.retain(|value| (1..=max_nonce_count).contains(value));
        let mut baseline = Baseline { measurement: Some(measurement), ..self.create_baseline() };
        self.run_line_searches(
            &mut baseline,
            vec![LineSearch::new(Parameter::NonceCount, &values, start)],
        )
    }

    fn create_baseline(&self) -> Baseline {
        Baseline { tuning: self.best.clone(), summary: self.summary.clone(), measurement: None }
    }

    /// Returns the best tuning so far, on one queue if its kernels can then be timed separately.
    fn create_stage_baseline(&self) -> Baseline {
        if self.summary.queue_count > 1 {
            let tuning = self
                .best
                .with_changes([&ParameterChange { parameter: Parameter::QueueCount, value: 1 }]);
            if let Some(summary) =
                self.evaluator.summarize(&tuning).ok().filter(PlanSummary::is_separable)
            {
                return Baseline { tuning, summary, measurement: None };
            }
        }
        self.create_baseline()
    }

    /// Runs `line_searches` to completion in lockstep, and adopts the improvements that a second
    /// measurement confirms.
    fn run_line_searches(
        &mut self,
        baseline: &mut Baseline,
        mut line_searches: Vec<LineSearch>,
    ) -> Result<(), DeviceError> {
        while !self.is_timed_out {
            let active = line_searches
                .iter_mut()
                .filter_map(|line_search| line_search.advance().then_some(line_search));
            match &mut Vec::from_iter(active)[..] {
                [] => break,
                active => self.measure_changes(baseline, active)?,
            }
        }
        let improvements =
            line_searches.into_iter().filter_map(|line_search| line_search.improvement);
        let (mut overall, in_kernels): (Vec<_>, _) =
            improvements.partition(|improvement| improvement.metric == Metric::Program);
        self.confirm_in_kernels(baseline, in_kernels)?;
        overall.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        for improvement in overall {
            let challenger = self.best.with_changes([&improvement.change]);
            if let Some(gain) = self.measure_gain(&challenger)?.filter(|&gain| gain > MIN_GAIN) {
                info!("{}: keeping {}", self.label, describe_gain(&improvement.change, gain));
                self.adopt_tuning(challenger)?;
            }
        }
        Ok(())
    }

    /// Measures the current changes of `line_searches` in one candidate, or in the fewest that
    /// separate their effects.
    fn measure_changes(
        &mut self,
        baseline: &mut Baseline,
        line_searches: &mut [&mut LineSearch],
    ) -> Result<(), DeviceError> {
        if line_searches.is_empty() || !self.has_time_left() {
            return Ok(());
        }
        let candidate = baseline
            .tuning
            .with_changes(line_searches.iter().map(|line_search| &line_search.change));
        let summary = match self.evaluator.summarize(&candidate) {
            Ok(summary) => summary,
            Err(error) => return self.bisect_failure(baseline, line_searches, &error, None),
        };
        let is_separable =
            summary.is_separable() && summary.has_same_kernel_boundaries(&baseline.summary);
        if !is_separable && line_searches.len() > 1 {
            return self.measure_halves(baseline, line_searches);
        }
        let metric = |line_search: &LineSearch| match line_search.change.parameter.stages() {
            stages @ [_, ..] if is_separable => Metric::Kernels(summary.find_kernels(stages)),
            _ => Metric::Program,
        };

        let (count, mut untested) = (line_searches.len(), Vec::new());
        for line_search in line_searches {
            match summary.fingerprint(&metric(line_search)) {
                same if same == baseline.summary.fingerprint(&metric(line_search)) => {}
                known if self.tried.contains(&known) => line_search.record_miss(),
                _ => untested.push(&mut **line_search),
            }
        }
        if untested.len() < count {
            return self.measure_changes(baseline, &mut untested);
        }

        let old = match &mut baseline.measurement {
            Some(measurement) => measurement,
            empty => empty.insert(self.evaluator.measure(&baseline.tuning)?),
        };
        let new = match self.evaluator.measure(&candidate) {
            Ok(measurement) => measurement,
            Err(error) => {
                let fingerprint = summary.fingerprint(&metric(untested[0]));
                return self.bisect_failure(baseline, &mut untested, &error, Some(fingerprint));
            }
        };
        let mut results = Vec::new();
        for line_search in untested {
            let metric = metric(line_search);
            let gain = new.compute_gain(old, &metric);
            self.tried
                .extend([&summary, &baseline.summary].map(|summary| summary.fingerprint(&metric)));
            results.push(describe_gain(&line_search.change, gain));
            line_search.record(metric, gain);
        }
        info!("{}: tried {}", self.label, results.join(", "));
        Ok(())
    }

    fn measure_halves(
        &mut self,
        baseline: &mut Baseline,
        line_searches: &mut [&mut LineSearch],
    ) -> Result<(), DeviceError> {
        let half = line_searches.len().div_ceil(2);
        line_searches.chunks_mut(half).try_for_each(|half| self.measure_changes(baseline, half))
    }

    /// Bisects a failed candidate: rejects the change that caused the failure, and measures the
    /// others.
    fn bisect_failure(
        &mut self,
        baseline: &mut Baseline,
        line_searches: &mut [&mut LineSearch],
        error: &DeviceError,
        fingerprint: Option<u64>,
    ) -> Result<(), DeviceError> {
        let [line_search] = line_searches else {
            return self.measure_halves(baseline, line_searches);
        };
        self.log_rejection(&line_search.change.to_string(), error);
        self.tried.extend(fingerprint);
        line_search.record_miss();
        Ok(())
    }

    /// Confirms improvements by kernel time. One kernel's gain may be below the noise of the
    /// hashrate, which therefore can only reject a change.
    fn confirm_in_kernels(
        &mut self,
        baseline: &Baseline,
        mut improvements: Vec<Improvement>,
    ) -> Result<(), DeviceError> {
        while !improvements.is_empty() {
            let with_improvements =
                |tuning: &Tuning| tuning.with_changes(improvements.iter().map(|it| &it.change));
            let (candidate, challenger) =
                (with_improvements(&baseline.tuning), with_improvements(&self.best));
            let Some((old, new)) = self.measure_pair(&baseline.tuning, &candidate)? else { break };
            let count = improvements.len();
            improvements.iter_mut().for_each(|it| it.gain = new.compute_gain(&old, &it.metric));
            improvements.retain(|improvement| improvement.gain > MIN_GAIN);
            if improvements.len() < count {
                continue;
            }
            let overall = match candidate == challenger {
                true => Some(new.compute_gain(&old, &Metric::Program)),
                false => self.measure_gain(&challenger)?,
            };
            if overall.is_some_and(|gain| gain > -MIN_GAIN / 2.0) {
                let kept = Vec::from_iter(
                    improvements.iter().map(|it| describe_gain(&it.change, it.gain)),
                );
                info!("{}: keeping {}", self.label, kept.join(", "));
                self.adopt_tuning(challenger)?;
            }
            break;
        }
        Ok(())
    }

    /// Returns the relative hashrate gain of `challenger` over the best tuning so far.
    fn measure_gain(&self, challenger: &Tuning) -> Result<Option<f64>, DeviceError> {
        let measurements = self.measure_pair(&self.best, challenger)?;
        Ok(measurements.map(|(old, new)| new.compute_gain(&old, &Metric::Program)))
    }

    /// Measures both tunings, or returns `None` if `challenger` fails. `incumbent` runs first, on
    /// the cooler GPU.
    fn measure_pair(
        &self,
        incumbent: &Tuning,
        challenger: &Tuning,
    ) -> Result<Option<(Measurement, Measurement)>, DeviceError> {
        let old = self.evaluator.measure(incumbent)?;
        let new = self.evaluator.measure(challenger);
        Ok(new
            .inspect_err(|error| self.log_rejection("a tuning", error))
            .ok()
            .map(|new| (old, new)))
    }

    fn adopt_tuning(&mut self, tuning: Tuning) -> Result<(), DeviceError> {
        self.summary = self.evaluator.summarize(&tuning)?;
        self.evaluator.store(&tuning)?;
        self.best = tuning;
        Ok(())
    }

    /// Returns the hashrates of the defaults and of the result. Discards a result that is not
    /// faster.
    fn compare_with_defaults(&mut self) -> Result<(f64, f64), DeviceError> {
        let measure_hashrate =
            |tuning| self.evaluator.measure(tuning).map(|measurement| measurement.hashrate);
        let defaults = Tuning::default();
        if self.best == defaults {
            return measure_hashrate(&defaults).map(|hashrate| (hashrate, hashrate));
        }
        let (mut before, mut after) = (0.0, 0.0);
        for _ in 0..FINAL_PAIR_COUNT {
            before += measure_hashrate(&defaults)? / f64::from(FINAL_PAIR_COUNT);
            after += measure_hashrate(&self.best)? / f64::from(FINAL_PAIR_COUNT);
        }
        if after <= before {
            info!("{}: the changes together gain nothing; keeping the defaults", self.label);
            self.adopt_tuning(Tuning::default())?;
        }
        Ok((before, after.max(before)))
    }

    fn has_time_left(&mut self) -> bool {
        self.is_timed_out |= !self.evaluator.has_time_left();
        !self.is_timed_out
    }

    fn log_rejection(&self, candidate_name: &str, error: &DeviceError) {
        match error {
            DeviceError::WrongAnswer(_) => {
                warn!("{}: rejected {candidate_name}: {error}", self.label)
            }
            DeviceError::Build { kernel, .. } => {
                info!("{}: rejected {candidate_name}: kernel {kernel} does not build", self.label);
                debug!("{error}");
            }
            _ => info!("{}: rejected {candidate_name}: {error}", self.label),
        }
    }
}

fn describe_gain(change: &ParameterChange, gain: f64) -> String {
    format!("{change} ({:+.1}%)", gain * 100.0)
}

#[cfg(test)]
mod tests;

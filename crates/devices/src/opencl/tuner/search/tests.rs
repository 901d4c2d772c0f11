use std::cell::RefCell;

use codegen::TuningOverrides;

use super::*;
use crate::opencl::tuner::plan_summary::{KernelSummary, fingerprint};

const SIZE: TuningParameter = ("size", &[1, 2, 3, 4, 5, 6, 7, 8]);
/// Fuses the next stage into the same kernel.
const JOIN: TuningParameter = ("join", &[0, 1]);
/// Changes no source.
const NO_EFFECT: TuningParameter = ("idle", &[0, 1, 2]);
const STAGES: [&str; 4] = ["a", "b", "c", "d"];

/// The time of a stage, or `None` for an incorrect result.
type Cost = fn(stage: &str, size: u32) -> Option<f64>;

/// A chain of four stages, each of size 4 by default.
struct MockEvaluator {
    cost: Cost,
    /// Returns a hashrate multiplier, given the number of earlier measurements.
    speed: fn(&PlanSummary, usize) -> f64,
    /// Whether the lookup gap changes a kernel.
    has_table: bool,
    max_measurement_count: usize,
    measured: RefCell<Vec<Tuning>>,
    stored: RefCell<Vec<Tuning>>,
}

impl MockEvaluator {
    fn new(cost: Cost) -> Self {
        let (measured, stored) = Default::default();
        Self {
            cost,
            speed: |_, _| 1.0,
            has_table: false,
            max_measurement_count: usize::MAX,
            measured,
            stored,
        }
    }

    fn tune(&self, stored: Tuning) -> TuningResult {
        TuningSearch::run("mock", self, &[NO_EFFECT, SIZE, JOIN], stored).unwrap()
    }

    fn last_stored(&self) -> Tuning {
        self.stored.borrow().last().cloned().unwrap_or_default()
    }
}

impl CandidateEvaluator for MockEvaluator {
    fn summarize(&self, tuning: &Tuning) -> Result<PlanSummary, DeviceError> {
        let (mut values, mut kernels) = (TuningOverrides::new(), Vec::<KernelSummary>::new());
        let mut joins = false;
        for stage in STAGES {
            let defaults = [("idle", 0), ("size", 4), ("join", 0)].map(|(k, v)| (k.to_owned(), v));
            let stage_values = values.entry(stage.to_owned()).or_insert(defaults.into());
            stage_values.extend(tuning.stages.get(stage).cloned().unwrap_or_default());
            let mut kernel = kernels.pop_if(|_| joins);
            let kernel = kernel.get_or_insert(KernelSummary { stages: Vec::new(), fingerprint: 0 });
            kernel.stages.push(stage);
            kernel.fingerprint = fingerprint((kernel.fingerprint, stage, stage_values["size"]));
            kernels.push(kernel.clone());
            joins = stage_values["join"] == 1;
        }
        let [lookup_gap, queue_count] =
            [tuning.lookup_gap, tuning.queue_count].map(|it| it.map_or(1, u32::from));
        kernels[0].fingerprint += u64::from(if self.has_table { lookup_gap } else { 0 });
        if queue_count > 2 {
            return Err(DeviceError::UnsupportedSettings("too many queues".into()));
        }
        Ok(PlanSummary {
            kernels,
            values,
            lookup_gap,
            queue_count,
            nonce_count: tuning.nonce_count.map(u32::from),
            wave: 100,
        })
    }

    fn measure(&self, tuning: &Tuning) -> Result<Measurement, DeviceError> {
        let summary = self.summarize(tuning)?;
        let speed = (self.speed)(&summary, self.measured.borrow().len());
        self.measured.borrow_mut().push(tuning.clone());
        let cost = |&stage: &&str| Some((self.cost)(stage, summary.values[stage]["size"])? / speed);
        let times =
            summary.kernels.iter().map(|it| it.stages.iter().map(cost).sum::<Option<f64>>());
        let kernel_times: Vec<f64> =
            times.collect::<Option<_>>().ok_or(DeviceError::WrongAnswer("false".into()))?;
        let nonces_per_second = 4e6 / kernel_times.iter().sum::<f64>();
        Ok(Measurement { hashrate: 1000.0 * nonces_per_second, nonces_per_second, kernel_times })
    }

    fn store(&self, tuning: &Tuning) -> Result<(), DeviceError> {
        self.stored.borrow_mut().push(tuning.clone());
        Ok(())
    }

    fn has_time_left(&self) -> bool {
        self.measured.borrow().len() < self.max_measurement_count
    }
}

const FLAT_COST: Cost = |_, _| Some(1.0);

/// The best sizes are 7, 1, 4 and 5.
const CONVEX_COST: Cost = |stage, size| {
    let best = [7, 1, 4, 5][STAGES.iter().position(|&name| name == stage)?];
    Some(1.0 + 0.1 * f64::from(size.abs_diff(best)))
};

fn format_changes(tuned: &TuningResult) -> Vec<String> {
    let text = |TunedParameter { stage, key: setting, to, .. }: &TunedParameter| {
        format!("{} {setting} {to}", stage.unwrap_or("all"))
    };
    tuned.changes.iter().map(text).collect()
}

fn create_size_tuning(stage: &'static str, value: u32) -> Tuning {
    let setting = Parameter::Stage { name: SIZE.0, stages: vec![stage] };
    Tuning::default().with_changes([&ParameterChange { parameter: setting, value }])
}

#[test]
fn each_stage_reaches_its_optimum_through_shared_candidates() {
    let evaluator = MockEvaluator::new(CONVEX_COST);
    let tuned = evaluator.tune(Tuning::default());
    assert_eq!(format_changes(&tuned), ["a size 7", "b size 1", "d size 5"]);
    assert!(
        (tuned.tuned_hashrate / tuned.default_hashrate - 4.7 / 4.0).abs() < 1e-9
            && !tuned.is_timed_out
    );
    assert_eq!(evaluator.measure(&evaluator.last_stored()).unwrap().hashrate, tuned.tuned_hashrate);
    // After the warm-up and the baseline.
    assert_eq!(evaluator.measured.borrow()[2].stages.len(), STAGES.len());
}

#[test]
fn parameter_without_effect_is_never_measured() {
    let evaluator = MockEvaluator::new(FLAT_COST);
    assert_eq!(format_changes(&evaluator.tune(Tuning::default())), [""; 0]);
    for tuning in evaluator.measured.borrow().iter() {
        assert!(
            tuning.stages.values().all(|parameters| !parameters.contains_key(NO_EFFECT.0)),
            "{tuning:?}"
        );
        assert_eq!(tuning.lookup_gap, None);
    }
    assert!(evaluator.stored.borrow().is_empty());
}

#[test]
fn line_search_continues_after_one_miss_but_not_two() {
    let evaluator = MockEvaluator::new(|stage, size| {
        Some(if [("a", 6), ("b", 7)].contains(&(stage, size)) { 0.5 } else { 1.0 })
    });
    assert_eq!(format_changes(&evaluator.tune(Tuning::default())), ["a size 6"]);
}

#[test]
fn incorrect_result_rejects_only_the_change_that_caused_it() {
    let evaluator = MockEvaluator::new(|stage, size| {
        CONVEX_COST(stage, size).filter(|_| (stage, size) != ("a", 5) && size != 1)
    });
    assert_eq!(
        format_changes(&evaluator.tune(Tuning::default())),
        ["a size 7", "b size 2", "d size 5"]
    );
}

#[test]
fn fusion_queue_count_and_launch_size_are_judged_by_hashrate() {
    let speed = |summary: &PlanSummary, _| {
        let has = |stages: [&str; 2]| summary.kernels.iter().any(|kernel| kernel.stages == stages);
        let gains = [has(["b", "c"]), summary.queue_count == 2, summary.nonce_count > Some(30_000)];
        1.0 + 0.05 * gains.iter().filter(|&&is_gain| is_gain).count() as f64
    };
    let tuned = MockEvaluator { speed, ..MockEvaluator::new(FLAT_COST) }.tune(Tuning::default());
    assert_eq!(format_changes(&tuned), ["b join 1", "all queues 2", "all nonces 44000"]);
    assert_eq!(tuned.changes[2].from, None);
}

#[test]
fn the_lookup_gap_is_tried_where_it_changes_a_kernel() {
    let speed = |summary: &PlanSummary, _| 1.0 - 0.1 * f64::from(summary.lookup_gap.abs_diff(3));
    let tuned = MockEvaluator { speed, has_table: true, ..MockEvaluator::new(FLAT_COST) }
        .tune(Tuning::default());
    assert_eq!(format_changes(&tuned), ["all lookup_gap 3"]);
}

#[test]
fn single_fast_outlier_changes_nothing() {
    let speeds: [fn(&PlanSummary, usize) -> f64; 3] = [
        |_, count| if count == 2 { 1.2 } else { 1.0 },
        |_, count| if count == 8 { 1.2 } else { 1.0 },
        |_, count| 1.0 + 0.004 * (count as f64).sin(),
    ];
    for speed in speeds {
        let evaluator = MockEvaluator { speed, ..MockEvaluator::new(FLAT_COST) };
        assert_eq!(format_changes(&evaluator.tune(Tuning::default())), [""; 0]);
        assert!(evaluator.stored.borrow().is_empty());
    }
}

#[test]
fn result_slower_than_the_defaults_is_discarded() {
    let speed = |summary: &PlanSummary, count| match summary.values["a"]["size"] {
        5 if count < 12 => 1.1,
        5 => 0.995,
        _ => 1.0,
    };
    let evaluator = MockEvaluator { speed, ..MockEvaluator::new(FLAT_COST) };
    let tuned = evaluator.tune(Tuning::default());
    assert_eq!((format_changes(&tuned), tuned.tuned_hashrate), (vec![], tuned.default_hashrate));
    assert!(evaluator.stored.borrow().len() > 1);
    assert_eq!(evaluator.last_stored(), Tuning::default());
}

#[test]
fn timed_out_search_resumes_from_the_stored_tuning() {
    let first = MockEvaluator { max_measurement_count: 3, ..MockEvaluator::new(CONVEX_COST) };
    let tuned = first.tune(Tuning::default());
    assert!(tuned.is_timed_out);
    assert_eq!(format_changes(&tuned), ["a size 5", "d size 5"]);

    let second = MockEvaluator { max_measurement_count: 0, ..MockEvaluator::new(CONVEX_COST) };
    assert_eq!(second.tune(first.last_stored()).changes, tuned.changes);
    let third = MockEvaluator::new(CONVEX_COST).tune(first.last_stored());
    assert_eq!(format_changes(&third), ["a size 7", "b size 1", "d size 5"]);
}

#[test]
fn stages_are_timed_on_one_queue_when_two_are_stored() {
    let evaluator = MockEvaluator {
        speed: |summary, _| 0.9 + 0.1 * f64::from(summary.queue_count),
        ..MockEvaluator::new(CONVEX_COST)
    };
    let tuned = evaluator.tune(Tuning { queue_count: 2.try_into().ok(), ..Tuning::default() });
    assert_eq!(format_changes(&tuned), ["a size 7", "b size 1", "d size 5", "all queues 2"]);
    assert_eq!(evaluator.measured.borrow()[3].stages.len(), STAGES.len());
}

#[test]
fn slow_or_incorrect_stored_tuning_is_discarded() {
    for size in [1, 8] {
        let cost: Cost = |_, size| (size != 8).then_some(if size == 1 { 2.0 } else { 1.0 });
        let evaluator = MockEvaluator { max_measurement_count: 0, ..MockEvaluator::new(cost) };
        assert_eq!(format_changes(&evaluator.tune(create_size_tuning("a", size))), [""; 0]);
        assert_eq!(*evaluator.stored.borrow(), [Tuning::default()]);
    }
}

#[test]
fn single_slow_outlier_does_not_discard_the_stored_tuning() {
    let speed = |_: &PlanSummary, count| if count == 1 { 0.5 } else { 1.0 };
    let evaluator =
        MockEvaluator { speed, max_measurement_count: 0, ..MockEvaluator::new(CONVEX_COST) };
    assert_eq!(format_changes(&evaluator.tune(create_size_tuning("a", 7))), ["a size 7"]);
}

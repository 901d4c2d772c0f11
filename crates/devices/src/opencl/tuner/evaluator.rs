//! Plans, builds, tests and measures candidates on a real device, with the code that mines.

use std::sync::Arc;
use std::time::{Duration, Instant};

use adit_core::{Algorithm, Context};
use codegen::{Output, TUNING_PARAMETERS, TuningOverrides};

use super::plan_summary::{KernelSummary, Measurement, PlanSummary, fingerprint};
use super::search::CandidateEvaluator;
use super::stage_order::{FixedStageOrder, WithStageOrder};
use crate::benchmark::run_benchmark;
use crate::error::DeviceError;
use crate::opencl::build::BinaryCache;
use crate::opencl::device::OpenClDevice;
use crate::opencl::execution_timeout::limit_launch_size;
use crate::opencl::queue_worker::QueueWorkerSet;
use crate::opencl::setup::{DeviceSetup, PlanConstraints, PreparedDevice};
use crate::opencl::sizing::Plan;
use crate::opencl::tuning_file::{KeyPath, Tuning, TuningFile};

/// The time budget of a search.
#[derive(Clone, Copy, Debug)]
pub struct TuningBudget {
    /// The duration of each measurement, after its warm-up.
    pub measurement_duration: Duration,
    /// The time after which no further candidate is tried.
    pub time_limit: Option<Duration>,
}

pub(super) struct DeviceEvaluator<'a> {
    /// A copy with profiling enabled and no tuning file.
    device: OpenClDevice,
    file: Option<Arc<TuningFile>>,
    algorithm: Algorithm,
    context: &'a Context,
    budget: TuningBudget,
    start: Instant,
    binaries: BinaryCache,
    /// The constraints under which the default tuning works.
    constraints: PlanConstraints,
    /// Warnings about overrides that do not fit even with the default tuning.
    default_warnings: Vec<String>,
    stage_order: FixedStageOrder,
}

impl<'a> DeviceEvaluator<'a> {
    pub fn new(
        device: &OpenClDevice,
        algorithm: Algorithm,
        context: &'a Context,
        budget: TuningBudget,
    ) -> Result<Self, DeviceError> {
        let (start, binaries, mut device) =
            (Instant::now(), BinaryCache::default(), device.clone());
        let file = device.settings.tuning_file.take();
        device.settings.profile = true;
        let setup = DeviceSetup {
            binaries: Some(&binaries),
            ..DeviceSetup::new(&device, algorithm, Output::Solutions)
        };
        let PreparedDevice { launchers, constraints, .. } = setup.prepare_device()?;
        let Plan { program, warnings, .. } = &*launchers[0].shared.plan;
        let stages = Vec::from_iter(program.kernels.iter().map(|kernel| kernel.stages[0].name));
        let (default_warnings, stage_order) =
            (warnings.clone(), FixedStageOrder::find_most_diverse(algorithm, &stages));
        Ok(Self {
            device,
            file,
            algorithm,
            context,
            budget,
            start,
            binaries,
            constraints,
            default_warnings,
            stage_order,
        })
    }

    /// Returns the result of earlier searches.
    pub fn read_stored_tuning(&self) -> Result<Tuning, DeviceError> {
        self.file.as_ref().map_or(Ok(Tuning::default()), |file| file.get(&self.create_key_path()))
    }

    fn create_key_path(&self) -> KeyPath {
        KeyPath::new(&self.device.info, self.constraints.options.dialect, self.algorithm)
    }

    fn create_plan(&self, tuning: &Tuning) -> Result<(DeviceSetup<'_>, Plan), DeviceError> {
        let setup = DeviceSetup {
            tuning: tuning.clone(),
            binaries: Some(&self.binaries),
            ..DeviceSetup::new(&self.device, self.algorithm, Output::Solutions)
        };
        let plan = setup.create_plan(&self.constraints)?;
        match plan.warnings.iter().find(|warning| !self.default_warnings.contains(warning)) {
            Some(warning) => Err(DeviceError::UnsupportedSettings(warning.clone())),
            None => Ok((setup, plan)),
        }
    }
}

impl CandidateEvaluator for DeviceEvaluator<'_> {
    fn summarize(&self, tuning: &Tuning) -> Result<PlanSummary, DeviceError> {
        let (_, Plan { options, program, queue_count, layout, .. }) = self.create_plan(tuning)?;
        let mut values = TuningOverrides::new();
        for stage in program.kernels.iter().flat_map(|kernel| &kernel.stages) {
            let effective_values = TUNING_PARAMETERS
                .iter()
                .map(|parameter| (parameter.name.to_owned(), stage.value(parameter)));
            values.entry(stage.name.to_owned()).or_insert_with(|| effective_values.collect());
        }
        let kernels =
            program.kernels.iter().zip(&layout.grids).map(|(kernel, grid)| KernelSummary {
                stages: kernel.stages.iter().map(|stage| stage.name).collect(),
                fingerprint: fingerprint((
                    &kernel.source,
                    grid.group_count,
                    kernel.runs_concurrently,
                )),
            });
        Ok(PlanSummary {
            kernels: kernels.collect(),
            values,
            lookup_gap: options.lookup_gap,
            queue_count: queue_count as u32,
            nonce_count: layout.fixed_nonce_count,
            wave: layout.wave,
        })
    }

    fn measure(&self, tuning: &Tuning) -> Result<Measurement, DeviceError> {
        let (setup, plan) = self.create_plan(tuning)?;
        let mut launchers = setup.try_plan(&Arc::new(plan))?;
        let settings = limit_launch_size(&self.device, &mut launchers[0])?;
        let mut worker =
            WithStageOrder(QueueWorkerSet::new(launchers, &settings), &self.stage_order);
        let result = run_benchmark(
            &mut worker,
            self.algorithm,
            self.context,
            self.budget.measurement_duration,
        )?;
        let kernel_times =
            result.kernel_profiles.iter().map(|stage| stage.nanoseconds_per_hash).collect();
        let hashrate = result.hashes_per_second;
        let nonces_per_second = hashrate / self.algorithm.solver().get_hashes_per_nonce() as f64;
        Ok(Measurement { hashrate, nonces_per_second, kernel_times })
    }

    fn store(&self, tuning: &Tuning) -> Result<(), DeviceError> {
        self.file.as_ref().map_or(Ok(()), |file| file.store(&self.create_key_path(), tuning))
    }

    fn has_time_left(&self) -> bool {
        self.budget.time_limit.is_none_or(|limit| self.start.elapsed() < limit)
    }
}

//! Builds and tests the launchers of an algorithm, with fallbacks for what the device cannot run.

use std::num::NonZero;
use std::sync::Arc;

use adit_core::Algorithm;
use codegen::{KernelDialect, Options, Output};
use tracing::warn;

use super::build::{BinaryCache, KernelBuild};
use super::dataset::DeviceDataset;
use super::device::OpenClDevice;
use super::dialect::describe_dialect;
use super::driver::{ClProgram, ClQueue};
use super::generation::{generate_dag_program, generate_program};
use super::launcher::{Launcher, SharedResources};
use super::program_cache::{BuiltProgram, ProgramCache};
use super::sizing::{Plan, SizeOverrides};
use super::tuning_file::{KeyPath, Tuning};
use super::{build, execution_timeout, local_memory, sizing};
use crate::error::DeviceError;
use crate::known_answer;

/// Prepares one device for one algorithm.
pub(super) struct DeviceSetup<'a> {
    pub device: &'a OpenClDevice,
    pub algorithm: Algorithm,
    pub output: Output,
    pub tuning: Tuning,
    /// An in-memory cache that receives new binaries instead of the on-disk cache.
    pub binaries: Option<&'a BinaryCache>,
}

/// The initial options and the memory budget of a plan.
pub(super) struct PlanConstraints {
    pub options: Options,
    usable_bytes: u64,
}

/// A device that has passed the known-answer test.
pub(super) struct PreparedDevice {
    /// One for each queue.
    pub launchers: Vec<Launcher>,
    pub constraints: PlanConstraints,
    pub is_tuned: bool,
}

impl<'a> DeviceSetup<'a> {
    pub fn new(device: &'a OpenClDevice, algorithm: Algorithm, output: Output) -> Self {
        Self { device, algorithm, output, tuning: Tuning::default(), binaries: None }
    }

    /// Prepares the device in the first kernel dialect that works, with its stored tuning if that
    /// works.
    pub fn prepare_device(&self) -> Result<PreparedDevice, DeviceError> {
        let OpenClDevice { label, settings, .. } = self.device;
        let dialects = self.device.list_dialects();
        // Edited kernels must run or fail: there is no fallback to generated ones.
        if let Some(kernel_override) = &settings.kernel_override {
            let tuned = self.with_stored_tuning(dialects[0]);
            return tuned
                .as_ref()
                .unwrap_or(self)
                .prepare_in_dialect(dialects[0])
                .map_err(|e| kernel_override.annotate_error(e));
        }
        try_dialects(label, &dialects, |kernel_dialect| {
            match self.with_stored_tuning(kernel_dialect) {
                None => self.prepare_in_dialect(kernel_dialect),
                Some(tuned) => tuned.prepare_in_dialect(kernel_dialect).or_else(|error| {
                    warn!(
                        "{label}: {error}\n{label}: ignoring the stored tuning of {}",
                        self.algorithm
                    );
                    self.prepare_in_dialect(kernel_dialect)
                }),
            }
        })
    }

    /// Returns the plan that [`Self::prepare_device`] would try first.
    pub fn create_first_plan(&self) -> Result<Plan, DeviceError> {
        let kernel_dialect = self.device.list_dialects()[0];
        self.with_stored_tuning(kernel_dialect)
            .as_ref()
            .unwrap_or(self)
            .create_plan(&self.create_constraints(kernel_dialect)?)
    }

    /// Returns this setup with the stored tuning, if there is one.
    fn with_stored_tuning(&self, kernel_dialect: KernelDialect) -> Option<Self> {
        let OpenClDevice { label, info: device_info, settings, .. } = self.device;
        let stored = settings.tuning_file.as_ref()?.get(&KeyPath::new(
            device_info,
            kernel_dialect,
            self.algorithm,
        ));
        let tuning =
            stored.inspect_err(|error| warn!("{label}: {error}; using the defaults")).ok()?;
        (tuning != Tuning::default()).then_some(Self { tuning, ..*self })
    }

    fn create_constraints(
        &self,
        kernel_dialect: KernelDialect,
    ) -> Result<PlanConstraints, DeviceError> {
        let limits = &self.device.info.limits;
        let options = Options {
            dialect: kernel_dialect,
            uses_extensions: true,
            output: self.output,
            group_size: None,
            max_group_size: limits.max_group_size,
            height: self.algorithm.create_test_context()?.height,
            buffer_bytes: (limits.max_buffer_bytes / 256).max(1) * 256,
            lookup_gap: 1,
            tuning_overrides: Default::default(),
        };
        Ok(PlanConstraints { options, usable_bytes: sizing::get_memory_budget(limits) })
    }

    /// Creates the plan. The user's settings take precedence over the tuning.
    pub fn create_plan(&self, constraints: &PlanConstraints) -> Result<Plan, DeviceError> {
        let Self {
            device: OpenClDevice { settings, info: device_info, .. },
            algorithm,
            tuning,
            ..
        } = self;
        let limits = &device_info.limits;
        let get_override = |setting: Option<u32>| setting.and_then(NonZero::new);
        let to_u64 = |value: NonZero<u32>| u64::from(value.get());
        let nonce_count = settings
            .worker
            .intensity
            .map(|i| i.to_nonce_count(algorithm.info(), limits.compute_units));
        // Digests are computed one at a time, and a tuned launch size would allocate state for all
        // its nonces.
        let tuned_nonce_count = tuning.nonce_count.filter(|_| self.output == Output::Solutions);
        let overrides = SizeOverrides {
            nonce_count: nonce_count
                .filter(|&nonce_count| nonce_count > 0)
                .or(tuned_nonce_count.map(to_u64)),
            group_size: get_override(settings.worker.worksize).map(|size| size.get() as usize),
            concurrency: get_override(settings.worker.thread_concurrency).map(to_u64),
            lookup_gap: get_override(settings.worker.lookup_gap)
                .or(tuning.lookup_gap)
                .map(NonZero::get),
            queue_count: get_override(settings.worker.queue_count)
                .or(tuning.queue_count)
                .map(to_u64),
        };
        let mut options =
            Options { tuning_overrides: tuning.stages.clone(), ..constraints.options.clone() };
        let gpu = algorithm.require_gpu()?;
        local_memory::limit_portable_tables(device_info.local_bytes, gpu, &mut options);
        let generate = |options: &Options| generate_program(gpu, options);
        let create_plan = |overrides: &SizeOverrides| {
            sizing::create_plan(
                limits,
                constraints.usable_bytes,
                overrides,
                options.clone(),
                generate,
            )
        };
        let mut plan = if self.device.has_execution_timeout {
            let is_gap_explicit = get_override(settings.worker.lookup_gap).is_some();
            execution_timeout::plan_within_timeout(
                *algorithm,
                &overrides,
                is_gap_explicit,
                create_plan,
            )?
        } else {
            create_plan(&overrides)?
        };
        if let Some(kernel_override) = &settings.kernel_override {
            kernel_override.apply(*algorithm, &plan.options, &mut plan.program)?;
        }
        Ok(plan)
    }

    /// Tries one dialect. Retries with less memory after an allocation failure, with smaller
    /// work-groups if they are too large, and without a template's vendor extensions if they fail.
    fn prepare_in_dialect(
        &self,
        kernel_dialect: KernelDialect,
    ) -> Result<PreparedDevice, DeviceError> {
        let label = &self.device.label;
        let mut constraints = self.create_constraints(kernel_dialect)?;
        loop {
            let plan = Arc::new(self.create_plan(&constraints)?);
            match self.build_with_cache_fallback(&plan) {
                Ok(launchers) => {
                    plan.warnings.iter().for_each(|warning| warn!("{label}: {warning}"));
                    return Ok(PreparedDevice {
                        launchers,
                        constraints,
                        is_tuned: self.tuning != Tuning::default(),
                    });
                }
                Err(DeviceError::OpenCl(error))
                    if error.is_out_of_memory() && plan.get_total_bytes() > 0 =>
                {
                    constraints.usable_bytes = plan.get_total_bytes() / 3 * 2;
                    warn!("{label}: {error}; trying with {} MiB", constraints.usable_bytes >> 20);
                }
                Err(error @ DeviceError::GroupTooLarge { size, .. }) => {
                    let Some(smaller) = sizing::with_smaller_groups(&constraints.options, size)
                    else {
                        return Err(error);
                    };
                    constraints.options = smaller;
                    warn!("{label}: {error}; trying with {}", constraints.options.max_group_size);
                }
                Err(error @ (DeviceError::Build { .. } | DeviceError::WrongAnswer(_)))
                    if plan.program.workspace.is_some()
                        && kernel_dialect == KernelDialect::Portable
                        && constraints.options.uses_extensions
                        && self.device.settings.kernel_override.is_none() =>
                {
                    constraints.options.uses_extensions = false;
                    warn!("{label}: {error}\n{label}: trying without vendor extensions");
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Builds and tests `plan` without any retry.
    pub fn try_plan(&self, plan: &Arc<Plan>) -> Result<Vec<Launcher>, DeviceError> {
        let dag_program = generate_dag_program(self.algorithm, &plan.options);
        self.build_and_test(&self.list_kernel_builds(plan, &dag_program), plan, &dag_program)
    }

    /// Builds and tests `plan` from cached binaries, and again from source if they may have caused
    /// a failure.
    fn build_with_cache_fallback(&self, plan: &Arc<Plan>) -> Result<Vec<Launcher>, DeviceError> {
        let dag_program = generate_dag_program(self.algorithm, &plan.options);
        let mut kernel_builds = self.list_kernel_builds(plan, &dag_program);
        let may_be_cache_error = |error: &DeviceError| match error {
            DeviceError::OpenCl(error) => !error.is_out_of_memory(),
            other => matches!(other, DeviceError::WrongAnswer(_)),
        };
        match self.build_and_test(&kernel_builds, plan, &dag_program) {
            Err(error)
                if may_be_cache_error(&error)
                    && kernel_builds.iter().any(|build| build.cached_binary.is_some()) =>
            {
                warn!("{}: {error}; rebuilding the cached kernels", self.device.label);
                kernel_builds.iter_mut().for_each(|kernel_build| kernel_build.cached_binary = None);
                self.build_and_test(&kernel_builds, plan, &dag_program)
            }
            result => result,
        }
    }

    fn list_kernel_builds<'p>(
        &'p self,
        plan: &'p Plan,
        dag_program: &'p Option<codegen::GeneratedProgram>,
    ) -> Vec<KernelBuild<'p>> {
        let kernel_build = |kernel| {
            let mut kernel_build = KernelBuild::new(self.device, plan.options.dialect, kernel);
            kernel_build.cached_binary = self
                .binaries
                .and_then(|binary_cache| binary_cache.get(kernel))
                .or(kernel_build.cached_binary);
            kernel_build
        };
        let programs = [&plan.program].into_iter().chain(dag_program);
        programs.flat_map(|program| &program.kernels).map(kernel_build).collect()
    }

    /// Builds in a new context, since a failed launch can leave one unusable. Caches the binaries
    /// if the test passes.
    fn build_and_test(
        &self,
        kernel_builds: &[KernelBuild],
        plan: &Arc<Plan>,
        dag_program: &Option<codegen::GeneratedProgram>,
    ) -> Result<Vec<Launcher>, DeviceError> {
        let OpenClDevice { id, label, info: device_info, settings, .. } = self.device;
        let context = id.create_context()?;
        let programs = build::build_all(kernel_builds, &context, device_info.limits.kind)?;
        if let Some(binaries) = self.binaries {
            binaries.insert_built(kernel_builds, &programs);
        }

        // NVIDIA's driver reports a maximum of 256 for kernels that run with 1024, so there only a
        // failed launch counts.
        let group_size_error = match find_oversized_kernel(&programs, plan)? {
            Some(error) if device_info.nvidia_capability.is_none() => return Err(error),
            possible_error => possible_error,
        };
        let queues: Vec<ClQueue> = (0..plan.queue_count)
            .map(|_| context.create_queue(settings.profile))
            .collect::<Result<_, _>>()?;
        let (mining_programs, dag_programs) = programs.split_at(plan.program.kernels.len());
        let dataset = || DeviceDataset {
            label: label.clone(),
            buffer_count: plan.program.dataset_buffers,
            buffer_bytes: plan.options.buffer_bytes,
            available_bytes: sizing::get_dataset_memory_budget(&device_info.limits)
                .saturating_sub(plan.get_total_bytes()),
            queues: queues.clone(),
            dag_program: (dag_program.clone())
                .map(|program| BuiltProgram { program, binaries: dag_programs.to_vec() }),
            loaded: Default::default(),
        };
        let built =
            BuiltProgram { program: plan.program.clone(), binaries: mining_programs.to_vec() };
        let shared = Arc::new(SharedResources {
            label: label.clone(),
            algorithm: self.algorithm,
            plan: plan.clone(),
            program_cache: ProgramCache::new(
                self.device,
                self.algorithm,
                plan.options.clone(),
                built,
            ),
            dataset: (plan.program.dataset_buffers > 0).then(dataset),
            max_rejected_bytes: 0.into(),
            context,
        });
        let launcher = |queue| {
            let mut launcher = Launcher::new(shared.clone(), queue, settings.profile)?;
            self.run_known_answer_test(&mut launcher)?;
            Ok(launcher)
        };
        match (queues.into_iter().map(launcher).collect(), group_size_error) {
            (Err(DeviceError::OpenCl(error)), Some(cause)) if error.is_group_too_large() => {
                Err(cause)
            }
            (result, _) if self.binaries.is_some() => result,
            (result, _) => result.inspect(|_| build::store_binaries(kernel_builds, &programs)),
        }
    }

    fn run_known_answer_test(&self, launcher: &mut Launcher) -> Result<(), DeviceError> {
        match self.output {
            Output::Solutions => {
                let lane_counts = launcher
                    .shared
                    .plan
                    .program
                    .kernels
                    .iter()
                    .map(|kernel| kernel.nonces_per_group);
                known_answer::check_mining_code(
                    self.algorithm,
                    lane_counts.max().unwrap_or(1),
                    |s| launcher.search_nonces(s),
                )?;
                known_answer::check_stage_orders(self.algorithm, |search| {
                    launcher.search_nonces(search)
                })?;
            }
            Output::Digests | Output::Entries => {
                let known = self.algorithm.create_known_answer()?;
                if launcher.compute_digest(&known.header, &known.context)? != known.digest {
                    return Err(DeviceError::WrongAnswer(
                        "incorrect digest in the known-answer test".into(),
                    ));
                }
            }
        }
        // Discards the profile of the test's tiny launches.
        launcher.take_profiles();
        Ok(())
    }
}

/// Returns an error for the kernel with the largest work-group size among those that exceed the
/// driver's limit.
fn find_oversized_kernel(
    programs: &[Arc<ClProgram>],
    plan: &Plan,
) -> Result<Option<DeviceError>, DeviceError> {
    let mut oversized = Vec::new();
    for (kernel, program) in plan.program.kernels.iter().zip(programs) {
        if program.create_kernel(&kernel.name)?.query_max_group_size()? < kernel.group_size {
            oversized.push((kernel.group_size, kernel.name.clone()));
        }
    }
    Ok(oversized
        .into_iter()
        .max()
        .map(|(size, kernel)| DeviceError::GroupTooLarge { kernel, size }))
}

fn try_dialects<T>(
    label: &str,
    dialects: &[KernelDialect],
    attempt: impl Fn(KernelDialect) -> Result<T, DeviceError>,
) -> Result<T, DeviceError> {
    for pair in dialects.windows(2) {
        match attempt(pair[0]) {
            Err(error) => {
                warn!("{label}: {error}\n{label}: falling back to {}", describe_dialect(pair[1]))
            }
            result => return result,
        }
    }
    attempt(dialects[dialects.len() - 1])
}

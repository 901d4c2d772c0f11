//! What an OpenCL device does for an algorithm: list its kernels, mine it, and compute digests.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use adit_core::{Algorithm, Context, Digest};
use codegen::{KernelDialect, Options, Output};
use tracing::{debug, info};

use super::device::OpenClDevice;
use super::device_info::H100_DIALECT;
use super::dialect::{Dialect, describe_dialect};
use super::execution_timeout;
use super::listing::Listing;
use super::queue_worker::QueueWorkerSet;
use super::settings::Settings;
use super::setup::{DeviceSetup, PreparedDevice};
use crate::error::DeviceError;
use crate::worker::Worker;
use crate::worker_config::WorkerConfig;

/// Generates the kernels for a device without limits, in the portable dialect unless `settings`
/// select NVIDIA's.
pub fn create_generic_listing(
    algorithm: Algorithm,
    height: u64,
    settings: &Settings,
) -> Result<Listing, DeviceError> {
    let kernel_dialect = match settings.dialect {
        Some(Dialect::Nvidia) => H100_DIALECT,
        _ => KernelDialect::Portable,
    };
    let options = Options {
        height,
        buffer_bytes: 1 << 40,
        dialect: kernel_dialect,
        uses_extensions: true,
        output: Output::Solutions,
        group_size: settings.worker.worksize.map(|size| size as usize),
        max_group_size: 1024,
        lookup_gap: settings.worker.lookup_gap.unwrap_or(1),
        tuning_overrides: Default::default(),
    };
    Listing::new(algorithm, options)
}

impl OpenClDevice {
    /// Generates the kernels that mining would try first at `height`.
    pub fn create_listing(
        &self,
        algorithm: Algorithm,
        height: u64,
    ) -> Result<Listing, DeviceError> {
        algorithm.require_gpu()?;
        let plan = DeviceSetup::new(self, algorithm, Output::Solutions).create_first_plan()?;
        Listing::new(algorithm, Options { height, ..plan.options })
    }

    /// Builds and tests the kernels. Logs progress periodically, since compilation can take
    /// minutes.
    pub(super) fn prepare_device(
        &self,
        algorithm: Algorithm,
        output: Output,
    ) -> Result<PreparedDevice, DeviceError> {
        algorithm.require_gpu()?;
        let start = Instant::now();
        let (_completion_sender, completion) = mpsc::channel::<()>();
        let label = self.label.clone();
        let log_progress = move || {
            let mut interval = Duration::from_secs(2);
            while completion.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                info!(
                    "{label}: building the kernels of {algorithm}, {} s so far",
                    start.elapsed().as_secs()
                );
                interval = Duration::from_secs(10);
            }
        };
        thread::Builder::new().spawn(log_progress).map_err(DeviceError::Thread)?;
        DeviceSetup::new(self, algorithm, output).prepare_device()
    }

    /// Implements `PhysicalDevice::create_worker`.
    pub(crate) fn create_queue_workers(
        &self,
        algorithm: Algorithm,
        config: &WorkerConfig,
    ) -> Result<Box<dyn Worker>, DeviceError> {
        let device = &Self { settings: self.settings.with_worker_config(config), ..self.clone() };
        let start = Instant::now();
        let PreparedDevice { mut launchers, is_tuned, .. } =
            device.prepare_device(algorithm, Output::Solutions)?;
        let limited_config = execution_timeout::limit_launch_size(device, &mut launchers[0])?;
        let plan = &launchers[0].shared.plan;
        let gap = match plan.options.lookup_gap {
            1 => String::new(),
            gap => format!(", lookup gap {gap}"),
        };
        let tuned_suffix = if is_tuned { ", tuned" } else { "" };
        let override_suffix = self.settings.kernel_override.as_ref();
        let override_suffix =
            override_suffix.map_or(String::new(), |it| format!(", from {}", it.path().display()));
        info!(
            "{}: ready for {algorithm} in {:.1} s: {}{tuned_suffix}{override_suffix}, \
             {} MiB of memory{gap}",
            self.label,
            start.elapsed().as_secs_f64(),
            describe_dialect(plan.options.dialect),
            plan.get_total_bytes().div_ceil(1 << 20).max(1),
        );
        for (kernel, grid) in plan.program.kernels.iter().zip(&plan.layout.grids) {
            let group_count =
                grid.group_count.map_or("as many as the nonces need".to_owned(), |max_count| {
                    format!("up to {max_count}")
                });
            debug!(
                "{}: {} has work-group size {}; work-groups: {group_count}",
                self.label, kernel.name, kernel.group_size
            );
        }
        Ok(Box::new(QueueWorkerSet::new(launchers, &limited_config)))
    }

    /// Implements `PhysicalDevice::compute_digests`.
    pub(crate) fn compute_digests_on_queue(
        &self,
        algorithm: Algorithm,
        inputs: &[(Vec<u8>, Context)],
    ) -> Result<Vec<Digest>, DeviceError> {
        inputs.iter().try_for_each(|(header, _)| algorithm.info().check_header(header))?;
        let launcher = &mut self.prepare_device(algorithm, Output::Digests)?.launchers[0];
        inputs.iter().map(|(header, context)| launcher.compute_digest(header, context)).collect()
    }
}

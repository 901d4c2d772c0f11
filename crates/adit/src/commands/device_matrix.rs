//! Runs an operation on each pair of a selected algorithm and a selected device, sequentially.

use std::io;
use std::sync::Arc;

use adit_core::{Algorithm, Context};
use anyhow::ensure;
use config::AlgorithmSettings;
use devices::{DeviceError, PhysicalDevice};

use super::parameters;
use crate::rig::DeviceOptions;

pub struct DeviceMatrix {
    algorithms: AlgorithmSettings,
    pub devices: DeviceOptions,
}

impl DeviceMatrix {
    pub fn new(settings: &config::Settings) -> Self {
        Self { algorithms: settings.algorithm.clone(), devices: DeviceOptions::new(settings) }
    }

    /// Runs `operation` on each pair and prints its result. Returns failures after the last pair.
    pub fn run_pairs<T>(
        &self,
        operation: impl Fn(Algorithm, Option<Context>, &dyn PhysicalDevice) -> Result<T, DeviceError>,
        print_result: impl Fn(Algorithm, &dyn PhysicalDevice, T) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        self.run_pairs_on(
            |algorithm| self.devices.open_devices(Some(algorithm)),
            |algorithm, context, device| operation(algorithm, context, device),
            |algorithm, device, result| print_result(algorithm, device, result),
        )
    }

    /// Like [`Self::run_pairs`], on the devices that `open_devices` returns for each algorithm.
    pub fn run_pairs_on<D: PhysicalDevice + ?Sized, T>(
        &self,
        open_devices: impl Fn(Algorithm) -> anyhow::Result<Vec<Arc<D>>>,
        operation: impl Fn(Algorithm, Option<Context>, &D) -> Result<T, DeviceError>,
        print_result: impl Fn(Algorithm, &D, T) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let mut failed_pairs = Vec::new();
        for algorithm in self.algorithms.get_algorithms()? {
            let (algorithm, context) = parameters::apply_parameters(&self.algorithms, algorithm)?;
            for device in open_devices(algorithm)? {
                if self.algorithms.selects_all() && !device.supports(algorithm) {
                    continue;
                }
                let pair = format!("{algorithm} on {}", device.label());
                match operation(algorithm, context.clone(), &*device) {
                    Ok(result) => print_result(algorithm, &*device, result)?,
                    Err(
                        error @ (DeviceError::TooLittleMemory { .. }
                        | DeviceError::DatasetTooLarge { .. }),
                    ) if self.algorithms.selects_all() => {
                        tracing::warn!("skipping {pair}: {error}");
                    }
                    Err(error) => {
                        tracing::error!("{pair}: {error}");
                        failed_pairs.push(pair);
                    }
                }
            }
        }
        ensure!(failed_pairs.is_empty(), "failed: {}", failed_pairs.join(", "));
        Ok(())
    }
}

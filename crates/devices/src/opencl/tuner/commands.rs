//! Tunes an algorithm on a device, or removes its stored tuning.

use adit_core::{Algorithm, Context};

use super::evaluator::{DeviceEvaluator, TuningBudget};
use super::search::{TuningResult, TuningSearch};
use crate::error::DeviceError;
use crate::opencl::device::OpenClDevice;
use crate::opencl::tuning_file::{KeyPath, Tuning};

impl OpenClDevice {
    /// Searches from the entry in the device's tuning file, and stores each improvement there
    /// immediately.
    pub fn tune(
        &self,
        algorithm: Algorithm,
        context: &Context,
        budget: TuningBudget,
    ) -> Result<TuningResult, DeviceError> {
        algorithm.require_gpu()?;
        let label = format!("{}: {algorithm}", self.label);
        tracing::info!("{label}: building and testing the defaults");
        let evaluator = DeviceEvaluator::new(self, algorithm, context, budget)?;
        let parameters: Vec<_> = codegen::TUNING_PARAMETERS
            .iter()
            .map(|parameter| (parameter.name, parameter.values))
            .collect();
        TuningSearch::run(&label, &evaluator, &parameters, evaluator.read_stored_tuning()?)
    }

    /// Removes the algorithm's entries for every dialect that the device may use. Returns whether
    /// there were any.
    pub fn remove_tuning(&self, algorithm: Algorithm) -> Result<bool, DeviceError> {
        let Some(file) = &self.settings.tuning_file else { return Ok(false) };
        let mut was_removed = false;
        for kernel_dialect in self.list_dialects() {
            let key_path = KeyPath::new(&self.info, kernel_dialect, algorithm);
            if file.get(&key_path).ok() != Some(Tuning::default()) {
                file.store(&key_path, &Tuning::default())?;
                was_removed = true;
            }
        }
        Ok(was_removed)
    }
}

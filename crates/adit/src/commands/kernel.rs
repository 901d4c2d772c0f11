//! `adit kernel`: the OpenCL C of an algorithm.

use std::io::{self, Write};

use anyhow::{Context, ensure};
use devices::opencl;

use super::parameters;
use crate::rig::DeviceOptions;

pub fn print_source(settings: &config::Settings) -> anyhow::Result<()> {
    let devices = DeviceOptions::new(settings);
    let is_generated = settings.devices.kernel_override.is_none();
    ensure!(is_generated, "`adit kernel` prints the generated kernels; remove --kernel-override");
    let (algorithm, context) =
        parameters::apply_parameters(&settings.algorithm, settings.algorithm.get_algorithm()?)?;
    let height = context.map_or_else(|| algorithm.create_test_context(), Ok)?.height;
    let listing = if devices.has_device_list() {
        let selected = devices.open_opencl_devices()?;
        selected
            .first()
            .context("no OpenCL device is selected")?
            .create_listing(algorithm, height)?
    } else {
        opencl::create_generic_listing(algorithm, height, &devices.get_opencl_settings(0))?
    };
    Ok(write!(io::stdout(), "{listing}")?)
}

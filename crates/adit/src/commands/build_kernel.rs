//! `adit build-kernel`: a subprocess that builds a large kernel in parallel with the others.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use devices::PhysicalDevice;
use devices::opencl;

#[derive(clap::Args)]
pub struct Args {
    label: String,
}

pub fn build_binary(args: Args, opencl_loader: Option<&Path>) -> anyhow::Result<()> {
    let source = io::read_to_string(io::stdin())?;
    let devices = opencl::discover(opencl_loader)?;
    let device = devices.iter().find(|device| device.label() == args.label);
    Ok(io::stdout().write_all(&device.context("no such device")?.build_binary(&source)?)?)
}

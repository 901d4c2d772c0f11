//! `adit selftest`: the known-answer test of each algorithm on each device.

use std::io::{self, Write};

use super::device_matrix::DeviceMatrix;

pub fn run_selftests(settings: &config::Settings) -> anyhow::Result<()> {
    DeviceMatrix::new(settings).run_pairs(
        |algorithm, _, device| device.create_default_worker(algorithm).map(drop),
        |algorithm, device, ()| {
            writeln!(io::stdout(), "{:<14} {:<8} ok", algorithm.to_string(), device.label())
        },
    )
}

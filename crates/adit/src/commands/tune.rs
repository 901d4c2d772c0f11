//! `adit tune`: the fastest settings of each algorithm on each OpenCL device.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use adit_core::Algorithm;
use anyhow::ensure;
use config::{Key, parse_seconds};
use devices::opencl::{OpenClDevice, TunedParameter, TuningBudget, TuningResult};
use devices::{DeviceError, PhysicalDevice};
use engine::Hashrate;
use serde_json::{Value, json};
use tracing::{info, warn};

use super::device_matrix::DeviceMatrix;
use super::parameters;

#[derive(clap::Args)]
pub struct Args {
    /// Seconds per measurement, after a warm-up
    #[arg(long = "seconds", value_name = "S", value_parser = parse_seconds, default_value = "0.5")]
    measurement_duration: Duration,
    /// Stop the search for one algorithm and device after this many seconds
    #[arg(long = "time-limit", value_name = "S", value_parser = parse_seconds)]
    time_limit: Option<Duration>,
    /// Delete the stored results instead of searching
    #[arg(long = "forget", conflicts_with = Key::NoTuning.get_name())]
    delete_results: bool,
    /// Print one JSON object per line
    #[arg(long = "json", conflicts_with = "delete_results")]
    json: bool,
}

pub fn run_tuner(args: Args, settings: &config::Settings) -> anyhow::Result<()> {
    let matrix = DeviceMatrix::new(settings);
    let files = &matrix.devices.files;
    let is_generated = settings.devices.kernel_override.is_none();
    ensure!(is_generated, "only generated kernels are tuned; remove --kernel-override");
    // Mining ignores an unreadable tuning file. Here it is an error, since results would be lost.
    files.read_tuning()?;
    let devices: Vec<_> = matrix.devices.open_opencl_devices()?.into_iter().map(Arc::new).collect();
    ensure!(
        !devices.is_empty(),
        "no OpenCL device is selected, and the CPU is not tuned: it selects settings at run time"
    );
    // Each pair rereads the tuning file, so that an identical GPU starts from the stored results.
    let reload_tuning = |device: &OpenClDevice| -> Result<_, DeviceError> {
        let mut device = device.clone();
        device.settings.tuning_file = files.read_tuning()?;
        Ok(device)
    };
    let open_devices = |_| Ok(devices.clone());
    if args.delete_results {
        let delete_tuning =
            |algorithm, _, device: &_| reload_tuning(device)?.remove_tuning(algorithm);
        return matrix.run_pairs_on(open_devices, delete_tuning, print_deletion);
    }
    match files.get_tuning_path() {
        Some(path) => info!("saving each improvement to {} immediately", path.display()),
        None => warn!("no tuning file is in use, so the results are only printed"),
    }
    let effort = TuningBudget {
        measurement_duration: args.measurement_duration,
        time_limit: args.time_limit,
    };
    let tune = |algorithm, context, device: &_| {
        reload_tuning(device)?.tune(
            algorithm,
            &parameters::get_context_or_sample(algorithm, context)?,
            effort,
        )
    };
    matrix.run_pairs_on(open_devices, tune, if args.json { print_json } else { print_text })
}

fn print_deletion(algorithm: Algorithm, device: &OpenClDevice, was_stored: bool) -> io::Result<()> {
    let outcome = if was_stored { "deleted" } else { "nothing stored" };
    writeln!(io::stdout(), "{:<14} {:<8} {outcome}", algorithm.to_string(), device.label())
}

fn print_text(algorithm: Algorithm, device: &OpenClDevice, tuned: TuningResult) -> io::Result<()> {
    let TuningResult {
        default_hashrate: before,
        tuned_hashrate: after,
        changes,
        is_timed_out: cut_short,
    } = tuned;
    let (name, label, gain) =
        (algorithm.to_string(), device.label(), (after / before - 1.0) * 100.0);
    let hashrates = match changes.is_empty() {
        true => format!("{} with the defaults", Hashrate(before)),
        false => format!("{} -> {} ({gain:+.1}%)", Hashrate(before), Hashrate(after)),
    };
    let suffix = if cut_short { ", at the time limit" } else { "" };
    writeln!(io::stdout(), "{name:<14} {label:<8} {hashrates}{suffix}")?;
    for TunedParameter { stage, key: setting, from, to } in changes {
        let from = from.map_or("automatic".to_owned(), |from| from.to_string());
        writeln!(
            io::stdout(),
            "  {:<14} {setting:<20} {from} -> {to}",
            stage.unwrap_or("(program)")
        )?;
    }
    Ok(())
}

fn print_json(algorithm: Algorithm, device: &OpenClDevice, tuned: TuningResult) -> io::Result<()> {
    let line = json!({
        "algorithm": algorithm.info().name,
        "device": device.label(),
        "device_name": device.name(),
        "default_hashes_per_second": tuned.default_hashrate,
        "hashes_per_second": tuned.tuned_hashrate,
        "changes": Vec::from_iter(tuned.changes.into_iter().map(build_change_json)),
        "finished": !tuned.is_timed_out,
    });
    writeln!(io::stdout(), "{line}")
}

fn build_change_json(TunedParameter { stage, key: setting, from, to }: TunedParameter) -> Value {
    json!({ "stage": stage, "setting": setting, "from": from, "to": to })
}

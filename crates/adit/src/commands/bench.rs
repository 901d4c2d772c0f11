//! `adit bench`: the hashrate of each algorithm on each device.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Duration;

use adit_core::Algorithm;
use config::parse_seconds;
use devices::opencl::{ResourceLoad, Roofline};
use devices::{BenchmarkResult, KernelProfile, PhysicalDevice, run_benchmark};
use engine::Hashrate;
use serde_json::{Value, json};

use super::device_matrix::DeviceMatrix;
use super::parameters;

const DEFAULT_SECONDS: &str = "3";

#[derive(clap::Args)]
pub struct Args {
    /// Seconds per measurement, after a warm-up
    #[arg(long = "seconds", value_name = "S", value_parser = parse_seconds)]
    #[arg(default_value = DEFAULT_SECONDS)]
    duration: Duration,
    /// Print one JSON object per line
    #[arg(long = "json")]
    json: bool,
    /// Also print each OpenCL kernel's nanoseconds per hash, and its roofline limit
    #[arg(long = "stages")]
    stages: bool,
}

pub fn run_benchmarks(args: Args, settings: &config::Settings) -> anyhow::Result<()> {
    let throughputs_by_label = RefCell::new(HashMap::new());
    DeviceMatrix::new(settings).run_pairs(
        |algorithm, context, device| {
            let context = parameters::get_context_or_sample(algorithm, context)?;
            let measure = |device: &dyn PhysicalDevice| {
                run_benchmark(
                    &mut *device.create_default_worker(algorithm)?,
                    algorithm,
                    &context,
                    args.duration,
                )
            };
            let result = measure(device)?;
            let Some(mut profiled_device) = device.opencl().filter(|_| args.stages).cloned() else {
                return Ok((result, None));
            };
            // On several queues, a kernel's time would include its wait for the others.
            (profiled_device.settings.profile, profiled_device.settings.worker.queue_count) =
                (true, Some(1));
            let stages = measure(&profiled_device)?
                .kernel_profiles
                .into_iter()
                .filter(|it| it.runs_per_hash > 0.0);
            // By now the device's clocks have risen, and its memory is free again.
            let is_unmeasured = !throughputs_by_label.borrow().contains_key(device.label());
            let throughputs =
                is_unmeasured.then(|| profiled_device.measure_roofline()).transpose()?;
            Ok((BenchmarkResult { kernel_profiles: stages.collect(), ..result }, throughputs))
        },
        |algorithm, device, (result, new_throughputs)| {
            let mut throughputs_by_label = throughputs_by_label.borrow_mut();
            throughputs_by_label.extend(
                new_throughputs.map(|throughputs| (device.label().to_owned(), throughputs)),
            );
            let throughputs = throughputs_by_label.get(device.label());
            if args.json {
                return print_json(algorithm, device, &result, throughputs);
            }
            new_throughputs
                .map_or(Ok(()), |throughputs| print_throughputs(device, &throughputs))?;
            print_text(algorithm, device, &result, throughputs)
        },
    )
}

/// Implements the mining flag `--benchmark`.
pub fn run_with_defaults(settings: &config::Settings) -> anyhow::Result<()> {
    // Without an algorithm, every algorithm would be measured.
    settings.algorithm.get_algorithm()?;
    let duration = parse_seconds(DEFAULT_SECONDS).map_err(anyhow::Error::msg)?;
    run_benchmarks(Args { duration, json: false, stages: false }, settings)
}

fn print_throughputs(device: &dyn PhysicalDevice, throughputs: &Roofline) -> io::Result<()> {
    let pipes = if throughputs.has_two_pipelines() { "two pipes" } else { "one pipe" };
    writeln!(io::stdout(), "{}: {}, with {pipes} for arithmetic", device.label(), device.name())?;
    for (name, throughput) in throughputs.list_throughputs() {
        writeln!(io::stdout(), "  {name:<21} {:>10.2} G/s", throughput / 1e9)?;
    }
    Ok(())
}

fn print_text(
    algorithm: Algorithm,
    device: &dyn PhysicalDevice,
    result: &BenchmarkResult,
    throughputs: Option<&Roofline>,
) -> io::Result<()> {
    let hashrate = Hashrate(result.hashes_per_second).to_string();
    writeln!(io::stdout(), "{:<14} {:<8} {hashrate:>10}", algorithm.to_string(), device.label())?;
    let Some(throughputs) = throughputs else { return Ok(()) };
    for stage in &result.kernel_profiles {
        let [ResourceLoad { resource, nanoseconds_per_hash: limit }, ..] =
            throughputs.compute_loads(stage);
        let (name, time_ns) = (&stage.name, stage.nanoseconds_per_hash);
        let percent = 100.0 * limit / time_ns;
        writeln!(
            io::stdout(),
            "  {name:<21} {time_ns:>10.4} ns  limit {limit:>10.4} ns {percent:>4.0}%  {resource}"
        )?;
    }
    Ok(())
}

fn print_json(
    algorithm: Algorithm,
    device: &dyn PhysicalDevice,
    result: &BenchmarkResult,
    throughputs: Option<&Roofline>,
) -> io::Result<()> {
    let mut line = json!({
        "algorithm": algorithm.info().name,
        "device": device.label(),
        "device_name": device.name(),
        "hashes_per_second": result.hashes_per_second,
        "finds": result.solution_count,
        "expected_finds": result.expected_solution_count.round() as u64,
    });
    if let Some(throughputs) = throughputs {
        line["rates"] = Value::from_iter(throughputs.list_throughputs());
        line["two_pipes"] = throughputs.has_two_pipelines().into();
        line["stages"] = result
            .kernel_profiles
            .iter()
            .map(|stage| build_stage_json(stage, throughputs))
            .collect();
    }
    writeln!(io::stdout(), "{line}")
}

fn build_stage_json(stage: &KernelProfile, throughputs: &Roofline) -> Value {
    let loads @ [limit, ..] = throughputs.compute_loads(stage);
    json!({
        "kernel": stage.name,
        "nanoseconds_per_hash": stage.nanoseconds_per_hash,
        "runs_per_hash": stage.runs_per_hash,
        "limit_nanoseconds_per_hash": limit.nanoseconds_per_hash,
        "limited_by": limit.resource,
        "loads": Value::from_iter(loads.map(|load| (load.resource, load.nanoseconds_per_hash))),
    })
}

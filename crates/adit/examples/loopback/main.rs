//! Benchmarks the engine against mock pools on loopback: failover latency, job latency, host CPU
//! load and memory usage. It reads `/proc`, so it runs only on Linux.

mod launch_timer;
mod memory;
mod mock_pool;
mod timing;

use std::future::pending;
use std::num::NonZero;
use std::sync::Arc;

use adit_core::{Algorithm, JobFormat};
use anyhow::{Context, ensure};
use clap::Parser;
use devices::{Cpu, PhysicalDevice, opencl};
use engine::{Command, Control, Engine, GroupSettings, Settings};

#[derive(Parser)]
struct Options {
    /// A Stratum algorithm with Bitcoin's header
    #[arg(short, long, default_value = "x11", value_parser = parse_stratum_algorithm)]
    algorithm: Algorithm,
    /// The second algorithm, for the algorithm switch benchmark
    #[arg(long, default_value = "x13", value_parser = parse_stratum_algorithm)]
    other_algorithm: Algorithm,
    /// cpu, for one thread, or the index of an OpenCL device
    #[arg(short, long, default_value = "0")]
    device: String,
    /// The number of jobs to time
    #[arg(long, default_value = "400")]
    jobs: NonZero<u32>,
    /// The duration of each of the two hashrate measurements
    #[arg(long, default_value = "10")]
    seconds: NonZero<u32>,
    /// Run only this benchmark
    #[arg(long)]
    only: Option<Benchmark>,
    /// Show the miner's log
    #[arg(long)]
    log: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Benchmark {
    /// Latency and CPU load, on the selected device
    Timing,
    /// Memory usage, on one CPU thread in virtual time
    Memory,
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    if options.log {
        tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    }
    let create_runtime = |is_paused| {
        tokio::runtime::Builder::new_current_thread().enable_all().start_paused(is_paused).build()
    };
    // Memory is measured first, so that it excludes the OpenCL driver's allocations.
    if options.only != Some(Benchmark::Timing) {
        create_runtime(true)?
            .block_on(memory::measure_memory(options.algorithm, create_single_thread_cpu()))?;
    }
    if options.only != Some(Benchmark::Memory) {
        let device = open_device(&options.device)?;
        println!("{} on {}: {}", options.algorithm, device.label(), device.name());
        create_runtime(false)?.block_on(timing::measure_timing(&options, device))?;
    }
    Ok(())
}

fn parse_stratum_algorithm(name: &str) -> anyhow::Result<Algorithm> {
    let algorithm = registry::find_algorithm(name)?;
    ensure!(
        algorithm.info().job_format == JobFormat::BitcoinHeader,
        "{algorithm} is not mined over Stratum"
    );
    Ok(algorithm)
}

fn create_single_thread_cpu() -> Arc<dyn PhysicalDevice> {
    Arc::new(Cpu::new(NonZero::new(1), None))
}

fn open_device(name: &str) -> anyhow::Result<Arc<dyn PhysicalDevice>> {
    if name == "cpu" {
        return Ok(create_single_thread_cpu());
    }
    let index = name.parse().context("--device must be cpu or an OpenCL device index")?;
    let mut device = opencl::discover(None)?.into_iter().nth(index).context("no such device")?;
    device.settings.cache_directory = opencl::get_default_cache_directory();
    Ok(Arc::new(device))
}

/// Runs `measure` while the engine mines, and fails if the engine does.
async fn run_while_mining<T>(
    settings: Settings,
    group: GroupSettings,
    measure: impl AsyncFnOnce(&Control) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let engine = Engine::new(settings, [group]);
    let control = engine.create_control();
    let measurement = async {
        let result = measure(&control).await?;
        let stats = control.send_command(Command::Stop).await?;
        let error = &stats.devices[0].last_error;
        ensure!(error.is_none(), "the device failed during the measurement: {error:?}");
        Ok(result)
    };
    let mining = async { anyhow::Ok(engine.run(pending()).await?) };
    Ok(tokio::try_join!(measurement, mining)?.0)
}

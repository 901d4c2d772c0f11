//! The subcommands, each in its own module.

mod algorithms;
mod bench;
mod build_kernel;
mod config;
mod demo;
mod device_matrix;
mod devices;
mod hash;
mod kernel;
mod parameters;
mod reference;
mod selftest;
mod tune;

use ::config::{
    Config, Key, Secrets, Section, create_argument, create_arguments, create_mining_arguments,
};
use clap::{Arg, Subcommand};

use crate::rig::BUILD_KERNEL_COMMAND;
use crate::{mining, process_priority};

const HASHING_SECTIONS: [Section; 3] = [Section::Algorithm, Section::Devices, Section::Launch];

#[derive(Subcommand)]
pub enum Command {
    /// Mine for ten seconds against the built-in pool
    #[command(name = "demo", args = create_arguments(&HASHING_SECTIONS))]
    #[command(args = create_arguments(&[Section::Monitor]))]
    Demo(demo::Args),
    /// Print the effective configuration as a config file
    #[command(name = "config", args = create_arguments(&[Section::Output]))]
    #[command(args = create_mining_arguments())]
    Config,
    /// Measure hashrates
    #[command(name = "bench", args = create_matrix_arguments(true))]
    Bench(bench::Args),
    /// Search for the fastest settings of each OpenCL device, and store them
    #[command(name = "tune", args = create_matrix_arguments(false))]
    Tune(tune::Args),
    /// Print the digests of headers
    #[command(name = "hash", args = create_arguments(&HASHING_SECTIONS))]
    Hash(hash::Args),
    /// Run each algorithm's known-answer test on each device
    #[command(name = "selftest", args = create_matrix_arguments(false))]
    Selftest,
    /// Print an algorithm's OpenCL source
    #[command(name = "kernel", args = create_kernel_arguments())]
    Kernel,
    /// List the devices
    #[command(name = "devices", arg = create_argument(Key::OpenclLoader))]
    Devices,
    /// List the algorithms
    #[command(name = "algorithms")]
    Algorithms,
    /// Print a shell's completion script
    #[command(name = "completions")]
    Completions(reference::CompletionsArgs),
    /// Print the man page
    #[command(name = "manual")]
    Manual(reference::ManualArgs),
    #[command(name = BUILD_KERNEL_COMMAND, hide = true, arg = create_argument(Key::OpenclLoader))]
    BuildKernel(build_kernel::Args),
}

/// The arguments of [`HASHING_SECTIONS`], with `modify` applied to that of `key`.
fn create_modified_arguments(key: Key, modify: impl Fn(Arg) -> Arg) -> Vec<Arg> {
    let arguments = create_arguments(&HASHING_SECTIONS).into_iter();
    arguments.map(|arg| if arg.get_id() == key.get_name() { modify(arg) } else { arg }).collect()
}

fn create_matrix_arguments(requires_algorithm: bool) -> Vec<Arg> {
    create_modified_arguments(Key::Algorithm, |arg| {
        arg.help("Comma-separated algorithms, or all")
            .required_unless_present_any(requires_algorithm.then(|| Key::Coin.get_name()))
    })
}

fn create_kernel_arguments() -> Vec<Arg> {
    let help = "Size the kernels for this device [default: none]";
    create_modified_arguments(Key::Devices, |arg| arg.help(help))
}

/// The whole command line, for help, man pages, completions and the subcommands.
pub fn build_cli() -> clap::Command {
    Command::augment_subcommands(clap::Command::new("adit"))
        .about("A proof-of-work miner for GPUs and CPUs")
        .version(env!("CARGO_PKG_VERSION"))
        .args_conflicts_with_subcommands(true)
        .arg_required_else_help(true)
        .args(create_mining_arguments())
        .args(create_arguments(&[Section::Log]))
}

/// Runs `command`, or mines if there is none.
pub fn run_command(command: Option<Command>, config: Config) -> anyhow::Result<()> {
    let settings = &config.settings;
    let opencl_loader = settings.devices.opencl_loader.as_deref();
    if let Some(priority) =
        settings.run.cpu_priority.filter(|_| command.is_none() && !settings.run.dry_run)
    {
        process_priority::set_priority(priority);
    }
    match command {
        Some(Command::Demo(args)) => demo::run_demo(args, settings),
        Some(Command::Config) => config::print_config(&config),
        Some(Command::Bench(args)) => bench::run_benchmarks(args, settings),
        Some(Command::Tune(args)) => tune::run_tuner(args, settings),
        Some(Command::Hash(args)) => hash::print_digests(args, settings),
        Some(Command::Selftest) => selftest::run_selftests(settings),
        Some(Command::Kernel) => kernel::print_source(settings),
        Some(Command::Devices) => devices::list_devices(opencl_loader),
        Some(Command::Algorithms) => algorithms::list_algorithms(),
        Some(Command::Completions(args)) => reference::print_completions(args, build_cli()),
        Some(Command::Manual(args)) => reference::print_manual(args, build_cli()),
        Some(Command::BuildKernel(args)) => build_kernel::build_binary(args, opencl_loader),
        None if settings.run.list_devices => devices::list_devices(opencl_loader),
        None if settings.run.benchmark => bench::run_with_defaults(settings),
        None if settings.run.dry_run => config::print_toml(&config, Secrets::Redacted),
        None => mining::mine(config),
    }
}

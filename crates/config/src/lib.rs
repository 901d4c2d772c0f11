//! The typed configuration, from command lines and from the files of Adit and other miners.
//!
//! `schema` defines each setting once. `import` converts each source to a `PartialConfig` of typed
//! values with their origins, `merge` applies the precedence rules, and `validate` yields the
//! [`Config`]. `export` prints it, and `arguments` derives clap's help from the schema.

mod algorithms;
mod arguments;
mod diagnostics;
mod error;
mod export;
mod import;
mod merge;
mod pool_resolution;
mod request;
mod schema;
mod setting;
mod validate;

pub use arguments::{create_argument, create_arguments, create_mining_arguments};
pub use error::Error;
pub use export::{EffectiveConfig, Secrets};
pub use request::Request;
pub use schema::{
    AlgorithmSelection, AlgorithmSettings, DeviceSelector, DeviceSettings, Key, LaunchSettings,
    LogSettings, MonitorSettings, OutputSettings, PerDevice, PoolSettings, RunSettings, Section,
    Settings, UnattendedSettings, format_cpu_levels, parse_seconds,
};
pub use validate::{Config, apply_parameter};

use diagnostics::Diagnostics;
use import::CommandLine;

/// The commands that accept files and other miners' flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// `adit` without a subcommand.
    Mine,
    /// `adit config`, which also accepts the flags of [`Section::Output`].
    PrintConfig,
}

/// Loads `arguments`, which exclude the program and subcommand names, and the files that they name.
/// The error has a message for every invalid setting.
pub fn load(arguments: &[String], mode: Mode) -> Result<Request, Error> {
    let mut diagnostics = Diagnostics::default();
    let command_line = CommandLine::parse(arguments, &mut diagnostics);
    if mode == Mode::Mine {
        command_line.reject_output_flags(&mut diagnostics);
    }
    let sources = import::import_sources(&command_line, &mut diagnostics);
    if let Some(request) = command_line.find_text_request(&mut diagnostics) {
        return diagnostics.into_notices().map(|_| request);
    }
    let merged = merge::merge_sources(sources, &mut diagnostics);
    Ok(Request::Run(Box::new(validate::validate(merged, diagnostics)?)))
}

/// Loads the settings among a subcommand's `matches`, as defined by [`create_arguments`].
pub fn load_matches(matches: &clap::ArgMatches) -> Result<Config, Error> {
    let (mut common, mut diagnostics) =
        (arguments::import_matches(matches), Diagnostics::default());
    let result = merge::reconcile_coin(&mut common, &mut diagnostics);
    diagnostics.record_error(result);
    validate::validate(merge::MergedConfig { common, pools: Vec::new() }, diagnostics)
}

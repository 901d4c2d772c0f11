//! Helpers of the unit tests.

use config::{Config, Error, Mode, Request};

/// Loads the whitespace-separated flags of `line`.
pub fn load_config(line: &str) -> Result<Config, Error> {
    let arguments: Vec<_> = line.split_whitespace().map(String::from).collect();
    let Request::Run(config) = config::load(&arguments, Mode::Mine)? else { panic!("{line}") };
    Ok(*config)
}

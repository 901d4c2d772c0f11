//! The result of loading a command line.

use crate::validate::Config;

/// What a command line requests.
pub enum Request {
    /// The help text.
    Help,
    /// The version.
    Version,
    /// A run with this configuration.
    Run(Box<Config>),
}

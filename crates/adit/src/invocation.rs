//! Parses the command line, and loads the files that it names.

use std::process;

use clap::FromArgMatches;
use config::{Config, Error, Mode, Request};

use crate::commands::{Command, build_cli};
use crate::exit::Code;

/// The subcommand, or `None` for mining, with its configuration. Exits the process on an error, or
/// after printing the help or the version.
pub fn parse_command_line() -> (Option<Command>, Config) {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
    let parsed = match arguments.split_first() {
        // A pasted flag may start with a typographic dash, for which there is a specific error.
        Some((first, _)) if !first.starts_with(char::is_alphanumeric) => {
            load_config(&arguments, Mode::Mine, &["adit"]).map(|config| (None, config))
        }
        Some((first, rest)) if first == "config" => {
            load_config(rest, Mode::PrintConfig, &["adit", "config"]).map(|mut config| {
                // Printing the configuration must not write to the miner's logs.
                (config.settings.log.file, config.settings.log.syslog) = (None, false);
                (Some(Command::Config), config)
            })
        }
        _ => parse_subcommand(),
    };
    parsed.unwrap_or_else(|error| {
        // The log has not started: it depends on the configuration.
        error.messages.iter().for_each(|message| eprintln!("error: {message}"));
        process::exit(if error.is_usage_error { Code::Usage } else { Code::Failure } as i32)
    })
}

fn load_config(arguments: &[String], mode: Mode, command_path: &[&str]) -> Result<Config, Error> {
    let flag = match config::load(arguments, mode)? {
        Request::Run(config) => return Ok(*config),
        Request::Help => "--help",
        Request::Version => "--version",
    };
    build_cli().get_matches_from(command_path.iter().chain([&flag]));
    unreachable!("clap exits after {flag}")
}

fn parse_subcommand() -> Result<(Option<Command>, Config), Error> {
    let matches = build_cli().get_matches();
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let subcommand_matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
    Ok((Some(command), config::load_matches(subcommand_matches)?))
}

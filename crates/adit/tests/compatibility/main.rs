//! Pins the names, exit codes and stored formats that users depend on. See `README.md`.

#![cfg(target_os = "linux")]

mod algorithms;
mod apis;
mod exit_codes;
mod harness;
mod json_output;
mod mock_node;
mod settings;
mod snapshot;
mod stored_files;
mod tuning;

//! Files and command lines, Adit's own and other miners', through the real binary.
//!
//! The samples name hosts that do not exist, so only `adit config` loads them.

mod command_lines;
mod corpus;
mod credentials;
mod errors;
mod file_encodings;
mod reference;
mod samples;
mod source_text;
mod toml_format;
mod transport_security;
mod without_gpu;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const SAMPLE_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/settings/samples");
/// The samples that are complete configurations.
const SAMPLE_NAMES: [&str; 7] = [
    "sgminer-saved.conf",
    "sgminer-profiles.conf",
    "sgminer-quota.conf",
    "xmr-stak/config.txt",
    "xmrig-6.json",
    "xmrig-amd-2.json",
    "wildkeccak.json",
];

/// Runs the binary in `directory`, checks its exit code, and returns stdout and stderr.
#[track_caller]
fn run_adit(directory: impl AsRef<Path>, arguments: &str, exit_code: i32) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_adit"));
    let output =
        command.args(arguments.split_whitespace()).current_dir(&directory).output().unwrap();
    let [stdout, log] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(exit_code), "{arguments}:\n{log}");
    (stdout, log)
}

/// The effective configuration, secrets included, and the log.
#[track_caller]
fn load_config_json(directory: impl AsRef<Path>, arguments: &str) -> (Value, String) {
    let (stdout, log) =
        run_adit(directory, &format!("config --json --with-secrets {arguments}"), 0);
    (stdout.parse().unwrap(), log)
}

fn create_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    directory
}

/// Checks that `actual` contains `expected`, in which null denotes an absent key.
#[track_caller]
fn assert_json_subset(actual: &Value, expected: Value) {
    fn is_subset(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (_, Value::Object(keys)) => {
                keys.iter().all(|(key, value)| is_subset(&actual[key], value))
            }
            (Value::Array(actual), Value::Array(expected)) => {
                actual.len() == expected.len()
                    && actual.iter().zip(expected).all(|(a, b)| is_subset(a, b))
            }
            _ => actual == expected,
        }
    }
    assert!(is_subset(actual, &expected), "actual   {actual}\nexpected {expected}");
}

#[track_caller]
fn assert_contains_all(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} in:\n{text}");
}

//! Device selection and exit codes on a machine without an OpenCL driver.
#![cfg(target_os = "linux")]

use std::process::Command;

use adit_core::Algorithm;

use crate::{assert_contains_all, create_directory};

const NO_DEVICE_EXIT_CODE: i32 = 3;
const SMALL_KAWPOW: &str = "-a kawpow --param dataset=small";

/// Runs the binary with `config_text` in `./file`, checks its exit code, and returns its log.
#[track_caller]
fn run_without_opencl(arguments: &str, config_text: &str, expected_code: i32) -> String {
    let directory = create_directory(&[("file", config_text)]);
    let output = Command::new(env!("CARGO_BIN_EXE_adit"))
        .args(arguments.split_whitespace())
        .current_dir(&directory)
        .env("OCL_ICD_VENDORS", directory.path())
        .env_remove("OCL_ICD_FILENAMES")
        .output()
        .unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(expected_code), "{arguments}:\n{log}");
    log
}

/// Starts a built-in pool at which every second hash is a share, and returns its `-o` and `-u`.
fn start_pool(algorithm: Algorithm) -> String {
    let difficulty = 2.0 / adit_core::hashes_per_difficulty(algorithm.info().difficulty_factor);
    format!("-o {} -u user", mock_pool::start(algorithm, difficulty).unwrap())
}

fn start_kawpow_pool() -> String {
    start_pool(
        registry::find_algorithm("kawpow").unwrap().with_parameter("dataset", "small").unwrap(),
    )
}

#[test]
fn a_dag_algorithm_does_not_fall_back_to_the_cpu() {
    let pool = start_kawpow_pool();
    let xmrig_file = r#"{"cpu": {"max-threads-hint": 50, "*": [0, 1]}, "opencl": false}"#;
    for flags in ["-a kawpow", "-a ethash", "--coin ETC", "-a kawpow --no-gpu", "-a kawpow -c file"]
    {
        let log = run_without_opencl(
            &format!("{flags} {pool} --time-limit 5"),
            xmrig_file,
            NO_DEVICE_EXIT_CODE,
        );
        assert_contains_all(&log, &["needs a GPU", "--devices cpu or --threads"]);
    }
}

#[test]
fn pearlhash_does_not_fall_back_to_the_cpu() {
    let arguments = format!("-a pearlhash {} --time-limit 5", start_kawpow_pool());
    let log = run_without_opencl(&arguments, "", NO_DEVICE_EXIT_CODE);
    assert_contains_all(&log, &["pearlhash needs a GPU"]);
}

#[test]
fn the_cpu_mines_a_dag_algorithm_on_request() {
    let pool = start_kawpow_pool();
    for flag in ["-d cpu", "-t 1"] {
        let arguments = format!("{SMALL_KAWPOW} {pool} {flag} --shares 1 --time-limit 120");
        assert_contains_all(&run_without_opencl(&arguments, "", 0), &["1 accepted"]);
    }
    // It ends before its first share, but not for lack of a device.
    let log = run_without_opencl(&format!("demo {SMALL_KAWPOW} --seconds 0"), "", 1);
    assert_contains_all(&log, &["no share was accepted"]);
}

#[test]
fn the_cpu_mines_the_fallback_pool_that_needs_no_dag() {
    let (primary, fallback) =
        (start_kawpow_pool(), start_pool(registry::find_algorithm("x11").unwrap()));
    let arguments =
        format!("{primary} {SMALL_KAWPOW} {fallback} -a x11 -t 1 --shares 1 --time-limit 120");
    assert_contains_all(
        &run_without_opencl(&arguments, "", 0),
        &["switching to x11", "1 accepted"],
    );
}

#[test]
fn a_missing_device_has_an_exit_code_that_the_service_restarts_on() {
    let pool = start_pool(registry::find_algorithm("x11").unwrap());
    for flags in ["-d gpu", "-d 0", "-d 01:00.0,cpu", "--opencl-devices 0", "--no-cpu"] {
        let log = run_without_opencl(&format!("-a x11 {pool} {flags}"), "", NO_DEVICE_EXIT_CODE);
        assert_contains_all(&log, &["there is no "]);
    }
    let unit = include_str!("../../../../packaging/adit.service");
    let no_restart_codes =
        unit.lines().find_map(|line| line.strip_prefix("RestartPreventExitStatus="));
    assert!(
        no_restart_codes.unwrap().split(' ').all(|code| code != NO_DEVICE_EXIT_CODE.to_string())
    );
}

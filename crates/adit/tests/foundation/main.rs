//! Interoperability with a third-party pool: foundation-stratum, backed by litecoind.
//!
//! `install.sh` builds the pool, and Node finds it through `NODE_PATH`.

#[path = "../support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use adit_core::{AlgorithmInfo, CoinbaseHash};
use support::adit_process::AditProcess;
use tempfile::TempDir;

const LAUNCHER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/foundation/pool.js");

const MAIN_ALGORITHMS: [&str; 3] = ["scrypt", "x11", "sha256d"];
/// The other algorithms that this pool implements identically: Adit's name, and the pool's name.
const OTHER_ALGORITHMS: [(&str, &str); 10] = [
    ("x13", "x13"),
    ("x15", "x15"),
    ("x16r", "x16r"),
    ("quark", "quark"),
    ("qubit", "qubit"),
    ("nist5", "nist5"),
    ("keccak", "keccak"),
    ("groestl", "groestl"),
    ("diamond", "groestl"),
    ("fugue256", "fugue"),
];
/// Low enough for a slow device, while an incorrect digest still misses the target 255 times in
/// 256.
const HASHES_PER_SHARE: f64 = 256.0;

struct FoundationPool {
    launcher: Child,
    _directory: TempDir,
}

impl FoundationPool {
    /// Returns `None` and reports `test_name` as skipped if a required program is missing.
    fn start(test_name: &str) -> Option<Self> {
        for (requirement, program, arguments) in [
            ("litecoind", "litecoind", &["-version"][..]),
            ("foundation-stratum on NODE_PATH", "node", &["-e", "require('foundation-stratum')"]),
        ] {
            if !Command::new(program)
                .args(arguments)
                .output()
                .is_ok_and(|output| output.status.success())
            {
                support::report_skipped_test(test_name, requirement);
                return None;
            }
        }
        let directory = TempDir::new().unwrap();
        let mut command = Command::new("node");
        command.arg(LAUNCHER).arg(directory.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        Some(Self { launcher: command.spawn().unwrap(), _directory: directory })
    }

    fn send_command(&mut self, command: &str) -> String {
        writeln!(self.launcher.stdin.as_mut().unwrap(), "{command}").unwrap();
        let response = BufReader::new(self.launcher.stdout.as_mut().unwrap()).lines().next();
        response.expect("the launcher exited").unwrap()
    }

    /// Starts a pool, and a miner connected to it.
    fn start_miner(
        &mut self,
        algorithm: &AlgorithmInfo,
        pool_algorithm_name: &str,
        flags: &str,
    ) -> AditProcess {
        let difficulty =
            HASHES_PER_SHARE / adit_core::hashes_per_difficulty(algorithm.difficulty_factor);
        let port = self.send_command(&format!("open {pool_algorithm_name} {difficulty}"));
        AditProcess::start(&format!("-a {} -o 127.0.0.1:{port} -u user {flags}", algorithm.name))
    }

    fn assert_shares_accepted(
        &mut self,
        algorithm: &AlgorithmInfo,
        pool_algorithm_name: &str,
        devices: &str,
        share_count: u32,
    ) {
        // This pool hashes every coinbase twice.
        let needs_override = algorithm.coinbase_hash != CoinbaseHash::Sha256d;
        let coinbase_flag = if needs_override { "--coinbase-hash sha256d" } else { "" };
        let flags = format!("{coinbase_flag} --devices {devices} --shares {share_count}");
        let log = self.start_miner(algorithm, pool_algorithm_name, &flags).expect_exit_code(0);
        assert_eq!(
            self.send_command("count"),
            format!("{share_count} 0"),
            "{}:\n{log}",
            algorithm.name
        );
    }
}

impl Drop for FoundationPool {
    fn drop(&mut self) {
        // `wait` closes the launcher's stdin, which makes it exit.
        self.launcher.wait().ok();
    }
}

fn assert_fifty_shares_accepted(test_name: &str, devices: &str) {
    let Some(mut foundation) = FoundationPool::start(test_name) else { return };
    for name in MAIN_ALGORITHMS {
        foundation.assert_shares_accepted(
            registry::find_algorithm(name).unwrap().info(),
            name,
            devices,
            50,
        );
    }
}

#[test]
fn pool_accepts_all_cpu_shares() {
    assert_fifty_shares_accepted("pool_accepts_all_cpu_shares", "cpu");
}

#[test]
fn pool_accepts_all_opencl_shares() {
    if !support::has_opencl() {
        return support::report_skipped_test("pool_accepts_all_opencl_shares", "an OpenCL device");
    }
    assert_fifty_shares_accepted("pool_accepts_all_opencl_shares", "opencl");
}

#[test]
fn pool_accepts_shares_of_every_common_algorithm() {
    let Some(mut foundation) =
        FoundationPool::start("pool_accepts_shares_of_every_common_algorithm")
    else {
        return;
    };
    for algorithm in registry::get_catalog().iter() {
        let algorithm = algorithm.info();
        if let Some((_, pool_algorithm_name)) =
            OTHER_ALGORITHMS.iter().find(|(adit_name, _)| *adit_name == algorithm.name)
        {
            foundation.assert_shares_accepted(algorithm, pool_algorithm_name, "cpu", 10);
        }
    }
}

#[test]
fn pool_accepts_kawpow_shares() {
    let Some(mut foundation) = FoundationPool::start("pool_accepts_kawpow_shares") else { return };
    // A lower difficulty, since KawPow is slow on a CPU and the pool also verifies the mix hash.
    let port = foundation
        .send_command(&format!("open kawpow {}", 16.0 / adit_core::hashes_per_difficulty(1.0)));
    let arguments = format!("--coin RVN -o 127.0.0.1:{port} -u user --devices cpu --shares 20");
    let log = AditProcess::start(&arguments).expect_exit_code(0);
    assert_eq!(foundation.send_command("count"), "20 0", "{log}");
}

#[test]
fn rejected_shares_are_diagnosed_with_the_correct_setting() {
    let Some(mut foundation) =
        FoundationPool::start("rejected_shares_are_diagnosed_with_the_correct_setting")
    else {
        return;
    };
    let sha256d = registry::find_algorithm("sha256d").unwrap().info();
    for (incorrect_flag, expected_hint) in [
        ("--difficulty-factor 16", "try --difficulty-factor 1 "),
        ("--coinbase-hash sha256", "try --coinbase-hash sha256d "),
    ] {
        foundation
            .start_miner(sha256d, "sha256d", &format!("--devices cpu {incorrect_flag}"))
            .wait_for_log_line(expected_hint);
    }
}

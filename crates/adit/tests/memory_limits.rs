//! The binary under process memory limits that are far below the free physical memory.
#![cfg(target_os = "linux")]

use std::process::Command;

/// Runs `adit arguments` under `ulimit flag limit_mib`, requires success, and returns its log.
fn run_with_limit(flag: &str, limit_mib: u64, arguments: &str) -> String {
    let script = format!("ulimit {flag} {} && exec \"$0\" {arguments}", limit_mib << 10);
    let output = Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_adit")]).output();
    let output = output.unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{script}: {}\n{log}", output.status);
    log
}

#[test]
fn randomx_uses_light_mode_if_the_dataset_fits_and_the_cache_does_not() {
    for flag in ["-v", "-d"] {
        let log = run_with_limit(flag, 2450, "bench -a rx/0 -d cpu -t 2 --seconds 0.1");
        assert!(log.contains("ready for rx/0: light mode"), "ulimit {flag}: {log}");
    }
}

#[test]
fn scrypt_uses_fewer_threads_if_their_scratchpads_exceed_the_address_space() {
    let arguments = "selftest -a scrypt --nfactor 19 -d cpu --cpu-level scalar -t 64";
    let log = run_with_limit("-v", 600, arguments);
    assert!(log.contains("memory allows only"), "{log}");
}

//! The JSON that commands print, and the JSON log.

use serde_json::Value;

use crate::harness::{CPU_FLAGS, Home, Process, get_shim_flags};
use crate::snapshot::{assert_type_snapshot, describe_types};

#[test]
fn bench_keeps_its_fields() {
    let home = Home::new();
    let result = home.run_json_command(&format!("bench {CPU_FLAGS} --seconds 0.01 --json"));
    assert_eq!((&result["algorithm"], &result["device"]), (&"sha256d".into(), &"cpu".into()));
    assert_type_snapshot("bench", describe_types("", &result));
}

#[test]
fn bench_with_stages_keeps_its_fields() {
    let Some(shim_flags) = get_shim_flags() else { return };
    let flags = "-a sha256d -d 0 --kernel-form portable --seconds 0.01 --json --stages";
    let result = Home::new().run_json_command(&format!("bench {flags} {shim_flags}"));
    assert_eq!(result["device"], "gpu0");
    assert_type_snapshot("bench_stages", describe_types("", &result));
}

#[test]
fn json_log_keeps_its_fields() {
    let home = Home::new();
    let arguments = format!("demo {CPU_FLAGS} --seconds 600 --log-json");
    let mut miner = Process::spawn(&mut home.create_command(&arguments));
    let line = miner.wait_for("statistics with an accepted share", |miner| {
        let log = miner.read_stderr();
        let mut lines = log.lines().flat_map(str::parse::<Value>);
        lines.find(|line| line["summary"]["results"]["shares_good"].as_u64() > Some(0))
    });
    assert_eq!(line["level"], "info");
    assert_type_snapshot("log", describe_types("", &line));
}

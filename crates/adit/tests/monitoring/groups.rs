//! One process that mines two algorithms: sha256d on the CPU, and keccak on an OpenCL device.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;
use crate::support::adit_process::AditProcess;
use crate::support::mock_pool_connection::bind_loopback;
use crate::support::{has_opencl, report_skipped_test};

fn start_keccak_pool() -> String {
    let algorithm = registry::find_algorithm("keccak").unwrap();
    mock_pool::start(algorithm, 0.00005 * algorithm.info().difficulty_factor).unwrap().to_string()
}

/// Sources the packaged `h-stats.sh`, and returns `[khs, stats]`.
fn read_hiveos_stats(api_port: u16) -> Value {
    let directory = tempfile::tempdir().unwrap();
    let script = directory.path().join("h-stats.sh");
    std::fs::copy(get_repository_path("packaging/hiveos/h-stats.sh"), &script).unwrap();
    std::fs::write(script.with_file_name("h-manifest.conf"), format!("ADIT_API_PORT={api_port}"))
        .unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-c", r#". "$0"; echo "[$khs, $stats]""#]).arg(script);
    run_to_success(&mut shell).parse().unwrap()
}

/// Returns the nice value of the thread named `name`.
#[cfg(target_os = "linux")]
fn read_nice_value(process_id: u32, name: &str) -> i32 {
    let threads = std::fs::read_dir(format!("/proc/{process_id}/task")).unwrap().flatten();
    let mut lines = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("stat")));
    let fields = lines.find_map(|line| Some(line.split_once(&format!("({name}) "))?.1.to_owned()));
    fields.unwrap().split(' ').nth(16).unwrap().parse().unwrap()
}

#[test]
fn two_groups_earn_shares_fail_over_independently_and_are_reported_apart() {
    if !has_opencl() {
        let test_name = "two_groups_earn_shares_fail_over_independently_and_are_reported_apart";
        return report_skipped_test(test_name, "an OpenCL device");
    }
    let mut rig = Rig::start_with_flags(&format!(
        "-u wallet --api-allow W:127.0.0.1 --status-interval 0.5 \
         -o {} -a sha256d -d cpu -t 1 -o {} -a keccak -d 0",
        start_pool(),
        start_keccak_pool()
    ));
    let wait_for_share = |rig: &Rig, pool_index: usize| {
        let count_shares =
            || rig.call_sgminer("pools", "")["POOLS"][pool_index]["Accepted"].as_u64();
        let initial_count = count_shares().unwrap_or(0);
        wait_until(&format!("a share at pool {pool_index}"), || {
            count_shares() > Some(initial_count)
        });
    };
    (0..2).for_each(|pool_index| wait_for_share(&rig, pool_index));
    rig.miner.wait_for_log_line(" sha256d: cpu ");
    rig.miner.wait_for_log_line(" keccak: share accepted");

    let summary: Value = rig.http_get("/2/summary", "").1.parse().unwrap();
    assert_eq!([&summary["algo"], &summary["groups"][1]["algo"]], ["sha256d", "keccak"]);
    let metrics = rig.http_get("/metrics", "").1;
    let series = r#"adit_group_hashes_per_second{mining_group="1",algorithm="keccak"}"#;
    assert!(metrics.contains(series), "{metrics}");
    if cfg!(target_os = "linux") && Command::new("jq").arg("--version").output().is_ok() {
        let hive = read_hiveos_stats(rig.api_port);
        let (khs, stats) = (&hive[0], &hive[1]);
        assert_eq!([&stats["algo"], &stats["algo2"]], ["sha256d", "keccak"]);
        assert_eq!([&stats["hs"], &stats["hs2"]], [&json!([khs]), &json!([stats["total_khs2"]])]);
        assert!(stats["ar2"][0].as_u64() > Some(0), "{stats}");
    }
    #[cfg(target_os = "linux")]
    {
        let [miner, verifier] =
            ["cpu", "cpu verifier"].map(|name| read_nice_value(rig.miner.get_id(), name));
        assert_eq!(miner, (verifier + 5).min(19));
    }

    let call = |command, parameter: &str| {
        rig.call_sgminer(command, parameter)["STATUS"][0]["Code"].clone()
    };
    assert_eq!(call("disablepool", "1"), 51);
    assert_eq!(call("addpool", "127.0.0.1:1,wallet,x,2"), 53);
    assert_eq!(call("addpool", &format!("{},wallet,x,1", start_keccak_pool())), 55);
    assert_eq!(call("disablepool", "1"), 48);
    [2, 0].into_iter().for_each(|pool_index| wait_for_share(&rig, pool_index));
    let pools = rig.call_sgminer("pools", "");
    let summarize = |pool: &Value| json!([pool["Group"], pool["Stratum Active"], pool["Rejected"]]);
    assert_eq!(
        pools["POOLS"].as_array().unwrap().iter().map(summarize).collect::<Value>(),
        json!([[0, true, 0], [1, false, 0], [1, true, 0]])
    );
    rig.miner.send_signal("TERM");
    let log = rig.miner.expect_exit_code(0);
    assert_eq!(log.matches("cpu: ready for sha256d").count(), 1, "{log}");
    assert_eq!(log.matches("stopped after").count(), 2, "{log}");
}

#[test]
fn overlap_is_an_error_and_one_group_without_a_pool_does_not_end_the_run() {
    if !has_opencl() {
        let test_name = "overlap_is_an_error_and_one_group_without_a_pool_does_not_end_the_run";
        return report_skipped_test(test_name, "an OpenCL device");
    }
    let (pool, (_silent_listener, silent_pool)) = (start_pool(), bind_loopback());
    let start = |devices| {
        AditProcess::start(&format!(
            "-u wallet -t 1 --give-up-after 2 \
             -o {pool} -a sha256d -d cpu -o {silent_pool} -a keccak -d {devices}"
        ))
    };
    let log = start("0,cpu").expect_exit_code(1);
    assert!(log.contains(&format!("pool 1 ({pool}, on cpu) and pool 2 (")), "{log}");
    assert!(log.contains("both use cpu"), "{log}");

    let mut miner = start("0");
    miner.wait_for_log_line("cannot mine: no pool yields work");
    miner.wait_for_log_line("sha256d: share accepted");
    miner.send_signal("TERM");
    miner.expect_exit_code(0);
}

//! Third-party API clients, a browser and a terminal emulator.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;
use crate::support::{has_opencl, report_skipped_test};

fn create_script_command(program: &Path, name: &str) -> Command {
    let mut command = Command::new(program);
    command.arg(get_repository_path("crates/adit/tests/monitoring").join(name));
    command
}

fn require_program(test_name: &str, program: &str) -> bool {
    let is_installed = Command::new(program).arg("--version").output().is_ok();
    if !is_installed {
        report_skipped_test(test_name, program);
    }
    is_installed
}

#[test]
fn pyasic_xmrig_api_and_promtool_read_the_live_apis() {
    let Some(tools_directory) =
        find_tools_directory("pyasic_xmrig_api_and_promtool_read_the_live_apis")
    else {
        return;
    };
    let name = r#"--api-worker-id a"b\c|d"#;
    let rig = Rig::start_and_wait_for_share(&format!(
        "--http-access-token {TOKEN} --http-no-restricted {name}"
    ));
    let rig_without_token = Rig::start_and_wait_for_share("");
    let ports =
        [rig.api_port, rig.http_port, rig_without_token.http_port].map(|port| port.to_string());
    run_to_success(
        create_script_command(&tools_directory.join("python/bin/python"), "clients.py")
            .args(ports)
            .arg(TOKEN),
    );

    let check_script = r#"printf %s "$1" | "$0" check metrics"#;
    let (promtool, metrics) = (
        tools_directory.join("prometheus/usr/bin/promtool"),
        rig.http_get("/metrics", AUTHORIZATION_HEADER).1,
    );
    assert!(metrics.contains("adit_pool_shares_total{"));
    run_to_success(Command::new("sh").args(["-c", check_script]).arg(promtool).arg(metrics));
}

#[test]
fn dashboard_handles_keys_and_restores_the_terminal() {
    let Some(tools_directory) =
        find_tools_directory("dashboard_handles_keys_and_restores_the_terminal")
    else {
        return;
    };
    let mut terminal =
        create_script_command(&tools_directory.join("python/bin/python"), "terminal.py");
    run_to_success(
        terminal
            .args([&start_pool(), env!("CARGO_BIN_EXE_adit")])
            .args(format_mining_flags(&start_pool()).split(' ')),
    );
}

#[test]
fn browser_shows_each_fault_and_operates_each_control() {
    let test_name = "browser_shows_each_fault_and_operates_each_control";
    let Some(tools_directory) =
        find_tools_directory(test_name).filter(|_| require_program(test_name, "chromium"))
    else {
        return;
    };
    let mut browser = create_script_command(Path::new("node"), "browser/main.js");
    browser.env("NODE_PATH", tools_directory.join("node_modules"));
    browser.arg(env!("CARGO_BIN_EXE_adit"));
    if has_opencl() {
        browser.arg("--opencl");
    } else {
        report_skipped_test(&format!("{test_name}, with two groups"), "an OpenCL device");
    }
    run_to_success(&mut browser);
}

#[test]
fn hiveos_package_mines_and_reports_statistics() {
    if !cfg!(target_os = "linux")
        || !require_program("hiveos_package_mines_and_reports_statistics", "jq")
    {
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let port = crate::support::mock_pool_connection::bind_loopback().1.port();
    let mut hive = create_script_command(Path::new("bash"), "hiveos.sh");
    hive.arg(get_repository_path("packaging/hiveos/build.sh")).arg(env!("CARGO_BIN_EXE_adit"));
    let stdout =
        run_to_success(hive.args([start_pool(), port.to_string()]).current_dir(directory.path()));
    let [mining, stopped]: [Value; 2] = serde_json::from_str(&stdout).unwrap();
    let stats = &mining["stats"];
    assert!(mining["khs"].as_f64() > Some(0.0) && stats["ar"][0].as_u64() > Some(0), "{stdout}");
    assert_eq!((&stats["hs"], &stats["bus_numbers"]), (&json!([mining["khs"]]), &json!([null])));
    assert_eq!((&stats["algo"], &stats["hs_units"]), (&json!("sha256d"), &json!("khs")));
    assert_eq!(stopped, json!({"khs": 0, "stats": null}));
}

//! Algorithm switching against a mock of MoneroOcean's pool.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use serde_json::{Value, json};

use crate::moneroocean::{PoolEvent, start_moneroocean};
use crate::support::adit_process::AditProcess;

const EVENT_TIMEOUT: Duration = Duration::from_secs(120);

fn start_pool(names: &[&str]) -> (SocketAddr, Receiver<PoolEvent>) {
    start_moneroocean(names.iter().map(|name| registry::find_algorithm(name).unwrap()).collect())
}

/// Waits for accepted shares of `count` algorithms. Returns the last login, and the algorithms.
fn wait_for_shares(events: &Receiver<PoolEvent>, count: usize) -> (Value, BTreeSet<&'static str>) {
    let (mut login, mut algorithms) = (Value::Null, BTreeSet::new());
    while algorithms.len() < count {
        match events.recv_timeout(EVENT_TIMEOUT).unwrap() {
            PoolEvent::Login(params) => login = params,
            PoolEvent::AcceptedShare(algorithm) => _ = algorithms.insert(algorithm),
            PoolEvent::RejectedShare(reason) => panic!("{reason}"),
        }
    }
    (login, algorithms)
}

#[test]
fn one_login_yields_shares_of_every_job_format() {
    let names = ["cn/half", "etchash", "ghostrider", "kawpow"];
    let (address, events) = start_pool(&names);
    let hashrates = "rx/0=0,rx/arq=0,cn/r=0,cn/half=40,kawpow=30,etchash=20,ghostrider=10";
    let miner = AditProcess::start(&format!(
        "-o {address} -u user -d cpu -t 1 --algo-switch --algo-perf {hashrates} --algo-min-time 90"
    ));
    let (login, algorithms) = wait_for_shares(&events, names.len());
    assert_eq!(algorithms, names.into());
    let expected = json!({"cn/half": 40.0, "kawpow1": 30.0, "etchash": 20.0, "ghostrider": 10.0});
    assert_eq!((&login["algo-perf"], &login["algo-min-time"]), (&expected, &json!(90)));
    miner.send_signal("TERM");
    let log = miner.expect_exit_code(0);
    assert!(!log.contains("calibrating") && log.matches("logged in").count() == 1, "{log}");
}

#[test]
fn calibration_runs_once_and_only_for_a_switching_pool() {
    let directory = tempfile::tempdir().unwrap();
    let run_miner = |flags: &str| {
        let (address, events) = start_pool(&["cn/half"]);
        let excluded = "rx/0=0,rx/arq=0,cn/r=0,ghostrider=0";
        let arguments = format!("-o {address} -u user -d cpu -t 1 --algo-perf {excluded} {flags}");
        let mut miner = AditProcess::start_with_cache(&arguments, directory.path());
        let Ok(PoolEvent::Login(mut login)) = events.recv_timeout(EVENT_TIMEOUT) else {
            panic!("no login: {}", miner.wait_for_log_line("ERROR"));
        };
        miner.send_signal("TERM");
        (miner.expect_exit_code(0).matches("calibrating").count(), login["algo-perf"].take())
    };
    assert_eq!(run_miner("-a cn/half --no-algo-switch"), (0, Value::Null));
    let (measurement_count, hashrates) = run_miner("--algo-switch");
    // The CPU is not measured for KawPow and Etchash.
    assert_eq!((measurement_count, hashrates.as_object().unwrap().len()), (1, 1), "{hashrates}");
    assert!((1.0..1e4).contains(&hashrates["cn/half"].as_f64().unwrap()), "{hashrates}");
    assert_eq!(run_miner("--algo-switch"), (0, hashrates));
    assert_eq!(run_miner("--algo-switch --rebench-algo").0, 1);
}

#[test]
fn named_algorithm_is_requested_after_the_pool_sends_kawpow_over_stratum() {
    for name in ["ghostrider", "etchash"] {
        let (address, events) = start_pool(&["kawpow", name]);
        let _miner = AditProcess::start(&format!("-a {name} -o {address} -u user -d cpu -t 1"));
        let (login, algorithms) = wait_for_shares(&events, 1);
        assert_eq!((algorithms, &login["algo-perf"]), ([name].into(), &json!({name: 1.0})));
    }
}

//! A Prometheus server, with the packaged configuration, that scrapes twenty miners of one pool.

use std::fs;
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::harness::*;
use crate::support::mock_pool_connection::bind_loopback;

const RIG_COUNT: usize = 20;

struct Prometheus(Child, u16);

impl Prometheus {
    /// Returns the series of `expression`, or `None` if the server is not ready or the expression
    /// is invalid.
    fn query(&self, expression: &str) -> Option<Vec<Value>> {
        TcpStream::connect(("127.0.0.1", self.1)).ok()?;
        let encoded: String = expression.bytes().map(|byte| format!("%{byte:02x}")).collect();
        let (_, body) =
            send_http_request(self.1, &format!("GET /api/v1/query?query={encoded}"), "", "");
        body.parse::<Value>().ok()?["data"]["result"].as_array().cloned()
    }

    fn query_integer(&self, expression: &str) -> Option<u64> {
        self.query(expression)?.first()?["value"][1].as_str()?.parse().ok()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[test]
fn prometheus_scrapes_twenty_miners_of_one_pool() {
    let Some(tools_directory) =
        find_tools_directory("prometheus_scrapes_twenty_miners_of_one_pool")
    else {
        return;
    };
    let (pool, flags) =
        (start_pool(), format!("--http-access-token {TOKEN} --api-allow W:127.0.0.1"));
    let rigs: Vec<_> = (0..RIG_COUNT).map(|_| Rig::start(&pool, &flags)).collect();
    wait_until("shares from all", || rigs.iter().all(|rig| rig.get_accepted_count() >= 2));
    // Disabling the devices freezes the share counts, so that they can be compared.
    rigs.iter().for_each(|rig| drop(rig.call_sgminer("gpudisable", "0")));

    let directory = tempfile::tempdir().unwrap();
    let read_packaged_file =
        |name| fs::read_to_string(get_repository_path("packaging").join(name)).unwrap();
    let targets: Vec<_> = rigs.iter().map(|rig| format!("127.0.0.1:{}", rig.http_port)).collect();
    let config = read_packaged_file("prometheus/prometheus.yml").replace("15s", "1s");
    let config = config.replace(r#"["127.0.0.1:4080"]"#, &format!("{targets:?}"));
    let alerts = read_packaged_file("prometheus/alerts.yml");
    for (name, text) in
        [("prometheus.yml", &*config), ("alerts.yml", &alerts), ("adit.token", TOKEN)]
    {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let create_command = |name| {
        let mut command = Command::new(tools_directory.join("prometheus/usr/bin").join(name));
        command.current_dir(directory.path());
        command
    };
    run_to_success(create_command("promtool").args(["check", "config", "prometheus.yml"]));
    let alert_tests = get_repository_path("crates/adit/tests/monitoring/alerts.yml");
    run_to_success(create_command("promtool").args(["test", "rules"]).arg(alert_tests));

    let address = bind_loopback().1;
    let mut server = create_command("prometheus");
    server.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    server.arg(format!("--web.listen-address={address}")).stderr(Stdio::null());
    let prometheus = Prometheus(server.spawn().unwrap(), address.port());
    wait_until("all targets", || prometheus.query_integer("sum(up)") == Some(RIG_COUNT as u64));
    let query_share_count = |result| {
        prometheus.query_integer(&format!("sum(adit_pool_shares_total{{result='{result}'}})"))
    };
    wait_until("equal counts", || {
        query_share_count("accepted") == Some(rigs.iter().map(Rig::get_accepted_count).sum())
    });
    // The pool rejects duplicate shares, so this shows that no two miners hashed the same work.
    assert_eq!(query_share_count("rejected"), Some(0));

    let grafana: Value = read_packaged_file("grafana/adit.json").parse().unwrap();
    let panels = grafana["panels"].as_array().unwrap();
    for target in panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap()) {
        let expression = target["expr"].as_str().unwrap().replace("$rig", ".*");
        let needs_sensors = expression.contains("_watts") || expression.contains("_celsius");
        wait_until(&expression, || {
            needs_sensors == prometheus.query(&expression).unwrap().is_empty()
        });
    }
}

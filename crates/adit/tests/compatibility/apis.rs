//! The XMRig and sgminer APIs, the page's JSON, and the metrics.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::harness::{CPU_FLAGS, Home, Process, TIMEOUT, get_shim_flags};
use crate::mock_node::MockNode;
use crate::snapshot::{
    Lines, assert_snapshot, assert_type_snapshot, describe_types, read_snapshot,
};

/// Labels whose values are fixed names.
const ENUMERATED_LABELS: [&str; 4] = ["algorithm", "device", "pool", "result"];

struct Miner {
    process: Process,
    http_port: u16,
    api_port: u16,
    _home: Home,
}

impl Miner {
    fn start(arguments: &str, environment: &[(&str, &str)]) -> Self {
        let home = Home::new();
        let flags = "--http-port 0 --http-access-token token --http-no-restricted \
                     --api-listen --api-port 0 --api-allow W:127.0.0.1";
        let mut command = home.create_command(&format!("{arguments} {flags}"));
        let mut process = Process::spawn(command.envs(environment.iter().copied()));
        // Only the addresses in the log are relied on: the HTTP one has a scheme.
        let mut find_port = |prefix: &str| {
            process.wait_for(prefix, |process| {
                let log = process.read_stderr();
                let is_listener = |line: &&str| line.ends_with('\n') && line.contains("API");
                let mut lines = log.split_inclusive('\n').filter(is_listener);
                let (_, rest) = lines.find_map(|line| line.split_once(prefix))?;
                rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
            })
        };
        let (http_port, api_port) = (find_port("http://127.0.0.1:"), find_port(" 127.0.0.1:"));
        Self { process, http_port, api_port, _home: home }
    }

    /// Returns once the statistics have an accepted share, a hashrate and a history.
    fn start_demo() -> Self {
        let mut miner = Self::start(&format!("demo {CPU_FLAGS} --seconds 600"), &[]);
        let port = miner.http_port;
        miner.process.wait_for("complete statistics", |_| {
            let (summary, page) = (fetch_json(port, "/2/summary"), fetch_json(port, "/page.json"));
            let has_share = summary["results"]["shares_good"].as_u64() > Some(0);
            let has_hashrate = fetch_metrics(port).contains("\nadit_device_hashes_per_second");
            let has_history = describe_types("", &page).contains(".samples[].implied: float");
            (has_share && has_hashrate && has_history).then_some(())
        });
        miner
    }

    fn call_sgminer(&self, command: &str, parameter: &str) -> Value {
        let request = json!({"command": command, "parameter": parameter}).to_string();
        send_request(self.api_port, &request).trim_end_matches('\0').parse().unwrap()
    }

    fn call_xmrig(&self, method: &str) -> Value {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method}).to_string();
        send_http_request(self.http_port, "POST /json_rpc", &body).parse().unwrap()
    }

    fn wait_for_state(&mut self, state: &str) {
        let (port, label) = (self.http_port, format!("state=\"{state}\"}} 1"));
        self.process.wait_for(&label, |_| fetch_metrics(port).contains(&label).then_some(()));
    }
}

fn send_request(port: u16, request: &str) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    io::read_to_string(stream).unwrap()
}

fn send_http_request(port: u16, method_and_path: &str, body: &str) -> String {
    let headers =
        "Host: localhost\r\nAuthorization: Bearer token\r\nContent-Type: application/json";
    let length = body.len();
    let request = format!(
        "{method_and_path} HTTP/1.0\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}"
    );
    let response = send_request(port, &request);
    assert_eq!(&response[9..12], "200", "{method_and_path}: {response}");
    response.split_once("\r\n\r\n").unwrap().1.to_owned()
}

fn fetch_json(port: u16, path: &str) -> Value {
    send_http_request(port, &format!("GET {path}"), "").parse().unwrap()
}

fn fetch_metrics(port: u16) -> String {
    send_http_request(port, "GET /metrics", "")
}

/// Each metric's type, and each sample's label names and enumerated label values.
fn describe_metrics(text: &str) -> Lines {
    let mut lines = Lines::new();
    for line in text.lines() {
        if let Some(name_and_type) = line.strip_prefix("# TYPE ") {
            lines.insert(name_and_type.replace(' ', ": "));
        } else if let Some((name, labels)) = line.split_once('{').filter(|_| !line.starts_with('#'))
        {
            let labels = labels.rsplit_once("\"}").unwrap().0.split("\",");
            for (label, value) in labels.map(|label| label.split_once("=\"").unwrap()) {
                lines.insert(match ENUMERATED_LABELS.contains(&label) {
                    true => format!("{name}{{{label}=\"{value}\"}}"),
                    false => format!("{name}{{{label}}}"),
                });
            }
        }
    }
    lines
}

#[test]
fn http_port_keeps_its_fields_and_metrics() {
    let miner = Miner::start_demo();
    let port = miner.http_port;
    assert_snapshot("metrics", &describe_metrics(&fetch_metrics(port)));
    assert_type_snapshot("page", describe_types("", &fetch_json(port, "/page.json")));
    let paths = ["/1/summary", "/2/summary", "/api.json", "/2/backends", "/1/config", "/2/config"];
    let mut observed: Lines = paths
        .iter()
        .flat_map(|path| describe_types(&format!("{path} "), &fetch_json(port, path)))
        .collect();
    for method in ["pause", "resume", "stop", "start", "unknown"] {
        observed.extend(describe_types(&format!("/json_rpc {method} "), &miner.call_xmrig(method)));
    }
    assert_type_snapshot("xmrig_api", observed);
}

#[test]
fn sgminer_api_keeps_its_commands_fields_and_status_codes() {
    let (miner, fallback_pool) = (Miner::start_demo(), TcpListener::bind("127.0.0.1:0").unwrap());
    let requests = format!(
        "summary groups devs pools version config gpucount devdetails coin summary+devs gpu|0 check|gpu \
         privileged gpudisable|0 gpuenable|0 addpool|{},user,password switchpool|0 disablepool|1 \
         enablepool|1 removepool|1 unknown quit",
        fallback_pool.local_addr().unwrap()
    );
    let mut observed = Lines::new();
    for request in requests.split(' ') {
        let (command, parameter) = request.split_once('|').unwrap_or((request, ""));
        let reply = miner.call_sgminer(command, parameter);
        observed.extend(describe_types(&format!("{command} "), &reply));
        let status = &reply["STATUS"][0];
        if status.is_object() {
            observed.insert(format!("{command} returns {} {}", status["STATUS"], status["Code"]));
        }
    }
    assert_type_snapshot("sgminer_api", observed);
}

#[test]
fn device_states_keep_their_label_values() {
    let Some(shim_flags) = get_shim_flags() else { return };
    let (node, silent_pool) = (MockNode::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (node_flags, address) = (node.get_flags(), silent_pool.local_addr().unwrap());
    let both_devices = format!("-d 0,cpu --threads 1 {shim_flags} {node_flags}");
    let fallback = format!("-o {address} -u wallet -a sha256d");
    for state in read_snapshot("device_states") {
        let (arguments, context) = match state.as_str() {
            "mining" | "paused" | "disabled" => (format!("{CPU_FLAGS} {node_flags}"), ""),
            "idle" => (format!("{CPU_FLAGS} -o {address} -u wallet"), ""),
            "preparing" => (format!("{both_devices} -a sha256d"), "hang"),
            "restarting" => (format!("{both_devices} -a sha256d"), "fail"),
            "retired" => (format!("{both_devices} -a sha256d --max-restarts 0"), "fail"),
            "sitting out" => (format!("{both_devices} -a ghostrider {fallback}"), "fail"),
            _ => panic!("no scenario for the state {state}"),
        };
        let mut miner = Miner::start(&arguments, &[("SHIM_CONTEXT", context)]);
        match state.as_str() {
            "paused" => _ = miner.call_xmrig("pause"),
            "disabled" => _ = miner.call_sgminer("gpudisable", "0"),
            _ => {}
        }
        miner.wait_for_state(&state);
    }
}

//! A miner with both API ports open, and minimal clients for them.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::adit_process::AditProcess;
use crate::support::report_skipped_test;

pub const PASSWORD: &str = "hunter2";
pub const TOKEN: &str = "sesame";
pub const AUTHORIZATION_HEADER: &str = "Authorization: Bearer sesame\r\n";
/// Only a hung test reaches this timeout.
const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// Starts a built-in pool, and returns its address. A share takes about 200,000 hashes.
pub fn start_pool() -> String {
    mock_pool::start(registry::find_algorithm("sha256d").unwrap(), 0.00005).unwrap().to_string()
}

/// Returns the flags that mine at `pool` with one CPU thread.
pub fn format_mining_flags(pool: &str) -> String {
    format!("-a sha256d --devices cpu --threads 1 -o {pool} -u wallet -p {PASSWORD}")
}

pub struct Rig {
    pub miner: AditProcess,
    pub api_port: u16,
    pub http_port: u16,
}

impl Rig {
    pub fn start(pool: &str, flags: &str) -> Self {
        Self::start_with_flags(&format!("{} {flags}", format_mining_flags(pool)))
    }

    pub fn start_with_flags(flags: &str) -> Self {
        let mut miner =
            AditProcess::start(&format!("{flags} --api-listen --api-port 0 --http-port 0"));
        let mut wait_for_port =
            |text| miner.wait_for_log_line(text).rsplit(':').next().unwrap().parse().unwrap();
        let (api_port, http_port) =
            (wait_for_port("API listening on 127.0.0.1:"), wait_for_port("on http://127.0.0.1:"));
        Self { miner, api_port, http_port }
    }

    /// Starts a pool and a miner, and waits until the statistics include an accepted share.
    pub fn start_and_wait_for_share(flags: &str) -> Self {
        let rig = Self::start(&start_pool(), flags);
        wait_until("a share", || rig.get_accepted_count() > 0);
        rig
    }

    pub fn call_sgminer(&self, command: &str, parameter: &str) -> Value {
        let request = json!({"command": command, "parameter": parameter}).to_string();
        send_request(self.api_port, &request).strip_suffix('\0').unwrap().parse().unwrap()
    }

    pub fn get_accepted_count(&self) -> u64 {
        self.call_sgminer("summary", "")["SUMMARY"][0]["Accepted"].as_u64().unwrap()
    }

    pub fn http_get(&self, path: &str, headers: &str) -> (u16, String) {
        send_http_request(self.http_port, &format!("GET {path}"), headers, "")
    }
}

/// Does not shut down its write half, like sgminer's clients. A connection reset also ends the
/// response.
pub fn send_request(port: u16, request: &str) -> String {
    let (mut stream, mut response) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), Vec::new());
    stream.write_all(request.as_bytes()).ok();
    stream.read_to_end(&mut response).ok();
    String::from_utf8(response).unwrap()
}

/// Returns the response's status code and body.
pub fn send_http_request(
    port: u16,
    method_and_path: &str,
    headers: &str,
    body: &str,
) -> (u16, String) {
    let host = if headers.contains("Host:") { "" } else { "Host: localhost\r\n" };
    let length = format!("Content-Length: {}\r\n", body.len());
    let response = send_request(
        port,
        &format!("{method_and_path} HTTP/1.0\r\n{host}{length}{headers}\r\n{body}"),
    );
    let (response_headers, body) = response.split_once("\r\n\r\n").unwrap();
    assert!(!response_headers.to_lowercase().contains("access-control"), "{response_headers}");
    (response_headers[9..12].parse().unwrap(), body.to_owned())
}

#[track_caller]
pub fn wait_until(description: &str, mut predicate: impl FnMut() -> bool) {
    let start = Instant::now();
    while !predicate() {
        assert!(start.elapsed() < WAIT_TIMEOUT, "timed out waiting for {description}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Returns the directory that install.sh populated, or reports `test_name` as skipped.
pub fn find_tools_directory(test_name: &str) -> Option<PathBuf> {
    let directory = std::env::var_os("ADIT_MONITORING_TOOLS").map(PathBuf::from);
    if directory.is_none() {
        report_skipped_test(test_name, "ADIT_MONITORING_TOOLS, from tests/monitoring/install.sh");
    }
    directory
}

pub fn get_repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Runs `command`, asserts that it succeeds, and returns its stdout.
#[track_caller]
pub fn run_to_success(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}:\n{stdout}{stderr}");
    stdout
}

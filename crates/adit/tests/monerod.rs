//! CryptoNight and solo mining against monerod, which runs offline and listens on loopback.

mod support;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use adit_core::{Context, Level};
use serde_json::{Value, json};
use support::adit_process::AditProcess;
use support::mock_pool_connection::bind_loopback;
use tempfile::TempDir;

/// Each algorithm, and a block version that uses it.
const BLOCK_VERSIONS: [(&str, u8); 4] = [("cn/0", 1), ("cn/1", 7), ("cn/2", 8), ("cn/r", 10)];
const DAEMON_FLAGS: &str = "--offline --fixed-difficulty 20 --non-interactive --no-igd --no-zmq \
    --disable-dns-checkpoints --check-updates disabled --rpc-ssl disabled \
    --p2p-bind-ip 127.0.0.1 --rpc-bind-ip 127.0.0.1";
/// Both addresses belong to wallets that were generated for this test and then deleted.
const TESTNET_ADDRESS: &str = "A2F8Ar15fqpDAuW6SWgrXd4Gav33rnWyz5EqQr7ViRY1KwPXUX1wcN2KJLckoir3DySt2\
    VoA7wCRvek6eg1f2iTDEa5iZhX";
const MAINNET_ADDRESS: &str = "46EXH5JuM71KDSrcT79fGv5qjHPHjJh2MBCapcgswZcXMfnCsDZFu5VLyha2jx4cNKBrz\
    9JkyZs3yJMfBu4Di9vUU1JeKiU";
const EXIT_PAYOUT_ADDRESS_REJECTED: i32 = 5;

struct Daemon {
    child: Child,
    address: SocketAddr,
    directory: TempDir,
}

impl Daemon {
    /// Returns `None` if monerod is not installed.
    fn start(network: &str) -> Option<Self> {
        let directory = TempDir::new().unwrap();
        let [address, p2p_address] = [bind_loopback(), bind_loopback()].map(|(_, address)| address);
        let child = Command::new("monerod")
            .arg(network)
            .args(DAEMON_FLAGS.split_whitespace())
            .arg(format!("--rpc-bind-port={}", address.port()))
            .arg(format!("--p2p-bind-port={}", p2p_address.port()))
            .arg("--data-dir")
            .arg(directory.path())
            .env("HOME", directory.path())
            // monerod's JIT compiler for cn/r aborts the daemon.
            .env("MONERO_USE_CNV4_JIT", "0")
            .stdout(Stdio::null())
            .spawn()
            .ok()?;
        Some(Self { child, address, directory })
    }

    fn connect(&mut self) -> TcpStream {
        for _ in 0..1200 {
            assert_eq!(self.child.try_wait().unwrap(), None, "monerod exited");
            match TcpStream::connect(self.address) {
                Ok(stream) => return stream,
                Err(_) => std::thread::sleep(Duration::from_millis(100)),
            }
        }
        panic!("timed out waiting for monerod's RPC port");
    }

    fn calc_pow(&mut self, version: u8, height: u64, blob: &[u8]) -> Value {
        let params = json!({
            "major_version": version,
            "height": height,
            "block_blob": hex::encode(blob),
            "seed_hash": "00".repeat(32),
        });
        self.call_rpc("calc_pow", params)
    }

    fn start_miner(&mut self, flags: &str) -> AditProcess {
        self.connect();
        let (address, block_directory) = (self.address, self.directory.path().join("blocks"));
        let arguments = format!(
            "--devices cpu --threads 1 --daemon -o {address} --block-folder {} {flags}",
            block_directory.display()
        );
        AditProcess::start(&format!("{arguments} --randomx-mode light"))
    }

    fn call_rpc(&mut self, method: &str, params: Value) -> Value {
        let body = json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params});
        let (body, mut stream, mut reply) = (body.to_string(), self.connect(), String::new());
        let headers = "POST /json_rpc HTTP/1.1\r\nConnection: close\r\nContent-Length";
        stream.write_all(format!("{headers}: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply.split_once("\r\n\r\n").unwrap().1.parse().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

#[test]
fn digests_of_random_blobs_match_monerod() {
    let Some(mut daemon) = Daemon::start("--testnet") else {
        return support::report_skipped_test("digests_of_random_blobs_match_monerod", "monerod");
    };
    let mut rng = fastrand::Rng::with_seed(18);
    for (name, version) in BLOCK_VERSIONS {
        let mut hasher = registry::find_algorithm(name)
            .unwrap()
            .solver()
            .create_cpu_hasher(Level::SCALAR, 0)
            .unwrap();
        for length in [43, 64, 75, 76, 77, 100, 128, 135] {
            let mut blob = vec![0; length];
            rng.fill(&mut blob);
            let height = rng.u64(1_000_000..1 << 32);
            hasher.set_context(&Context::at_height(height));
            let reply = daemon.calc_pow(version, height, &blob);
            let digest = hex::encode(hasher.compute_solution(&blob).unwrap().digest);
            assert_eq!(
                reply["result"], digest,
                "{name}, {length} bytes at height {height}: {reply}"
            );
        }
    }
}

#[test]
fn twenty_consecutive_blocks_are_accepted() {
    let Some(mut daemon) = Daemon::start("--testnet") else {
        return support::report_skipped_test("twenty_consecutive_blocks_are_accepted", "monerod");
    };
    // The first blocks of a new testnet use cn/0.
    let log = daemon
        .start_miner(&format!("-a cn/r -u {TESTNET_ADDRESS} --shares 20"))
        .expect_exit_code(0);
    assert_eq!(log.matches("found a block, and saved it in").count(), 20, "{log}");
    assert_eq!(daemon.call_rpc("get_block_count", json!({}))["result"]["count"], 21, "{log}");

    let log =
        daemon.start_miner("-a cn/0 -u nobody").expect_exit_code(EXIT_PAYOUT_ADDRESS_REJECTED);
    assert!(log.contains("does not accept the payout address"), "{log}");

    let without_daemon = format!("-a cn/0 -d cpu -t 1 -o {} -u nobody", daemon.address);
    AditProcess::start(&without_daemon).wait_for_log_line("monerod's RPC port, not a pool's");
}

#[test]
fn randomx_blocks_are_accepted() {
    let Some(mut daemon) = Daemon::start("--regtest") else {
        return support::report_skipped_test("randomx_blocks_are_accepted", "monerod");
    };
    let log = daemon
        .start_miner(&format!("--coin XMR -u {MAINNET_ADDRESS} --shares 3"))
        .expect_exit_code(0);
    assert_eq!(log.matches("found a block, and saved it in").count(), 3, "{log}");
    assert_eq!(daemon.call_rpc("get_block_count", json!({}))["result"]["count"], 4, "{log}");
}

#[test]
fn twenty_consecutive_randomx_blocks_are_accepted() {
    let Some(mut daemon) = Daemon::start("--regtest") else {
        return support::report_skipped_test(
            "twenty_consecutive_randomx_blocks_are_accepted",
            "monerod",
        );
    };
    let log = daemon
        .start_miner(&format!("-a rx/0 -u {MAINNET_ADDRESS} --shares 20"))
        .expect_exit_code(0);
    assert!(log.contains("; 20 accepted, 0 rejected"), "{log}");
    assert_eq!(daemon.call_rpc("get_block_count", json!({}))["result"]["count"], 21, "{log}");
}

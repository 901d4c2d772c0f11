//! Solo mining against two litecoind regtest nodes on loopback, which peer only with each other.

mod support;

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use pools::{Event, Pool, PoolConfig, Share};
use serde_json::{Value, json};
use support::adit_process::AditProcess;
use support::mock_pool_connection::bind_loopback;
use tempfile::TempDir;

/// The regtest address of the all-zero key hash.
const BURN_ADDRESS: &str = "mfWxJ45yp2SFn7UciZyNpvDKrzbhyfKrY8";
const OFFLINE_FLAGS: &str = "-regtest -dnsseed=0 -dns=0 -discover=0 -listenonion=0";
const FIRST_MWEB_HEIGHT: u64 = 432;
const EXIT_PAYOUT_ADDRESS_REJECTED: i32 = 5;

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

struct RegtestChain {
    node: Option<Process>,
    _peer: Process,
    flags: String,
    rpc_port: u16,
    directory: TempDir,
}

impl RegtestChain {
    /// Returns `None` and reports `test_name` as skipped if litecoind is not installed.
    fn start(test_name: &str, flags: &str) -> Option<Self> {
        let directory = TempDir::new().unwrap();
        let [peer_address, rpc_address] =
            [bind_loopback(), bind_loopback()].map(|(_, address)| address);
        let peer_flags =
            format!("-connect=0 -listen=1 -bind={peer_address} -server=0 -disablewallet");
        let Some(_peer) = spawn_litecoind(directory.path().join("peer"), &peer_flags) else {
            support::report_skipped_test(test_name, "litecoind");
            return None;
        };
        let rpc_port = rpc_address.port();
        let flags = format!(
            "-listen=0 -connect={peer_address} -rpcport={rpc_port} -rpcbind=127.0.0.1 \
             -rpcallowip=127.0.0.1 {flags}"
        );
        let mut chain = Self { node: None, _peer, flags, rpc_port, directory };
        chain.start_node();
        // A node serves no block template until it has a peer and a recent block.
        chain.run_cli(&format!("generatetoaddress 1 {BURN_ADDRESS}"));
        while chain.run_cli("getconnectioncount") == 0 {
            assert_eq!(chain._peer.0.try_wait().unwrap(), None, "the peer exited");
            std::thread::sleep(Duration::from_millis(100));
        }
        Some(chain)
    }

    fn start_node(&mut self) {
        self.node = spawn_litecoind(self.directory.path().join("node"), &self.flags);
    }

    fn stop_node(&mut self) {
        self.run_cli("stop");
        self.node.take().unwrap().0.wait().unwrap();
    }

    /// Runs `command` with litecoin-cli, and returns its output.
    fn run_cli(&self, command: &str) -> Value {
        let auth_flags = self.flags.split(' ').filter(|flag| flag.starts_with("-rpc"));
        let output = Command::new("litecoin-cli")
            .args(["-regtest", "-rpcwait"])
            .arg(format!("-datadir={}", self.directory.path().join("node").display()))
            .args(auth_flags.filter(|flag| !flag.contains("127.0.0.1")))
            .args(command.split(' '))
            .output()
            .unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        text.parse().unwrap_or_else(|_| json!(text.trim()))
    }

    fn run_cli_for_string(&self, command: &str) -> String {
        self.run_cli(command).as_str().unwrap().to_owned()
    }

    fn get_block(&self, height: u64) -> Value {
        self.run_cli(&format!(
            "getblock {} 2",
            self.run_cli_for_string(&format!("getblockhash {height}"))
        ))
    }

    fn get_rpc_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.rpc_port)
    }

    fn get_cookie_path(&self) -> PathBuf {
        self.directory.path().join("node/regtest/.cookie")
    }

    fn get_block_directory(&self) -> PathBuf {
        self.directory.path().join("blocks")
    }

    fn start_miner(&self, flags: &str) -> AditProcess {
        AditProcess::start(&format!(
            "-a scrypt --devices cpu --threads 1 -o {} --block-folder {} {flags}",
            self.get_rpc_url(),
            self.get_block_directory().display()
        ))
    }

    /// Half of all hashes meet the regtest target, so only many blocks without a rejection show
    /// that the hash is correct.
    fn mine_twenty_blocks(&self, flags: &str) -> String {
        let initial_height = self.run_cli("getblockcount").as_u64().unwrap();
        let log = self.start_miner(&format!("--shares 20 {flags}")).expect_exit_code(0);
        assert_eq!(self.run_cli("getblockcount"), initial_height + 20, "{log}");
        assert_eq!(log.matches("found a block, and saved it in").count(), 20, "{log}");
        log
    }
}

fn spawn_litecoind(directory: PathBuf, flags: &str) -> Option<Process> {
    std::fs::create_dir_all(&directory).unwrap();
    let mut command = Command::new("litecoind");
    command.args(OFFLINE_FLAGS.split(' ')).args(flags.split_whitespace()).env("HOME", &directory);
    command.arg(format!("-datadir={}", directory.display())).stdout(Stdio::null());
    command.spawn().ok().map(Process)
}

#[test]
fn node_accepts_twenty_blocks_with_segwit_and_mweb_transactions() {
    // Small blocks spread the transactions over all twenty.
    let flags = "-fallbackfee=0.0001 -keypool=5 -blockmaxweight=5800";
    let Some(chain) =
        RegtestChain::start("node_accepts_twenty_blocks_with_segwit_and_mweb_transactions", flags)
    else {
        return;
    };
    chain.run_cli("createwallet test");
    let [address, mweb] = ["bech32", "mweb"]
        .map(|address_type| chain.run_cli_for_string(&format!("getnewaddress a {address_type}")));
    chain.run_cli(&format!("generatetoaddress 70 {address}"));
    chain.run_cli(&format!("generatetoaddress {} {BURN_ADDRESS}", FIRST_MWEB_HEIGHT - 72));
    // The first MWEB block must contain a peg-in transaction.
    let peg_in = chain.run_cli_for_string(&format!("sendtoaddress {mweb} 1"));
    chain.run_cli(&format!("prioritisetransaction {peg_in} 0 100000000"));
    for _ in 0..60 {
        chain.run_cli(&format!("sendtoaddress {BURN_ADDRESS} 20"));
    }

    let auth_flags = format!("--rpc-cookie {}", chain.get_cookie_path().display());
    chain.mine_twenty_blocks(&format!("{auth_flags} --coinbase-addr {address}"));
    for block in (FIRST_MWEB_HEIGHT..).take(20).map(|height| chain.get_block(height)) {
        let (transactions, payout) = (block["tx"].as_array().unwrap(), &block["tx"][0]["vout"][0]);
        // At least one transaction besides the coinbase and the MWEB integration transaction.
        assert!(transactions.len() > 2 && block["mweb"].is_object(), "{block}");
        assert_eq!(payout["scriptPubKey"]["addresses"], json!([address]));
        assert!(payout["value"].as_f64().unwrap() > compute_block_subsidy(&block), "{payout}");
    }

    let log = chain
        .start_miner(&format!("{auth_flags} --coinbase-addr {mweb}"))
        .expect_exit_code(EXIT_PAYOUT_ADDRESS_REJECTED);
    assert!(log.contains("a coinbase cannot pay to this kind of address"), "{log}");
}

fn compute_block_subsidy(block: &Value) -> f64 {
    50.0 / f64::from(1 << (block["height"].as_u64().unwrap() / 150))
}

#[test]
fn new_chain_is_mined_with_rpc_password_and_errors_are_reported() {
    let auth_flags = "-rpcuser=rig -rpcpassword=hunter2";
    let Some(chain) = RegtestChain::start(
        "new_chain_is_mined_with_rpc_password_and_errors_are_reported",
        auth_flags,
    ) else {
        return;
    };
    let log =
        chain.mine_twenty_blocks(&format!("-O rig:hunter2 --coinbase-addr {BURN_ADDRESS} -P"));
    assert!(log.contains("submitblock") && !log.contains("hunter2"), "{log}");

    chain
        .start_miner(&format!("-O rig:wrong --coinbase-addr {BURN_ADDRESS}"))
        .wait_for_log_line("refused the login");
    chain
        .start_miner("-O rig:hunter2")
        .wait_for_log_line("name a payout address with --coinbase-addr");
    let log = chain
        .start_miner("-O rig:hunter2 --coinbase-addr Lwrong")
        .expect_exit_code(EXIT_PAYOUT_ADDRESS_REJECTED);
    assert!(log.contains("does not accept the payout address"), "{log}");
}

#[tokio::test]
async fn saved_block_is_submitted_after_node_and_miner_restart() {
    let Some(mut chain) = RegtestChain::start(
        "saved_block_is_submitted_after_node_and_miner_restart",
        "-disablewallet",
    ) else {
        return;
    };
    let algorithm = registry::find_algorithm("scrypt").unwrap();
    let mut config = PoolConfig::new(
        chain.get_rpc_url().parse().unwrap(),
        "",
        algorithm,
        registry::get_catalog(),
    )
    .unwrap();
    (config.rpc_cookie, config.block_directory) =
        (Some(chain.get_cookie_path()), Some(chain.get_block_directory()));
    config.payout_address = Some(BURN_ADDRESS.to_owned());
    let mut pool = Pool::new(config);
    let mut next_job = async || match pool.next_event().await {
        Event::Job(job) => job,
        other => panic!("{other:?}"),
    };
    let first_job = next_job().await;
    chain.run_cli(&format!("generatetoaddress 1 {BURN_ADDRESS}"));
    let job = next_job().await;
    assert!(first_job.is_withdrawn());

    chain.stop_node();
    let header = job.header(0).unwrap();
    let digests = (0..).map(|nonce| {
        (
            nonce,
            algorithm
                .hash_header(
                    &algorithm.info().header.replace_nonce(&header, nonce),
                    &Default::default(),
                )
                .unwrap(),
        )
    });
    let (nonce, digest) =
        digests.into_iter().find(|(_, digest)| job.target.is_met_by(digest)).unwrap();
    pool.submit(Share { job, roll: 0, nonce, digest, proof: Vec::new(), device_index: 0 }).unwrap();
    assert!(matches!(
        pool.next_event().await,
        Event::Disconnected { unanswered_share_count: 0, .. }
    ));
    drop(pool);

    let auth_flags = format!("--rpc-cookie {}", chain.get_cookie_path().display());
    let mut miner = chain.start_miner(&format!("{auth_flags} --coinbase-addr {BURN_ADDRESS}"));
    miner.wait_for_log_line("cookie file");
    chain.start_node();
    miner.wait_for_log_line("the node accepted the saved block");
    let mut merkle_root = header[36..68].to_vec();
    merkle_root.reverse();
    assert_eq!(chain.get_block(3)["merkleroot"], hex::encode(merkle_root));
}

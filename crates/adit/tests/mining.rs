//! The `adit` binary against the built-in pool and mock pools, all on loopback.

mod support;

use std::net::TcpListener;

use adit_core::JobFormat;
use pools::PoolUrl;
use serde_json::{Value, json};
use support::adit_process::AditProcess;
use support::mock_pool_connection::{MockPoolConnection, bind_loopback};

fn start_miner(arguments: &str) -> AditProcess {
    AditProcess::start(&format!("-a sha256d --devices cpu --threads 1 -u user {arguments}"))
}

fn start_builtin_pool(difficulty: f64) -> PoolUrl {
    mock_pool::start(registry::find_algorithm("sha256d").unwrap(), difficulty).unwrap()
}

impl MockPoolConnection {
    /// Accepts a connection and replies to its subscription. Returns the unanswered login request.
    fn accept_until_login(listener: &TcpListener) -> (Self, Value) {
        let mut pool = Self::accept(listener);
        let id = pool.expect_request("mining.subscribe")["id"].take();
        pool.send_message(json!({"id": id, "result": [[], "01020304", 4]}));
        let login = pool.expect_request("mining.authorize");
        (pool, login)
    }

    /// Accepts a connection, authorizes it, and sends a job.
    fn accept_with_job(listener: &TcpListener, job_id: &str, difficulty: f64) -> Self {
        let (mut pool, login) = Self::accept_until_login(listener);
        pool.send_message(json!({"id": login["id"], "result": true}));
        pool.send_job(job_id, difficulty);
        pool
    }

    /// All jobs have the same content.
    fn send_job(&mut self, job_id: &str, difficulty: f64) {
        let params =
            json!([job_id, "11".repeat(32), "", "", [], "20000000", "207fffff", "6b38a1f0", true]);
        self.send_message(json!({"method": "mining.set_difficulty", "params": [difficulty]}));
        self.send_message(json!({"method": "mining.notify", "params": params}));
    }

    /// Accepts the next share, and returns its parameters.
    fn accept_share(&mut self) -> Option<Value> {
        let mut share = self.wait_for_request("mining.submit")?;
        self.send_message(json!({"id": share["id"], "result": true}));
        Some(share["params"].take())
    }
}

#[test]
fn configured_user_agent_is_sent_to_the_pool() {
    let default_agent = concat!("adit/", env!("CARGO_PKG_VERSION"));
    for (flags, expected_agent) in [("", default_agent), ("--user-agent rig/7", "rig/7")] {
        let (listener, address) = bind_loopback();
        let _miner = start_miner(&format!("-o stratum+tcp://{address} {flags}"));
        let mut pool = MockPoolConnection::accept(&listener);
        assert_eq!(pool.expect_request("mining.subscribe")["params"][0], expected_agent);
        pool.send_message(json!({"id": "version", "method": "client.get_version", "params": []}));
        let response =
            std::iter::from_fn(|| pool.read_message()).find(|message| message["id"] == "version");
        assert_eq!(response.unwrap()["result"], expected_agent);
    }

    let (listener, address) = bind_loopback();
    let _miner = AditProcess::start(&format!(
        "-a cn/0 -d cpu -t 1 -u u --user-agent rig/7 -o stratum+tcp://{address}"
    ));
    assert_eq!(
        MockPoolConnection::accept(&listener).expect_request("login")["params"]["agent"],
        "rig/7"
    );
}

#[test]
fn demo_gets_accepted_shares_in_each_protocol() {
    let demos = ["", "-a cn/r", "-a wildkeccak", "-a pearlhash", "-a quantus"].map(|algorithm| {
        AditProcess::start(&format!("demo --devices cpu --threads 1 {algorithm}"))
    });
    for log in demos.map(|demo| demo.expect_exit_code(0)) {
        assert!(log.contains("share accepted: cpu") && !log.contains("WARN"), "{log}");
    }
}

#[test]
fn demo_without_shares_fails() {
    let log = AditProcess::start("demo -a sha256d --devices cpu --seconds 0").expect_exit_code(1);
    assert!(log.contains("no share was accepted"), "{log}");
}

#[test]
fn every_algorithm_gets_accepted_shares_or_reports_that_it_needs_getwork() {
    let cache_directory = tempfile::TempDir::new().unwrap();
    for algorithm in registry::get_catalog().iter() {
        let (name, info) = (algorithm.info().name, algorithm.info());
        let difficulty = match info.job_format {
            JobFormat::CryptoNoteBlob => 2.0,
            JobFormat::ScratchpadBlob | JobFormat::QuantusHeader => 32.0,
            // A hash from the light cache takes milliseconds.
            JobFormat::EpicHeader => 4.0,
            _ if algorithm.has_generated_dataset() => 4.0 / adit_core::hashes_per_difficulty(1.0),
            _ => {
                let hash_count = 32.0 * algorithm.solver().get_hashes_per_nonce() as f64;
                hash_count / adit_core::hashes_per_difficulty(info.difficulty_factor)
            }
        };
        let url = mock_pool::start(algorithm, difficulty).unwrap();
        // The RandomX dataset needs 2 GiB and many seconds to build, hence light mode.
        let arguments =
            format!("-a {name} -o {url} -u user -d cpu -t 1 --shares 3 --randomx-mode light");
        let miner = AditProcess::start_with_cache(&arguments, cache_directory.path());
        if info.job_format != JobFormat::PrebuiltHeader {
            assert!(miner.expect_exit_code(0).contains("; 3 accepted, 0 rejected"), "{name}");
        } else {
            for process in [miner, AditProcess::start(&format!("demo -a {name}"))] {
                assert!(process.expect_exit_code(1).contains("a node's getwork"), "{name}");
            }
        }
    }
}

#[test]
fn coin_selects_its_protocol_and_no_proof_is_logged_whole() {
    for (coin, name, difficulty, flags) in [
        ("PRL", "pearlhash", 0.01, "--param m=16 --param n=32 --param k=2048"),
        ("QTC", "quantus", 1000.0, ""),
    ] {
        let url = mock_pool::start(registry::find_algorithm(name).unwrap(), difficulty).unwrap();
        let arguments =
            format!("--coin {coin} {flags} -o {url} -u user -d cpu -t 1 --shares 20 -P");
        let log = AditProcess::start(&arguments).expect_exit_code(0);
        assert!(log.contains("; 20 accepted, 0 rejected"), "{log}");
        assert!(log.contains("submit") && log.lines().all(|line| line.len() < 5000), "{coin}");
    }
}

#[test]
fn fallback_is_mined_while_an_epic_pool_has_no_work() {
    let (listener, address) = bind_loopback();
    let mut miner = AditProcess::start(&format!(
        "-o {address} -a progpow-epic -u user -o {} -a sha256d -u user -d cpu -t 1 \
         --failover-switch-delay 0",
        start_builtin_pool(1e-4)
    ));
    let mut pool = MockPoolConnection::accept(&listener);
    let login = pool.expect_request("login");
    pool.send_result(&login, json!("ok"));
    let create_job = |algorithm| {
        let template = json!({
            "height": 7, "job_id": 0, "algorithm": algorithm,
            "difficulty": [["progpow", 2]], "pre_pow": "00",
        });
        json!({"id": "Stratum", "method": "job", "params": template})
    };
    pool.send_message(create_job("randomx"));
    miner.wait_for_log_line("waiting for work");
    miner.wait_for_log_line("accepted");
    pool.send_message(create_job("progpow"));
    assert_eq!(pool.expect_request("submit")["params"]["height"], 7);
}

#[test]
fn share_limit_submits_exactly_that_many_shares() {
    let (listener, address) = bind_loopback();
    let miner = start_miner(&format!("-o {address} --shares 150"));
    let mut pool = MockPoolConnection::accept_with_job(&listener, "1", 1e-9);
    assert_eq!(std::iter::from_fn(|| pool.accept_share()).count(), 150);
    let log = miner.expect_exit_code(0);
    assert!(log.contains("BLOCK FOUND") && log.contains("too many shares to list"), "{log}");
}

#[test]
fn nonces_are_not_reused_after_a_repeated_job_or_reconnect() {
    let (listener, address) = bind_loopback();
    let _miner = start_miner(&format!("-o {address}"));
    let mut nonces = std::collections::HashSet::new();
    for _connection in 0..2 {
        let mut pool = MockPoolConnection::accept_with_job(&listener, "1", 2e-6);
        for (job_id, difficulty) in [("1", 2e-6), ("2", 1e-6), ("1", 3e-6)] {
            pool.send_job(job_id, difficulty);
            for _ in 0..10 {
                assert!(nonces.insert(pool.accept_share().unwrap()[4].to_string()));
            }
        }
    }
}

#[test]
fn rejected_login_fails_over_and_later_fails_back() {
    let ((listener, primary), fallback) = (bind_loopback(), start_builtin_pool(1e-5));
    let mut miner = start_miner(&format!(
        "-o {primary} -p hunter2 -o {fallback} --failover-switch-delay 1 --debug"
    ));
    let (mut pool, login) = MockPoolConnection::accept_until_login(&listener);
    assert_eq!(login["params"], json!(["user", "hunter2"]));
    pool.send_message(json!({"id": login["id"], "error": [24, "hunter2 is wrong"]}));
    miner.wait_for_log_line("refused the login: *** is wrong");
    miner.wait_for_log_line(&format!("mining for {fallback}"));
    miner.wait_for_log_line("share accepted");

    let mut pool = MockPoolConnection::accept_with_job(&listener, "back", 1e-5);
    assert_eq!(pool.accept_share().unwrap()[1], "back");
    miner.send_signal("TERM");
    assert!(!miner.expect_exit_code(0).contains("hunter2"));
}

#[test]
fn client_reconnect_redirects_only_one_connection() {
    let ((configured_listener, address), (redirect_listener, redirect_address)) =
        (bind_loopback(), bind_loopback());
    let mut miner = start_miner(&format!("-o {address}"));
    let mut pool = MockPoolConnection::accept_with_job(&configured_listener, "first", 1.0);
    pool.send_message(
        json!({"method": "client.reconnect", "params": ["127.0.0.1", redirect_address.port()]}),
    );
    let pool = MockPoolConnection::accept_with_job(&redirect_listener, "second", 1.0);
    miner.wait_for_log_line("job second");
    drop(pool);
    let _pool = MockPoolConnection::accept_with_job(&configured_listener, "third", 1.0);
    miner.wait_for_log_line("job third");
}

#[test]
fn disconnecting_pool_is_retried_with_backoff_until_the_time_limit() {
    let (listener, address) = bind_loopback();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let log = start_miner(&format!("-o {address} --time-limit 3")).expect_exit_code(0);
    assert!(log.contains("again in 0.5 s") && log.contains("again in 1 s"), "{log}");
}

#[test]
fn give_up_after_timeout_exits_with_code_4() {
    let (listener, address) = bind_loopback();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let log = start_miner(&format!("-o {address} --give-up-after 1")).expect_exit_code(4);
    assert!(log.contains("no pool has yielded work or accepted shares for 1 s"), "{log}");
}

#[test]
fn job_lines_are_rate_limited() {
    let (listener, address) = bind_loopback();
    let mut miner = start_miner(&format!("-o {address}"));
    let mut pool = MockPoolConnection::accept_with_job(&listener, "first", 1.0);
    (0..300).for_each(|job_id| pool.send_job(&job_id.to_string(), 1.0));
    pool.send_message(json!({"method": "client.show_message", "params": ["last job sent"]}));
    miner.wait_for_log_line("last job sent");
    miner.send_signal("TERM");
    let log = miner.expect_exit_code(0);
    assert_eq!(log.matches(": difficulty ").count(), 20, "{log}");
}

#[test]
fn rotation_alternates_between_pools_of_two_algorithms() {
    let second = mock_pool::start(registry::find_algorithm("keccak").unwrap(), 1e-4).unwrap();
    let first = start_builtin_pool(1e-5);
    let mut miner = start_miner(&format!("-o {first} -o {second} -a keccak --rotate 0.02"));
    for algorithm in ["keccak", "sha256d"] {
        miner.wait_for_log_line(&format!("ready for {algorithm}"));
        miner.wait_for_log_line("share accepted");
    }
    miner.send_signal("TERM");
    assert!(miner.expect_exit_code(0).contains(" 0 rejected"));
}

#[test]
fn rejected_shares_are_diagnosed_with_the_correct_setting() {
    let url = start_builtin_pool(1e-4);
    start_miner(&format!("-o {url} --difficulty-factor 256"))
        .wait_for_log_line("try --difficulty-factor 1 ");
    let url = start_builtin_pool(1e-6);
    start_miner(&format!("-o {url} --coinbase-hash sha256"))
        .wait_for_log_line("try --coinbase-hash sha256d ");
}

#[test]
fn sigint_and_sigterm_exit_cleanly() {
    for signal in ["INT", "TERM"] {
        let mut miner = start_miner(&format!("-o {}", start_builtin_pool(1e-5)));
        miner.wait_for_log_line("share accepted");
        miner.send_signal(signal);
        assert!(miner.expect_exit_code(0).contains("stopped after"));
    }
}

#[test]
fn sigterm_interrupts_a_kernel_build() {
    if !support::has_opencl() {
        return support::report_skipped_test(
            "sigterm_interrupts_a_kernel_build",
            "an OpenCL device",
        );
    }
    let arguments = format!("-a x11 --devices opencl -o {} -u user", start_builtin_pool(1.0));
    let empty_cache = tempfile::TempDir::new().unwrap();
    let mut miner = AditProcess::start_with_cache(&arguments, empty_cache.path());
    miner.wait_for_log_line("logged in");
    // Long enough for the compiler to start, and far too short for it to finish.
    std::thread::sleep(std::time::Duration::from_millis(500));
    miner.send_signal("TERM");
    assert!(miner.expect_exit_code(0).contains("stopped after"));
}

#[test]
fn invalid_arguments_report_specific_errors() {
    for (arguments, expected_message) in [
        ("-a sha256d", "name a pool with -o"),
        ("-o http://127.0.0.1:1 -u user", "choose an algorithm"),
        ("-a sha265d -o 127.0.0.1:1 -u user", "did you mean \"sha256d\""),
        ("-a sha256d --nfactor 11 -o 127.0.0.1:1 -u user", "no parameter"),
        ("-a sha256d -o 127.0.0.1:1", "no user"),
        ("-a sha256d -o user:hunter2@127.0.0.1", "the URL must be"),
    ] {
        let log = AditProcess::start(arguments).expect_exit_code(1);
        assert!(log.contains(expected_message) && !log.contains("hunter2"), "{log}");
    }
}

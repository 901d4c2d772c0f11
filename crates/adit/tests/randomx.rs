//! RandomX mining and hashing with the `adit` binary.

mod support;

use std::process::Command;

use adit_core::{Algorithm, Context, CpuHasher, Level, top_word};
use serde_json::{Value, json};
use support::adit_process::AditProcess;
use support::mock_pool_connection::{MockPoolConnection, bind_loopback};

const BLOB: [u8; 200] = [0; 200];
/// One hash in eight is a share.
const THRESHOLD: u32 = 0x1fff_ffff;

fn create_job(algorithm: Algorithm, seed: u8) -> Value {
    json!({
        "job_id": seed.to_string(),
        "algo": algorithm.info().name,
        "blob": hex::encode(BLOB),
        "target": hex::encode(THRESHOLD.to_le_bytes()),
        "seed_hash": hex::encode([seed; 32]),
    })
}

fn start_logged_in_miner(arguments: &str, mode: &str) -> (AditProcess, MockPoolConnection) {
    let (listener, address) = bind_loopback();
    let arguments = format!("-o {address} -u user --devices cpu --randomx-mode {mode} {arguments}");
    let miner = AditProcess::start(&arguments);
    let mut pool = MockPoolConnection::accept(&listener);
    let login = pool.expect_request("login");
    pool.send_result(&login, json!({"id": "me"}));
    (miner, pool)
}

/// Sends the job for `seed`, and returns the nonces of its first four shares. Verifies every share
/// received against light mode, with the seed of the share's job.
fn collect_share_nonces(
    pool: &mut MockPoolConnection,
    algorithm: Algorithm,
    seed: u8,
    hasher: &mut Box<dyn CpuHasher>,
) -> Vec<u32> {
    pool.send_message(json!({"method": "job", "params": create_job(algorithm, seed)}));
    let mut nonces = Vec::new();
    while nonces.len() < 4 {
        let request = pool.expect_request("submit");
        pool.send_result(&request, json!({"status": "OK"}));
        let get_param = |key| request["params"][key].as_str();
        let share_seed = get_param("job_id").unwrap().parse().unwrap();
        let nonce = u32::from_str_radix(get_param("nonce").unwrap(), 16).unwrap().swap_bytes();
        hasher.set_context(&Context { seed: Some([share_seed; 32]), ..Context::default() });
        let solution =
            hasher.compute_solution(&algorithm.info().header.replace_nonce(&BLOB, nonce)).unwrap();
        assert_eq!(get_param("result"), Some(&*hex::encode(solution.digest)), "{request}");
        let commitment = (!solution.proof.is_empty()).then(|| hex::encode(&solution.proof));
        assert_eq!(get_param("commitment"), commitment.as_deref(), "{request}");
        assert!(top_word(&solution.digest) <= THRESHOLD, "{request}");
        nonces.extend((share_seed == seed).then_some(nonce));
    }
    nonces
}

/// The only test that builds the dataset.
#[test]
fn fast_mode_matches_light_mode_across_seed_change() {
    let algorithm = registry::find_algorithm("rx/0").unwrap();
    let (mut miner, mut pool) = start_logged_in_miner("-a rx/0 --threads 2", "fast");
    let mut light_hasher = algorithm.solver().create_cpu_hasher(Level::detect_best(), 0).unwrap();
    // A seed change cancels the dataset build in progress.
    pool.send_message(json!({"method": "job", "params": create_job(algorithm, 1)}));
    miner.wait_for_log_line("building the dataset of rx/0 for seed 01010101");
    for seed in [2, 3] {
        collect_share_nonces(&mut pool, algorithm, seed, &mut light_hasher);
    }
    // Shutdown cancels it too.
    pool.send_message(json!({"method": "job", "params": create_job(algorithm, 4)}));
    miner.wait_for_log_line("building the dataset of rx/0 for seed 04040404");
    miner.send_signal("TERM");
    drop(pool);
    let log = miner.expect_exit_code(0);
    let counts =
        ["building the dataset", "dataset is ready"].map(|pattern| log.matches(pattern).count());
    assert_eq!(counts, [4, 2], "{log}");
    assert!(log.contains("fast mode") && !log.contains("wrong"), "{log}");
}

#[test]
fn light_mode_submits_every_share_with_commitment_across_seed_change() {
    let algorithm = registry::find_algorithm("rx/2").unwrap();
    let (miner, mut pool) = start_logged_in_miner("-a rx/2 --threads 1", "light");
    let mut hasher = algorithm.solver().create_cpu_hasher(Level::detect_best(), 0).unwrap();
    for seed in [5, 6] {
        let (nonces, mut solutions) =
            (collect_share_nonces(&mut pool, algorithm, seed, &mut hasher), Vec::new());
        let count = nonces[3] - nonces[0] + 1;
        hasher.search_nonces(&BLOB, nonces[0], count, THRESHOLD, &mut solutions).unwrap();
        assert_eq!(nonces, solutions);
    }
    miner.send_signal("TERM");
    drop(pool);
    let log = miner.expect_exit_code(0);
    assert!(log.contains("light mode") && !log.contains("wrong"), "{log}");
}

#[test]
fn hash_requires_seed_hash_and_kernel_reports_cpu_only() {
    let run_adit = |arguments: &str| {
        let output = Command::new(env!("CARGO_BIN_EXE_adit")).args(arguments.split(' ')).output();
        let output = output.unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    let known_answer = registry::find_algorithm("rx/arq").unwrap().create_known_answer().unwrap();
    let [seed, header] =
        [&known_answer.context.seed.unwrap()[..], &known_answer.header].map(hex::encode);
    let output = run_adit(&format!("hash -a rx/arq -d cpu --param seed_hash={seed} {header}"));
    assert_eq!(output, (true, hex::encode(known_answer.digest) + "\n"));
    for (arguments, expected_message) in [
        ("hash -a rx/0 00", "rx/0 needs --param seed_hash=HEX"),
        ("hash -a rx/0 --param seed_hash=00 00", "the seed hash must be 64 hex digits"),
        ("kernel -a randomx", "rx/0 runs only on the CPU"),
    ] {
        let (succeeded, text) = run_adit(arguments);
        assert!(!succeeded && text.contains(expected_message), "{arguments}: {text}");
    }
}

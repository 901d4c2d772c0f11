//! The `adit` binary against a mock Boolberry pool on loopback, which computes the scratchpad
//! independently.

mod support;

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::time::{Duration, SystemTime};

use adit_core::{Context, CpuHasher, Level, ScratchpadLoader};
use serde_json::{Value, json};
use support::adit_process::AditProcess;
use support::mock_pool_connection::{MockPoolConnection, bind_loopback};
use tempfile::TempDir;

/// A block's index in `MockPool::blocks` is its height. The entries of block 0 are the initial
/// scratchpad.
#[derive(Clone)]
struct Block {
    id: String,
    entries: Vec<u8>,
}

struct MockPool {
    listener: TcpListener,
    rng: fastrand::Rng,
    blocks: Vec<Block>,
    /// Each job's blob, and a hasher with its scratchpad. The index is the job ID.
    jobs: Vec<(Vec<u8>, Box<dyn CpuHasher>)>,
}

impl MockPool {
    fn new() -> Self {
        Self::with_seed(4)
    }

    /// Each `seed` gives a different blockchain.
    fn with_seed(seed: u64) -> Self {
        let rng = fastrand::Rng::with_seed(seed);
        let mut pool =
            Self { listener: bind_loopback().0, rng, blocks: Vec::new(), jobs: Vec::new() };
        pool.add_block(1001);
        pool
    }

    fn generate_bytes(&mut self, count: usize) -> Vec<u8> {
        std::iter::repeat_with(|| self.rng.u8(..)).take(count).collect()
    }

    fn add_block(&mut self, entry_count: usize) {
        let (id, entries) =
            (hex::encode(self.generate_bytes(32)), self.generate_bytes(32 * entry_count));
        self.blocks.push(Block { id, entries });
    }

    /// Replaces the last `removed_count` blocks by `added_count` new ones.
    fn extend_chain(&mut self, removed_count: usize, added_count: usize) {
        self.blocks.truncate(self.blocks.len() - removed_count);
        (0..added_count).for_each(|index| self.add_block(5 + index));
    }

    fn get_height(&self) -> usize {
        self.blocks.len() - 1
    }

    fn get_height_info(&self, height: usize) -> Value {
        json!({"height": height, "block_id": self.blocks[height].id})
    }

    fn compute_scratchpad(&self) -> Vec<u8> {
        let mut bytes = self.blocks[0].entries.clone();
        for block in &self.blocks[1..] {
            for entry in block.entries.chunks(32) {
                let word = u64::from_le_bytes(entry[..8].try_into().unwrap());
                let start = 32 * (word % (bytes.len() as u64 / 32)) as usize;
                bytes[start..].iter_mut().zip(entry).for_each(|(byte, other)| *byte ^= other);
            }
            bytes.extend(&block.entries);
        }
        bytes
    }

    /// Creates a job with the addenda above `miner_height`. One hash in 1024 is a share.
    fn create_job(&mut self, miner_height: usize) -> Value {
        let mut loader = ScratchpadLoader::new().unwrap();
        loader.extend(&self.compute_scratchpad()).unwrap();
        let scratchpad = Some(loader.finish().unwrap().snapshot());
        let mut hasher = registry::find_algorithm("wildkeccak")
            .unwrap()
            .solver()
            .create_cpu_hasher(Level::SCALAR, 0)
            .unwrap();
        hasher.set_context(&Context { scratchpad, ..Context::default() });
        let mut blob = self.generate_bytes(79 + self.jobs.len());
        hex::decode_to_slice(&self.blocks[self.get_height()].id, &mut blob[9..41]).unwrap();
        let create_addendum = |height: usize| {
            let (parent_id, entries) = (&self.blocks[height - 1].id, &self.blocks[height].entries);
            json!({"hi": self.get_height_info(height), "prev_id": parent_id, "addm": hex::encode(entries)})
        };
        let addenda: Vec<_> = (miner_height + 1..=self.get_height()).map(create_addendum).collect();
        let (id, hex) = (self.jobs.len(), hex::encode(&blob));
        self.jobs.push((blob, hasher));
        json!({"job_id": id, "blob": hex, "target": "00004000", "addms": addenda})
    }

    fn start_miner(
        &self,
        cache_directory: &Path,
        flags: &str,
    ) -> (AditProcess, MockPoolConnection) {
        let address = self.listener.local_addr().unwrap();
        let arguments =
            format!("-a wildkeccak --devices cpu --threads 1 -u u -o {address} {flags}");
        (
            AditProcess::start_with_cache(&arguments, cache_directory),
            MockPoolConnection::accept(&self.listener),
        )
    }

    /// Validates and accepts shares until a request for `method` arrives, and returns it. If
    /// `method` is `submit`, the share must be for the newest job.
    fn accept_shares_until(&mut self, connection: &mut MockPoolConnection, method: &str) -> Value {
        loop {
            let request = connection.read_message().expect("the miner disconnected");
            if request["method"] != "submit" {
                assert_eq!(request["method"], method);
                return request;
            }
            let share = &request["params"];
            let id = share["job_id"].as_u64().unwrap() as usize;
            let (blob, hasher) = &mut self.jobs[id];
            hex::decode_to_slice(share["nonce"].as_str().unwrap(), &mut blob[1..9]).unwrap();
            let digest = hasher.compute_solution(blob).unwrap().digest;
            assert!(
                share["result"] == hex::encode(digest) && adit_core::top_word(&digest) < 1 << 22
            );
            connection.send_result(&request, json!({"status": "OK"}));
            if method == "submit" && id + 1 == self.jobs.len() {
                return request;
            }
        }
    }

    fn accept_three_shares(&mut self, connection: &mut MockPoolConnection) {
        (0..3).for_each(|_| drop(self.accept_shares_until(connection, "submit")));
    }

    /// Replies to the login with the addenda above `miner_height`, and returns the height info
    /// (`hi`) that the miner reported.
    fn handle_login(&mut self, connection: &mut MockPoolConnection, miner_height: usize) -> Value {
        let login = self.accept_shares_until(connection, "login");
        connection.send_result(
            &login,
            json!({"id": "me", "job": self.create_job(miner_height), "status": "OK"}),
        );
        login["params"]["hi"].clone()
    }

    fn send_scratchpad(&mut self, connection: &mut MockPoolConnection) {
        let request = self.accept_shares_until(connection, "getfullscratchpad");
        let (hi, hex) =
            (self.get_height_info(self.get_height()), hex::encode(self.compute_scratchpad()));
        connection.send_result(&request, json!({"status": "OK", "hi": hi, "scratchpad_hex": hex}));
        let request = self.accept_shares_until(connection, "getjob");
        connection.send_result(&request, self.create_job(self.get_height()));
    }

    fn send_job(&mut self, connection: &mut MockPoolConnection, miner_height: usize) {
        connection.send_message(json!({"method": "job", "params": self.create_job(miner_height)}));
    }

    /// Mines three shares, and asserts that the miner starts without a scratchpad. Returns its log.
    fn run_without_cached_scratchpad(&mut self, cache_directory: &Path, flags: &str) -> String {
        let (miner, mut connection) =
            self.start_miner(cache_directory, &format!("--shares 3 {flags}"));
        assert_eq!(
            self.handle_login(&mut connection, self.get_height())["block_id"],
            "00".repeat(32)
        );
        self.send_scratchpad(&mut connection);
        self.accept_three_shares(&mut connection);
        miner.expect_exit_code(0)
    }
}

fn stop_miner(miner: AditProcess) -> String {
    miner.send_signal("TERM");
    let log = miner.expect_exit_code(0);
    assert!(!log.contains("wrong") && !log.contains("ERROR"), "{log}");
    log
}

#[test]
fn shares_stay_valid_across_addenda_reorganizations_and_restart() {
    let (mut pool, cache_directory) = (MockPool::new(), TempDir::new().unwrap());
    let (miner, connection) = &mut pool.start_miner(cache_directory.path(), "");
    pool.handle_login(connection, 0);
    pool.send_scratchpad(connection);
    for (removed_count, added_count) in [(0, 0), (0, 1), (0, 12), (2, 3)] {
        let miner_height = pool.get_height() - removed_count;
        pool.extend_chain(removed_count, added_count);
        pool.send_job(connection, miner_height);
        pool.accept_three_shares(connection);
    }
    // The job has only the newest block's addendum.
    pool.extend_chain(3, 4);
    pool.send_job(connection, 14);
    assert_eq!(pool.handle_login(connection, 4), pool.get_height_info(4));
    pool.accept_three_shares(connection);
    miner.send_signal("TERM");
    miner.wait_for_log_line("stopped after");

    // Reverting a block from before the restart requires the undo history in the cache file.
    let (miner, mut connection) = pool.start_miner(cache_directory.path(), "");
    let saved_height_info = pool.get_height_info(15);
    pool.extend_chain(1, 2);
    assert_eq!(pool.handle_login(&mut connection, 14), saved_height_info);
    pool.accept_three_shares(&mut connection);

    // A reorganization deeper than the undo history.
    pool.extend_chain(13, 14);
    pool.send_job(&mut connection, 16);
    pool.handle_login(&mut connection, 6);
    pool.send_scratchpad(&mut connection);
    pool.accept_three_shares(&mut connection);
    let log = stop_miner(miner);
    assert!(log.contains("loaded the scratchpad of block 15"), "{log}");
}

#[test]
fn scratchpad_is_refetched_if_cache_is_truncated_corrupt_incompatible_or_expired() {
    let (mut pool, directory) = (MockPool::new(), TempDir::new().unwrap());
    let cache_file = directory.path().join("scratchpad-cache");
    let flag = format!("--scratchpad-cache {}", cache_file.display());
    assert!(!pool.run_without_cached_scratchpad(directory.path(), &flag).contains("WARN"));
    let valid_contents = fs::read(&cache_file).unwrap();
    let flip_byte = |offset: usize| {
        [&valid_contents[..offset], &[!valid_contents[offset]], &valid_contents[offset + 1..]]
            .concat()
    };
    for (contents, age_days, expected_message) in [
        (Vec::new(), 0, "it is cut short"),
        (valid_contents[..valid_contents.len() - 1].to_vec(), 0, "it is cut short"),
        (flip_byte(8), 0, "this version's format"),
        (flip_byte(20), 0, "it is damaged"),
        (flip_byte(63), 0, "it is damaged"),
        (flip_byte(71), 0, "it is damaged"),
        (flip_byte(9000), 0, "it is damaged"),
        (valid_contents.clone(), 4, "more than 3 days old"),
    ] {
        fs::write(&cache_file, contents).unwrap();
        let modified_time = SystemTime::now() - Duration::from_hours(24 * age_days);
        fs::File::options()
            .write(true)
            .open(&cache_file)
            .unwrap()
            .set_modified(modified_time)
            .unwrap();
        let log = pool.run_without_cached_scratchpad(directory.path(), &flag);
        assert!(log.contains(expected_message), "{log}");
        assert!(fs::read(&cache_file).unwrap() == valid_contents);
    }
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);

    let log = pool.run_without_cached_scratchpad(directory.path(), &format!("{flag}/below-a-file"));
    assert!(log.contains("cannot save the scratchpad"), "{log}");
}

#[test]
fn scratchpad_is_refetched_if_cache_is_older_than_the_addenda() {
    let (mut pool, cache_directory) = (MockPool::new(), TempDir::new().unwrap());
    pool.extend_chain(0, 1);
    pool.run_without_cached_scratchpad(cache_directory.path(), "");
    pool.extend_chain(0, 20);
    let (miner, mut connection) = pool.start_miner(cache_directory.path(), "");
    assert_eq!(pool.handle_login(&mut connection, 18), pool.get_height_info(1));
    pool.send_scratchpad(&mut connection);
    pool.accept_three_shares(&mut connection);
    assert!(stop_miner(miner).contains("out of step"));
}

#[test]
fn scratchpad_survives_reconnect_unless_a_line_exceeds_the_length_limit() {
    let (mut pool, cache_directory) = (MockPool::new(), TempDir::new().unwrap());
    let (_miner, mut connection) = pool.start_miner(cache_directory.path(), "");
    pool.handle_login(&mut connection, 0);
    pool.send_scratchpad(&mut connection);
    pool.accept_three_shares(&mut connection);
    drop(connection);

    let mut connection = MockPoolConnection::accept(&pool.listener);
    assert_eq!(connection.expect_request("login")["params"]["hi"], pool.get_height_info(0));
    connection.send_message(json!("0".repeat((1 << 20) - 1)));
    let login = MockPoolConnection::accept(&pool.listener).expect_request("login");
    assert_eq!(login["params"]["hi"]["block_id"], "00".repeat(32));
}

#[test]
fn two_blockchains_neither_use_nor_replace_each_others_cache() {
    let (mut pools, cache_directory) = ([4, 5].map(MockPool::with_seed), TempDir::new().unwrap());
    pools.iter_mut().for_each(|pool| pool.extend_chain(0, 2));
    pools[0].run_without_cached_scratchpad(cache_directory.path(), "");
    let shared_file = cache_directory.path().join("adit/scratchpad");
    let first_contents = fs::read(&shared_file).unwrap();

    // At equal heights the pool sends no addendum that could reveal the mismatch.
    let (miner, mut connection) = pools[1].start_miner(cache_directory.path(), "");
    assert_eq!(pools[1].handle_login(&mut connection, 2), pools[0].get_height_info(2));
    pools[1].send_scratchpad(&mut connection);
    pools[1].accept_three_shares(&mut connection);
    assert!(stop_miner(miner).contains("holds no block of this pool's blockchain"));
    assert!(fs::read(&shared_file).unwrap() == first_contents);

    for pool in &mut pools {
        let (miner, mut connection) = pool.start_miner(cache_directory.path(), "");
        assert_eq!(pool.handle_login(&mut connection, 2), pool.get_height_info(2));
        pool.accept_three_shares(&mut connection);
        pool.extend_chain(0, 12);
        pool.send_job(&mut connection, 2);
        pool.accept_three_shares(&mut connection);
        stop_miner(miner);
    }
    assert!(fs::read(&shared_file).unwrap() != first_contents);
    assert_eq!(fs::read_dir(cache_directory.path().join("adit")).unwrap().count(), 2);
}

#[test]
fn login_refused_with_an_unverified_cache_is_repeated_without_it() {
    let (mut pool, cache_directory) = (MockPool::new(), TempDir::new().unwrap());
    pool.run_without_cached_scratchpad(cache_directory.path(), "");
    let other_pool = MockPool::with_seed(5);
    let (_miner, mut connection) = other_pool.start_miner(cache_directory.path(), "");
    let login = connection.expect_request("login");
    connection
        .send_message(json!({"id": login["id"], "error": {"code": -1, "message": "wrong height"}}));
    let login = MockPoolConnection::accept(&other_pool.listener).expect_request("login");
    assert_eq!(login["params"]["hi"]["block_id"], "00".repeat(32));
}

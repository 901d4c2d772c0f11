//! A mock of MoneroOcean's nodejs-pool: its logins, its choice of a coin, its jobs and its checks
//! of shares.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, Sender, channel};

use adit_core::{Algorithm, Context, JobFormat, Solution, Target};
use serde_json::{Value, json};

use crate::support::mock_pool_connection::{MockPoolConnection, bind_loopback};

const EXTRANONCE: &str = "00a7";
const HEIGHT: u64 = 999;
const SEED: [u8; 32] = [0x5e; 32];
/// Half of all hashes are shares.
const DIFFICULTY: u32 = 2;
const HASHES_PER_KAWPOW_DIFFICULTY: f64 = 4_311_810_305.0;

/// What the pool has received.
#[derive(Debug, PartialEq)]
pub enum PoolEvent {
    /// The parameters of a login. A Stratum login has the ones that the pool assumes.
    Login(Value),
    AcceptedShare(&'static str),
    RejectedShare(String),
}

/// Starts a pool with a coin for each of `algorithms`, and returns its address and events. A coin
/// pays 1 per hash at first, and a millionth of its previous pay after each share for it.
pub fn start_moneroocean(algorithms: Vec<Algorithm>) -> (SocketAddr, Receiver<PoolEvent>) {
    let ((listener, address), (events, receiver)) = (bind_loopback(), channel());
    std::thread::spawn(move || {
        loop {
            let mut miner = Miner {
                connection: MockPoolConnection::accept(&listener),
                events: events.clone(),
                coins: algorithms.iter().map(|&algorithm| (algorithm, 1.0)).collect(),
                login: Value::Null,
                has_extranonce: false,
                jobs: Vec::new(),
                submissions: HashSet::new(),
            };
            while let Some(request) = miner.connection.read_message() {
                miner.handle_request(&request);
            }
        }
    });
    (address, receiver)
}

struct Miner {
    connection: MockPoolConnection,
    events: Sender<PoolEvent>,
    /// Each algorithm with its pay per hash.
    coins: Vec<(Algorithm, f64)>,
    login: Value,
    has_extranonce: bool,
    /// The algorithm and the blob or header hash of each job, whose id is its index.
    jobs: Vec<(Algorithm, Vec<u8>)>,
    submissions: HashSet<Vec<u8>>,
}

impl Miner {
    fn handle_request(&mut self, request: &Value) {
        match request["method"].as_str().unwrap() {
            "mining.subscribe" => {
                let subscription = json!(["mining.notify", "1", "EthereumStratum/1.0.0"]);
                self.reply(request, Ok(json!([subscription, EXTRANONCE, 6])));
            }
            "mining.authorize" => {
                self.record_login(json!({"algo": ["kawpow"], "algo-perf": {"kawpow": 1}}));
                self.has_extranonce = true;
                self.reply(request, Ok(json!(true)));
                self.push_job();
            }
            "login" => self.log_in(request),
            "submit" | "mining.submit" => self.handle_share(request),
            "mining.extranonce.subscribe" => self.reply(request, Ok(json!(true))),
            _ => self.reply(request, Err("Unknown RPC method")),
        }
    }

    fn record_login(&mut self, login: Value) {
        self.events.send(PoolEvent::Login(login.clone())).ok();
        let has_hashrates = login["algo-perf"].is_object();
        self.login = match has_hashrates {
            true => login,
            false => json!({"algo": ["rx/0"], "algo-perf": {"rx/0": 1}}),
        };
    }

    fn log_in(&mut self, request: &Value) {
        self.record_login(request["params"].clone());
        let Some(algorithm) = self.select_algorithm() else {
            return self.reply(request, Err("No block template yet. Please wait."));
        };
        if algorithm.has_generated_dataset() {
            let name = algorithm.info().name;
            self.has_extranonce = true;
            self.reply(request, Ok(json!({"id": "7", "algo": name, "extra_nonce": EXTRANONCE})));
            self.push_job();
        } else {
            let job = self.create_blob_job(algorithm);
            self.reply(request, Ok(json!({"id": "7", "job": job, "status": "OK"})));
        }
    }

    fn is_native(&self) -> bool {
        self.login["extensions"].as_array().is_some_and(|all| all.contains(&json!("mo-native")))
    }

    fn select_algorithm(&self) -> Option<Algorithm> {
        let compute_pay = |&(algorithm, pay): &(Algorithm, f64)| {
            let names = match algorithm.info().name {
                "kawpow" => vec![("kawpow1", 1.0), ("kawpow", HASHES_PER_KAWPOW_DIFFICULTY)],
                name => vec![(name, 1.0)],
            };
            let is_listed = |name| self.login["algo"].as_array().unwrap().contains(&json!(name));
            let (name, unit) = names.into_iter().find(|&(name, _)| is_listed(name))?;
            let lacks_extranonce = algorithm.info().job_format == JobFormat::HeaderHashAndSeed
                && !(self.jobs.is_empty() || self.has_extranonce || self.is_native());
            let hashrate = self.login["algo-perf"][name].as_f64()? * unit;
            (!lacks_extranonce).then_some((algorithm, hashrate * pay))
        };
        let best = self.coins.iter().filter_map(compute_pay).max_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|(algorithm, _)| algorithm)
    }

    /// Returns the id of a new job, and its `length` bytes in hex.
    fn add_job(&mut self, algorithm: Algorithm, length: usize) -> (String, String) {
        let mut bytes = vec![0; length];
        bytes[8..16].copy_from_slice(&(self.jobs.len() as u64 + 1).to_le_bytes());
        self.jobs.push((algorithm, bytes.clone()));
        ((self.jobs.len() - 1).to_string(), hex::encode(bytes))
    }

    fn create_blob_job(&mut self, algorithm: Algorithm) -> Value {
        let (id, blob) = self.add_job(algorithm, algorithm.info().header.typical_bytes);
        json!({
            "blob": blob,
            "algo": algorithm.info().name,
            "height": HEIGHT,
            "seed_hash": hex::encode(SEED),
            "job_id": id,
            "target": hex::encode((u32::MAX / DIFFICULTY).to_le_bytes()),
            "id": "7",
        })
    }

    fn push_job(&mut self) {
        let Some(algorithm) = self.select_algorithm() else { return };
        if !algorithm.has_generated_dataset() {
            let job = self.create_blob_job(algorithm);
            return self.push("job", job, algorithm);
        }
        if self.is_native() && self.jobs.last().is_none_or(|(last, _)| *last != algorithm) {
            self.has_extranonce = true;
            self.push("mining.set_extranonce", json!([EXTRANONCE, 6]), algorithm);
        }
        let (id, header_hash) = self.add_job(algorithm, 32);
        let seed = hex::encode(algorithm.compute_epoch_seed(HEIGHT).unwrap());
        let job = if algorithm.info().job_format == JobFormat::HeaderHashAndHeight {
            let target = hex::encode(get_target().to_be_bytes());
            self.push("mining.set_target", json!([target]), algorithm);
            json!([id, header_hash, seed, target, true, HEIGHT, "1b00ffff"])
        } else {
            let difficulty = f64::from(DIFFICULTY) / 32f64.exp2();
            self.push("mining.set_difficulty", json!([difficulty]), algorithm);
            json!([id, seed, header_hash, true])
        };
        self.push("mining.notify", job, algorithm);
    }

    fn handle_share(&mut self, request: &Value) {
        match self.validate_share(&request["params"]) {
            Ok(algorithm) => {
                let is_stratum = request["method"] == "mining.submit";
                self.reply(
                    request,
                    Ok(if is_stratum { json!(true) } else { json!({"status": "OK"}) }),
                );
                self.events.send(PoolEvent::AcceptedShare(algorithm.info().name)).ok();
                if self.jobs.last().is_some_and(|(last, _)| *last == algorithm) {
                    self.coins.iter_mut().find(|(coin, _)| *coin == algorithm).unwrap().1 *= 1e-6;
                    if self.select_algorithm() != Some(algorithm) {
                        self.push_job();
                    }
                }
            }
            Err(reason) => {
                self.reply(request, Err(reason));
                self.events.send(PoolEvent::RejectedShare(format!("{reason}: {request}"))).ok();
            }
        }
    }

    fn validate_share(&mut self, share: &Value) -> Result<Algorithm, &'static str> {
        let id = if share.is_array() { &share[1] } else { &share["job_id"] };
        let job = id.as_str().and_then(|id| self.jobs.get(id.parse::<usize>().ok()?));
        let (algorithm, mut header) = job.ok_or("Invalid job id")?.clone();
        let get_text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
        let parse_nonce = |digits: &str| {
            let nonce = u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 16);
            nonce.map(u64::to_le_bytes).ok_or("Malformed nonce")
        };
        let mut context = Context { height: HEIGHT, seed: Some(SEED), ..Context::default() };
        let format = algorithm.info().job_format;
        match format {
            JobFormat::HeaderHashAndHeight if share[3] != format!("0x{}", hex::encode(&header)) => {
                return Err("Wrong header hash");
            }
            JobFormat::HeaderHashAndHeight => {
                header.extend(parse_nonce(get_text(&share[2]).get(2..).unwrap_or_default())?);
            }
            JobFormat::HeaderHashAndSeed => {
                header.extend(parse_nonce(&format!("{EXTRANONCE}{}", get_text(&share[2])))?);
            }
            _ => {
                let nonce = &mut header[algorithm.info().header.nonce_offset..][..4];
                hex::decode_to_slice(get_text(&share["nonce"]), nonce)
                    .or(Err("Malformed nonce"))?;
            }
        }
        if algorithm.has_generated_dataset() {
            context = algorithm.create_context(HEIGHT).unwrap();
        }
        let mut hasher = algorithm.create_reference_hasher().unwrap();
        hasher.set_context(&context);
        let Solution { digest, proof } = hasher.compute_solution(&header).unwrap();
        let is_hash_valid = match format {
            JobFormat::HeaderHashAndHeight => share[4] == format!("0x{}", hex::encode(proof)),
            JobFormat::HeaderHashAndSeed => true,
            _ => share["result"] == hex::encode(digest),
        };
        if !is_hash_valid || !get_target().is_met_by(&digest) {
            return Err("Low difficulty share");
        }
        self.submissions.insert(header).then_some(algorithm).ok_or("Duplicate share")
    }

    fn push(&mut self, method: &str, params: Value, algorithm: Algorithm) {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if self.is_native() || method == "mining.notify" {
            message["algo"] = json!(algorithm.info().name);
        }
        self.connection.try_send_message(message).ok();
    }

    fn reply(&mut self, request: &Value, outcome: Result<Value, &str>) {
        let error = outcome.as_ref().err().map(|text| json!({"code": -1, "message": text}));
        let reply = json!({"id": request["id"], "error": error, "result": outcome.ok()});
        self.connection.try_send_message(reply).ok();
    }
}

fn get_target() -> Target {
    Target::from_expected_hashes(DIFFICULTY.into()).unwrap()
}

//! Stratum jobs after a CryptoNote login, as which MoneroOcean sends those of KawPow and Etchash.

use adit_core::{Algorithm, JobFormat};
use serde_json::{Value, json};

use crate::error::PoolError;
use crate::job::Share;
use crate::protocols::ethash::ethereum_stratum::EthereumStratum;
use crate::protocols::ethash::kawpow::KawPow;
use crate::protocols::json_rpc::handler::RpcHandler;
use crate::protocols::json_rpc::state::SessionState;
use crate::protocols::stratum_v1::bitcoin::Bitcoin;
use crate::protocols::stratum_v1::handler::{StratumHandler, StratumVariant};
use crate::protocols::stratum_v1::job_detection::{detect_job_format, identify_algorithm};

const SET_EXTRANONCE: &str = "mining.set_extranonce";
const SET_DIFFICULTY: &str = "mining.set_difficulty";
const SET_TARGET: &str = "mining.set_target";
const NOTIFY: &str = "mining.notify";

/// The parameters of the latest Stratum calls. Only a job shows which variant parses them.
#[derive(Default)]
pub(super) struct StratumJobs {
    extranonce: Option<Vec<Value>>,
    difficulty: Option<Vec<Value>>,
    target: Option<Vec<Value>>,
    /// The algorithm of the login reply, for jobs that name none.
    login_algorithm: Option<Algorithm>,
    /// The newest job and the algorithm that it names, until the login succeeds.
    deferred_job: Option<(Vec<Value>, Option<String>)>,
}

impl StratumJobs {
    pub fn record_login_reply(&mut self, state: &SessionState, result: &Value) {
        if let Some(extranonce) = result.get("extra_nonce") {
            self.extranonce = Some(vec![extranonce.clone(), result["extra_nonce2_size"].clone()]);
        }
        self.login_algorithm =
            result["algo"].as_str().and_then(|name| state.config.find_algorithm(name));
    }

    /// Returns `false` if `method` is unknown.
    pub fn record_call(&mut self, state: &SessionState, method: &str, params: &[Value]) -> bool {
        match method {
            SET_EXTRANONCE => self.extranonce = Some(params.to_vec()),
            SET_DIFFICULTY => self.difficulty = Some(params.to_vec()),
            SET_TARGET => self.target = Some(params.to_vec()),
            NOTIFY => self.deferred_job = Some((params.to_vec(), state.call_algorithm.clone())),
            _ => return false,
        }
        true
    }

    pub fn start_deferred_job(&mut self, state: &mut SessionState) -> Result<(), PoolError> {
        let Some((job, name)) = self.deferred_job.take() else { return Ok(()) };
        let algorithm = match name {
            Some(name) => (state.config.find_algorithm(&name))
                .ok_or_else(|| PoolError::UnsupportedAlgorithm(state.sanitize(&name)))?,
            None => self.infer_algorithm(state, &job)?,
        };
        // The later call has precedence, since the other may be left from another algorithm.
        let (difficulty, target) = ((SET_DIFFICULTY, &self.difficulty), (SET_TARGET, &self.target));
        let (replay, share_targets): (ReplayFn, _) = match algorithm.info().job_format {
            JobFormat::HeaderHashAndHeight => (replay_calls::<KawPow>, [difficulty, target]),
            JobFormat::HeaderHashAndSeed => (replay_calls::<EthereumStratum>, [target, difficulty]),
            JobFormat::BitcoinHeader => (replay_calls::<Bitcoin>, [target, difficulty]),
            _ => return Err(PoolError::UnsupportedAlgorithm(algorithm.info().name.to_owned())),
        };
        let no_extranonce = [json!("")];
        let mut calls =
            vec![(SET_EXTRANONCE, self.extranonce.as_deref().unwrap_or(&no_extranonce))];
        for (method, params) in share_targets {
            calls.extend(params.as_deref().map(|params| (method, params)));
        }
        calls.push((NOTIFY, &job));

        // The variants read the algorithm and its difficulty factor from the settings.
        let configured = state.config.clone();
        state.config.set_algorithm(algorithm);
        let result = replay(state, &calls);
        state.config = configured;
        result
    }

    fn infer_algorithm(&self, state: &SessionState, job: &[Value]) -> Result<Algorithm, PoolError> {
        let announced = self.login_algorithm.unwrap_or(state.config.algorithm);
        match detect_job_format(job) {
            Some(format) if format != announced.info().job_format => {
                identify_algorithm(&state.config, format, job)
            }
            _ => Ok(announced),
        }
    }
}

/// Returns the parameters of `mining.submit`, or `None` if `share` is not for a Stratum job.
pub(super) fn encode_stratum_submission(user: &str, share: &Share) -> Option<Value> {
    match share.job.algorithm.info().job_format {
        JobFormat::HeaderHashAndHeight => KawPow::encode_submission(user, share),
        JobFormat::HeaderHashAndSeed => EthereumStratum::encode_submission(user, share),
        _ => Bitcoin::encode_submission(user, share),
    }
}

type ReplayFn = fn(&mut SessionState, &[(&str, &[Value])]) -> Result<(), PoolError>;

/// Passes `calls`, each a method and its parameters, to a new handler of the variant `V`.
fn replay_calls<V: StratumVariant>(
    state: &mut SessionState,
    calls: &[(&str, &[Value])],
) -> Result<(), PoolError> {
    let mut handler = StratumHandler::<V>::new();
    calls.iter().try_for_each(|(method, params)| handler.on_call(state, method, params).map(drop))
}

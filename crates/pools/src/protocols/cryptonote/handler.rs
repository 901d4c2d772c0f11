//! The client side of the CryptoNote protocol.

use std::time::{Duration, Instant};

use adit_core::{Algorithm, ContextInput, JobFormat, Snapshot};
use serde_json::{Value, json};

use super::algorithm_offer::add_offer;
use super::job::{Blob, BlobFormat};
use super::monero::{find_randomx_algorithm, select_job_algorithm};
use super::stratum_jobs::{StratumJobs, encode_stratum_submission};
use crate::error::{PoolError, malformed};
use crate::event::RejectionKind;
use crate::job::{Job, Share};
use crate::json::fields::{format_value, get_param, parse_hex_array, parse_hex_bytes};
use crate::json::message::{RpcError, check_status};
use crate::protocols::json_rpc::handler::RpcHandler;
use crate::protocols::json_rpc::state::{RequestKind, SessionState};
use crate::protocols::stratum_v1::job_detection::diagnose_job;

const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(60);
/// The number of jobs of one block that shares may still be submitted for.
const MAX_LIVE_JOBS: usize = 4;
const NICEHASH_DOMAIN: &str = "nicehash.com";

/// The action that a message requires. Boolberry implements `LogIn` and `Mine` differently.
pub(crate) enum NextAction {
    None,
    LogIn,
    Mine(Value),
}

pub(crate) struct CryptoNoteHandler {
    format: BlobFormat,
    /// The session id that the pool assigned, while the login is valid.
    pub login_id: Option<Value>,
    keepalive: bool,
    nicehash: bool,
    /// A job that arrived before the login reply.
    early_job: Option<Value>,
    stratum_jobs: StratumJobs,
}

impl CryptoNoteHandler {
    pub fn new(format: BlobFormat) -> Self {
        Self {
            format,
            login_id: None,
            keepalive: false,
            nicehash: false,
            early_job: None,
            stratum_jobs: StratumJobs::default(),
        }
    }

    /// Sends the login with the additional `params`, and withdraws the previous login's jobs.
    pub fn log_in(&mut self, state: &mut SessionState, mut params: Value) {
        if state.has_pending_request(|request| matches!(request, RequestKind::Login)) {
            return;
        }
        self.login_id = None;
        state.jobs.withdraw_all();
        let config = &state.config;
        params["login"] = json!(config.user);
        params["pass"] = json!(config.password.reveal());
        params["agent"] = json!(config.user_agent);
        add_offer(&mut params, config);
        if let Some(rig_id) = &config.rig_id {
            params["rigid"] = json!(rig_id);
        }
        state.send_request(RequestKind::Login, "login", params);
    }

    /// Returns `None` if `method` is unknown.
    pub fn parse_call(&mut self, method: &str, params: &[Value]) -> Option<NextAction> {
        let job = (method == "job").then(|| get_param(params, 0).clone())?;
        if self.login_id.is_none() {
            self.early_job = Some(job);
            return Some(NextAction::None);
        }
        Some(NextAction::Mine(job))
    }

    pub fn handle_reply(
        &mut self,
        state: &mut SessionState,
        request: RequestKind,
        outcome: Result<Value, RpcError>,
    ) -> Result<NextAction, PoolError> {
        let rejection_kind = match request {
            RequestKind::Login => {
                let result = check_status(outcome).map_err(state.map_rpc_error("the login"))?;
                return self.on_login(state, result);
            }
            RequestKind::Submit(share) => state.report_share_result(share, outcome),
            _ => outcome.err().map(|rpc_error| rpc_error.classify()),
        };
        Ok(if rejection_kind == Some(RejectionKind::Unauthorized) {
            NextAction::LogIn
        } else {
            NextAction::None
        })
    }

    pub fn start_job(
        &self,
        state: &mut SessionState,
        job: &Value,
        scratchpad: Option<Snapshot>,
    ) -> Result<(), PoolError> {
        if job["blob"].is_null() {
            return Err(diagnose_job(
                state,
                std::slice::from_ref(job),
                "it has no blob".to_owned(),
            ));
        }
        let algorithm = match format_value(&job["algo"]) {
            name if job["algo"].is_null() || name.is_empty() => self.infer_algorithm(state, job)?,
            name => (state.config.find_algorithm(&name))
                .filter(|&algorithm| self.format.supports(algorithm))
                .ok_or_else(|| PoolError::UnsupportedAlgorithm(state.sanitize(&name)))?,
        };
        let spec = Blob::parse_job(job, algorithm, self.format, self.nicehash, scratchpad)
            .map_err(malformed("job"))?;
        state.start_job(spec, MAX_LIVE_JOBS, have_same_block_and_context);
        Ok(())
    }

    /// Returns the algorithm of a `job` that names none.
    fn infer_algorithm(
        &self,
        state: &mut SessionState,
        job: &Value,
    ) -> Result<Algorithm, PoolError> {
        let (config, configured) = (&state.config, state.config.algorithm.info());
        let blob = parse_hex_bytes(&job["blob"]).unwrap_or_default();
        let version = blob.first().copied().unwrap_or_default();
        let has_unused_seed = configured.context_input != Some(ContextInput::SeedHash)
            && parse_hex_array(&job["seed_hash"]).is_some_and(|seed| seed != [0; 32]);
        if has_unused_seed
            && let Some(algorithm) = find_randomx_algorithm(config.catalog, &config.user, version)
            && self.format.supports(algorithm)
        {
            return Ok(algorithm);
        }
        let is_other_header = configured.job_format == JobFormat::BitcoinHeader
            && configured.check_header(&blob).is_err();
        if is_other_header || !self.format.supports(config.algorithm) {
            return Err(PoolError::WrongSetting(format!(
                "the pool's jobs are not for {}, but for a CryptoNote coin, whose algorithm they \
                 do not name; choose it with -a",
                configured.name
            )));
        }
        let algorithm = select_job_algorithm(config, &config.user, version);
        if has_unused_seed && state.jobs.is_empty() {
            let warning = "check -a: the job has a seed hash, as for RandomX, but the algorithm is";
            state.report_anomaly(warning, configured.name);
        }
        Ok(algorithm)
    }

    fn on_login(
        &mut self,
        state: &mut SessionState,
        result: Value,
    ) -> Result<NextAction, PoolError> {
        let id = result.get("id").filter(|id| !id.is_null());
        self.login_id =
            Some(id.ok_or("`id` is missing").map_err(malformed("login reply"))?.clone());
        let has_extension =
            |name| result["extensions"].as_array().is_some_and(|all| all.contains(&name));
        let config = &state.config;
        self.keepalive = config.keepalive || has_extension(json!("keepalive"));
        self.nicehash = config.nicehash
            || has_extension(json!("nicehash"))
            || config.url.is_in_domain(NICEHASH_DOMAIN);
        self.stratum_jobs.record_login_reply(state, &result);
        state.record_login();
        let job = result.get("job").filter(|job| !job.is_null()).cloned();
        Ok(job.or(self.early_job.take()).map_or(NextAction::None, NextAction::Mine))
    }

    fn perform_action(
        &mut self,
        state: &mut SessionState,
        action: NextAction,
    ) -> Result<(), PoolError> {
        match action {
            NextAction::None => {}
            NextAction::LogIn => self.open(state),
            NextAction::Mine(job) => self.start_job(state, &job, None)?,
        }
        if self.login_id.is_some() {
            self.stratum_jobs.start_deferred_job(state)?;
        }
        Ok(())
    }
}

impl RpcHandler for CryptoNoteHandler {
    const IS_JSON_RPC_2: bool = true;
    /// A job belongs to its login, and so ends with its connection.
    const CAN_RESUME: bool = false;

    fn open(&mut self, state: &mut SessionState) {
        self.log_in(state, json!({}));
    }

    fn on_call(
        &mut self,
        state: &mut SessionState,
        method: &str,
        params: &[Value],
    ) -> Result<bool, PoolError> {
        let action = match self.parse_call(method, params) {
            Some(action) => action,
            None if self.stratum_jobs.record_call(state, method, params) => NextAction::None,
            None => return Ok(false),
        };
        self.perform_action(state, action).map(|()| true)
    }

    fn on_reply(
        &mut self,
        state: &mut SessionState,
        request: RequestKind,
        outcome: Result<Value, RpcError>,
    ) -> Result<(), PoolError> {
        let action = self.handle_reply(state, request, outcome)?;
        self.perform_action(state, action)
    }

    fn encode_submission(
        &self,
        state: &SessionState,
        share: &Share,
    ) -> Option<(&'static str, Value)> {
        let Some(blob) = share.job.content.downcast_ref::<Blob>() else {
            return Some(("mining.submit", encode_stratum_submission(&state.config.user, share)?));
        };
        let nonce_range = self.format.nonce_range(share.job.algorithm.info());
        let mut params = json!({
            "id": self.login_id,
            "job_id": blob.id,
            "nonce": hex::encode(&share.header()?[nonce_range]),
            "result": hex::encode(share.digest),
        });
        if let commitment @ [_, ..] = &share.proof[..] {
            params["commitment"] = json!(hex::encode(commitment));
        }
        Some(("submit", params))
    }

    fn on_idle(&mut self, state: &mut SessionState) {
        if self.idle_deadline(state).is_some_and(|due| state.now >= due) {
            state.send_keepalive("keepalived", json!({ "id": self.login_id }));
        }
    }

    fn idle_deadline(&self, state: &SessionState) -> Option<Instant> {
        let idle = state.pending_requests().next().is_none();
        (self.keepalive && idle).then(|| state.last_sent + KEEPALIVE_INTERVAL)
    }
}

/// Pools also send a new job when the difficulty changes, and still accept shares for the old one.
fn have_same_block_and_context(old: &Job, new: &Job) -> bool {
    (old.algorithm, &old.context) == (new.algorithm, &new.context) && old.is_for_block_of(new)
}

//! The client side of Quantus's protocol.

use std::time::Instant;

use serde_json::{Value, json};

use super::job::QuantusJob;
use crate::error::{PoolError, malformed};
use crate::job::{Job, Share};
use crate::json::fields::is_true;
use crate::json::message::RpcError;
use crate::protocols::cryptonote::handler::{CryptoNoteHandler, NextAction};
use crate::protocols::cryptonote::job::BlobFormat;
use crate::protocols::json_rpc::handler::RpcHandler;
use crate::protocols::json_rpc::state::{RequestKind, SessionState};

const MAX_LIVE_JOBS: usize = 4;

/// Delegates the login and the keepalive, which do not depend on the job format.
pub(crate) struct QuantusHandler(CryptoNoteHandler);

impl QuantusHandler {
    pub fn new() -> Self {
        Self(CryptoNoteHandler::new(BlobFormat::CRYPTONOTE))
    }

    fn perform_action(
        &mut self,
        state: &mut SessionState,
        action: NextAction,
    ) -> Result<(), PoolError> {
        match action {
            NextAction::Mine(params) => return start_job(state, &params),
            NextAction::LogIn => self.open(state),
            NextAction::None => {}
        }
        Ok(())
    }
}

impl RpcHandler for QuantusHandler {
    const IS_JSON_RPC_2: bool = CryptoNoteHandler::IS_JSON_RPC_2;
    const CAN_RESUME: bool = CryptoNoteHandler::CAN_RESUME;

    fn open(&mut self, state: &mut SessionState) {
        self.0.open(state);
    }

    fn on_call(
        &mut self,
        state: &mut SessionState,
        method: &str,
        params: &[Value],
    ) -> Result<bool, PoolError> {
        let action = self.0.parse_call(method, params);
        action.map_or(Ok(false), |action| self.perform_action(state, action).map(|()| true))
    }

    fn on_reply(
        &mut self,
        state: &mut SessionState,
        request: RequestKind,
        outcome: Result<Value, RpcError>,
    ) -> Result<(), PoolError> {
        let action = self.0.handle_reply(state, request, outcome)?;
        self.perform_action(state, action)
    }

    fn encode_submission(&self, _: &SessionState, share: &Share) -> Option<(&'static str, Value)> {
        let job = share.job.content.downcast_ref::<QuantusJob>()?;
        let (nonce, digest) = share.proof.split_first_chunk::<64>()?;
        // The job's `Target` covers only the upper 256 bits.
        job.target.is_met_by(digest.try_into().ok()?).then_some(())?;
        let (nonce, result) = (hex::encode(nonce), hex::encode(digest));
        let id = &self.0.login_id;
        Some(("submit", json!({ "id": id, "job_id": job.id, "nonce": nonce, "result": result })))
    }

    fn on_idle(&mut self, state: &mut SessionState) {
        self.0.on_idle(state);
    }

    fn idle_deadline(&self, state: &SessionState) -> Option<Instant> {
        self.0.idle_deadline(state)
    }
}

/// `params` is a job, or an object with `job` and `clean_jobs`.
fn start_job(state: &mut SessionState, params: &Value) -> Result<(), PoolError> {
    let job = params.get("job").unwrap_or(params);
    let algorithm = state.config.algorithm;
    let is_known_name = |name: &str| {
        let found = state.config.catalog.find_algorithm(name);
        ["", "qpow-poseidon2", "poseidon2"].iter().any(|known| known.eq_ignore_ascii_case(name))
            || found.is_ok_and(|found| found.info().name == algorithm.info().name)
    };
    if let Some(name) = job["algo"].as_str().filter(|name| !is_known_name(name)) {
        return Err(PoolError::UnsupportedAlgorithm(state.sanitize(name)));
    }
    let spec = QuantusJob::parse(job, algorithm).map_err(malformed("job"))?;
    let is_retained = |old: &Job, new: &Job| match params.get("clean_jobs") {
        Some(clean_jobs) => !is_true(clean_jobs),
        None => old.is_for_block_of(new),
    };
    state.start_job(spec, MAX_LIVE_JOBS, is_retained);
    Ok(())
}

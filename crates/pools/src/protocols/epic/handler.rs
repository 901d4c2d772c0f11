//! The client side of Epic's protocol.

use serde_json::{Value, json};

use super::job::{ALGORITHM_NAME, EpicJob};
use crate::error::{PoolError, malformed};
use crate::job::{Job, Share};
use crate::json::fields::get_param;
use crate::json::message::RpcError;
use crate::protocols::json_rpc::handler::RpcHandler;
use crate::protocols::json_rpc::state::{RequestKind, SessionState};

/// The node accepts shares for every template of the current height.
const MAX_LIVE_JOBS: usize = 8;

pub(crate) struct EpicHandler;

impl RpcHandler for EpicHandler {
    const IS_JSON_RPC_2: bool = true;
    const CAN_RESUME: bool = false;

    fn open(&mut self, state: &mut SessionState) {
        let config = &state.config;
        let params = json!({
            "login": config.format_stratum_user(),
            "pass": config.password.reveal(),
            "agent": config.user_agent,
        });
        state.send_request(RequestKind::Login, "login", params);
    }

    fn on_call(
        &mut self,
        state: &mut SessionState,
        method: &str,
        params: &[Value],
    ) -> Result<bool, PoolError> {
        if method != "job" {
            return Ok(false);
        }
        handle_template(state, get_param(params, 0)).map(|()| true)
    }

    fn on_result(&mut self, state: &mut SessionState, result: &Value) -> Result<bool, PoolError> {
        if result.get("pre_pow").is_none() {
            return Ok(false);
        }
        handle_template(state, result).map(|()| true)
    }

    fn on_reply(
        &mut self,
        state: &mut SessionState,
        request: RequestKind,
        outcome: Result<Value, RpcError>,
    ) -> Result<(), PoolError> {
        if let RequestKind::Submit(share) = request {
            state.report_share_result(share, outcome);
            return Ok(());
        }
        outcome.map_err(state.map_rpc_error("the login"))?;
        state.record_login();
        state.send_unawaited("getjobtemplate", json!({ "algorithm": ALGORITHM_NAME }));
        Ok(())
    }

    fn encode_submission(&self, _: &SessionState, share: &Share) -> Option<(&'static str, Value)> {
        let params = json!({
            "height": share.job.context.height,
            "job_id": share.job.content.downcast_ref::<EpicJob>()?.id,
            "nonce": EpicJob::compose_nonce(share.roll, share.nonce)?,
            "pow": { "ProgPow": share.proof },
        });
        Some(("submit", params))
    }
}

/// Each block has one algorithm, and pools reject the shares of the others. A template that
/// precedes the login's reply is skipped, since `getjobtemplate` follows that reply.
fn handle_template(state: &mut SessionState, template: &Value) -> Result<(), PoolError> {
    if !state.logged_in {
        return Ok(());
    }
    if template["algorithm"].as_str().is_some_and(|name| name != ALGORITHM_NAME) {
        state.pause_work("this block needs another algorithm than ProgPoW");
    } else {
        let spec = EpicJob::parse(template, state.config.algorithm).map_err(malformed("job"))?;
        state.start_job(spec, MAX_LIVE_JOBS, Job::is_for_block_of);
    }
    Ok(())
}

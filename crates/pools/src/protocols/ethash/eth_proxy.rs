//! The client side of eth-proxy: a node's JSON-RPC methods over a TCP stream. Zano uses it too.

use adit_core::JobFormat;
use serde_json::{Value, json};

use super::job::{EthashNotification, NoncePrefix, WorkPackage, format_hash};
use crate::error::{PoolError, malformed};
use crate::event::RejectionKind;
use crate::job::{Job, Share};
use crate::json::fields::{get_param, parse_height, parse_hex_digits, parse_target};
use crate::json::message::RpcError;
use crate::protocols::json_rpc::handler::RpcHandler;
use crate::protocols::json_rpc::state::{RequestKind, SessionState};
use crate::protocols::stratum_v1::handler::ShareTarget;

/// The protocol never invalidates a job, but pools accept shares for the last few.
const MAX_LIVE_JOBS: usize = 4;
/// Zano's node closes the connection after a share for an older job.
const MAX_LIVE_ZANO_JOBS: usize = 2;
/// Jobs have no id, so a prefix of the header hash is used.
const NAME_DIGITS: usize = 16;

#[derive(Default)]
pub(crate) struct EthProxyHandler {
    /// The newest job, while it is deferred until the login succeeds.
    deferred_job: Option<(EthashNotification, ShareTarget)>,
}

impl RpcHandler for EthProxyHandler {
    const IS_JSON_RPC_2: bool = true;
    const CAN_RESUME: bool = true;

    fn open(&mut self, state: &mut SessionState) {
        let (account, worker) = state.config.get_account_and_worker();
        let (account, worker) = (account.to_owned(), worker.map(str::to_owned));
        // open-etc-pool reads the worker from each share, other pools from the login.
        state.set_worker(worker);
        state.send_login("eth_submitLogin", account);
    }

    fn on_call(&mut self, _: &mut SessionState, _: &str, _: &[Value]) -> Result<bool, PoolError> {
        Ok(false)
    }

    /// Pools push work with id 0, without an id, or with the id of an earlier request.
    fn on_result(&mut self, state: &mut SessionState, result: &Value) -> Result<bool, PoolError> {
        let Some(work) = result.as_array() else { return Ok(false) };
        if work.is_empty() && is_zano(state) && state.logged_in {
            state.pause_work("the node is not synchronized");
            return Ok(true);
        }
        self.deferred_job = Some(parse_work(state, work).map_err(malformed("job"))?);
        self.start_deferred_job(state);
        Ok(true)
    }

    fn on_reply(
        &mut self,
        state: &mut SessionState,
        request: RequestKind,
        outcome: Result<Value, RpcError>,
    ) -> Result<(), PoolError> {
        if let RequestKind::Submit(share) = request {
            if state.report_share_result(share, outcome) == Some(RejectionKind::Unauthorized) {
                self.open(state);
            }
            return Ok(());
        }
        outcome.map_err(state.map_rpc_error("the login"))?;
        state.record_login();
        state.send_unawaited("eth_getWork", json!([]));
        self.start_deferred_job(state);
        Ok(())
    }

    fn encode_submission(&self, _: &SessionState, share: &Share) -> Option<(&'static str, Value)> {
        let package = share.job.content.downcast_ref::<WorkPackage>()?;
        let (nonce, _) = package.format_nonce(share)?;
        let [header_hash, mix] =
            [package.header_hash, share.proof[..].try_into().ok()?].map(format_hash);
        Some(("eth_submitWork", json!([format!("0x{nonce}"), header_hash, mix])))
    }
}

impl EthProxyHandler {
    fn start_deferred_job(&mut self, state: &mut SessionState) {
        if let Some((notification, share_target)) = self.deferred_job.take_if(|_| state.logged_in) {
            let spec =
                notification.create_job_spec(&state.config, NoncePrefix::default(), share_target);
            let is_retained = |old: &Job, new: &Job| {
                old.context == new.context
                    && (notification.height.is_none() || old.is_for_block_of(new))
            };
            let limit = if is_zano(state) { MAX_LIVE_ZANO_JOBS } else { MAX_LIVE_JOBS };
            state.start_job(spec, limit, is_retained);
        }
    }
}

fn is_zano(state: &SessionState) -> bool {
    state.config.algorithm.info().job_format == JobFormat::ZanoWork
}

/// Parses `[header hash, seed hash, target, height]`. Only Zano requires the height.
fn parse_work(
    state: &mut SessionState,
    work: &[Value],
) -> Result<(EthashNotification, ShareTarget), String> {
    let field = |index| get_param(work, index);
    let name = parse_hex_digits(field(0)).and_then(|digits| digits.get(..NAME_DIGITS));
    let height = match field(3) {
        number @ Value::Number(_) => parse_height(number),
        text => parse_hex_digits(text).and_then(|digits| u64::from_str_radix(digits, 16).ok()),
    };
    let notification = if is_zano(state) {
        EthashNotification::from_height(json!(name), field(0), field(1), height, state)?
    } else {
        EthashNotification::from_seed(json!(name), field(0), field(1), state.config.algorithm)?
    };
    let target = parse_target(field(2))
        .ok_or("the target is not a non-zero hex number of at most 64 digits")?;
    Ok((
        EthashNotification { height, ..notification },
        ShareTarget::from_target(target, &state.config),
    ))
}

//! The client side of Stratum v1.

use std::time::Duration;

use adit_core::Target;
use serde_json::{Value, json};

use super::job_detection::diagnose_job;
use crate::config::pool_config::PoolConfig;
use crate::config::url::PoolUrl;
use crate::error::{PoolError, malformed};
use crate::event::RejectionKind;
use crate::job::{Job, JobSpec, Share};
use crate::json::fields::{get_param, parse_difficulty, parse_target, parse_whole_number};
use crate::json::message::RpcError;
use crate::protocols::json_rpc::handler::RpcHandler;
use crate::protocols::json_rpc::state::{RequestKind, SessionState};

const MAX_RECONNECT_WAIT: Duration = Duration::from_secs(300);
/// Shares arrive shortly after their job is replaced, so older jobs can be discarded.
const MAX_LIVE_JOBS: usize = 32;
const MAX_SUBSCRIPTION_BYTES: usize = 256;

/// The job and share formats of one coin family. The rest of Stratum is common to all.
pub(crate) trait StratumVariant: 'static {
    /// The pool's part of the nonce or of the coinbase.
    type Extranonce: Send;
    /// The content of a `mining.notify`.
    type Notification: Send;

    /// The second parameter of `mining.subscribe`, instead of the subscription id to resume.
    const VERSION: Option<&'static str> = None;

    fn parse_extranonce(params: &[Value]) -> Result<Self::Extranonce, String>;

    /// Returns the notification and its `clean_jobs` flag, which invalidates earlier jobs.
    fn parse_notification(
        state: &mut SessionState,
        params: &[Value],
    ) -> Result<(Self::Notification, bool), String>;

    /// Builds the job for `notification`, with the share target that the pool has set.
    fn create_job_spec(
        config: &PoolConfig,
        notification: &Self::Notification,
        extranonce: &Self::Extranonce,
        share_target: ShareTarget,
    ) -> JobSpec;

    /// Whether `old` stays live after `new` without `clean_jobs`. A pool validates every share
    /// with the current extranonce.
    fn may_coexist(old: &Job, new: &Job) -> bool;

    /// Returns the parameters of `mining.submit`.
    fn encode_submission(user: &str, share: &Share) -> Option<Value>;
}

/// A share target in both representations that pools use.
#[derive(Clone, Copy)]
pub(crate) struct ShareTarget {
    pub difficulty: f64,
    pub target: Target,
}

impl ShareTarget {
    fn from_difficulty(difficulty: f64, config: &PoolConfig) -> Option<Self> {
        let target = Target::from_difficulty(difficulty, config.difficulty_factor)?;
        Some(Self { difficulty, target })
    }

    pub fn from_target(target: Target, config: &PoolConfig) -> Self {
        Self { difficulty: target.difficulty(config.difficulty_factor), target }
    }
}

pub(crate) struct StratumHandler<V: StratumVariant> {
    extranonce: Option<V::Extranonce>,
    /// Applies to subsequent jobs.
    share_target: Option<ShareTarget>,
    /// The newest job.
    notification: Option<V::Notification>,
    /// The share target of `notification`, while that job is deferred until the login succeeds.
    deferred_target: Option<ShareTarget>,
    /// Whether a deferred job had `clean_jobs` set.
    clean: bool,
}

impl<V: StratumVariant> RpcHandler for StratumHandler<V> {
    const IS_JSON_RPC_2: bool = false;
    const CAN_RESUME: bool = true;

    fn open(&mut self, state: &mut SessionState) {
        let resumed =
            state.resume_state.as_ref().and_then(|resume_state| resume_state.subscription.clone());
        let params = [json!(state.config.user_agent)]
            .into_iter()
            .chain(V::VERSION.map(Value::from).or(resumed.map(Value::from)));
        state.send_request(RequestKind::Subscribe, "mining.subscribe", params.collect());
    }

    fn on_call(
        &mut self,
        state: &mut SessionState,
        method: &str,
        params: &[Value],
    ) -> Result<bool, PoolError> {
        let first = get_param(params, 0);
        match method {
            "mining.notify" => {
                let (notification, clean) = V::parse_notification(state, params)
                    .map_err(|problem| diagnose_job(state, params, problem))?;
                self.notification = Some(notification);
                self.clean |= clean;
                self.deferred_target =
                    self.share_target.or_else(|| ShareTarget::from_difficulty(1.0, &state.config));
            }
            "mining.set_difficulty" => {
                let share_target =
                    |difficulty| ShareTarget::from_difficulty(difficulty, &state.config);
                match parse_difficulty(first).and_then(share_target) {
                    Some(share_target) => self.set_share_target(share_target),
                    None => {
                        state.report_anomaly("ignored an invalid difficulty", &first.to_string())
                    }
                }
            }
            "mining.set_target" => match parse_target(first) {
                Some(target) => {
                    self.set_share_target(ShareTarget::from_target(target, &state.config))
                }
                None => state.report_anomaly("ignored an invalid target", &first.to_string()),
            },
            "mining.set_extranonce" => {
                self.extranonce =
                    Some(V::parse_extranonce(params).map_err(malformed("extranonce"))?);
            }
            "job" if self.notification.is_none() && first.get("blob").is_some() => {
                return Err(PoolError::RequiresLogin);
            }
            "client.reconnect" => handle_reconnect(state, params)?,
            _ => return Ok(false),
        }
        self.start_deferred_job(state);
        Ok(true)
    }

    fn on_reply(
        &mut self,
        state: &mut SessionState,
        request: RequestKind,
        outcome: Result<Value, RpcError>,
    ) -> Result<(), PoolError> {
        match request {
            RequestKind::Subscribe => {
                let result = outcome.map_err(state.map_rpc_error("the subscription"))?;
                let params = result.as_array().and_then(|items| items.get(1..)).unwrap_or_default();
                self.extranonce =
                    Some(V::parse_extranonce(params).map_err(malformed("subscription"))?);
                (state.is_protocol_confirmed, state.subscription) =
                    (true, parse_subscription_id(&result[0]));
                request_authorization(state);
            }
            RequestKind::Login => {
                outcome.map_err(state.map_rpc_error("the login"))?;
                if state.record_login() && state.config.subscribe_to_extranonce {
                    state.send_unawaited("mining.extranonce.subscribe", json!([]));
                }
                self.start_deferred_job(state);
            }
            RequestKind::Submit(share) => match state.report_share_result(share, outcome) {
                Some(RejectionKind::Unauthorized) => request_authorization(state),
                Some(RejectionKind::Unsubscribed) => return Err(PoolError::Unsubscribed),
                _ => {}
            },
            RequestKind::Keepalive | RequestKind::Job | RequestKind::Scratchpad => {}
        }
        Ok(())
    }

    fn encode_submission(
        &self,
        state: &SessionState,
        share: &Share,
    ) -> Option<(&'static str, Value)> {
        Some(("mining.submit", V::encode_submission(&state.config.format_stratum_user(), share)?))
    }
}

impl<V: StratumVariant> StratumHandler<V> {
    pub fn new() -> Self {
        Self {
            extranonce: None,
            share_target: None,
            notification: None,
            deferred_target: None,
            clean: false,
        }
    }

    fn set_share_target(&mut self, share_target: ShareTarget) {
        // A first difficulty that arrives after the first job applies to that job too. Mining at
        // the default would flood the pool with low-difficulty shares.
        if self.share_target.replace(share_target).is_none() && share_target.difficulty > 1.0 {
            self.deferred_target = self.notification.is_some().then_some(share_target);
        }
    }

    fn start_deferred_job(&mut self, state: &mut SessionState) -> Option<()> {
        let share_target = self.deferred_target.take_if(|_| state.logged_in)?;
        let spec = V::create_job_spec(
            &state.config,
            self.notification.as_ref()?,
            self.extranonce.as_ref()?,
            share_target,
        );
        let clean = std::mem::take(&mut self.clean);
        let is_retained = |old: &Job, new: &Job| !clean && V::may_coexist(old, new);
        state.start_job(spec, MAX_LIVE_JOBS, is_retained);
        Some(())
    }
}

fn request_authorization(state: &mut SessionState) {
    state.send_login("mining.authorize", state.config.format_stratum_user());
}

/// Returns the id paired with `mining.notify`, from one pair or a list of pairs.
fn parse_subscription_id(subscriptions: &Value) -> Option<String> {
    let mut pairs = subscriptions.as_array()?.iter().chain([subscriptions]);
    let id = pairs.find(|pair| pair[0] == "mining.notify")?[1].as_str()?;
    (id.len() <= MAX_SUBSCRIPTION_BYTES).then(|| id.to_owned())
}

fn handle_reconnect(state: &mut SessionState, params: &[Value]) -> Result<(), PoolError> {
    let configured = &state.config.url;
    let host = get_param(params, 0).as_str().filter(|host| !host.is_empty());
    let port = match parse_whole_number(get_param(params, 1)) {
        None | Some(0) => Some(configured.port),
        Some(port) => port.try_into().ok(),
    };
    let url = port.and_then(|port| configured.with_address(host.unwrap_or(&configured.host), port));
    let is_free_of_secrets =
        |url: &PoolUrl| url.host == configured.host || state.sanitize(&url.host) == url.host;
    let url = url.filter(|url| configured.shares_domain_with(url) && is_free_of_secrets(url));
    match url.filter(|_| state.config.follow_reconnect) {
        Some(url) => {
            let wait = Duration::from_secs(parse_whole_number(get_param(params, 2)).unwrap_or(0));
            Err(PoolError::Redirected { url, wait: wait.min(MAX_RECONNECT_WAIT) })
        }
        None => {
            state.emit_notice("ignored a request to reconnect", &Value::from(params).to_string());
            Ok(())
        }
    }
}

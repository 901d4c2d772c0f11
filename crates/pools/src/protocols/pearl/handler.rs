//! The client side of Pearl's Stratum dialects.

use adit_core::Algorithm;
use serde_json::{Map, Value, json};

use super::encoding::{ProofEncoding, ZSTD_FIELD};
use super::job::{
    CERTIFICATE_VERSION, JobDefaults, Notification, PearlJob, collect_job_fields,
    find_unsupported_version,
};
use super::login::LoginForm;
use super::parameters::apply_parameters;
use super::target::TargetFormat;
use crate::config::url::Scheme;
use crate::error::{PoolError, malformed};
use crate::event::RejectionKind;
use crate::job::{Job, Share};
use crate::json::fields::{format_value, get_param, parse_difficulty, parse_target};
use crate::json::message::{RpcError, check_status};
use crate::protocols::json_rpc::handler::RpcHandler;
use crate::protocols::json_rpc::state::{RequestKind, SessionState};

/// The number of jobs of one block that shares may still be submitted for.
const MAX_LIVE_JOBS: usize = 8;
/// Each distinct parameter set stays in memory, and makes every device prepare again.
const MAX_PARAMETER_CHANGES: usize = 16;
/// This many consecutive low-difficulty rejections disprove an assumed base target.
const MAX_LOW_DIFFICULTY_REJECTIONS: u32 = 3;
const FINAL_TARGET_ADVICE: &str =
    "if the pool sends final targets, use stratum-final+tcp:// or stratum-final+ssl://";

/// What a pool's replies have shown about its dialect. It outlives the connection.
#[derive(Clone, Copy, Default)]
pub(super) struct Negotiation {
    pub login_form: LoginForm,
    /// Whether a job has followed a login of this form.
    pub has_job: bool,
    /// Whether the pool has answered any share after such a login.
    pub has_share_result: bool,
    /// Whether a rejection has named [`ZSTD_FIELD`].
    pub requires_zstd: bool,
}

#[derive(Default)]
pub(super) struct PearlHandler {
    pub negotiation: Negotiation,
    /// The session id in the login reply, or null.
    login_id: Value,
    /// Whether the login reply has `"type": "v2"`, after which the pool decompresses every proof.
    requires_gzip: bool,
    /// Whether the latest job had positional parameters, which shares must then have too.
    is_positional: bool,
    /// The fields of the latest job, until the login has succeeded.
    deferred_job: Option<Value>,
    job_defaults: JobDefaults,
    /// The algorithm with the parameters that the pool has dictated.
    dictated_algorithm: Option<Algorithm>,
    parameter_change_count: usize,
    /// The format of the latest target that a stated difficulty has confirmed.
    confirmed_format: Option<TargetFormat>,
    /// The number of consecutive low-difficulty rejections.
    low_difficulty_count: u32,
}

impl PearlHandler {
    pub fn new(negotiation: Negotiation) -> Self {
        Self { negotiation, ..Self::default() }
    }

    fn start_deferred_job(&mut self, state: &mut SessionState) -> Result<(), PoolError> {
        let Some(fields) = self.deferred_job.take_if(|_| state.logged_in) else { return Ok(()) };
        self.negotiation.has_job = true;
        if let Some(version) = find_unsupported_version(&fields) {
            return Err(PoolError::Incompatible(format!(
                "its job has cert_version {}, and Adit mines only version {CERTIFICATE_VERSION}",
                state.sanitize(&format_value(version))
            )));
        }
        let algorithm = self.set_parameters(state, &fields)?;
        let notification =
            Notification::parse(&fields, self.job_defaults).map_err(malformed("job"))?;
        let format = self.select_target_format(state, notification.target_format)?;
        let is_clean = notification.is_clean;
        let spec = notification.create_job_spec(algorithm, format).map_err(malformed("job"))?;
        let spec = spec.ok_or_else(|| {
            PoolError::Incompatible(format!(
                "its target is too large for a base target; {FINAL_TARGET_ADVICE}"
            ))
        })?;
        let is_retained = |old: &Job, new: &Job| {
            !is_clean && old.algorithm == new.algorithm && old.is_for_block_of(new)
        };
        state.start_job(spec, MAX_LIVE_JOBS, is_retained);
        Ok(())
    }

    /// Applies the parameters among `fields` to all further jobs, and returns their algorithm.
    fn set_parameters(
        &mut self,
        state: &mut SessionState,
        fields: &Value,
    ) -> Result<Algorithm, PoolError> {
        let previous = self.dictated_algorithm.unwrap_or(state.config.algorithm);
        let algorithm = apply_parameters(previous, fields).map_err(|problem| {
            let problem = state.sanitize(&problem);
            PoolError::Incompatible(format!("it dictates unsupported parameters: {problem}"))
        })?;
        if algorithm != previous {
            self.parameter_change_count += 1;
            if self.parameter_change_count > MAX_PARAMETER_CHANGES {
                let (limit, what) = (MAX_PARAMETER_CHANGES, "changes of the mining parameters");
                return Err(PoolError::LimitExceeded { limit, what });
            }
            self.dictated_algorithm = Some(algorithm);
            state.emit_notice("the pool dictates the parameters", &algorithm.to_string());
        }
        Ok(algorithm)
    }

    /// `inferred` is the format that the job's difficulty implies.
    fn select_target_format(
        &mut self,
        state: &mut SessionState,
        inferred: Option<TargetFormat>,
    ) -> Result<TargetFormat, PoolError> {
        let previous = self.confirmed_format;
        self.confirmed_format = inferred.or(previous);
        match (state.config.url.scheme == Scheme::FinalTargets, self.confirmed_format) {
            (true, Some(TargetFormat::Base)) => Err(PoolError::Incompatible(
                "its difficulty shows that it sends base targets; use stratum+tcp:// or \
                 stratum+ssl://"
                    .to_owned(),
            )),
            (true, _) => Ok(TargetFormat::Final),
            (false, Some(TargetFormat::Final)) => {
                if previous != self.confirmed_format {
                    state.emit_notice("target format, from the job's difficulty", "final");
                }
                Ok(TargetFormat::Final)
            }
            (false, _) => Ok(TargetFormat::Base),
        }
    }

    fn on_share_result(
        &mut self,
        state: &mut SessionState,
        share: Share,
        outcome: Result<Value, RpcError>,
    ) -> Result<(), PoolError> {
        self.negotiation.has_share_result = true;
        let names_zstd = outcome.as_ref().is_err_and(|error| error.text.contains(ZSTD_FIELD));
        let rejection_kind = state.report_share_result(share, outcome);
        if names_zstd && !std::mem::replace(&mut self.negotiation.requires_zstd, true) {
            state.emit_notice("field of further proofs", ZSTD_FIELD);
        }
        match rejection_kind {
            None => self.low_difficulty_count = 0,
            Some(RejectionKind::LowDifficulty) => self.low_difficulty_count += 1,
            Some(RejectionKind::Unauthorized) => self.negotiation.login_form.send_login(state),
            Some(RejectionKind::Unsubscribed) => {
                // The next connection tries another login form.
                self.negotiation.has_job = false;
                return Err(PoolError::Unsubscribed);
            }
            Some(_) => {}
        }
        let assumes_base_target =
            self.confirmed_format.is_none() && state.config.url.scheme != Scheme::FinalTargets;
        if assumes_base_target && self.low_difficulty_count >= MAX_LOW_DIFFICULTY_REJECTIONS {
            return Err(PoolError::Incompatible(format!(
                "it rejected {MAX_LOW_DIFFICULTY_REJECTIONS} consecutive shares for low \
                 difficulty; {FINAL_TARGET_ADVICE}"
            )));
        }
        Ok(())
    }
}

impl RpcHandler for PearlHandler {
    const IS_JSON_RPC_2: bool = true;
    /// Some pools number the jobs of each connection from zero.
    const CAN_RESUME: bool = false;

    fn open(&mut self, state: &mut SessionState) {
        self.negotiation.login_form.send_preamble(state);
        self.negotiation.login_form.send_login(state);
    }

    fn on_call(
        &mut self,
        state: &mut SessionState,
        method: &str,
        params: &[Value],
    ) -> Result<bool, PoolError> {
        let first = get_param(params, 0);
        match method {
            "mining.notify" | "job" => {
                self.is_positional = !first.is_object();
                self.deferred_job = Some(collect_job_fields(params));
                self.start_deferred_job(state)?;
            }
            "mining.set_difficulty" => {
                let difficulty = parse_difficulty(first.get("difficulty").unwrap_or(first));
                self.job_defaults = JobDefaults { difficulty, target: None };
            }
            "mining.set_target" => {
                let target = parse_target(first.get("target").unwrap_or(first));
                self.job_defaults = JobDefaults { difficulty: None, target };
            }
            "pearl.set_mining_params" => _ = self.set_parameters(state, first)?,
            "pearl.challenge" => {
                return Err(PoolError::Incompatible(
                    "this port requires pearl.challenge, which Adit does not answer; use the \
                     pool's port for other miners"
                        .to_owned(),
                ));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn on_reply_extensions(&mut self, request: &RequestKind, extensions: &Map<String, Value>) {
        if matches!(request, RequestKind::Login) {
            self.requires_gzip = extensions.get("type").is_some_and(|kind| kind == "v2");
        }
    }

    fn on_reply(
        &mut self,
        state: &mut SessionState,
        request: RequestKind,
        outcome: Result<Value, RpcError>,
    ) -> Result<(), PoolError> {
        match request {
            RequestKind::Login => {
                let what = self.negotiation.login_form.describe_request();
                let result = check_status(outcome).map_err(state.map_rpc_error(what))?;
                state.record_login();
                self.login_id = result["id"].clone();
                if result["job"].is_object() {
                    self.deferred_job = Some(result["job"].clone());
                }
                self.start_deferred_job(state)
            }
            RequestKind::Submit(share) => self.on_share_result(state, share, outcome),
            _ => Ok(()),
        }
    }

    fn encode_submission(
        &self,
        state: &SessionState,
        share: &Share,
    ) -> Option<(&'static str, Value)> {
        let job = share.job.content.downcast_ref::<PearlJob>()?;
        let encoding = match self.negotiation.requires_zstd {
            true if !self.is_positional => ProofEncoding::Zstd,
            _ if self.requires_gzip || job.offers_gzip => ProofEncoding::Gzip,
            _ => ProofEncoding::Plain,
        };
        let proof = encoding.encode_proof(&share.proof)?;
        if self.is_positional {
            let user = state.config.format_stratum_user();
            return Some(("mining.submit", json!([user, job.id, proof])));
        }
        let mut params = self.negotiation.login_form.format_identity(&state.config, &self.login_id);
        (params["job_id"], params[encoding.get_field_name()]) = (job.id.clone(), proof.into());
        if encoding == ProofEncoding::Gzip && job.offers_gzip {
            params["proof_encoding"] = json!("gzip");
        }
        Some(("mining.submit", params))
    }
}

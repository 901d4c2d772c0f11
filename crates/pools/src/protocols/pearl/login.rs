//! The forms of the login, and how each identifies the miner in a share.

use serde_json::{Value, json};

use crate::config::pool_config::PoolConfig;
use crate::protocols::json_rpc::state::{RequestKind, SessionState};

/// Some pools refuse a login without a worker.
const DEFAULT_WORKER: &str = "adit";
/// This pool ignores `worker`, and reads the worker from `wallet`.
const KRYPTEX_DOMAIN: &str = "kryptex.network";

/// A form of the login. Most pools accept only some.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum LoginForm {
    /// `mining.authorize` with an object.
    #[default]
    Named,
    /// The same, after `mining.subscribe`.
    SubscribedNamed,
    /// `mining.configure`, `mining.subscribe`, and `mining.authorize` with an array. It is tried
    /// late, because K1Pool accepts it and then ignores every share.
    Positional,
    /// CryptoNote's `login`.
    CryptoNote,
}

impl LoginForm {
    /// Returns the form to try if this one fails.
    pub fn get_fallback(self) -> Self {
        match self {
            Self::Named => Self::SubscribedNamed,
            Self::SubscribedNamed => Self::Positional,
            Self::Positional => Self::CryptoNote,
            Self::CryptoNote => Self::Named,
        }
    }

    /// Returns the request's name in an error message.
    pub fn describe_request(self) -> &'static str {
        match self {
            Self::Named => "the login (mining.authorize with an object)",
            Self::SubscribedNamed => {
                "the login (mining.subscribe, mining.authorize with an object)"
            }
            Self::Positional => "the login (mining.subscribe, mining.authorize with an array)",
            Self::CryptoNote => "the login (CryptoNote's method)",
        }
    }

    /// Sends the requests that precede the login. Pools answer, refuse or ignore them.
    pub fn send_preamble(self, state: &mut SessionState) {
        if self == Self::Positional {
            state.send_unawaited("mining.configure", json!([["pearl/v1"], {}]));
        }
        if matches!(self, Self::SubscribedNamed | Self::Positional) {
            state.send_unawaited("mining.subscribe", json!([state.config.user_agent]));
        }
    }

    /// Sends the login, unless one is pending.
    pub fn send_login(self, state: &mut SessionState) {
        if state.has_pending_request(|request| matches!(request, RequestKind::Login)) {
            return;
        }
        let config = &state.config;
        let (user, password) = (config.format_stratum_user(), config.password.reveal());
        let (method, params) = match self {
            Self::Named | Self::SubscribedNamed => {
                let mut params = format_wallet_and_worker(config);
                // Pools read the password from either field. `type` offers gzip.
                (params["pass"], params["password"]) = (json!(password), json!(password));
                (params["agent"], params["type"]) = (json!(config.user_agent), json!("v2"));
                ("mining.authorize", params)
            }
            Self::Positional => ("mining.authorize", json!([user, password])),
            Self::CryptoNote => {
                let (agent, names) = (&config.user_agent, [config.algorithm.info().name]);
                ("login", json!({ "login": user, "pass": password, "agent": agent, "algo": names }))
            }
        };
        state.send_request(RequestKind::Login, method, params);
    }

    /// Returns the fields of a share object that identify the miner. `login_id` may be null.
    pub fn format_identity(self, config: &PoolConfig, login_id: &Value) -> Value {
        match self {
            Self::Named | Self::SubscribedNamed => format_wallet_and_worker(config),
            Self::Positional => json!({ "worker": config.format_stratum_user() }),
            Self::CryptoNote if login_id.is_null() => json!({}),
            Self::CryptoNote => json!({ "id": login_id }),
        }
    }
}

fn format_wallet_and_worker(config: &PoolConfig) -> Value {
    let (account, worker) = config.get_account_and_worker();
    let needs_suffix = config.url.is_in_domain(KRYPTEX_DOMAIN) && !account.contains('/');
    let wallet = match worker {
        Some(worker) if needs_suffix => format!("{account}.{worker}"),
        _ => account.to_owned(),
    };
    json!({ "wallet": wallet, "worker": worker.unwrap_or(DEFAULT_WORKER) })
}

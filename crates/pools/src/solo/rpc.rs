//! A node's JSON-RPC, with one connection for each call.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::{Request, StatusCode, header};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};

use crate::clock::run_with_timeout;
use crate::config::pool_config::PoolConfig;
use crate::config::protocol_selection::NodeApi;
use crate::error::PoolError;
use crate::json::fields::is_blank;
use crate::json::message::{REPLY_TIMEOUT, RpcError};
use crate::json::parser::parse_json;
use crate::redaction::Redactor;
use crate::transport::dial::dial;
use crate::transport::tcp::ConnectedStream;

/// A template of Bitcoin's largest block is about 10 MB.
pub(super) const MAX_REPLY_BYTES: usize = 32 << 20;
const MAX_VALUES_PER_REPLY: usize = 1 << 19;
/// The statuses of a node's own JSON-RPC errors. Others, such as 429 and 503, come from a gateway
/// or a full work queue, whatever the body holds.
const RPC_ERROR_STATUSES: [StatusCode; 3] =
    [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR];

pub(super) struct Rpc {
    pub config: Arc<PoolConfig>,
    pub redactor: Redactor,
    api: NodeApi,
    /// `user:password` in base64.
    credentials: Option<String>,
    ip: OnceLock<IpAddr>,
}

impl Rpc {
    /// Reads the cookie, which changes whenever the node starts.
    pub fn new(config: Arc<PoolConfig>, api: NodeApi) -> Result<Self, PoolError> {
        let mut redactor = config.create_redactor();
        let credentials = match &config.rpc_cookie {
            _ if api == NodeApi::Monerod => None,
            Some(path) => {
                let cookie = std::fs::read_to_string(path).map_err(PoolError::Cookie)?;
                redactor =
                    redactor.with_secret(cookie.trim().rsplit(':').next().unwrap_or_default());
                Some(BASE64_STANDARD.encode(cookie.trim()))
            }
            None => {
                let credentials = format!("{}:{}", config.user, config.password.reveal());
                Some(BASE64_STANDARD.encode(credentials))
            }
        };
        let redactor = redactor.with_secret(credentials.as_deref().unwrap_or_default());
        Ok(Self { config, redactor, api, credentials, ip: OnceLock::new() })
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.ip.get().copied()
    }

    /// Like [`Self::call`], but a JSON-RPC error is a failure of the node.
    pub async fn call_expecting_result(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Value, PoolError> {
        self.call(method, params)
            .await?
            .map_err(|rpc_error| self.create_call_error(method, &rpc_error))
    }

    pub fn create_call_error(&self, method: &str, rpc_error: &RpcError) -> PoolError {
        PoolError::Node(format!("refused {method}: {}", self.redactor.sanitize(&rpc_error.text)))
    }

    /// Calls `method` with [`REPLY_TIMEOUT`]. A "not ready" reply is returned as the outer error.
    pub async fn call(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Result<Value, RpcError>, PoolError> {
        let response =
            run_with_timeout(REPLY_TIMEOUT, self.call_without_timeout(method, params)).await;
        let seconds = REPLY_TIMEOUT.as_secs();
        response.map_err(|_| PoolError::Node(format!("did not answer {method} for {seconds} s")))?
    }

    /// Like [`Self::call`], without the timeout.
    pub async fn call_without_timeout(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Result<Value, RpcError>, PoolError> {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        if self.api == NodeApi::Monerod {
            request["jsonrpc"] = json!("2.0");
        }
        self.config.dump_message(&self.redactor, '>', &request);
        let (status, body) = self.post(request.to_string()).await?;
        let text = String::from_utf8_lossy(&body);
        self.config.dump_message(&self.redactor, '<', &text.trim());

        // JSON-RPC errors come with several HTTP statuses, so the body has precedence.
        let is_reply = |reply: &Value| reply.get("result").is_some() || !is_blank(&reply["error"]);
        let reply = parse_json(&text, MAX_VALUES_PER_REPLY)?.into_iter().find(is_reply);
        let mut reply = match (reply, status) {
            (_, StatusCode::UNAUTHORIZED) => return Err(self.create_login_error()),
            (Some(reply), _) if status.is_success() || !is_blank(&reply["error"]) => reply,
            _ => return Err(PoolError::Node(format!("sent no JSON-RPC response (HTTP {status})"))),
        };
        let not_ready =
            |reason| PoolError::Node(format!("is not ready: {}", self.redactor.sanitize(reason)));
        if is_blank(&reply["error"]) {
            let busy = reply["result"]["status"] == "BUSY";
            return if busy {
                Err(not_ready("it is busy"))
            } else {
                Ok(Ok(reply["result"].take()))
            };
        }
        match RpcError::from(reply["error"].take()) {
            RpcError { code: Some(code), text }
                if self.api.get_not_ready_codes().contains(&code) =>
            {
                Err(not_ready(&text))
            }
            RpcError { text, .. }
                if !status.is_success() && !RPC_ERROR_STATUSES.contains(&status) =>
            {
                let text = self.redactor.sanitize(&text);
                Err(PoolError::Node(format!("answered {method} with HTTP {status}: {text}")))
            }
            rpc_error => Ok(Err(rpc_error)),
        }
    }

    fn create_login_error(&self) -> PoolError {
        PoolError::Node(match self.api {
            NodeApi::Monerod => {
                "requires a login, and Adit does not support monerod's --rpc-login".into()
            }
            _ => "refused the login; check -u and -p, or --rpc-cookie".into(),
        })
    }

    async fn post(&self, body: String) -> Result<(StatusCode, Bytes), PoolError> {
        let url = &self.config.url;
        let endpoint = if self.api == NodeApi::Monerod { "json_rpc" } else { "" };
        let path = format!("{}/{endpoint}", url.path.reveal().trim_end_matches("json_rpc"));
        let mut request = Request::post(format!("/{}", path.trim_matches('/').replace("//", "/")))
            .header(header::HOST, url.authority())
            .header(header::USER_AGENT, &self.config.user_agent)
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::CONNECTION, "close");
        if let Some(credentials) = &self.credentials {
            request = request.header(header::AUTHORIZATION, format!("Basic {credentials}"));
        }
        let request = request.body(Full::<Bytes>::from(body)).map_err(create_http_error)?;

        let ConnectedStream { stream, ip } = dial(&self.config, url).await?;
        if let Some(ip) = ip {
            self.ip.get_or_init(|| ip);
        }
        let handshake =
            http1::Builder::new().title_case_headers(true).handshake(TokioIo::new(stream));
        let (mut sender, connection) = handshake.await.map_err(create_http_error)?;
        let exchange = async {
            let response = sender.send_request(request).await;
            let (head, body) = response.map_err(|error| self.diagnose_port(&error))?.into_parts();
            match Limited::new(body, MAX_REPLY_BYTES).collect().await {
                Ok(body) => Ok((head.status, body.to_bytes())),
                Err(error) if error.is::<LengthLimitError>() => Err(PoolError::LimitExceeded {
                    limit: MAX_REPLY_BYTES,
                    what: "bytes in one reply",
                }),
                Err(error) => Err(create_http_error(error)),
            }
        };
        tokio::select! {
            biased;
            reply = exchange => reply,
            Err(error) = connection => Err(self.diagnose_port(&error)),
        }
    }

    /// Adds the likely causes to the `error` of a request that got no response.
    fn diagnose_port(&self, error: &hyper::Error) -> PoolError {
        let tls_advice = if self.config.uses_tls() { "" } else { ", and for a TLS port add --tls" };
        create_http_error(format!(
            "{error}; for a pool's port use stratum+tcp:// without --daemon{tls_advice}"
        ))
    }
}

fn create_http_error(error: impl std::fmt::Display) -> PoolError {
    PoolError::Node(format!("sent no HTTP response: {error}"))
}

impl NodeApi {
    /// The error codes with which the node reports that it cannot serve requests yet.
    fn get_not_ready_codes(self) -> &'static [i64] {
        match self {
            // No peers, initial block download, and warm-up.
            Self::BlockTemplate | Self::Getwork => &[-9, -10, -28],
            // Core is busy.
            Self::Monerod => &[-9],
        }
    }
}

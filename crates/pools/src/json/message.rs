//! JSON-RPC messages, parsed as leniently as real pools require.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::fields::{is_blank, parse_number, parse_whole_number};
use super::parser::parse_json;
use crate::error::PoolError;
use crate::event::{Rejection, RejectionKind};
use crate::redaction::Redactor;

/// Twice the value count of a maximum-length line of Boolberry's addenda.
const MAX_VALUES_PER_LINE: usize = 1 << 16;

/// Timeout of a reply, and of the first job.
pub(crate) const REPLY_TIMEOUT: Duration = Duration::from_secs(20);

/// A received JSON-RPC message.
#[allow(missing_docs, reason = "the fields have their JSON-RPC names")]
pub enum Message {
    /// A request, or a notification if `id` is null. Non-array parameters become one element.
    /// `algorithm` is the top-level `algo`, which pools that switch algorithms add.
    Call { id: Value, method: String, params: Vec<Value>, algorithm: Option<String> },
    /// A reply, with `id` as a number if it can be parsed as one. `extensions` holds its other
    /// top-level fields.
    Reply { id: Option<u64>, outcome: Result<Value, RpcError>, extensions: Map<String, Value> },
}

impl Message {
    /// Parses the messages of `line`, which may be concatenated or in a batch array.
    pub fn parse(line: &str) -> Result<Vec<Self>, PoolError> {
        let unpack = |value| if let Value::Array(batch) = value { batch } else { vec![value] };
        let values = parse_json(line, MAX_VALUES_PER_LINE)?.into_iter().flat_map(unpack);
        Ok(values.filter_map(Self::from_value).collect())
    }

    fn from_value(message: Value) -> Option<Self> {
        let Value::Object(mut fields) = message else { return None };
        let is_reply = fields.contains_key("result") || fields.contains_key("error");
        // Epic's replies repeat the method of their request.
        let has_outcome = fields.contains_key("result")
            || fields.get("error").is_some_and(|error| !is_blank(error));
        let may_be_call = !has_outcome || fields.contains_key("params");
        let mut take = |key| fields.remove(key).unwrap_or_default();
        let id = take("id");
        if let Value::String(method) = take("method")
            && may_be_call
        {
            let params = match take("params") {
                Value::Array(params) => params,
                Value::Null => Vec::new(),
                single => vec![single],
            };
            let algorithm = take("algo").as_str().map(str::to_owned);
            return Some(Self::Call { id, method, params, algorithm });
        }
        let outcome = match (take("result"), take("error"), take("reject-reason")) {
            (_, error, _) if !is_blank(&error) => Err(RpcError::from(error)),
            (result, _, reason) if result == false || result == "false" => Err(reason.into()),
            (Value::Null, _, reason) if !reason.is_null() => Err(reason.into()),
            (result, ..) => Ok(result),
        };
        is_reply.then(|| Self::Reply { id: parse_whole_number(&id), outcome, extensions: fields })
    }
}

/// Treats a null result or a `status` other than OK as an error: some pools reject that way.
pub(crate) fn check_status(outcome: Result<Value, RpcError>) -> Result<Value, RpcError> {
    let result = outcome?;
    match result["status"].as_str() {
        Some(status) if !status.eq_ignore_ascii_case("OK") => Err(json!(status).into()),
        _ if result.is_null() => Err(result.into()),
        _ => Ok(result),
    }
}

/// The `error` of a reply, in any of its formats.
pub struct RpcError {
    /// The error code, if there is one.
    pub code: Option<i64>,
    /// The peer's text, not yet sanitized for logging.
    pub text: String,
}

impl From<Value> for RpcError {
    fn from(error: Value) -> Self {
        let (code, text) = match &error {
            Value::Array(items) => (&error[0], items.iter().find_map(Value::as_str)),
            Value::Object(_) => {
                (&error["code"], error["message"].as_str().or(error["msg"].as_str()))
            }
            _ => (&error, error.as_str()),
        };
        let text = match text {
            Some(text) => text.to_owned(),
            None if error.is_null() => "no reason given".to_owned(),
            None => format!("error {error}"),
        };
        Self { code: parse_number(code).map(|code| code as i64), text }
    }
}

impl RpcError {
    pub(crate) fn to_rejection(&self, redactor: &Redactor) -> Rejection {
        Rejection { kind: self.classify(), reason: redactor.sanitize(&self.text) }
    }

    /// Pools agree more on error texts than on codes, so the text has precedence.
    pub(crate) fn classify(&self) -> RejectionKind {
        let text = self.text.to_lowercase();
        let contains_any = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        if contains_any(&["difficulty", "low diff", "above target", "high-hash"]) {
            RejectionKind::LowDifficulty
        } else if contains_any(&["unauthori", "unauthenticated", "not authori"]) {
            RejectionKind::Unauthorized
        } else if contains_any(&["not subscribed"]) {
            RejectionKind::Unsubscribed
        } else {
            match self.code {
                Some(23) if !contains_any(&["time"]) => RejectionKind::LowDifficulty,
                Some(24) => RejectionKind::Unauthorized,
                _ => RejectionKind::Other,
            }
        }
    }
}

/// Serializes messages into a buffer, one per line.
pub struct MessageWriter {
    /// The serialized lines that have not been sent.
    pub bytes: Vec<u8>,
    /// Sent as a top-level field of each request.
    pub(crate) worker: Option<String>,
    is_json_rpc_2: bool,
}

impl MessageWriter {
    /// With `is_json_rpc_2`, messages carry the version and errors are objects.
    pub fn new(is_json_rpc_2: bool) -> Self {
        Self { bytes: Vec::new(), worker: None, is_json_rpc_2 }
    }

    /// Appends a request, or a notification if `id` is `None`.
    pub fn call(&mut self, id: Option<u64>, method: &str, params: Value) {
        let mut request = match id {
            None if self.is_json_rpc_2 => json!({ "method": method, "params": params }),
            _ => json!({ "id": id, "method": method, "params": params }),
        };
        if let Some(worker) = &self.worker {
            request["worker"] = json!(worker);
        }
        self.push(request);
    }

    /// Appends a reply with a result, or with an error code and text.
    pub fn reply(&mut self, id: Value, outcome: Result<Value, (u32, String)>) {
        let (result, error) = match outcome {
            Ok(result) => (result, Value::Null),
            Err((code, text)) if self.is_json_rpc_2 => {
                (Value::Null, json!({ "code": code, "message": text }))
            }
            Err((code, text)) => (Value::Null, json!([code, text, null])),
        };
        self.push(json!({ "id": id, "result": result, "error": error }));
    }

    fn push(&mut self, mut message: Value) {
        if self.is_json_rpc_2 {
            message["jsonrpc"] = json!("2.0");
        }
        self.bytes.extend(format!("{message}\n").bytes());
    }
}

//! The part of a JSON-RPC session that each protocol implements.

use std::time::Instant;

use serde_json::{Map, Value};

use super::state::{RequestKind, SessionState};
use crate::error::PoolError;
use crate::job::Share;
use crate::json::message::RpcError;
use crate::transport::lines::LineBuffer;

/// The protocol-specific part of a JSON-RPC session.
pub(crate) trait RpcHandler: Send + 'static {
    /// Whether messages carry `"jsonrpc": "2.0"` and errors are objects.
    const IS_JSON_RPC_2: bool;
    /// Whether jobs can outlive their connection.
    const CAN_RESUME: bool;

    /// Sends the first request.
    fn open(&mut self, state: &mut SessionState);

    /// Handles a request or notification. Returns `false` if `method` is unknown.
    fn on_call(
        &mut self,
        state: &mut SessionState,
        method: &str,
        params: &[Value],
    ) -> Result<bool, PoolError>;

    /// Receives the non-standard top-level fields of a reply, before [`Self::on_reply`].
    fn on_reply_extensions(&mut self, _request: &RequestKind, _extensions: &Map<String, Value>) {}

    fn on_reply(
        &mut self,
        state: &mut SessionState,
        request: RequestKind,
        outcome: Result<Value, RpcError>,
    ) -> Result<(), PoolError>;

    /// Inspects the result of every reply, whatever its id. Returns `true` if it consumed it.
    fn on_result(&mut self, _state: &mut SessionState, _result: &Value) -> Result<bool, PoolError> {
        Ok(false)
    }

    /// Returns the method and parameters that submit `share`, or `None` for another protocol's job.
    fn encode_submission(
        &self,
        state: &SessionState,
        share: &Share,
    ) -> Option<(&'static str, Value)>;

    /// Filters received bytes, and pushes those that it does not consume to `lines`.
    fn receive(&mut self, bytes: &[u8], lines: &mut LineBuffer) -> Result<(), PoolError> {
        lines.push(bytes);
        Ok(())
    }

    /// Runs after all received lines have been handled.
    fn on_idle(&mut self, _state: &mut SessionState) {}

    /// When [`Self::on_idle`] must run even if no bytes arrive.
    fn idle_deadline(&self, _state: &SessionState) -> Option<Instant> {
        None
    }
}

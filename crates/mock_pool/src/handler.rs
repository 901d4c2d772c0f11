//! The interface between the server and a protocol.

use adit_core::AlgorithmError;
use pools::codec::{MessageWriter, get_param, parse_difficulty};
use serde_json::Value;

/// The code and text of a JSON-RPC error.
pub(crate) type ErrorReply = (u32, String);

/// The pool's side of one connection, without I/O.
pub(crate) trait PoolHandler {
    fn handle_request(&mut self, method: &str, params: &[Value]) -> Result<Value, ErrorReply>;

    /// Whether the miner lacks a job at the current difficulty.
    fn needs_new_job(&self) -> bool;

    /// Sends a job with new synthetic transactions, if the miner has logged in.
    fn issue_job(&mut self, writer: &mut MessageWriter);

    /// Advances the mock blockchain by one job interval.
    fn advance_chain(&mut self) -> Result<(), AlgorithmError> {
        Ok(())
    }

    /// Skips to a block with another seed, if the algorithm has one, and invalidates all jobs.
    fn change_seed(&mut self) {}
}

pub(crate) fn parse_suggested_difficulty(params: &[Value]) -> Result<f64, ErrorReply> {
    parse_difficulty(get_param(params, 0)).ok_or_else(|| create_error(20, "not a positive number"))
}

pub(crate) fn create_error(code: u32, text: &str) -> ErrorReply {
    (code, text.to_owned())
}

pub(crate) fn wrap_error(error: impl ToString) -> ErrorReply {
    (20, error.to_string())
}

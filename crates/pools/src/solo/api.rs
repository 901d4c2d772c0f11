//! The operations that every node API provides.

use serde_json::{Value, json};

use super::candidate::BlockCandidate;
use super::rpc::Rpc;
use super::{block_template, getwork, monerod};
use crate::config::protocol_selection::NodeApi;
use crate::error::PoolError;
use crate::json::message::RpcError;

impl NodeApi {
    /// With a `long_poll_id`, returns only when the node has a newer template.
    pub(super) async fn fetch_candidate(
        self,
        rpc: &Rpc,
        long_poll_id: Option<Value>,
    ) -> Result<BlockCandidate, PoolError> {
        match self {
            Self::BlockTemplate => block_template::fetch_candidate(rpc, long_poll_id).await,
            Self::Getwork => getwork::fetch_candidate(rpc).await,
            Self::Monerod => monerod::fetch_candidate(rpc).await,
        }
    }

    /// Returns the id of the node's newest block, using the cheapest call.
    pub(super) async fn fetch_tip(self, rpc: &Rpc) -> Result<Value, PoolError> {
        match self {
            Self::BlockTemplate => rpc.call_expecting_result("getbestblockhash", json!([])).await,
            Self::Getwork => Ok(getwork::fetch_candidate(rpc).await?.tip),
            Self::Monerod => {
                let result = rpc.call_expecting_result("get_last_block_header", json!({})).await?;
                Ok(result["block_header"]["hash"].clone())
            }
        }
    }

    /// The error codes that reject the submitted block itself, as opposed to the request.
    fn get_block_rejection_codes(self) -> &'static [i64] {
        match self {
            // Not decodable, rejected by the network's rules, and already in the chain.
            Self::BlockTemplate => &[-22, -26, -27],
            // Data of the wrong length.
            Self::Getwork => &[-8],
            // Not decodable, not accepted, and too large.
            Self::Monerod => &[-6, -7, -10],
        }
    }

    /// Returns whether the node accepted `block`. Any other reply is an error, after which the
    /// block must be resubmitted.
    pub(super) async fn submit_block(
        self,
        rpc: &Rpc,
        block: &str,
    ) -> Result<Result<(), RpcError>, PoolError> {
        let method = match self {
            Self::BlockTemplate => "submitblock",
            Self::Getwork => "getwork",
            Self::Monerod => "submit_block",
        };
        let is_rejection = |code| self.get_block_rejection_codes().contains(&code);
        match (self, rpc.call(method, json!([block])).await?) {
            (_, Err(rpc_error)) if rpc_error.code.is_some_and(is_rejection) => Ok(Err(rpc_error)),
            (_, Err(rpc_error)) => Err(rpc.create_call_error(method, &rpc_error)),
            (Self::Monerod, Ok(result)) if result["status"] == "OK" => Ok(Ok(())),
            (Self::Monerod, Ok(result)) => {
                Err(rpc.create_call_error(method, &result["status"].clone().into()))
            }
            (Self::BlockTemplate, Ok(Value::Null)) | (_, Ok(Value::Bool(true))) => Ok(Ok(())),
            // An earlier submission succeeded, and its reply was lost.
            (Self::BlockTemplate, Ok(reason)) if reason == "duplicate" => Ok(Ok(())),
            (_, Ok(Value::Bool(false))) => Ok(Err(Value::Null.into())),
            (_, Ok(reason @ Value::String(_))) => Ok(Err(reason.into())),
            (_, Ok(_)) => Err(PoolError::Node(format!(
                "answered {method} without accepting or rejecting the block"
            ))),
        }
    }
}

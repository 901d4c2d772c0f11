//! EthereumStratum/1.0.0, the Stratum variant of Ethash and Etchash.

use serde_json::{Value, json};

use super::job::{EthashNotification, WorkPackage};
use super::stratum::EthashDialect;
use crate::job::Share;
use crate::json::fields::{get_param, is_true, parse_job_id};
use crate::protocols::json_rpc::state::SessionState;

pub(crate) struct EthereumStratum;

impl EthashDialect for EthereumStratum {
    const VERSION: Option<&'static str> = Some("EthereumStratum/1.0.0");

    fn parse_job(
        state: &mut SessionState,
        params: &[Value],
    ) -> Result<(EthashNotification, bool), String> {
        let (field, algorithm) = (|index| get_param(params, index), state.config.algorithm);
        let id = parse_job_id(field(0))?;
        Ok((EthashNotification::from_seed(id, field(2), field(1), algorithm)?, is_true(field(3))))
    }

    fn encode_share(user: &str, package: &WorkPackage, share: &Share) -> Option<Value> {
        let (_, miner_digits) = package.format_nonce(share)?;
        Some(json!([user, package.id, miner_digits]))
    }
}

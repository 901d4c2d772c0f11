//! KawPow's variant of Stratum, which Firo, Evrmore and Meowcoin use too.

use adit_core::Target;
use serde_json::{Value, json};

use super::job::{EthashNotification, WorkPackage, format_hash};
use super::stratum::EthashDialect;
use crate::job::Share;
use crate::json::fields::{
    get_param, is_true, parse_height, parse_hex_word, parse_job_id, parse_target,
};
use crate::protocols::json_rpc::state::SessionState;

pub(crate) struct KawPow;

impl EthashDialect for KawPow {
    const VERSION: Option<&'static str> = None;

    fn parse_job(
        state: &mut SessionState,
        params: &[Value],
    ) -> Result<(EthashNotification, bool), String> {
        let field = |index| get_param(params, index);
        let (id, height) = (parse_job_id(field(0))?, parse_height(field(5)));
        let notification = EthashNotification::from_height(id, field(1), field(2), height, state)?;
        let target = Some(field(3)).filter(|target| !target.is_null());
        let target = target.map(|target| {
            parse_target(target)
                .ok_or("the target is not a non-zero hex number of at most 64 digits")
        });
        let notification = EthashNotification {
            target: target.transpose()?,
            network_target: parse_hex_word(field(6)).and_then(Target::from_bits),
            ..notification
        };
        Ok((notification, is_true(field(4))))
    }

    fn encode_share(user: &str, package: &WorkPackage, share: &Share) -> Option<Value> {
        let (nonce, _) = package.format_nonce(share)?;

        let [header_hash, mix] =
            [package.header_hash, share.proof[..].try_into().ok()?].map(format_hash);
        Some(json!([user, package.id, format!("0x{nonce}"), header_hash, mix]))
    }
}

//! The part of Stratum that KawPow's dialect and EthereumStratum share.

use serde_json::Value;

use super::job::{EthashNotification, NoncePrefix, WorkPackage};
use crate::config::pool_config::PoolConfig;
use crate::job::{Job, JobSpec, Share};
use crate::json::fields::get_param;
use crate::protocols::json_rpc::state::SessionState;
use crate::protocols::stratum_v1::handler::{ShareTarget, StratumVariant};

/// The message formats of a Stratum variant whose jobs are [`WorkPackage`]s.
pub(crate) trait EthashDialect: 'static {
    /// See [`StratumVariant::VERSION`].
    const VERSION: Option<&'static str>;

    /// Returns the notification and its `clean_jobs` flag.
    fn parse_job(
        state: &mut SessionState,
        params: &[Value],
    ) -> Result<(EthashNotification, bool), String>;

    /// Returns the parameters of `mining.submit`.
    fn encode_share(user: &str, package: &WorkPackage, share: &Share) -> Option<Value>;
}

impl<D: EthashDialect> StratumVariant for D {
    type Extranonce = NoncePrefix;
    type Notification = EthashNotification;

    const VERSION: Option<&'static str> = <D as EthashDialect>::VERSION;

    fn parse_extranonce(params: &[Value]) -> Result<NoncePrefix, String> {
        NoncePrefix::parse(get_param(params, 0))
    }

    fn parse_notification(
        state: &mut SessionState,
        params: &[Value],
    ) -> Result<(EthashNotification, bool), String> {
        D::parse_job(state, params)
    }

    fn create_job_spec(
        config: &PoolConfig,
        notification: &EthashNotification,
        prefix: &NoncePrefix,
        share_target: ShareTarget,
    ) -> JobSpec {
        notification.create_job_spec(config, *prefix, share_target)
    }

    fn may_coexist(old: &Job, new: &Job) -> bool {
        super::job::have_same_prefix_and_height(old, new)
    }

    fn encode_submission(user: &str, share: &Share) -> Option<Value> {
        D::encode_share(user, share.job.content.downcast_ref()?, share)
    }
}

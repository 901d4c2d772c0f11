//! How the user and the rig id are sent in protocols that name a worker.

use super::pool_config::PoolConfig;

impl PoolConfig {
    /// Returns Stratum's `ACCOUNT.WORKER`. A worker in the user has precedence over the rig id,
    /// because some pools accept only registered workers.
    pub(crate) fn format_stratum_user(&self) -> String {
        match (self.split_user(), self.get_rig_id()) {
            ((account, None), Some(rig_id)) => format!("{account}.{rig_id}"),
            _ => self.user.clone(),
        }
    }

    /// Returns eth-proxy's account and worker, which are separate fields.
    pub(crate) fn get_account_and_worker(&self) -> (&str, Option<&str>) {
        // The dots of an e-mail address separate no worker.
        let (account, worker) =
            if self.user.contains('@') { (&*self.user, None) } else { self.split_user() };
        (account, self.get_rig_id().or(worker))
    }

    fn split_user(&self) -> (&str, Option<&str>) {
        let (account, worker) = self.user.split_once('.').unwrap_or((&self.user, ""));
        (account, Some(worker).filter(|worker| !worker.is_empty()))
    }

    fn get_rig_id(&self) -> Option<&str> {
        self.rig_id.as_deref().filter(|rig_id| !rig_id.is_empty())
    }
}

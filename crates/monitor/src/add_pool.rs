//! Builds the command that adds a pool, for the web page, the dashboard and sgminer's API.

use engine::{Command, PoolSettings};
use pools::{ConfigError, Password, PoolConfig};

use crate::context::MonitorContext;

/// Includes removed pools, which keep their indices.
const MAX_POOL_COUNT: usize = 64;

/// A pool as the user has entered it.
pub struct NewPool<'a> {
    pub group_index: usize,
    pub url: &'a str,
    pub user: &'a str,
    /// `None` selects the default.
    pub password: Option<&'a str>,
}

/// No message includes the URL, the user or the password.
#[derive(Debug, thiserror::Error)]
pub enum AddPoolError {
    #[error("there is no mining group {0}")]
    NoSuchGroup(usize),
    #[error("a run is limited to {MAX_POOL_COUNT} pools, including removed ones")]
    TooManyPools,
    #[error(transparent)]
    InvalidUrl(#[from] ConfigError),
}

impl NewPool<'_> {
    /// The pool copies the algorithm, device settings and proxy of its group's first pool.
    pub fn create_command(&self, context: &MonitorContext) -> Result<Command, AddPoolError> {
        let Self { group_index, url, user, password } = *self;
        let template = context.template_pools.get(group_index);
        let template = template.ok_or(AddPoolError::NoSuchGroup(group_index))?;
        if context.control.get_stats().pools.len() >= MAX_POOL_COUNT {
            return Err(AddPoolError::TooManyPools);
        }
        let (algorithm, catalog) = (template.config.algorithm, template.config.catalog);
        let mut config = PoolConfig::new(url.parse()?, user, algorithm, catalog)?;
        if let Some(password) = password {
            config.password = Password::new(password);
        }
        config.proxy.clone_from(&template.config.proxy);
        let pool = PoolSettings { config, worker_configs: template.worker_configs.clone() };
        Ok(Command::AddPool { group_index, pool: Box::new(pool) })
    }
}

//! From each pool's settings to its [`PoolConfig`], with the checks that span several settings.

use adit_core::{Algorithm, JobFormat};
use pools::{AlgorithmSwitching, Password, PoolConfig, PoolUrl, default_scratchpad_cache};

use crate::diagnostics::Diagnostics;
use crate::error::{Error, Result};
use crate::merge::Layer;
use crate::schema::{AlgorithmSelection, AlgorithmSettings, Key, PoolSettings};
use crate::validate::{Config, create_no_algorithm_error};

/// The user of a CryptoNote login that needs none, such as P2Pool's. XMRig sends the same.
const DEFAULT_USER: &str = "x";

impl Config {
    /// The connection settings of each of [`Self::pools`]. Fails if there is no pool, or if one
    /// lacks a user or an algorithm: only commands that use the pools require those.
    pub fn resolve_pools(&self) -> Result<Vec<PoolConfig>> {
        if self.pools.is_empty() {
            return Err(Error::new("name a pool with -o, or try `adit demo`"));
        }
        let mut diagnostics = Diagnostics::default();
        let resolve = |index| diagnostics.record_error(self.resolve_pool(index));
        let pools = (0..self.pools.len()).filter_map(resolve).collect();
        diagnostics.into_notices().map(|_| pools)
    }

    /// Warns about each default user. If `diagnostics` has errors, it also gets those that
    /// [`Self::resolve_pools`] would report after their correction.
    pub(crate) fn add_pool_diagnostics(&self, diagnostics: &mut Diagnostics) {
        let has_errors = diagnostics.has_errors();
        let is_valid = |layer: &Layer| {
            let keys = [Key::Url, Key::Algorithm, Key::Coin];
            keys.iter().filter_map(|&key| layer.get(key)).all(|it| it.get_value().is_some())
        };
        if !self.merged.pools.iter().all(is_valid) {
            return;
        }
        for (index, layer) in self.merged.pools.iter().enumerate() {
            match (self.resolve_pool(index), layer.get(Key::Url)) {
                (Err(error), _) if has_errors => diagnostics.add_error(error),
                (Ok(pool), Some(url))
                    if pool.user == DEFAULT_USER && !layer.contains(Key::User) =>
                {
                    let warning = format!(
                        "logging in as {DEFAULT_USER}, which suits P2Pool and proxies; any other \
                         pool needs a wallet in -u"
                    );
                    diagnostics.add_warning(&url.origin, &warning);
                }
                _ => {}
            }
        }
    }

    fn resolve_pool(&self, index: usize) -> Result<PoolConfig> {
        self.build_pool_config(index).map_err(|error| {
            let url = self.merged.pools[index].get(Key::Url).filter(|url| url.origin.is_file());
            let prefix = url.map_or(String::new(), |url| format!("{}: ", url.origin));
            error.with_prefix(&format!("{prefix}pool {}: ", index + 1))
        })
    }

    fn build_pool_config(&self, index: usize) -> Result<PoolConfig> {
        let pool = &self.pools[index].pool;
        let url = resolve_url(pool)?;
        let settings = self.get_algorithm_settings(index)?;
        let is_named =
            !matches!(settings.get_selection(), None | Some(AlgorithmSelection::FromPool));
        let algorithm = match is_named {
            true => settings.get_algorithm()?,
            // A node's template names no algorithm.
            false if url.is_http() => return Err(create_no_algorithm_error()),
            false => settings.apply_n_factor(registry::get_default_algorithm())?,
        };

        let mut diagnostics = Diagnostics::default();
        let user = diagnostics.record_error(self.resolve_user(pool, &url, algorithm));
        let algorithm =
            diagnostics.record_error(settings.apply_parameters(algorithm)).unwrap_or(algorithm);
        let catalog = registry::get_catalog();
        let config = PoolConfig::new(url, &user.unwrap_or_default(), algorithm, catalog)
            .map_err(|error| if is_named { Error::new(error) } else { create_no_algorithm_error() })
            .and_then(|config| apply_pool_settings(config, pool.clone(), is_named));
        match (config, diagnostics.into_notices()) {
            (Ok(config), Ok(_)) => Ok(config),
            (config, others) => Err(others.err().into_iter().chain(config.err()).collect()),
        }
    }

    /// If only one pool has an algorithm, it applies to all.
    fn get_algorithm_settings(&self, index: usize) -> Result<AlgorithmSettings> {
        let own = self.pools[index].algorithm.clone();
        if own.is_set() {
            return Ok(own);
        }
        if self.pools.iter().filter(|pool| pool.algorithm.is_set()).count() > 1 {
            return Err(Error::new("no algorithm; put -a after its -o"));
        }
        let AlgorithmSettings { selection, coin, n_factor, .. } = self.settings.algorithm.clone();
        Ok(AlgorithmSettings {
            selection,
            coin,
            n_factor: own.n_factor.clone().or(n_factor),
            ..own
        })
    }

    /// Beside a pool that has a user, a missing one is more probably a mistake than a P2Pool login.
    fn resolve_user(
        &self,
        pool: &PoolSettings,
        url: &PoolUrl,
        algorithm: Algorithm,
    ) -> Result<String> {
        let default = match url.is_http() {
            true => (pool.rpc_cookie.is_some() || pool.payout_address.is_some()).then_some(""),
            false => (algorithm.info().job_format == JobFormat::CryptoNoteBlob
                && self.pools.iter().all(|other| other.pool.user.is_none()))
            .then_some(DEFAULT_USER),
        };
        (pool.user.clone().or(default.map(str::to_owned)))
            .ok_or_else(|| Error::new("no user; put -u after its -o"))
    }
}

fn resolve_url(pool: &PoolSettings) -> Result<PoolUrl> {
    let mut url = pool.url.clone().ok_or_else(|| Error::new("no url"))?;
    if pool.daemon {
        url = url.with_http_scheme();
    }
    if pool.tls || pool.tls_fingerprint.is_some() {
        url = url.with_tls();
    }
    Ok(url)
}

fn apply_pool_settings(
    mut config: PoolConfig,
    pool: PoolSettings,
    is_algorithm_named: bool,
) -> Result<PoolConfig> {
    config.is_algorithm_named = is_algorithm_named;
    config.password = pool.password.map_or(config.password, |password| Password::new(&password));
    config.user_agent = pool.user_agent.unwrap_or(config.user_agent);
    config.quota = pool.quota.unwrap_or(config.quota);
    config.tls_fingerprint = pool.tls_fingerprint;
    config.verify_certificate = !pool.no_certificate_verification;
    config.proxy = pool.proxy;
    config.protocol_dump = pool.protocol_dump;
    config.max_job_rate = pool.max_job_rate.map_or(config.max_job_rate, usize::from);
    config.difficulty_factor = pool.difficulty_factor.unwrap_or(config.difficulty_factor);
    config.coinbase_hash = pool.coinbase_hash.unwrap_or(config.coinbase_hash);
    config.subscribe_to_extranonce = !pool.no_extranonce;
    config.follow_reconnect = !pool.no_client_reconnect;
    config.rig_id = pool.rig_id;
    config.keepalive = pool.keepalive;
    config.nicehash = pool.nicehash;
    config.scratchpad_cache = pool.scratchpad_cache.or_else(default_scratchpad_cache);
    config.payout_address = pool.payout_address;
    config.rpc_cookie = pool.rpc_cookie;
    config.long_poll = !pool.no_long_poll;
    config.block_directory = pool.block_directory.or(config.block_directory);
    config.switching = AlgorithmSwitching {
        is_enabled: (pool.switching || pool.no_switching).then_some(pool.switching),
        hashrates: pool.switching_hashrates,
        min_interval: pool.min_switch_interval,
        recalibrate: pool.recalibrate,
    };
    if pool.switching && !config.switches_algorithms() {
        return Err(Error::new(
            "--algo-switch requires a pool with the CryptoNote login; omit -a and --daemon",
        ));
    }
    Ok(config)
}

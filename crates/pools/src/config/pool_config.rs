//! The settings of one pool.

use std::path::PathBuf;

use adit_core::{Algorithm, Catalog, CoinbaseHash};
use etcetera::BaseStrategy;

use super::dialer::Dialer;
use super::error::ConfigError;
use super::fingerprint::Fingerprint;
use super::proxy::Proxy;
use super::scheme_check::check_scheme;
use super::switching::AlgorithmSwitching;
use super::url::PoolUrl;
use crate::redaction::{Password, Redactor};

/// The address, credentials and protocol options of a pool.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PoolConfig {
    /// The address.
    pub url: PoolUrl,
    /// The algorithm, whose job format selects the protocol. A CryptoNote job may specify another.
    pub algorithm: Algorithm,
    /// Whether the user chose `algorithm`. Otherwise it only applies to jobs that name none.
    pub is_algorithm_named: bool,
    /// How the pool may switch algorithms.
    pub switching: AlgorithmSwitching,
    /// The algorithms that a job may specify.
    pub catalog: Catalog,
    /// The user or wallet, which may end in `.WORKER`.
    pub user: String,
    /// The password, sent unmodified.
    pub password: Password,
    /// The user agent string.
    pub user_agent: String,
    /// The pool's weight under the quota strategy.
    pub quota: u32,
    /// The share target at difficulty 1, as a multiple of Bitcoin's.
    pub difficulty_factor: f64,
    /// How the pool hashes the coinbase.
    pub coinbase_hash: CoinbaseHash,
    /// Whether to send `mining.extranonce.subscribe`, on which some pools disconnect.
    pub subscribe_to_extranonce: bool,
    /// Whether to follow `client.reconnect`.
    pub follow_reconnect: bool,
    /// The rig's name: CryptoNote's `rigid`, and the worker in the other pool protocols.
    pub rig_id: Option<String>,
    /// Whether to send `keepalived` even if the pool does not offer it.
    pub keepalive: bool,
    /// Whether to reserve the nonce's top byte for the pool even if NiceHash mode is not detected.
    pub nicehash: bool,
    /// The file that caches a Boolberry scratchpad between runs.
    pub scratchpad_cache: Option<PathBuf>,
    /// The pinned certificate: the only one accepted, regardless of its issuer. It implies TLS.
    pub tls_fingerprint: Option<Fingerprint>,
    /// Whether to verify a certificate that is not pinned. It does not enable or disable TLS.
    pub verify_certificate: bool,
    /// The SOCKS5 proxy.
    pub proxy: Option<Proxy>,
    /// Whether to log every message, without passwords.
    pub protocol_dump: bool,
    /// The maximum number of jobs per second.
    pub max_job_rate: usize,
    /// The address that receives a node's block rewards. For monerod it defaults to `user`.
    pub payout_address: Option<String>,
    /// The node's cookie file, which replaces `user` and `password`.
    pub rpc_cookie: Option<PathBuf>,
    /// Whether to long-poll a node for new block templates.
    pub long_poll: bool,
    /// The directory that stores found blocks until their node returns a result.
    pub block_directory: Option<PathBuf>,
    /// Supplies the streams instead of the network.
    pub dialer: Option<Dialer>,
}

impl PoolConfig {
    /// Creates the settings with the defaults of `algorithm`. Fails if no protocol carries its jobs
    /// over the scheme of `url`.
    pub fn new(
        url: PoolUrl,
        user: &str,
        algorithm: Algorithm,
        catalog: Catalog,
    ) -> Result<Self, ConfigError> {
        check_scheme(url.scheme, algorithm)?;
        Ok(Self {
            url,
            algorithm,
            is_algorithm_named: true,
            switching: AlgorithmSwitching::default(),
            catalog,
            user: user.to_owned(),
            password: Password::new("x"),
            user_agent: concat!("adit/", env!("CARGO_PKG_VERSION")).to_owned(),
            quota: 1,
            difficulty_factor: algorithm.info().difficulty_factor,
            coinbase_hash: algorithm.info().coinbase_hash,
            subscribe_to_extranonce: true,
            follow_reconnect: true,
            rig_id: None,
            keepalive: false,
            nicehash: false,
            scratchpad_cache: None,
            tls_fingerprint: None,
            verify_certificate: true,
            proxy: None,
            protocol_dump: false,
            max_job_rate: 1000,
            payout_address: None,
            rpc_cookie: None,
            long_poll: true,
            block_directory: default_block_directory(),
            dialer: None,
        })
    }

    /// Whether its connections are encrypted.
    pub fn uses_tls(&self) -> bool {
        self.url.tls || self.tls_fingerprint.is_some()
    }

    /// Logs `message` if `protocol_dump` is set. `direction` is `<` for received and `>` for sent.
    pub(crate) fn dump_message(
        &self,
        redactor: &Redactor,
        direction: char,
        message: &dyn std::fmt::Display,
    ) {
        if self.protocol_dump {
            tracing::info!(
                "{} {direction} {}",
                self.url,
                redactor.sanitize_dump(&message.to_string())
            );
        }
    }

    /// Returns a redactor for every secret in these settings.
    pub(crate) fn create_redactor(&self) -> Redactor {
        let proxy_login = self.proxy.as_ref().and_then(|proxy| proxy.login.as_ref());
        let secrets = [&self.password, &self.url.path].into_iter();
        Redactor::new(secrets.chain(proxy_login.map(|(_, password)| password)))
    }
}

/// The name of `hash` in settings.
pub fn coinbase_hash_name(hash: CoinbaseHash) -> &'static str {
    match hash {
        CoinbaseHash::Sha256 => "sha256",
        CoinbaseHash::Sha256d => "sha256d",
    }
}

/// Parses the name of a coinbase hash, ignoring case.
pub fn parse_coinbase_hash(name: &str) -> Result<CoinbaseHash, ConfigError> {
    [CoinbaseHash::Sha256, CoinbaseHash::Sha256d]
        .into_iter()
        .find(|&hash| coinbase_hash_name(hash).eq_ignore_ascii_case(name))
        .ok_or(ConfigError::CoinbaseHash)
}

/// Returns `adit/blocks` in the user's state directory, or `None` without a home directory.
fn default_block_directory() -> Option<PathBuf> {
    let directories = etcetera::choose_base_strategy().ok()?;
    Some(
        directories
            .state_dir()
            .unwrap_or_else(|| directories.data_dir())
            .join("adit")
            .join("blocks"),
    )
}

//! Selects the protocol from the URL's scheme and the algorithm's [`JobFormat`].

use std::fmt;

use adit_core::JobFormat;

use super::pool_config::PoolConfig;
use super::url::Scheme;

/// A protocol of pools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Stratum,
    CryptoNote,
    Boolberry,
    KawPow,
    EthereumStratum,
    EthProxy,
    Epic,
    Quantus,
    Pearl,
}

/// The mining API of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeApi {
    BlockTemplate,
    Getwork,
    Monerod,
}

/// The protocol of a pool or node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProtocolKind {
    Pool(Dialect),
    Node(NodeApi),
}

/// Returns the pool protocol to try first.
pub(crate) fn select_dialect(config: &PoolConfig) -> Dialect {
    let scheme = config.url.scheme;
    match config.algorithm.info().job_format {
        _ if config.requests_algorithm_at_login() => Dialect::CryptoNote,
        JobFormat::BitcoinHeader | JobFormat::PrebuiltHeader => Dialect::Stratum,
        JobFormat::CryptoNoteBlob => Dialect::CryptoNote,
        JobFormat::QuantusHeader => Dialect::Quantus,
        JobFormat::PearlHeader => Dialect::Pearl,
        JobFormat::ScratchpadBlob => Dialect::Boolberry,
        JobFormat::HeaderHashAndHeight => Dialect::KawPow,
        JobFormat::HeaderHashAndSeed if scheme == Scheme::EthProxy => Dialect::EthProxy,
        JobFormat::HeaderHashAndSeed => Dialect::EthereumStratum,
        JobFormat::ZanoWork => Dialect::EthProxy,
        JobFormat::EpicHeader => Dialect::Epic,
    }
}

/// Returns the protocol to try first, and a fallback if the URL's scheme is ambiguous.
pub(crate) fn select_protocols(config: &PoolConfig) -> (ProtocolKind, Option<ProtocolKind>) {
    use ProtocolKind::{Node, Pool};
    let pool = Pool(select_dialect(config));
    match (config.url.scheme, config.algorithm.info().job_format) {
        _ if config.requests_algorithm_at_login() => (pool, None),
        (Scheme::Http, JobFormat::CryptoNoteBlob) => (Node(NodeApi::Monerod), None),
        (Scheme::Http, JobFormat::PrebuiltHeader) => (Node(NodeApi::Getwork), None),
        (Scheme::Http, _) if config.payout_address.is_some() => {
            (Node(NodeApi::BlockTemplate), None)
        }
        // sgminer's configurations use `http://` for Stratum pools too.
        (Scheme::Http, _) => (pool, Some(Node(NodeApi::Getwork))),
        (Scheme::Stratum, JobFormat::HeaderHashAndSeed) => (pool, Some(Pool(Dialect::EthProxy))),
        _ => (pool, None),
    }
}

/// Returns the dialects to try if a pool seems to speak none that [`select_protocols`] returns.
/// Bitcoin's Stratum identifies the jobs of every variant.
pub(crate) fn list_probe_dialects(config: &PoolConfig) -> &'static [Dialect] {
    use Dialect::{CryptoNote, EthProxy, EthereumStratum, KawPow, Stratum};
    match select_dialect(config) {
        _ if config.url.is_http() || config.requests_algorithm_at_login() => &[],
        // EthereumStratum sends no height.
        EthProxy if config.algorithm.info().job_format == JobFormat::ZanoWork => &[],
        Stratum | KawPow | CryptoNote => &[CryptoNote, Stratum],
        EthereumStratum | EthProxy => &[EthereumStratum, EthProxy, CryptoNote, Stratum],
        _ => &[],
    }
}

impl fmt::Display for ProtocolKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pool(Dialect::EthProxy) => f.write_str("eth-proxy"),
            Self::Pool(dialect) => write!(f, "{dialect:?}"),
            Self::Node(api) => f.write_str(api.name()),
        }
    }
}

impl NodeApi {
    pub fn name(self) -> &'static str {
        match self {
            Self::BlockTemplate => "getblocktemplate",
            Self::Getwork => "getwork",
            Self::Monerod => "monerod",
        }
    }
}

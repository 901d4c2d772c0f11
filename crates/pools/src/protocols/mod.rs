//! The pool protocols. Each implements [`Protocol`], and its sessions do no I/O.

pub(crate) mod boolberry;
pub(crate) mod cryptonote;
pub(crate) mod epic;
pub(crate) mod ethash;
pub(crate) mod json_rpc;
pub(crate) mod pearl;
pub(crate) mod quantus;
pub(crate) mod stratum_v1;

use self::boolberry::protocol::BoolberryProtocol;
use self::cryptonote::handler::CryptoNoteHandler;
use self::cryptonote::job::BlobFormat;
use self::epic::handler::EpicHandler;
use self::ethash::eth_proxy::EthProxyHandler;
use self::ethash::ethereum_stratum::EthereumStratum;
use self::ethash::kawpow::KawPow;
use self::json_rpc::session::RpcProtocol;
use self::pearl::protocol::PearlProtocol;
use self::quantus::handler::QuantusHandler;
use self::stratum_v1::bitcoin::Bitcoin;
use self::stratum_v1::handler::StratumHandler;
use crate::config::pool_config::PoolConfig;
use crate::config::protocol_selection::Dialect;
use crate::session::Protocol;

/// Returns the implementation of `dialect`.
pub(crate) fn create_protocol(dialect: Dialect, config: &PoolConfig) -> Box<dyn Protocol> {
    match dialect {
        Dialect::Stratum => Box::new(RpcProtocol(StratumHandler::<Bitcoin>::new)),
        Dialect::CryptoNote => {
            Box::new(RpcProtocol(|| CryptoNoteHandler::new(BlobFormat::CRYPTONOTE)))
        }
        Dialect::Boolberry => Box::new(BoolberryProtocol::new(config)),
        Dialect::KawPow => Box::new(RpcProtocol(StratumHandler::<KawPow>::new)),
        Dialect::EthereumStratum => Box::new(RpcProtocol(StratumHandler::<EthereumStratum>::new)),
        Dialect::EthProxy => Box::new(RpcProtocol(EthProxyHandler::default)),
        Dialect::Epic => Box::new(RpcProtocol(|| EpicHandler)),
        Dialect::Quantus => Box::new(RpcProtocol(QuantusHandler::new)),
        Dialect::Pearl => Box::<PearlProtocol>::default(),
    }
}

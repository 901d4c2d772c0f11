//! The Ethash family: KawPow's Stratum, EthereumStratum and eth-proxy.

pub(crate) mod eth_proxy;
pub(crate) mod ethereum_stratum;
pub(crate) mod job;
pub(crate) mod kawpow;
pub(crate) mod stratum;

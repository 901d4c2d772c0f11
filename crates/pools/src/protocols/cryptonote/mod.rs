//! The JSON-RPC of CryptoNote pools.

mod algorithm_offer;
pub(crate) mod handler;
pub(crate) mod job;
pub(crate) mod monero;
mod stratum_jobs;

//! The settings of a pool, the types that they are parsed into, and the protocol that they select.

mod algorithm_selection;
pub(crate) mod dialer;
pub(crate) mod error;
pub(crate) mod fingerprint;
pub(crate) mod pool_config;
pub(crate) mod protocol_selection;
pub(crate) mod proxy;
mod scheme_check;
pub(crate) mod switching;
pub(crate) mod url;
pub(crate) mod url_login;
mod worker_name;

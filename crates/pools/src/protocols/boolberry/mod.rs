//! Boolberry's protocol: CryptoNote's, plus a scratchpad that is synchronized with the pool's.

pub(crate) mod cache;
mod cache_file;
mod cache_location;
pub(crate) mod chain;
mod download;
pub(crate) mod handler;
pub(crate) mod protocol;

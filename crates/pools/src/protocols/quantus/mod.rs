//! Quantus's protocol: CryptoNote's login and methods, with its own job and share formats.

pub(crate) mod handler;
pub(crate) mod job;

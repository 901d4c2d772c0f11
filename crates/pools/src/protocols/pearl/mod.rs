//! Pearl's Stratum dialects. A job is a block header and a target, and a share is a proof.

pub(crate) mod encoding;
pub(crate) mod handler;
pub(crate) mod job;
pub(crate) mod login;
pub(crate) mod parameters;
pub(crate) mod protocol;
pub(crate) mod target;

//! The Stratum protocol of Epic Cash's node and pools.

pub(crate) mod handler;
pub(crate) mod job;

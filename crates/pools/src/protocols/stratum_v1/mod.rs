//! Stratum v1, and the jobs of the Bitcoin family.

pub(crate) mod bitcoin;
pub(crate) mod handler;
pub(crate) mod job;
pub(crate) mod job_detection;

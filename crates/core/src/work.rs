//! A header to search, and a range of its nonces.

use std::sync::Arc;

use crate::{Context, Target};

/// Identifies a [`Work`]. No two in one run of the process have the same.
pub type JobId = u64;

/// One header, whose nonces are to be tried against a target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Work {
    /// The unique identifier.
    pub id: JobId,
    /// The header as the chain serialises it. Its nonce bytes are ignored.
    pub header: Vec<u8>,
    /// The context that the header is hashed in.
    pub context: Context,
    /// The share target.
    pub target: Target,
}

/// Consecutive nonces of one work, allocated to one device.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The header and target.
    pub work: Arc<Work>,
    /// The first nonce.
    pub first: u32,
    /// The nonce count: at least one, and the range does not wrap.
    pub count: u32,
}

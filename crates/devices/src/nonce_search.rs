//! A nonce search, requested by a work source or a known-answer test.

use std::time::Duration;

use adit_core::{Algorithm, AlgorithmError, Batch, Context, CpuHasher, top_word};

use crate::error::DeviceError;

/// The delay after an outdated batch. Until the next job arrives, every batch is outdated too.
pub(crate) const OUTDATED_RETRY_DELAY: Duration = Duration::from_millis(5);

/// A header, a range of its nonces, and the threshold that a solution must meet.
#[derive(Clone, Copy)]
pub(crate) struct NonceSearch<'a> {
    pub header: &'a [u8],
    pub context: &'a Context,
    pub first_nonce: u32,
    pub nonce_count: u32,
    pub threshold: u32,
}

impl<'a> NonceSearch<'a> {
    pub fn from_batch(batch: &'a Batch) -> Self {
        let Batch { work, first, count } = batch;
        Self {
            header: &work.header,
            context: &work.context,
            first_nonce: *first,
            nonce_count: *count,
            threshold: work.target.threshold(),
        }
    }
}

/// Returns `None` for a search whose scratchpad has changed, which is not a device error.
pub(crate) fn ignore_outdated<T>(result: Result<T, DeviceError>) -> Result<Option<T>, DeviceError> {
    match result {
        Err(DeviceError::Algorithm(AlgorithmError::Outdated)) => Ok(None),
        result => result.map(Some),
    }
}

/// The scalar implementation, against which devices are verified.
pub(crate) struct ReferenceHasher {
    algorithm: Algorithm,
    hasher: Box<dyn CpuHasher>,
}

impl ReferenceHasher {
    pub fn new(algorithm: Algorithm, context: &Context) -> Result<Self, AlgorithmError> {
        let mut hasher = algorithm.create_reference_hasher()?;
        hasher.set_context(context);
        Ok(Self { algorithm, hasher })
    }

    pub fn set_context(&mut self, context: &Context) {
        self.hasher.set_context(context);
    }

    pub fn compute_top_word(&mut self, header: &[u8], nonce: u32) -> Result<u32, AlgorithmError> {
        Ok(top_word(
            &self
                .hasher
                .compute_solution(&self.algorithm.info().header.replace_nonce(header, nonce))?
                .digest,
        ))
    }
}

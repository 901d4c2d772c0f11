//! Buffers in device memory.

use std::ptr::null_mut;
use std::sync::Arc;

use opencl_sys::*;

use super::api::{Handle, LOADED, SyncHandle};
use super::context::ClContext;
use crate::cl_error::ClError;

/// Device memory, which is released when the last clone is dropped.
#[derive(Clone)]
pub struct ClBuffer(Arc<SyncHandle>);

impl ClBuffer {
    pub(super) fn as_raw(&self) -> cl_mem {
        self.0.0.raw
    }

    #[cfg(test)]
    pub fn count_references(&self) -> usize {
        Arc::strong_count(&self.0)
    }
}

impl ClContext {
    pub fn create_buffer(&self, bytes: u64) -> Result<ClBuffer, ClError> {
        self.create_buffer_with_flags(
            CL_MEM_READ_WRITE,
            usize::try_from(bytes).unwrap_or(usize::MAX),
        )
    }

    pub(super) fn create_buffer_with_flags(
        &self,
        flags: cl_mem_flags,
        bytes: usize,
    ) -> Result<ClBuffer, ClError> {
        let Handle { api, raw, .. } = self.handle;
        // SAFETY: no host pointer is passed.
        let raw = unsafe { create!(api, clCreateBuffer(raw, flags, bytes, null_mut())) }?;
        Ok(ClBuffer(Arc::new(SyncHandle(Handle { api, raw, release: api.clReleaseMemObject }))))
    }
}

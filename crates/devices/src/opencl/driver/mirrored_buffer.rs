//! Device buffers with a copy in pinned host memory.

use std::ptr::{null, null_mut};

use opencl_sys::*;

use super::api::{Handle, LOADED};
use super::buffer::ClBuffer;
use super::context::ClContext;
use super::queue::{ClEvent, ClQueue};
use crate::cl_error::ClError;

/// A small device buffer with a copy in host memory.
///
/// The copy is in memory that the driver allocated and can pin: with pageable memory, a transfer
/// may block the calling thread until every earlier kernel has completed.
pub struct MirroredBuffer {
    pub buffer: ClBuffer,
    host: *mut u32,
    word_count: usize,
    /// The latest transfer. The queue is in-order, so all earlier transfers complete before it.
    pending_transfer: Option<ClEvent>,
    pinned: ClBuffer,
    queue: ClQueue,
}

// SAFETY: the mapping belongs to the process, and only this value points to it.
unsafe impl Send for MirroredBuffer {}

impl MirroredBuffer {
    pub fn word_count(&self) -> usize {
        self.word_count
    }

    /// Returns whether [`Self::wait_for_host_copy`] would return without blocking.
    pub fn is_transfer_complete(&self) -> Result<bool, ClError> {
        self.pending_transfer.as_ref().map_or(Ok(true), ClEvent::is_complete)
    }

    /// Waits for all transfers, and returns the host copy.
    pub fn wait_for_host_copy(&mut self) -> Result<&mut [u32], ClError> {
        self.pending_transfer.as_ref().map_or(Ok(()), ClEvent::wait)?;
        self.pending_transfer = None;
        // SAFETY: the words are mapped and initialised, and none is in transfer or can be
        // while `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.host, self.word_count) })
    }

    /// Enqueues a copy of the first `word_count` words to the device.
    pub fn upload(&mut self, word_count: usize) -> Result<(), ClError> {
        let size = word_count.min(self.word_count) * size_of::<u32>();
        let (buffer, source) = (self.buffer.as_raw(), self.host.cast());
        // SAFETY: the range is within the mapping, which is not touched until the copy has ended.
        self.pending_transfer = Some(self.queue.enqueue(|api, raw, event| unsafe {
            call!(
                api,
                clEnqueueWriteBuffer(raw, buffer, CL_FALSE, 0, size, source, 0, null(), event)
            )
        })?);
        Ok(())
    }

    /// Enqueues a copy of the whole buffer to the host.
    pub fn download(&mut self) -> Result<(), ClError> {
        let size = self.word_count * size_of::<u32>();
        let (buffer, destination) = (self.buffer.as_raw(), self.host.cast());
        // SAFETY: the range is the mapping, which is not touched until the copy has ended.
        self.pending_transfer = Some(self.queue.enqueue(|api, raw, event| unsafe {
            call!(
                api,
                clEnqueueReadBuffer(raw, buffer, CL_FALSE, 0, size, destination, 0, null(), event)
            )
        })?);
        Ok(())
    }
}

impl Drop for MirroredBuffer {
    fn drop(&mut self) {
        let (pinned, host) = (self.pinned.as_raw(), self.host.cast());
        // SAFETY: the unmap is enqueued after every transfer, so the memory outlives them.
        let unmapped = self.queue.enqueue(|api, raw, event| unsafe {
            call!(api, clEnqueueUnmapMemObject(raw, pinned, host, 0, null(), event))
        });
        if let Err(error) = unmapped {
            tracing::debug!("{error}");
            // A transfer may still write to the memory, so it is leaked.
            std::mem::forget(self.pinned.clone());
        }
    }
}

impl ClContext {
    /// Creates a buffer of `word_count` words, with pinned host memory that `queue` copies it to
    /// and from.
    pub fn create_mirrored_buffer(
        &self,
        queue: &ClQueue,
        word_count: usize,
    ) -> Result<MirroredBuffer, ClError> {
        let bytes = word_count * size_of::<u32>();
        let buffer = self.create_buffer_with_flags(CL_MEM_READ_WRITE, bytes)?;
        let pinned =
            self.create_buffer_with_flags(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let Handle { api, raw, .. } = queue.0.0;
        let (memory, access) = (pinned.as_raw(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the range is the whole buffer, and the call returns once it is mapped.
        let host = unsafe {
            create!(
                api,
                clEnqueueMapBuffer(raw, memory, CL_TRUE, access, 0, bytes, 0, null(), null_mut())
            )
        }?
        .cast::<u32>();
        // SAFETY: the mapping holds `word_count` words, and has a buffer's alignment.
        unsafe { host.write_bytes(0, word_count) };
        Ok(MirroredBuffer {
            buffer,
            host,
            word_count,
            pending_transfer: None,
            pinned,
            queue: queue.clone(),
        })
    }
}

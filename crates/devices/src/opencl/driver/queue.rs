//! Command queues and events.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::*;

use super::api::{ClApi, Handle, InfoValue, LOADED, SyncHandle};
use super::buffer::ClBuffer;
use super::context::ClContext;
use super::program::ClKernel;
use crate::cl_error::ClError;

/// An in-order command queue.
#[derive(Clone)]
pub struct ClQueue(pub(super) Arc<SyncHandle>);

/// The event of an enqueued command.
pub struct ClEvent(Handle);

impl ClContext {
    pub fn create_queue(&self, profile: bool) -> Result<ClQueue, ClError> {
        let Handle { api, raw, .. } = self.handle;
        let properties = if profile { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the device is this context's.
        let raw = unsafe { create!(api, clCreateCommandQueue(raw, self.device.id, properties)) }?;
        Ok(ClQueue(Arc::new(SyncHandle(Handle { api, raw, release: api.clReleaseCommandQueue }))))
    }
}

impl ClQueue {
    /// Enqueues a kernel. Its buffers must have the sizes that its program declares.
    pub fn launch(
        &self,
        kernel: &ClKernel,
        group_count: usize,
        size: usize,
    ) -> Result<ClEvent, ClError> {
        self.launch_after(None, kernel, group_count, size)
    }

    /// Enqueues a kernel that waits for `dependency`, a command of another queue that has been
    /// flushed.
    pub fn launch_after(
        &self,
        dependency: Option<&ClEvent>,
        kernel: &ClKernel,
        group_count: usize,
        size: usize,
    ) -> Result<ClEvent, ClError> {
        let (kernel, global_size) = (kernel.get_launch_handle()?, group_count * size);
        let (count, wait_list) =
            dependency.map_or((0, null()), |event| (1, &raw const event.0.raw));
        // SAFETY: each size has the stated one dimension, and the wait list has `count` live
        // events. The kernel owns its buffers, and the driver retains them once the launch is
        // enqueued. Generated kernels stay within their buffers; the user is responsible for edited
        // ones.
        self.enqueue(|api, raw, event| unsafe {
            call!(
                api,
                clEnqueueNDRangeKernel(
                    raw,
                    kernel,
                    1,
                    null(),
                    &global_size,
                    &size,
                    count,
                    wait_list,
                    event
                )
            )
        })
    }

    /// Waits for all enqueued commands, then copies the start of `buffer` into `bytes`.
    pub fn read(&self, buffer: &ClBuffer, bytes: &mut [u8]) -> Result<(), ClError> {
        let (buffer, size, destination) = (buffer.as_raw(), bytes.len(), bytes.as_mut_ptr().cast());
        // SAFETY: `bytes` has this size, and the copy ends within the call.
        self.enqueue(|api, raw, event| unsafe {
            call!(
                api,
                clEnqueueReadBuffer(raw, buffer, CL_TRUE, 0, size, destination, 0, null(), event)
            )
        })
        .map(drop)
    }

    /// Enqueues a copy into `buffer` at `offset`, and returns once `bytes` has been read.
    pub fn write(&self, buffer: &ClBuffer, offset: usize, bytes: &[u8]) -> Result<(), ClError> {
        let (destination, size, source) = (buffer.as_raw(), bytes.len(), bytes.as_ptr().cast());
        // SAFETY: `bytes` has this size and is read within the call. The driver checks the range.
        self.enqueue(|api, raw, event| unsafe {
            call!(
                api,
                clEnqueueWriteBuffer(
                    raw,
                    destination,
                    CL_TRUE,
                    offset,
                    size,
                    source,
                    0,
                    null(),
                    event
                )
            )
        })
        .map(drop)
    }

    /// Waits for all enqueued commands. The driver may busy-wait.
    pub fn finish(&self) -> Result<(), ClError> {
        let Handle { api, raw, .. } = self.0.0;
        // SAFETY: the handle is a live queue.
        unsafe { call!(api, clFinish(raw)) }
    }

    /// Submits the enqueued commands to the device.
    pub fn flush(&self) -> Result<(), ClError> {
        let Handle { api, raw, .. } = self.0.0;
        // SAFETY: the handle is a live queue.
        unsafe { call!(api, clFlush(raw)) }
    }

    pub(super) fn enqueue(
        &self,
        command: impl FnOnce(&ClApi, cl_command_queue, &mut cl_event) -> Result<(), ClError>,
    ) -> Result<ClEvent, ClError> {
        let Handle { api, raw, .. } = self.0.0;
        let mut event = null_mut();
        command(api, raw, &mut event)?;
        Ok(ClEvent(Handle { api, raw: event, release: api.clReleaseEvent }))
    }
}

impl ClEvent {
    /// Returns whether the command has completed, without blocking. A failed command is an error.
    pub fn is_complete(&self) -> Result<bool, ClError> {
        let Handle { api, raw, .. } = self.0;
        // SAFETY: the handle is a live event.
        let status = unsafe { info!(api, clGetEventInfo(raw, CL_EVENT_COMMAND_EXECUTION_STATUS)) }?;
        match status.to_integer() as cl_int {
            code if code < 0 => Err(ClError { call: "a queued command", code }),
            status => Ok(status == CL_COMPLETE),
        }
    }

    /// Waits for the command to complete. The driver may busy-wait.
    pub(super) fn wait(&self) -> Result<(), ClError> {
        let Handle { api, raw, .. } = &self.0;
        // SAFETY: the list holds one live event.
        unsafe { call!(api, clWaitForEvents(1, raw)) }
    }

    /// Returns the execution time of a command on a queue with profiling enabled.
    pub fn query_nanoseconds(&self) -> Result<u64, ClError> {
        // NVIDIA's driver can report the completion of a later command before that of this one.
        self.wait()?;
        let Handle { api, raw, .. } = self.0;
        // SAFETY: the handle is a live event.
        let time = |key| unsafe { info!(api, clGetEventProfilingInfo(raw, key)) };
        let (start, end) = (time(CL_PROFILING_COMMAND_START)?, time(CL_PROFILING_COMMAND_END)?);
        Ok(end.to_integer().saturating_sub(start.to_integer()))
    }
}

//! The device buffers of a DAG, light cache or scratchpad, which may exceed the maximum buffer
//! size.

use std::ops::Range;

use super::driver::{ClBuffer, ClContext, ClKernel, ClQueue};
use crate::cl_error::ClError;

/// The index of a kernel's first dataset argument.
const FIRST_ARGUMENT: u32 = 11;

pub(super) struct DatasetBuffers {
    buffers: Vec<ClBuffer>,
    buffer_bytes: u64,
    pub capacity: u64,
}

impl DatasetBuffers {
    /// Allocates `capacity` bytes in `count` buffers of at most `buffer_bytes`, which must suffice.
    pub fn new(
        context: &ClContext,
        count: usize,
        buffer_bytes: u64,
        capacity: u64,
    ) -> Result<Self, ClError> {
        // An unused kernel argument must still be a valid buffer.
        let length = |n| capacity.saturating_sub(n * buffer_bytes).clamp(16, buffer_bytes);
        let buffers = (0..count as u64).map(|n| context.create_buffer(length(n)));
        Ok(Self { buffers: buffers.collect::<Result<_, _>>()?, buffer_bytes, capacity })
    }

    /// Sets the buffers as the dataset arguments of `kernel`.
    pub fn bind(&self, kernel: &mut ClKernel) -> Result<(), ClError> {
        let mut arguments = (FIRST_ARGUMENT..).zip(&self.buffers);
        arguments.try_for_each(|(argument, buffer)| kernel.set_buffer(argument, buffer))
    }

    /// Reverses [`Self::bind`], so that `kernel` no longer keeps the buffers allocated.
    pub fn unbind_from(&self, kernel: &mut ClKernel) {
        (FIRST_ARGUMENT..).take(self.buffers.len()).for_each(|index| kernel.release_buffer(index));
    }

    /// Returns whether a kernel holds a reference to any of the buffers.
    #[cfg(test)]
    pub fn is_bound(&self) -> bool {
        self.buffers.iter().any(|buffer| buffer.count_references() > 1)
    }

    /// Splits the range `bytes` by buffer. Yields each buffer, its start offset, and its subrange.
    pub fn split_range(
        &self,
        bytes: Range<u64>,
    ) -> impl Iterator<Item = (&ClBuffer, u64, Range<u64>)> {
        let subrange = move |(buffer, start): (_, u64)| {
            (buffer, start, bytes.start.max(start)..bytes.end.min(start + self.buffer_bytes))
        };
        let starts = (0..).map(|n| n * self.buffer_bytes);
        self.buffers
            .iter()
            .zip(starts)
            .map(subrange)
            .filter(|(_, _, subrange)| !subrange.is_empty())
    }

    /// Copies `range` of `source` to the same offsets in the buffers.
    pub fn write(
        &self,
        queue: &ClQueue,
        source: &[u8],
        range: Range<usize>,
    ) -> Result<(), ClError> {
        self.split_range(range.start as u64..range.end as u64).try_for_each(
            |(buffer, start, subrange)| {
                let bytes = &source[subrange.start as usize..subrange.end as usize];
                queue.write(buffer, (subrange.start - start) as usize, bytes)
            },
        )
    }
}

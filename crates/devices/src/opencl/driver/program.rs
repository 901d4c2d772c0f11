//! Programs and their kernels.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use opencl_sys::*;

use super::api::{Handle, InfoValue, LOADED};
use super::buffer::ClBuffer;
use super::context::{ClContext, DeviceId};
use crate::cl_error::ClError;

/// A program for its context's one device.
pub struct ClProgram {
    handle: Handle,
    device: DeviceId,
}

// SAFETY: every call on a program is thread-safe.
unsafe impl Sync for ClProgram {}

impl ClContext {
    pub fn create_program_from_source(&self, source: &str) -> Result<ClProgram, ClError> {
        let Handle { api, raw, .. } = self.handle;
        let mut text = source.as_ptr().cast();
        // SAFETY: one string is passed with its length, and the driver copies it.
        let raw =
            unsafe { create!(api, clCreateProgramWithSource(raw, 1, &mut text, &source.len())) }?;
        Ok(self.wrap_program(raw))
    }

    pub fn create_program_from_binary(&self, binary: &[u8]) -> Result<ClProgram, ClError> {
        let Handle { api, raw, .. } = self.handle;
        let (device, length, mut bytes) = (self.device.id, binary.len(), binary.as_ptr());
        // SAFETY: one device is passed with one binary and its length, and the driver copies it.
        let raw = unsafe {
            create!(
                api,
                clCreateProgramWithBinary(raw, 1, &device, &length, &mut bytes, null_mut())
            )
        }?;
        Ok(self.wrap_program(raw))
    }

    fn wrap_program(&self, raw: cl_program) -> ClProgram {
        let api = self.handle.api;
        ClProgram {
            handle: Handle { api, raw, release: api.clReleaseProgram },
            device: self.device,
        }
    }
}

impl ClProgram {
    pub fn build(&self, options: &CStr) -> Result<(), ClError> {
        let Handle { api, raw, .. } = self.handle;
        // SAFETY: the list holds one device. With no callback, the build ends within the call.
        unsafe {
            call!(api, clBuildProgram(raw, 1, &self.device.id, options.as_ptr(), None, null_mut()))
        }
    }

    pub fn query_build_log(&self) -> Result<String, ClError> {
        let Handle { api, raw, .. } = self.handle;
        // SAFETY: the program was made for this device.
        unsafe { info!(api, clGetProgramBuildInfo(raw, self.device.id, CL_PROGRAM_BUILD_LOG)) }
            .map(|log| log.to_text())
    }

    pub fn query_binary(&self) -> Result<Vec<u8>, ClError> {
        let Handle { api, raw, .. } = self.handle;
        // SAFETY: the handle is a live program.
        let size = unsafe { info!(api, clGetProgramInfo(raw, CL_PROGRAM_BINARY_SIZES)) }?;
        let mut binary = vec![0u8; size.to_integer() as usize];
        let mut pointers = [binary.as_mut_ptr()];
        let (size, pointers) = (size_of_val(&pointers), pointers.as_mut_ptr().cast());
        // SAFETY: there is one device, and its buffer has the size that the driver just reported.
        unsafe {
            call!(api, clGetProgramInfo(raw, CL_PROGRAM_BINARIES, size, pointers, null_mut()))
        }?;
        Ok(binary)
    }

    pub fn create_kernel(&self, name: &str) -> Result<ClKernel, ClError> {
        let Handle { api, raw, .. } = self.handle;
        let name = CString::new(name).expect("kernel names are identifiers");
        // SAFETY: the name ends in NUL.
        let raw = unsafe { create!(api, clCreateKernel(raw, name.as_ptr())) }?;
        Ok(ClKernel {
            handle: Handle { api, raw, release: api.clReleaseKernel },
            device: self.device,
            buffers: BTreeMap::new(),
        })
    }
}

/// A kernel with its arguments.
pub struct ClKernel {
    handle: Handle,
    device: DeviceId,
    /// The buffer arguments by index, since `clSetKernelArg` does not retain them. `None` marks one
    /// that was released, for which the driver may hold a dangling handle.
    buffers: BTreeMap<u32, Option<ClBuffer>>,
}

impl ClKernel {
    /// Returns the kernel's maximum work-group size, as the driver reports it.
    pub fn query_max_group_size(&self) -> Result<usize, ClError> {
        let Handle { api, raw, .. } = self.handle;
        let device = self.device.id;
        // SAFETY: the kernel was built for this device.
        unsafe { info!(api, clGetKernelWorkGroupInfo(raw, device, CL_KERNEL_WORK_GROUP_SIZE)) }
            .map(|size| size.to_integer() as usize)
    }

    pub fn set_word(&mut self, index: u32, word: u32) -> Result<(), ClError> {
        self.set_argument(index, &word)
    }

    /// Keeps `buffer` allocated until the argument is replaced or released, or the kernel is dropped.
    pub fn set_buffer(&mut self, index: u32, buffer: &ClBuffer) -> Result<(), ClError> {
        self.set_argument(index, &buffer.as_raw())?;
        self.buffers.insert(index, Some(buffer.clone()));
        Ok(())
    }

    /// Drops the reference to a buffer argument. Launches fail until it is set again.
    pub fn release_buffer(&mut self, index: u32) {
        self.buffers.entry(index).and_modify(|buffer| *buffer = None);
    }

    /// Returns the handle to launch, or an error if a buffer argument has been released.
    pub(super) fn get_launch_handle(&self) -> Result<cl_kernel, ClError> {
        let error =
            ClError { call: "a launch with a released buffer", code: CL_INVALID_KERNEL_ARGS };
        self.buffers.values().all(Option::is_some).then_some(self.handle.raw).ok_or(error)
    }

    fn set_argument<T>(&mut self, index: u32, value: &T) -> Result<(), ClError> {
        let Handle { api, raw, .. } = self.handle;
        let value = std::ptr::from_ref(value).cast();
        // SAFETY: the driver copies the value, and checks the given size against the kernel's
        // parameter.
        unsafe { call!(api, clSetKernelArg(raw, index, size_of::<T>(), value)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opencl::test_support::find_device;

    #[test]
    fn kernel_owns_its_buffers_and_cannot_launch_without_them() {
        let Some(device) = find_device() else { return };
        let context = device.id.create_context().unwrap();
        let source = "__kernel void copy(__global uint *in, __global uint *out) { *out = *in; }";
        let program = context.create_program_from_source(source).unwrap();
        program.build(c"").unwrap();
        let (queue, mut kernel) =
            (context.create_queue(false).unwrap(), program.create_kernel("copy").unwrap());
        let [input, output] = [4; 2].map(|bytes| context.create_buffer(bytes).unwrap());
        queue.write(&input, 0, b"data").unwrap();
        kernel.set_buffer(0, &output).unwrap();
        kernel.set_buffer(0, &input).unwrap();
        kernel.set_buffer(1, &output).unwrap();
        assert_eq!([&input, &output].map(ClBuffer::count_references), [2, 2]);

        drop(input);
        queue.launch(&kernel, 1, 1).unwrap();
        kernel.release_buffer(0);
        let mut copied = [0; 4];
        queue.read(&output, &mut copied).unwrap();
        assert_eq!(&copied, b"data");
        let error = queue.launch(&kernel, 1, 1).err();
        assert_eq!(error.map(|error| error.code), Some(CL_INVALID_KERNEL_ARGS));
        drop(kernel);
        assert_eq!(output.count_references(), 1);
    }
}

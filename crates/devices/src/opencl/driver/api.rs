//! The loader's entry points, the macros that call them, and reference-counted handles.

use std::error::Error;
use std::ffi::c_void;
use std::path::Path;

use libloading::Library;
use opencl_sys::cl_function_types::*;
use opencl_sys::*;

use crate::cl_error::ClError;

/// Calls a function that returns a status.
macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),*)) => {
        ClError::check(stringify!($function), $api.$function.expect(LOADED)($($argument),*))
    };
}

/// Calls a function that returns a pointer, and its status through one more argument.
macro_rules! create {
    ($api:expr, $function:ident($($argument:expr),*)) => {{
        let mut status = 0;
        let pointer = $api.$function.expect(LOADED)($($argument,)* &mut status);
        ClError::check(stringify!($function), status).map(|()| pointer)
    }};
}

/// Calls a `clGet…Info` function twice: for the value's size, and then for its bytes.
macro_rules! info {
    ($api:expr, $function:ident($($argument:expr),*)) => {{
        let mut size = 0;
        call!($api, $function($($argument,)* 0, null_mut(), &mut size)).and_then(|()| {
            let mut bytes = vec![0u8; size];
            call!($api, $function($($argument,)* size, bytes.as_mut_ptr().cast(), null_mut()))?;
            Ok(InfoValue(bytes))
        })
    }};
}

pub(super) const LOADED: &str = "`ClApi::open` found every function";

macro_rules! api {
    ($($function:ident: $type:ty,)*) => {
        /// The loader's entry points.
        #[allow(non_snake_case)]
        pub struct ClApi {
            $(pub(super) $function: $type,)*
        }

        impl ClApi {
            fn find_functions(library: &Library) -> Result<Self, libloading::Error> {
                Ok(Self {
                    // SAFETY: the type is the one that Khronos's header gives for this name.
                    $($function: Some(*unsafe { library.get::<$type>(stringify!($function)) }?
                        .lift_option()
                        .ok_or(libloading::Error::DlSymUnknown)?),)*
                })
            }
        }
    };
}

api! {
    clGetPlatformIDs: clGetPlatformIDs_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clCreateContext: clCreateContext_t,
    clReleaseContext: clReleaseContext_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clCreateProgramWithBinary: clCreateProgramWithBinary_t,
    clBuildProgram: clBuildProgram_t,
    clGetProgramInfo: clGetProgramInfo_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clReleaseProgram: clReleaseProgram_t,
    clCreateKernel: clCreateKernel_t,
    clSetKernelArg: clSetKernelArg_t,
    clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t,
    clReleaseKernel: clReleaseKernel_t,
    clCreateBuffer: clCreateBuffer_t,
    clReleaseMemObject: clReleaseMemObject_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clEnqueueMapBuffer: clEnqueueMapBuffer_t,
    clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clFlush: clFlush_t,
    clFinish: clFinish_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clWaitForEvents: clWaitForEvents_t,
    clGetEventInfo: clGetEventInfo_t,
    clGetEventProfilingInfo: clGetEventProfilingInfo_t,
    clReleaseEvent: clReleaseEvent_t,
}

impl ClApi {
    /// Loads an ICD loader, or a driver's own library. The error is the operating system's message.
    pub fn open(path: &Path) -> Result<&'static Self, String> {
        let describe_error =
            |error: libloading::Error| error.source().unwrap_or(&error).to_string();
        // SAFETY: this runs the library's initialisers; it is the system's or the user's choice.
        let library = unsafe { Library::new(path.as_os_str()) }.map_err(describe_error)?;
        let api = Self::find_functions(&library).map_err(describe_error)?;
        // Drivers leave threads and exit handlers behind, so the library must stay loaded.
        std::mem::forget(library);
        Ok(Box::leak(Box::new(api)))
    }
}

/// The value that a `clGet…Info` function returned.
pub struct InfoValue(pub Vec<u8>);

impl InfoValue {
    /// Decodes an unsigned integer of four or eight bytes. Any other length gives zero.
    pub fn to_integer(&self) -> u64 {
        let bytes = &self.0[..];
        let narrow = bytes.try_into().map_or(0, u32::from_ne_bytes);
        bytes.try_into().map_or(narrow.into(), u64::from_ne_bytes)
    }

    pub fn to_text(&self) -> String {
        let before_nul = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        String::from_utf8_lossy(before_nul).trim().to_owned()
    }
}

/// One reference to an OpenCL object.
pub(super) struct Handle {
    pub api: &'static ClApi,
    pub raw: *mut c_void,
    pub release: Option<unsafe extern "C" fn(*mut c_void) -> cl_int>,
}

// SAFETY: OpenCL's objects may move between threads. Only `clSetKernelArg` may not be called from
// two at once, and a handle is not `Sync`.
unsafe impl Send for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        let Some(release) = self.release else { return };
        // SAFETY: this is our only reference. The driver retains the object for commands that use
        // it.
        let status = unsafe { release(self.raw) };
        if let Err(error) = ClError::check("releasing an object", status) {
            tracing::debug!("{error}");
        }
    }
}

/// The handle of a command queue or a buffer.
pub(super) struct SyncHandle(pub Handle);

// SAFETY: every call on a command queue or a buffer is thread-safe.
unsafe impl Sync for SyncHandle {}

//! OpenCL error codes and their names.

use opencl_sys::cl_int;

/// An OpenCL call that failed, or a command that failed after it was enqueued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{call} failed with {} ({code})", get_error_name(*.code))]
pub struct ClError {
    /// The function's name.
    pub call: &'static str,
    /// The code, which is negative.
    pub code: cl_int,
}

impl ClError {
    pub(crate) fn check(call: &'static str, code: cl_int) -> Result<(), Self> {
        if code == opencl_sys::CL_SUCCESS { Ok(()) } else { Err(Self { call, code }) }
    }

    /// Drivers allocate lazily, so any call that uses a buffer can report an allocation failure.
    pub(crate) fn is_out_of_memory(self) -> bool {
        use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY};
        self.call == "clCreateBuffer"
            || matches!(self.code, CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY)
    }

    /// Whether a launch failed because the work-group size is too large for its kernel.
    pub(crate) fn is_group_too_large(self) -> bool {
        use opencl_sys::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};
        self.call == "clEnqueueNDRangeKernel"
            && matches!(self.code, CL_INVALID_WORK_GROUP_SIZE | CL_OUT_OF_RESOURCES)
    }
}

fn get_error_name(code: cl_int) -> &'static str {
    macro_rules! names {
        ($($name:ident)*) => {
            match code {
                $(opencl_sys::$name => stringify!($name),)*
                _ => "a vendor-specific error",
            }
        };
    }
    names! {
        CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
        CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
        CL_PROFILING_INFO_NOT_AVAILABLE CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_INVALID_VALUE CL_INVALID_DEVICE_TYPE
        CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT CL_INVALID_QUEUE_PROPERTIES
        CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR CL_INVALID_MEM_OBJECT CL_INVALID_BINARY
        CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM CL_INVALID_PROGRAM_EXECUTABLE
        CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_DEFINITION CL_INVALID_KERNEL CL_INVALID_ARG_INDEX
        CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION
        CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET
        CL_INVALID_EVENT_WAIT_LIST CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_BUFFER_SIZE
        CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_PROPERTY CL_PLATFORM_NOT_FOUND_KHR
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_name_the_call_and_the_code() {
        let format_error = |code| ClError::check("clFlush", code).unwrap_err().to_string();
        assert_eq!(format_error(-5), "clFlush failed with CL_OUT_OF_RESOURCES (-5)");
        assert_eq!(format_error(-9999), "clFlush failed with a vendor-specific error (-9999)");
    }
}

//! Platforms, device identifiers and contexts.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl_sys::*;

use super::api::{ClApi, Handle, InfoValue, LOADED};
use crate::cl_error::ClError;

impl ClApi {
    pub fn list_platforms(&'static self) -> Result<Vec<Platform>, ClError> {
        // SAFETY: `query_ids` passes a buffer of `capacity` identifiers.
        let ids = query_ids(|capacity, ids, count| unsafe {
            call!(self, clGetPlatformIDs(capacity, ids, count))
        });
        Ok(ids?.into_iter().map(|id| Platform { api: self, id }).collect())
    }
}

/// Calls a `clGet…IDs` function twice: for the count, and then for the identifiers.
fn query_ids(
    get: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Result<(), ClError>,
) -> Result<Vec<*mut c_void>, ClError> {
    let mut count = 0;
    match get(0, null_mut(), &mut count) {
        Err(ClError { code: CL_PLATFORM_NOT_FOUND_KHR | CL_DEVICE_NOT_FOUND, .. }) => count = 0,
        result => result?,
    }
    let mut ids = vec![null_mut(); count as usize];
    if count > 0 {
        get(count, ids.as_mut_ptr(), null_mut())?;
    }
    Ok(ids)
}

/// One vendor's driver.
#[derive(Clone, Copy)]
pub struct Platform {
    api: &'static ClApi,
    id: cl_platform_id,
}

impl Platform {
    pub fn query_info(self, key: cl_platform_info) -> Result<InfoValue, ClError> {
        // SAFETY: a platform's identifier stays valid while the library is loaded.
        unsafe { info!(self.api, clGetPlatformInfo(self.id, key)) }
    }

    pub fn list_devices(self) -> Result<Vec<DeviceId>, ClError> {
        // SAFETY: `query_ids` passes a buffer of `capacity` identifiers.
        let ids = query_ids(|capacity, ids, count| unsafe {
            call!(self.api, clGetDeviceIDs(self.id, CL_DEVICE_TYPE_ALL, capacity, ids, count))
        });
        Ok(ids?.into_iter().map(|id| DeviceId { platform: self, id }).collect())
    }
}

/// The driver's identifier of a device.
#[derive(Clone, Copy)]
pub struct DeviceId {
    pub platform: Platform,
    pub(super) id: cl_device_id,
}

// SAFETY: the identifiers never change or expire, and the calls that take them are thread-safe.
unsafe impl Send for DeviceId {}

// SAFETY: as for `Send`.
unsafe impl Sync for DeviceId {}

impl DeviceId {
    pub fn query_info(self, key: cl_device_info) -> Result<InfoValue, ClError> {
        // SAFETY: a root device's identifier stays valid while the library is loaded.
        unsafe { info!(self.platform.api, clGetDeviceInfo(self.id, key)) }
    }

    pub fn create_context(self) -> Result<ClContext, ClError> {
        let Platform { api, id: platform } = self.platform;
        let properties = [CL_CONTEXT_PLATFORM, platform as cl_context_properties, 0];
        // SAFETY: `properties` is zero-terminated, and the device list has the stated length of 1.
        let raw = unsafe {
            create!(api, clCreateContext(properties.as_ptr(), 1, &self.id, None, null_mut()))
        }?;
        Ok(ClContext { handle: Handle { api, raw, release: api.clReleaseContext }, device: self })
    }
}

/// The context of one device. The driver retains it for the objects created from it.
pub struct ClContext {
    pub(super) handle: Handle,
    pub(super) device: DeviceId,
}

// SAFETY: every call on a context is thread-safe.
unsafe impl Sync for ClContext {}

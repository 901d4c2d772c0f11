//! The signal mask of the calling thread.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::{mem, ptr};

/// Makes the calling thread's writes return an error or succeed, where a signal would end or stop
/// the process: on a closed pipe, at the file size limit, or in a background job with `tostop`.
pub fn block_write_signals() {
    change_signal_mask(libc::SIG_BLOCK, &[libc::SIGPIPE, libc::SIGXFSZ, libc::SIGTTOU]);
}

pub fn change_signal_mask(operation: c_int, numbers: &[c_int]) {
    // SAFETY: `sigemptyset` initializes `set`, and the old mask is not requested.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for &number in numbers {
            libc::sigaddset(&mut set, number);
        }
        libc::pthread_sigmask(operation, &set, ptr::null_mut());
    }
}

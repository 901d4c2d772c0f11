//! `--cpu-priority`: the scheduling priority of the process.

use std::io;

/// Sets `priority`, from 0 (idle) over 2 (normal) to 5. On Linux it applies to the calling thread
/// and to those that it starts later. A failure is a warning: raising it needs privileges.
pub fn set_priority(priority: u8) {
    if let Err(error) = set_system_priority(priority.into()) {
        tracing::warn!("cannot set --cpu-priority {priority}: {error}");
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn set_system_priority(priority: usize) -> io::Result<()> {
    /// XMRig's nice value for each priority.
    const NICE_VALUES: [libc::c_int; 6] = [19, 5, 0, -5, -10, -15];
    // SAFETY: `setpriority` takes only integers.
    let result = unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, NICE_VALUES[priority]) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(windows)]
#[allow(unsafe_code)]
fn set_system_priority(priority: usize) -> io::Result<()> {
    use std::os::windows::raw::HANDLE;

    /// Idle, below normal, normal, above normal and high. The real-time class would starve drivers.
    const PRIORITY_CLASSES: [u32; 6] = [0x40, 0x4000, 0x20, 0x8000, 0x80, 0x80];
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentProcess() -> HANDLE;
        fn SetPriorityClass(process: HANDLE, priority_class: u32) -> i32;
    }
    // SAFETY: the handle of the current process is always valid.
    let result = unsafe { SetPriorityClass(GetCurrentProcess(), PRIORITY_CLASSES[priority]) };
    if result != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn later_threads_inherit_the_priority() {
        let read_status = || std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        let status = std::thread::spawn(move || {
            set_priority(0);
            std::thread::spawn(read_status).join().unwrap()
        });
        // The nice value is the 17th field after the thread's name.
        let status = status.join().unwrap();
        assert_eq!(status.rsplit_once(") ").unwrap().1.split(' ').nth(16), Some("19"));
    }
}

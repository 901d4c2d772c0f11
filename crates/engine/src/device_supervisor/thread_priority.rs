//! The scheduling priority of CPU mining threads beside GPUs.

/// Raises the nice value of the calling thread, and of the threads that it then starts, so that
/// the GPUs' host threads, the verifiers and the pool connections run first.
///
/// Only Linux has a nice value for each thread. A failure is ignored: it only costs some speed.
pub(super) fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    {
        /// A competing thread gets three quarters of the core. A larger value would let other
        /// processes starve a mining thread while it holds a lock that the supervisor needs.
        const NICE_INCREMENT: i32 = 5;
        rustix::process::nice(NICE_INCREMENT).ok();
    }
}

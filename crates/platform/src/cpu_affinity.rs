//! The logical CPUs that a thread may run on. Only Linux is supported.

use crate::CpuCache;

/// A hardware thread.
pub struct LogicalCpu {
    /// The operating system's index.
    pub index: usize,
    /// Its caches, from the first level to the last. Empty if they are unknown.
    pub caches: Vec<CpuCache>,
}

/// Lists the CPUs in the calling thread's affinity mask. Empty if that is unknown.
pub fn list_allowed_cpus() -> Vec<LogicalCpu> {
    #[cfg(target_os = "linux")]
    if let Ok(mask) = rustix::thread::sched_getaffinity(None) {
        return (0..rustix::thread::CpuSet::MAX_CPU)
            .filter(|&index| mask.is_set(index))
            .map(|index| LogicalCpu { index, caches: crate::cache_topology::read_caches(index) })
            .collect();
    }
    Vec::new()
}

/// Restricts the calling thread, and the threads that it starts, to `cpu_indices` from
/// [`list_allowed_cpus`]. A failure, as for an empty list, is ignored: it only costs some speed.
pub fn set_thread_affinity(cpu_indices: &[usize]) {
    #[cfg(target_os = "linux")]
    {
        let mut mask = rustix::thread::CpuSet::new();
        cpu_indices.iter().for_each(|&index| mask.set(index));
        rustix::thread::sched_setaffinity(None, &mask).ok();
    }
    let _ = cpu_indices;
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn affinity_mask_round_trips() {
        let list_indices = || list_allowed_cpus().iter().map(|cpu| cpu.index).collect::<Vec<_>>();
        let all = list_indices();
        let last = &all[all.len() - 1..];
        set_thread_affinity(last);
        assert_eq!(list_indices(), last);
        set_thread_affinity(&all);
        assert_eq!(list_indices(), all);
    }
}

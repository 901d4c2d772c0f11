//! Limits that make an allocation fail although physical memory is free.

/// Returns the bytes that this process can still map under its address-space limit (`ulimit -v`),
/// its data limit (`ulimit -d`) and strict overcommit accounting. `None` if none of them applies.
pub fn get_allocatable_bytes() -> Option<u64> {
    cfg_select! {
        target_os = "linux" => {
            use rustix::process::{Resource, getrlimit};

            let read = |path| std::fs::read_to_string(path).unwrap_or_default();
            compute_allocatable_bytes(
                [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current),
                &read("/proc/self/status"),
                (read("/proc/sys/vm/overcommit_memory").trim() == "2")
                    .then(|| read("/proc/meminfo"))
                    .as_deref(),
            )
        }
        _ => None,
    }
}

/// `strict_meminfo` is the text of `/proc/meminfo` if overcommit accounting is strict.
#[cfg(target_os = "linux")]
fn compute_allocatable_bytes(
    [address_space_limit, data_limit]: [Option<u64>; 2],
    process_status: &str,
    strict_meminfo: Option<&str>,
) -> Option<u64> {
    let parse_bytes = |text: &str, key: &str| {
        let value = text.lines().find_map(|line| line.strip_prefix(key))?;
        Some(value.split_whitespace().next()?.parse::<u64>().ok()? << 10)
    };
    let meminfo = strict_meminfo.unwrap_or_default();
    [
        (address_space_limit, parse_bytes(process_status, "VmSize:")),
        (data_limit, parse_bytes(process_status, "VmData:")),
        (parse_bytes(meminfo, "CommitLimit:"), parse_bytes(meminfo, "Committed_AS:")),
    ]
    .into_iter()
    .filter_map(|(limit, used)| Some(limit?.saturating_sub(used.unwrap_or(0))))
    .min()
}

/// Under an address-space limit, makes all threads share one glibc arena. Each further arena
/// reserves 64 MiB when its thread starts, which would take the space budgeted for datasets.
/// Call it before the first thread is started.
#[allow(unsafe_code)]
pub fn restrict_allocator_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if rustix::process::getrlimit(rustix::process::Resource::As).current.is_some() {
        // SAFETY: `mallopt` takes the allocator's lock, and has no preconditions.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn tightest_limit_determines_allocatable_bytes() {
        let status = "VmPeak:\t 9000 kB\nVmSize:\t 100 kB\nVmData:\t 40 kB\n";
        let meminfo = "CommitLimit:  500 kB\nCommitted_AS:  470 kB\n";
        let compute_kib = |limits_kib: [Option<u64>; 2], meminfo| {
            let limits = limits_kib.map(|limit| limit.map(|kib| kib << 10));
            compute_allocatable_bytes(limits, status, meminfo).map(|bytes| bytes >> 10)
        };
        assert_eq!(compute_kib([None, None], None), None);
        assert_eq!(compute_kib([Some(300), None], None), Some(200));
        assert_eq!(compute_kib([Some(300), Some(100)], None), Some(60));
        assert_eq!(compute_kib([Some(300), Some(100)], Some(meminfo)), Some(30));
        assert_eq!(compute_kib([Some(99), None], None), Some(0));
    }
}

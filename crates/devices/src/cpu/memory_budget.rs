//! The memory that CPU mining may allocate.

use sysinfo::System;

/// The most address space that is left for thread stacks and for share verification, which holds a
/// second light cache after a seed change.
const MAX_HEADROOM_BYTES: u64 = 384 << 20;

/// Returns `reserved_bytes` of huge pages plus three quarters of the available memory or of the
/// cgroup's limit, reduced to what the process's resource limits still let it map.
pub(super) fn read_usable_bytes(reserved_bytes: u64) -> u64 {
    let available_bytes = System::new().map_or(u64::MAX, |mut system| {
        system.refresh_memory();
        let cgroup_bytes = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        system.available_memory().min(cgroup_bytes) / 4 * 3
    });
    let allocatable_bytes = platform::get_allocatable_bytes().unwrap_or(u64::MAX);
    let headroom_bytes = MAX_HEADROOM_BYTES.min(allocatable_bytes / 4);
    available_bytes.saturating_add(reserved_bytes).min(allocatable_bytes - headroom_bytes)
}

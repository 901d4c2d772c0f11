//! Operating-system services for mining: CPU topology and affinity, huge pages, memory limits, and
//! memory for generated code.

mod cache_topology;
mod cpu_affinity;
#[cfg(target_arch = "x86_64")]
mod executable_memory;
mod huge_pages;
mod memory_limits;

pub use cache_topology::{CpuCache, read_last_level_cache_bytes};
pub use cpu_affinity::{LogicalCpu, list_allowed_cpus, set_thread_affinity};
#[cfg(target_arch = "x86_64")]
pub use executable_memory::ExecutableMemory;
pub use huge_pages::{HUGE_PAGE_BYTES, Pages, map_lazily, read_free_reserved_bytes};
pub use memory_limits::{get_allocatable_bytes, restrict_allocator_arenas};

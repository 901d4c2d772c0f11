//! Plans the mode, thread count, interleaving and CPU affinity of an algorithm with a CPU dataset.

use adit_core::{Algorithm, CpuDatasetSizes, Level};
use platform::LogicalCpu;
use tracing::{info, warn};

use super::affinity::{CacheFootprint, rank_cpus};
use crate::error::DeviceError;

/// More interleaved lanes have never raised the hashrate.
const MAX_LANE_COUNT: u64 = 4;

/// Whether an algorithm with a CPU dataset, such as RandomX, uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CpuDatasetMode {
    /// Reads the precomputed dataset.
    Fast,
    /// Computes dataset items from the light cache.
    Light,
}

/// The machine's resources and the user's settings.
pub(crate) struct CpuResources {
    pub mode: Option<CpuDatasetMode>,
    /// The value of `--threads`, or else the available parallelism.
    pub thread_count: usize,
    pub is_thread_count_fixed: bool,
    /// The logical CPUs that `thread_count` leaves to Adit's other threads.
    pub reserved_cpu_count: usize,
    pub cpus: Vec<LogicalCpu>,
    /// The total size of the last-level caches, if known.
    pub cache_bytes: Option<u64>,
    pub usable_bytes: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct DatasetPlan {
    pub mode: CpuDatasetMode,
    /// At least one.
    pub thread_count: usize,
    /// The maximum number of hashes that a thread interleaves in fast mode, a power of two.
    pub lane_count: usize,
    /// The indices of the logical CPUs, in order of preference.
    pub cpus: Vec<usize>,
    pub is_pinned: bool,
}

impl CpuResources {
    pub fn create_plan(
        &self,
        algorithm: Algorithm,
        sizes: CpuDatasetSizes,
    ) -> Result<DatasetPlan, DeviceError> {
        let (scratch_bytes, usable_bytes) = (
            algorithm.solver().get_cpu_memory(Level::SCALAR).scratch_bytes as u64,
            self.usable_bytes,
        );
        let l2_bytes = sizes.l2_bytes as u64;
        let footprint = CacheFootprint { l2_bytes, last_level_bytes: scratch_bytes };
        let (cpus, cached_thread_count) = rank_cpus(&self.cpus, footprint);
        let (requested_thread_count, mut thread_count) = (self.thread_count, self.thread_count);
        if !self.is_thread_count_fixed
            && !cpus.is_empty()
            && cached_thread_count < requested_thread_count
        {
            thread_count = cached_thread_count;
            info!(
                "cpu: {thread_count} of {requested_thread_count} threads fit the cache for \
                 {algorithm}; --threads sets more"
            );
        }
        let cached_lane_count = self.cache_bytes.unwrap_or(0) / thread_count as u64 / scratch_bytes;
        let lane_count = 1 << cached_lane_count.clamp(1, MAX_LANE_COUNT).ilog2();

        let light_mode_bytes = sizes.light_cache_bytes as u64 + thread_count as u64 * scratch_bytes;
        let fast_mode_bytes = (sizes.dataset_bytes + sizes.light_cache_bytes) as u64
            + (thread_count * lane_count) as u64 * scratch_bytes;
        let mode = match self.mode {
            Some(mode) => mode,
            None if fast_mode_bytes <= usable_bytes => CpuDatasetMode::Fast,
            None if light_mode_bytes <= usable_bytes => {
                warn!(
                    "cpu: {algorithm} runs in light mode, at about a tenth of the speed: fast mode needs \
                     {} MiB of memory, and can have only {} MiB",
                    fast_mode_bytes.div_ceil(1 << 20),
                    usable_bytes >> 20,
                );
                CpuDatasetMode::Light
            }
            None => {
                return Err(DeviceError::TooLittleMemory {
                    needed: light_mode_bytes,
                    usable: usable_bytes,
                });
            }
        };
        // Threads are pinned only if Adit uses every CPU: it cannot know which ones other processes
        // leave free.
        let is_pinned = requested_thread_count + self.reserved_cpu_count == cpus.len();
        Ok(DatasetPlan { mode, thread_count, lane_count, cpus, is_pinned })
    }
}

#[cfg(test)]
mod tests {
    use platform::CpuCache;

    use super::*;

    /// Describes eight logical CPUs that share one cache.
    fn create_resources(cache_mib: u64, memory_mib: u64) -> CpuResources {
        let cache = CpuCache { level: 3, shared_cpu_list: "0-7".into(), bytes: cache_mib << 20 };
        CpuResources {
            mode: None,
            thread_count: 8,
            is_thread_count_fixed: false,
            reserved_cpu_count: 0,
            cache_bytes: Some(cache.bytes),
            cpus: (0..8).map(|index| LogicalCpu { index, caches: vec![cache.clone()] }).collect(),
            usable_bytes: memory_mib << 20,
        }
    }

    fn create_plan(resources: CpuResources) -> Result<DatasetPlan, DeviceError> {
        let algorithm = registry::find_algorithm("rx/0").unwrap();
        resources.create_plan(
            algorithm,
            algorithm.solver().get_cpu_memory(Level::SCALAR).dataset.unwrap(),
        )
    }

    #[test]
    fn available_memory_selects_the_mode_unless_it_is_explicit() {
        let mode = |memory_mib, mode| {
            create_plan(CpuResources { mode, ..create_resources(16, memory_mib) }).map(|p| p.mode)
        };
        assert_eq!(mode(2080 + 256 + 16, None).unwrap(), CpuDatasetMode::Fast);
        assert_eq!(mode(2080 + 256 + 15, None).unwrap(), CpuDatasetMode::Light);
        assert!(matches!(mode(256 + 15, None), Err(DeviceError::TooLittleMemory { .. })));
        assert_eq!(mode(9999, Some(CpuDatasetMode::Light)).unwrap(), CpuDatasetMode::Light);
        assert_eq!(mode(2000, Some(CpuDatasetMode::Fast)).unwrap(), CpuDatasetMode::Fast);
    }

    #[test]
    fn cache_size_determines_thread_count_before_lane_count() {
        let get_layout = |resources| {
            create_plan(resources).map(|p| (p.thread_count, p.lane_count, p.is_pinned)).unwrap()
        };
        let layouts =
            [6, 16, 48, 512].map(|cache_mib| get_layout(create_resources(cache_mib, 9999)));
        assert_eq!(layouts, [(3, 1, true), (8, 1, true), (8, 2, true), (8, 4, true)]);
        let with_thread_count = |thread_count| CpuResources {
            thread_count,
            is_thread_count_fixed: true,
            ..create_resources(8, 9999)
        };
        let layouts = [2, 8, 9].map(|thread_count| get_layout(with_thread_count(thread_count)));
        assert_eq!(layouts, [(2, 2, false), (8, 1, true), (9, 1, false)]);
        let beside_gpus =
            CpuResources { thread_count: 7, reserved_cpu_count: 1, ..create_resources(16, 9999) };
        assert_eq!(get_layout(beside_gpus), (7, 1, true));
        let unknown =
            CpuResources { cpus: Vec::new(), cache_bytes: None, ..create_resources(0, 9999) };
        assert_eq!(get_layout(unknown), (8, 1, false));
    }
}

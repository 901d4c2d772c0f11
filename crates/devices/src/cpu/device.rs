//! The CPU, with all its threads, as one device.

use std::num::NonZero;
use std::time::Duration;

use adit_core::{Algorithm, Context, CpuDatasetSizes, Digest, Level};
use sysinfo::{CpuRefreshKind, RefreshKind, System};
use tracing::{info, warn};

use super::dataset_plan::{CpuDatasetMode, CpuResources};
use super::dataset_worker::DatasetWorkerSet;
use super::memory_budget::read_usable_bytes;
use super::thread_layout::{LayoutConstraints, LayoutSelector, ThreadLayout};
use super::threads::CpuThreads;
use super::worker::CpuWorkerSet;
use crate::device::PhysicalDevice;
use crate::error::DeviceError;
use crate::worker::Worker;
use crate::worker_config::WorkerConfig;
use crate::{benchmark, known_answer};

/// The measurement time of one thread layout, after a batch that faults its pages in.
const LAYOUT_MEASUREMENT_DURATION: Duration = Duration::from_millis(200);

/// The CPU.
pub struct Cpu {
    name: String,
    /// For a worker whose configuration has none.
    threads: CpuThreads,
    is_supported: fn(Algorithm) -> bool,
    /// The total size of the last-level caches, if known.
    cache_bytes: Option<u64>,
    /// The permitted instruction set levels, fastest first.
    levels: Vec<Level>,
    dataset_mode: Option<CpuDatasetMode>,
    layout_selector: LayoutSelector,
}

impl Cpu {
    /// `thread_count` defaults to every logical CPU that raises the hashrate, and `level` to the
    /// fastest.
    pub fn new(thread_count: Option<NonZero<usize>>, level: Option<Level>) -> Self {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let first_cpu = system.as_ref().ok().and_then(|system| system.cpus().first());
        Self {
            name: first_cpu.map_or("CPU", |cpu| cpu.brand().trim()).to_owned(),
            threads: CpuThreads { count: thread_count, ..CpuThreads::default() },
            is_supported: |_| true,
            cache_bytes: platform::read_last_level_cache_bytes(),
            levels: level
                .map_or_else(|| Level::detect_available().into_iter().rev().collect(), |l| vec![l]),
            dataset_mode: None,
            layout_selector: LayoutSelector::default(),
        }
    }

    /// Sets whether a CPU dataset is used. With `None`, the available memory decides.
    pub fn with_dataset_mode(self, dataset_mode: Option<CpuDatasetMode>) -> Self {
        Self { dataset_mode, ..self }
    }

    /// Replaces the thread count of [`Self::new`], and sets the affinity.
    pub fn with_threads(self, threads: CpuThreads) -> Self {
        Self { threads, ..self }
    }

    /// Sets what [`PhysicalDevice::supports`] returns. By default that is true for every algorithm.
    pub fn with_algorithm_filter(self, is_supported: fn(Algorithm) -> bool) -> Self {
        Self { is_supported, ..self }
    }

    /// Returns the thread count that is used where memory and cache allow.
    pub fn thread_count(&self) -> usize {
        self.threads.compute_max_count()
    }

    /// Returns the fastest level whose scratch memory fits in `usable_bytes`, and the number of
    /// threads that fit at that level.
    fn select_level(
        &self,
        algorithm: Algorithm,
        usable_bytes: u64,
    ) -> Result<(Level, usize), DeviceError> {
        let mut required_bytes = 0;
        for &level in &self.levels {
            required_bytes = algorithm.solver().get_cpu_memory(level).scratch_bytes as u64;
            if required_bytes <= usable_bytes {
                return Ok((level, (usable_bytes / required_bytes.max(1)) as usize));
            }
        }
        Err(DeviceError::TooLittleMemory { needed: required_bytes, usable: usable_bytes })
    }

    /// Returns the thread count and interleaving for `algorithm`, measured if the cache is too small for
    /// the default. At most `max_thread_count` threads and `usable_bytes` of scratch are used.
    fn choose_layout(
        &self,
        algorithm: Algorithm,
        level: Level,
        max_thread_count: usize,
        is_thread_count_fixed: bool,
        usable_bytes: u64,
    ) -> Result<ThreadLayout, DeviceError> {
        let constraints = LayoutConstraints {
            max_thread_count,
            is_thread_count_fixed,
            is_cache_bound: algorithm.solver().get_cpu_memory(level).is_cache_bound,
            lane_bytes: algorithm.solver().get_cpu_memory(level).scratch_bytes as u64,
            cache_bytes: self.cache_bytes,
            usable_bytes,
        };
        self.layout_selector.select_layout(algorithm, level, constraints, |layout| {
            let mut workers = CpuWorkerSet::new(algorithm, level, layout)?;
            let context = algorithm.create_test_context()?;
            benchmark::measure_hashrate(
                &mut workers,
                algorithm,
                &context,
                LAYOUT_MEASUREMENT_DURATION,
            )
        })
    }

    fn create_dataset_worker(
        &self,
        algorithm: Algorithm,
        sizes: CpuDatasetSizes,
        threads: &CpuThreads,
    ) -> Result<DatasetWorkerSet, DeviceError> {
        let is_default_count = threads.count.is_none() && threads.affinity.is_empty();
        let resources = CpuResources {
            mode: self.dataset_mode,
            thread_count: threads.compute_max_count(),
            is_thread_count_fixed: threads.count.is_some(),
            reserved_cpu_count: if is_default_count { threads.reserved_cpu_count } else { 0 },
            cpus: platform::list_allowed_cpus(),
            cache_bytes: self.cache_bytes,
            usable_bytes: read_usable_bytes(platform::read_free_reserved_bytes()),
        };
        let level = self.levels.first().copied().unwrap_or(Level::SCALAR);
        DatasetWorkerSet::new(algorithm, sizes, level, resources.create_plan(algorithm, sizes)?)
    }

    fn create_worker_set(
        &self,
        algorithm: Algorithm,
        threads: &CpuThreads,
    ) -> Result<Box<dyn Worker>, DeviceError> {
        if let Some(sizes) = algorithm.solver().get_cpu_memory(Level::SCALAR).dataset {
            return Ok(Box::new(self.create_dataset_worker(algorithm, sizes, threads)?));
        }
        let usable_bytes = read_usable_bytes(0);
        let (level, fitting_thread_count) = self.select_level(algorithm, usable_bytes)?;
        let requested_thread_count = threads.compute_max_count();
        let max_thread_count = fitting_thread_count.min(requested_thread_count);
        if max_thread_count < requested_thread_count {
            warn!(
                "cpu: memory allows only {max_thread_count} of {requested_thread_count} threads \
                 for {algorithm}"
            );
        }
        let layout = self.choose_layout(
            algorithm,
            level,
            max_thread_count,
            threads.count.is_some(),
            usable_bytes,
        )?;
        let thread_count = layout.thread_count;
        if thread_count < max_thread_count {
            info!(
                "cpu: {thread_count} of {requested_thread_count} threads measured fastest for \
                 {algorithm}; --threads sets more"
            );
        }
        let mut workers = CpuWorkerSet::new(algorithm, level, layout)?;
        let tested_worker = &mut workers.0[0];
        known_answer::check_mining_code(
            algorithm,
            tested_worker.hasher.granularity() as usize,
            |search| tested_worker.search_nonces(search),
        )?;
        info!("cpu: ready for {algorithm}: {}, threads: {thread_count}", level.name());
        Ok(Box::new(workers))
    }
}

impl PhysicalDevice for Cpu {
    fn label(&self) -> &str {
        "cpu"
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn supports(&self, algorithm: Algorithm) -> bool {
        (self.is_supported)(algorithm)
    }

    fn create_worker(
        &self,
        algorithm: Algorithm,
        config: &WorkerConfig,
    ) -> Result<Box<dyn Worker>, DeviceError> {
        let threads = config.cpu_threads.as_ref().unwrap_or(&self.threads);
        threads.create_with_affinity(|| self.create_worker_set(algorithm, threads))
    }

    fn compute_digests(
        &self,
        algorithm: Algorithm,
        inputs: &[(Vec<u8>, Context)],
    ) -> Result<Vec<Digest>, DeviceError> {
        let (level, _) = self.select_level(algorithm, read_usable_bytes(0))?;
        let mut hasher = algorithm.solver().create_cpu_hasher(level, 0)?;
        let digest = |(header, context): &(Vec<u8>, Context)| {
            hasher.set_context(context);
            Ok(hasher.compute_solution(header)?.digest)
        };
        inputs.iter().map(digest).collect()
    }
}

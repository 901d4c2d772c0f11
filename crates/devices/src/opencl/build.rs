//! Builds the kernels of a program, or loads them from the kernel cache.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::CStr;
use std::num::NonZero;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{io, iter, thread};

use codegen::{Kernel, KernelDialect};
use tracing::{debug, warn};

use super::build_process::BuildProcess;
use super::device::OpenClDevice;
use super::device_info::DeviceType;
use super::driver::{ClContext, ClProgram};
use super::hopper_target::{needs_retargeting, retarget_binary};
use super::kernel_cache::CacheEntry;
use crate::error::DeviceError;

/// Each subprocess creates a context, which occupies device memory even without buffers.
const MAX_BUILD_PROCESS_COUNT: usize = 4;
/// A shorter kernel compiles in less time than a subprocess takes to start.
const MIN_SUBPROCESS_SOURCE_BYTES: usize = 150_000;

/// Shared by all devices: drivers serialise builds, so one device may wait for those of another.
static COMPILER_STEP_COUNT: AtomicU64 = AtomicU64::new(0);

impl OpenClDevice {
    /// Returns how many compilations have completed while any device of this process was prepared.
    /// Cache hits and the kernels of later heights do not count, since they recur indefinitely.
    pub(crate) fn count_compiler_steps() -> u64 {
        COMPILER_STEP_COUNT.load(Ordering::Relaxed)
    }
}

fn record_compiler_step() {
    COMPILER_STEP_COUNT.fetch_add(1, Ordering::Relaxed);
}

/// The inputs of one kernel's build: its source, and its binary if that is cached.
pub(super) struct KernelBuild<'a> {
    label: &'a str,
    kernel: &'a Kernel,
    flags: &'static CStr,
    cache_entry: Option<CacheEntry<'a>>,
    side_builder: Option<&'a BuildProcess>,
    pub cached_binary: Option<Vec<u8>>,
}

impl<'a> KernelBuild<'a> {
    pub fn new(
        device: &'a OpenClDevice,
        kernel_dialect: KernelDialect,
        kernel: &'a Kernel,
    ) -> Self {
        let flags = get_build_flags(kernel_dialect);
        let directory = device.settings.cache_directory.as_ref();
        let cache_entry = directory
            .map(|directory| CacheEntry::new(directory, &device.info, flags, &kernel.source));
        let cached_binary = cache_entry.as_ref().and_then(CacheEntry::load);
        let side_builder = device
            .settings
            .build_process
            .as_ref()
            .filter(|_| kernel_dialect != KernelDialect::Portable);
        Self { label: &device.label, kernel, flags, cache_entry, side_builder, cached_binary }
    }

    /// Builds or loads the kernel. Only a compilation error is a [`DeviceError::Build`].
    pub fn build(&self, context: &ClContext) -> Result<ClProgram, DeviceError> {
        let Self { label, kernel: Kernel { name, source, .. }, .. } = self;
        if let Some(binary) = &self.cached_binary {
            debug!("{label}: kernel {name} came from the cache");
            return self.load(context, binary);
        }
        build_from_source(context, label, name, source, self.flags)
    }

    /// Builds the kernel in a subprocess, and in this process if that fails.
    fn build_in_subprocess(&self, context: &ClContext) -> Result<ClProgram, DeviceError> {
        let Self { label, kernel: Kernel { name, source, .. }, .. } = self;
        if let Some(builder) = self.side_builder {
            let binary = builder.build_binary(label, source);
            match binary.and_then(|binary| self.load(context, &binary).map_err(io::Error::other)) {
                Ok(program) => return Ok(program),
                Err(error) => debug!("{label}: the build subprocess failed for {name}: {error}"),
            }
            record_compiler_step();
        }
        self.build(context)
    }

    fn load(&self, context: &ClContext, binary: &[u8]) -> Result<ClProgram, DeviceError> {
        let program = context.create_program_from_binary(binary)?;
        program.build(self.flags)?;
        Ok(program)
    }
}

pub(super) fn get_build_flags(kernel_dialect: KernelDialect) -> &'static CStr {
    match kernel_dialect {
        KernelDialect::Portable => c"-cl-std=CL1.2",
        // This flag adds register and spill counts to the log, and makes other drivers reject the
        // PTX.
        KernelDialect::Nvidia { .. } => c"-cl-std=CL1.2 -cl-nv-verbose",
    }
}

/// Builds the kernel `name` for the device `label`, without the cache.
pub(super) fn build_from_source(
    context: &ClContext,
    label: &str,
    name: &str,
    source: &str,
    flags: &CStr,
) -> Result<ClProgram, DeviceError> {
    let build = |program: ClProgram| {
        let result = program.build(flags);
        let log = program.query_build_log().unwrap_or_else(|error| error.to_string());
        if let Err(error) = result {
            return Err(DeviceError::Build { kernel: name.to_owned(), error, log });
        }
        debug!("{label}: built kernel {name}\n{log}");
        Ok(program)
    };
    let program = build(context.create_program_from_source(source)?)?;
    if !needs_retargeting(source) {
        return Ok(program);
    }
    build(context.create_program_from_binary(&retarget_binary(&program.query_binary()?))?)
}

/// Builds all kernels, the longest first, and for a GPU in parallel. CPU drivers have a single
/// compiler for each context.
pub(super) fn build_all(
    kernel_builds: &[KernelBuild],
    context: &ClContext,
    kind: DeviceType,
) -> Result<Vec<Arc<ClProgram>>, DeviceError> {
    let results: Vec<_> = kernel_builds.iter().map(|_| OnceLock::new()).collect();
    let core_count = thread::available_parallelism().map_or(1, NonZero::get);
    let thread_count = match kind {
        DeviceType::Cpu => 1,
        // Threads that wait for NVIDIA's compiler lock slow the compiler down.
        _ if kernel_builds.iter().any(|kernel_build| kernel_build.side_builder.is_some()) => {
            core_count.min(MAX_BUILD_PROCESS_COUNT + 1)
        }
        _ => core_count.min(kernel_builds.len()),
    };
    let get_uncached_source_bytes = |index: usize| {
        kernel_builds[index]
            .cached_binary
            .is_none()
            .then(|| kernel_builds[index].kernel.source.len())
    };
    let mut order: Vec<usize> = (0..kernel_builds.len()).collect();
    order.sort_by_key(|&index| Reverse(get_uncached_source_bytes(index)));
    // At least one kernel is left for this process.
    let uncached_count = order.iter().filter_map(|&index| get_uncached_source_bytes(index)).count();
    let max_subprocess_count =
        thread_count.min(uncached_count).saturating_sub(1).min(MAX_BUILD_PROCESS_COUNT);
    let next = AtomicUsize::new(0);
    let build_remaining = || {
        let positions = iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for (position, &index) in
            positions.map_while(|position| Some((position, order.get(position)?)))
        {
            let uses_subprocess = position < max_subprocess_count
                && get_uncached_source_bytes(index) > Some(MIN_SUBPROCESS_SOURCE_BYTES);
            let build =
                if uses_subprocess { KernelBuild::build_in_subprocess } else { KernelBuild::build };
            if results[index].get_or_init(|| build(&kernel_builds[index], context)).is_err() {
                next.store(kernel_builds.len(), Ordering::Relaxed);
            }
            if get_uncached_source_bytes(index).is_some() {
                record_compiler_step();
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread_count {
            thread::Builder::new()
                .spawn_scoped(scope, build_remaining)
                .map_err(DeviceError::Thread)?;
        }
        build_remaining();
        Ok::<_, DeviceError>(())
    })?;
    // A result is missing only after another build has failed.
    results
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .map(|result| result.map(Arc::new))
        .collect()
}

/// An in-memory cache of binaries by source, which keeps the tuner's candidates out of the on-disk
/// cache.
#[derive(Default)]
pub(super) struct BinaryCache(RefCell<HashMap<String, Vec<u8>>>);

impl BinaryCache {
    pub fn get(&self, kernel: &Kernel) -> Option<Vec<u8>> {
        self.0.borrow().get(&kernel.source).cloned()
    }

    /// Stores the programs that were built from source. A failure only causes a rebuild.
    pub fn insert_built(&self, kernel_builds: &[KernelBuild], programs: &[Arc<ClProgram>]) {
        let built_from_source = kernel_builds
            .iter()
            .zip(programs)
            .filter(|(kernel_build, _)| kernel_build.cached_binary.is_none());
        let binaries = built_from_source.filter_map(|(kernel_build, program)| {
            Some((kernel_build.kernel.source.clone(), program.query_binary().ok()?))
        });
        self.0.borrow_mut().extend(binaries);
    }
}

/// Writes the programs that were built from source to the on-disk cache. A failure only slows the
/// next start.
pub(super) fn store_binaries(kernel_builds: &[KernelBuild], programs: &[Arc<ClProgram>]) {
    for (KernelBuild { label, cache_entry, cached_binary, .. }, program) in
        kernel_builds.iter().zip(programs)
    {
        let (Some(cache_entry), None) = (cache_entry, cached_binary) else { continue };
        let binary = program.query_binary().map_err(io::Error::other);
        // PoCL generates the machine code only for this call.
        record_compiler_step();
        if let Err(error) = binary.and_then(|binary| cache_entry.store(&binary)) {
            return warn!("{label}: cannot cache the kernels: {error}");
        }
    }
}

impl OpenClDevice {
    /// Builds `source` in the device's preferred kernel dialect, and returns the driver's binary.
    pub fn build_binary(&self, source: &str) -> Result<Vec<u8>, DeviceError> {
        let (context, flags) =
            (self.id.create_context()?, get_build_flags(self.list_dialects()[0]));
        Ok(build_from_source(&context, &self.label, "from standard input", source, flags)?
            .query_binary()?)
    }
}

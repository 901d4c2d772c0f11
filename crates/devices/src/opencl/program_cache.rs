//! Builds and caches the programs of an algorithm whose kernels depend on the block height.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use adit_core::{Algorithm, get_or_insert_lru};
use codegen::{GeneratedProgram, Kernel, Options};
use tracing::debug;

use super::build::KernelBuild;
use super::device::OpenClDevice;
use super::driver::{ClContext, ClProgram};
use super::generation::generate_program;
use crate::error::DeviceError;

/// The current and the next program, for each of two alternating pools.
const MAX_CACHED_PROGRAM_COUNT: usize = 4;

/// A generated program, and the compiled OpenCL program of each of its kernels.
pub(super) struct BuiltProgram {
    pub program: GeneratedProgram,
    pub binaries: Vec<Arc<ClProgram>>,
}

/// The thread that locks an empty entry builds its program, while other threads wait.
type ProgramEntry = Arc<Mutex<Option<Arc<BuiltProgram>>>>;

/// The recently used programs, which all queues of a device share.
pub(super) struct ProgramCache {
    device: OpenClDevice,
    algorithm: Algorithm,
    options: Options,
    /// The program at `options.height`. Other heights reuse its kernels whose source is identical.
    pub base: Arc<BuiltProgram>,
    recent_programs: Mutex<VecDeque<(u64, ProgramEntry)>>,
}

impl ProgramCache {
    pub fn new(
        device: &OpenClDevice,
        algorithm: Algorithm,
        options: Options,
        base: BuiltProgram,
    ) -> Self {
        let mut device = device.clone();
        // A program period lasts minutes and never recurs, so its kernels are not cached on disk.
        device.settings.cache_directory = None;
        Self { device, algorithm, options, base: Arc::new(base), recent_programs: Mutex::default() }
    }

    /// Returns the first height of the program period of `height`, or `None` if the program does
    /// not depend on the height.
    pub fn get_period_start(&self, height: u64) -> Option<u64> {
        self.algorithm
            .solver()
            .get_program_period()
            .map(|period_length| height - height % period_length)
    }

    /// Returns the program of `height`. A cache miss takes seconds.
    pub fn get_or_build(
        &self,
        context: &ClContext,
        height: u64,
    ) -> Result<Arc<BuiltProgram>, DeviceError> {
        let Some((height, entry)) = self.find_entry(height) else { return Ok(self.base.clone()) };
        let mut entry = entry.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match &*entry {
            Some(built) => built.clone(),
            None => entry.insert(Arc::new(self.build(context, height)?)).clone(),
        })
    }

    /// Whether [`Self::get_or_build`] would return without compiling or waiting for a compilation.
    pub fn is_built(&self, height: u64) -> bool {
        self.find_entry(height).is_none_or(|(_, entry)| entry.try_lock().is_ok_and(|e| e.is_some()))
    }

    /// Returns the first height with the program of `height`, and its cache entry. `None` if that
    /// program is the base.
    fn find_entry(&self, height: u64) -> Option<(u64, ProgramEntry)> {
        let height = self.get_period_start(height).filter(|&first| first != self.options.height)?;
        let mut recent_programs =
            self.recent_programs.lock().unwrap_or_else(PoisonError::into_inner);
        Some((height, get_or_insert_lru(&mut recent_programs, height, MAX_CACHED_PROGRAM_COUNT)))
    }

    fn build(&self, context: &ClContext, height: u64) -> Result<BuiltProgram, DeviceError> {
        let gpu = self.algorithm.require_gpu()?;
        let program = generate_program(gpu, &Options { height, ..self.options.clone() });
        if list_sizes(&program) != list_sizes(&self.base.program) {
            return Err(DeviceError::ProgramSizeMismatch { height });
        }
        let base = self.base.program.kernels.iter().zip(&self.base.binaries);
        let binary = |(kernel, (old, binary)): (&Kernel, (&Kernel, &Arc<ClProgram>))| {
            if kernel.source == old.source {
                return Ok(binary.clone());
            }
            KernelBuild::new(&self.device, self.options.dialect, kernel)
                .build(context)
                .map(Arc::new)
        };
        let binaries = program.kernels.iter().zip(base).map(binary).collect::<Result<_, _>>()?;
        debug!("{}: ready for height {height}", self.device.label);
        Ok(BuiltProgram { program, binaries })
    }
}

/// Returns every property of `program` that buffer and launch sizes depend on.
fn list_sizes(program: &GeneratedProgram) -> impl PartialEq + use<> {
    let get_kernel_sizes = |kernel: &Kernel| {
        (kernel.group_size, kernel.nonces_per_group, kernel.scratch_bytes, kernel.passes)
    };
    (program.state_bytes, program.kernels.iter().map(get_kernel_sizes).collect::<Vec<_>>())
}

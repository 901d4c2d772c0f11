//! The hash (2): fills a scratchpad, runs a chain of programs over it, and computes its
//! fingerprint.

use bytemuck::{bytes_of, cast_slice_mut};
use platform::Pages;

use crate::aes::{
    compute_fingerprint, derive_program_keys, fill_scratchpad, generate_program_bytes,
};
use crate::backend::Backend;
use crate::blake2b::{hash256, hash512};
use crate::dataset::DatasetView;
use crate::error::RandomxError;
use crate::interpreter::{LaneState, interpret_program};
use crate::memory::{LINE_BYTES, Line, allocate_pages};
use crate::parameters::RandomxParameters;
use crate::program::CONFIGURATION_WORDS;
use crate::rounding::RoundingMode;

/// Computes the commitment, which binds `hash` to `input`. RandomX v2 compares it with the target.
pub fn compute_commitment(input: &[u8], hash: &[u8; 32]) -> [u8; 32] {
    hash256(&[input, hash])
}

/// One thread's virtual machines and scratchpads.
pub struct Hasher {
    parameters: &'static RandomxParameters,
    backend: Backend,
    program_keys: [Line; 4],
    program_bytes: Vec<Line>,
    lanes: Vec<LaneState>,
    active_lane_count: usize,
    /// The seed of each lane's next program.
    seeds: Vec<Line>,
    scratchpads: Pages,
    #[cfg(target_arch = "x86_64")]
    compiler: Option<crate::jit::compiler::JitCompiler>,
}

impl Hasher {
    /// Creates a hasher for `lane_count` inputs at a time, each with its own scratchpad. The
    /// latencies of their dataset reads then overlap.
    pub fn new(
        parameters: &'static RandomxParameters,
        backend: Backend,
        lane_count: usize,
    ) -> Result<Self, RandomxError> {
        let lane_count = lane_count.max(1);
        Ok(Self {
            parameters,
            backend,
            program_keys: derive_program_keys(parameters),
            program_bytes: vec![[0; 8]; (CONFIGURATION_WORDS + parameters.program_size) / 8],
            lanes: (0..lane_count).map(|_| LaneState::default()).collect(),
            active_lane_count: lane_count,
            seeds: vec![[0; 8]; lane_count],
            scratchpads: allocate_pages(lane_count * parameters.scratchpad_bytes())?,
            #[cfg(target_arch = "x86_64")]
            compiler: crate::jit::compiler::JitCompiler::new(parameters, backend, lane_count),
        })
    }

    /// The maximum number of inputs that it hashes at a time.
    pub fn lane_count(&self) -> usize {
        self.lanes.len()
    }

    /// Uses only the first `count` lanes. The fastest count depends on the hardware.
    pub fn set_active_lane_count(&mut self, count: usize) {
        self.active_lane_count = count.clamp(1, self.lanes.len());
    }

    /// Whether programs are JIT-compiled. Otherwise they are interpreted, which is many times
    /// slower.
    pub fn uses_jit(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.compiler.is_some();
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Hashes one `input`.
    pub fn hash(&mut self, items: DatasetView, input: &[u8]) -> Result<[u8; 32], RandomxError> {
        let mut result = [0; 32];
        self.hash_each(items, [input], |_, hash| result = hash)?;
        Ok(result)
    }

    /// Calls `on_hash` with each input and its hash, in order. This is faster than repeated calls
    /// of [`Self::hash`], because the pass that ends one hash also fills the scratchpad of the
    /// next.
    pub fn hash_each<I: AsRef<[u8]>>(
        &mut self,
        items: DatasetView,
        inputs: impl IntoIterator<Item = I>,
        mut on_hash: impl FnMut(I, [u8; 32]),
    ) -> Result<(), RandomxError> {
        let mut inputs = inputs.into_iter().fuse();
        let line_count = self.parameters.scratchpad_bytes() / LINE_BYTES;
        let mut active_inputs: Vec<I> = inputs.by_ref().take(self.active_lane_count).collect();
        let scratchpads = cast_slice_mut(&mut self.scratchpads).chunks_mut(line_count);
        for ((input, seed), scratchpad) in
            active_inputs.iter().zip(&mut self.seeds).zip(scratchpads)
        {
            *seed = hash512(input.as_ref());
            fill_scratchpad(self.backend, scratchpad, seed);
        }
        while !active_inputs.is_empty() {
            self.run_chain(items, active_inputs.len())?;
            let scratchpads = cast_slice_mut(&mut self.scratchpads).chunks_mut(line_count);
            let lanes = self.lanes.iter_mut().zip(&mut self.seeds).zip(scratchpads);
            for (input, ((lane, seed), scratchpad)) in
                std::mem::take(&mut active_inputs).into_iter().zip(lanes)
            {
                let generator = inputs.next().map(|next| {
                    *seed = hash512(next.as_ref());
                    active_inputs.push(next);
                    seed
                });
                lane.registers[3] = compute_fingerprint(self.backend, scratchpad, generator);
                on_hash(input, hash256(&[bytes_of(&lane.registers)]));
            }
        }
        Ok(())
    }

    /// Runs the program chain of the first `count` lanes.
    fn run_chain(&mut self, items: DatasetView, count: usize) -> Result<(), RandomxError> {
        for program_index in 0..self.parameters.program_count {
            for (lane, seed) in self.lanes[..count].iter_mut().zip(&mut self.seeds) {
                match program_index {
                    0 => lane.rounding = RoundingMode::Nearest,
                    _ => *seed = hash512(bytes_of(&lane.registers)),
                }
                generate_program_bytes(
                    self.backend,
                    *seed,
                    &self.program_keys,
                    &mut self.program_bytes,
                );
                lane.program.decode(self.parameters, self.program_bytes.as_flattened());
            }
            self.run_programs(items, count)?;
        }
        Ok(())
    }

    fn run_programs(&mut self, items: DatasetView, count: usize) -> Result<(), RandomxError> {
        let (lanes, scratchpads) =
            (&mut self.lanes[..count], cast_slice_mut(&mut self.scratchpads));
        #[cfg(target_arch = "x86_64")]
        if let Some(compiler) = &mut self.compiler
            && let Some(source) = crate::jit::compiler::JitItemSource::new(items)
        {
            return compiler.run(source, lanes, scratchpads);
        }
        let scratchpads = scratchpads.chunks_mut(self.parameters.scratchpad_bytes() / LINE_BYTES);
        for (lane, scratchpad) in lanes.iter_mut().zip(scratchpads) {
            interpret_program(self.parameters, items, lane, scratchpad);
        }
        Ok(())
    }
}

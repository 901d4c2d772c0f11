//! JIT-compiles programs and calls them.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use platform::ExecutableMemory;

use crate::backend::Backend;
use crate::dataset::DatasetView;
use crate::error::RandomxError;
use crate::interpreter::LaneState;
use crate::jit::lane_context::{LaneContext, encode_mxcsr};
use crate::jit::main_loop::LoopEmitter;
use crate::memory::{DATASET_BYTES, LINE_BYTES, Line};
use crate::parameters::RandomxParameters;
use crate::program::{E_AND_MASK, SCALE_MASK};
use crate::rounding::RoundingMode;
use crate::x86::code_buffer::CodeBuffer;

/// Upper bounds of the code size of one instruction, and of the code around one lane's program.
const MAX_INSTRUCTION_BYTES: usize = 48;
const MAX_LANE_OVERHEAD_BYTES: usize = 2048;

/// The addresses from which compiled code reads or computes dataset items.
#[derive(Clone, Copy)]
pub(crate) struct JitItemSource<'a> {
    /// The address of the dataset in fast mode, and of the cache in light mode.
    lines: usize,
    /// In light mode, the address of the function that computes an item.
    function: Option<usize>,
    borrowed: PhantomData<DatasetView<'a>>,
}

impl<'a> JitItemSource<'a> {
    /// Returns `None` in light mode if the cache has no compiled SuperscalarHash.
    pub fn new(items: DatasetView<'a>) -> Option<Self> {
        let (lines, function) = match items.precomputed {
            Some(precomputed) => (&precomputed[..DATASET_BYTES / LINE_BYTES], None),
            None => {
                let function = items.cache.compiled.as_ref()?.function;
                (items.cache.item_generator().lines, Some(function as usize))
            }
        };
        Some(Self { lines: lines.as_ptr().expose_provenance(), function, borrowed: PhantomData })
    }
}

pub(crate) struct JitCompiler {
    parameters: &'static RandomxParameters,
    code: CodeBuffer,
    instruction_offsets: Vec<usize>,
    contexts: Vec<LaneContext>,
    memory: ExecutableMemory,
}

impl JitCompiler {
    /// Returns `None` if `backend` lacks a required feature, or the system forbids executable
    /// memory.
    pub fn new(
        parameters: &'static RandomxParameters,
        backend: Backend,
        lane_count: usize,
    ) -> Option<Self> {
        if !backend.uses_jit || parameters.is_version_2 && !backend.aes {
            return None;
        }
        let capacity = lane_count
            * (MAX_LANE_OVERHEAD_BYTES + parameters.program_size * MAX_INSTRUCTION_BYTES);
        let memory = ExecutableMemory::new(capacity).ok()?;
        Some(Self {
            parameters,
            code: CodeBuffer::default(),
            instruction_offsets: Vec::new(),
            contexts: Vec::new(),
            memory,
        })
    }

    /// Compiles and runs each lane's program on its scratchpad, with the same result as the
    /// interpreter. The programs must have been decoded with this compiler's parameters.
    pub fn run(
        &mut self,
        source: JitItemSource,
        lanes: &mut [LaneState],
        scratchpads: &mut [Line],
    ) -> Result<(), RandomxError> {
        let Self { parameters, code, instruction_offsets, contexts, memory } = self;
        code.0.clear();
        LoopEmitter {
            code,
            instruction_offsets,
            parameters,
            is_light_mode: source.function.is_some(),
        }
        .emit_function(lanes);
        let entry =
            memory.write(&code.0).map_err(|error| RandomxError::ExecutableMemory(error.kind()))?;

        let scratchpads = scratchpads.chunks_exact_mut(parameters.scratchpad_bytes() / LINE_BYTES);
        contexts.clear();
        contexts.extend(lanes.iter().zip(scratchpads).map(|(lane, scratchpad)| {
            create_context(parameters, source, lane, scratchpad.as_mut_ptr().expose_provenance())
        }));
        assert!(!lanes.is_empty() && contexts.len() == lanes.len(), "each lane needs a scratchpad");
        // SAFETY: the emitter generated a complete function of this type, for this many contexts.
        // It masks each address to a scratchpad or to the items, all borrowed for this call. It
        // runs no Rust code while its rounding mode is set, and restores the caller's.
        unsafe {
            let function: unsafe extern "sysv64" fn(*mut LaneContext) = std::mem::transmute(entry);
            function(contexts.as_mut_ptr());
        }
        for (lane, context) in lanes.iter_mut().zip(contexts) {
            lane.registers = context.registers;
            lane.rounding = RoundingMode::from_bits(context.rounding.into());
        }
        Ok(())
    }
}

fn create_context(
    parameters: &RandomxParameters,
    source: JitItemSource,
    lane: &LaneState,
    scratchpad: usize,
) -> LaneContext {
    let program = &lane.program;
    let [ma, mx] = program.item_addresses;
    let item_offset = if source.function.is_some() { 0 } else { program.dataset_offset as usize };
    LaneContext {
        mxcsr_values: [0, 1, 2, 3].map(|bits| encode_mxcsr(RoundingMode::from_bits(bits))),
        e_and_mask: [E_AND_MASK; 2],
        e_or_mask: program.e_or_mask,
        scale_mask: [SCALE_MASK; 2],
        rounding: lane.rounding as u32,
        remaining_iterations: parameters.iteration_count,
        item_addresses: [ma, mx],
        lines: [mx, ma]
            .map(|address| scratchpad + address as usize % parameters.scratchpad_bytes()),
        scratchpad,
        items: source.lines + item_offset * LINE_BYTES,
        item_function: source.function.unwrap_or(0),
        registers: [[0; 8], [0; 8], [0; 8], bytemuck::cast(program.constants)],
        ..LaneContext::default()
    }
}

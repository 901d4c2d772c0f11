//! Emits the loop around the programs (4.6).
//!
//! A dataset prefetch stalls the CPU during address translation, which under a hypervisor takes
//! longer than the program. So with several lanes, each runs its program, then all prefetch
//! together so that the stalls overlap, and then each finishes the iteration.

use dynasmrt::DynasmApi;

use crate::interpreter::LaneState;
use crate::jit::instructions::emit_instructions;
use crate::jit::lane_context::{LaneContext, field_offset};
use crate::memory::LINE_BYTES;
use crate::parameters::RandomxParameters;
use crate::program::{ITEM_ADDRESS_MASK, RandomxProgram};
use crate::x86::code_buffer::{CodeBuffer, emit, map_integer_register};

const CONTEXT_BYTES: i32 = size_of::<LaneContext>() as i32;

/// Returns the offset of integer `register` in the context.
fn get_integer_offset(register: u8) -> i32 {
    field_offset!(registers) + 8 * i32::from(register)
}

/// Returns the offset of `xmm0` to `xmm11` in the context.
fn get_float_offset(register: u8) -> i32 {
    get_integer_offset(8) + 16 * i32::from(register)
}

/// Emits `extern "sysv64" fn(contexts: *mut LaneContext)`.
pub(super) struct LoopEmitter<'a> {
    pub code: &'a mut CodeBuffer,
    pub instruction_offsets: &'a mut Vec<usize>,
    pub parameters: &'a RandomxParameters,
    pub is_light_mode: bool,
}

impl LoopEmitter<'_> {
    pub fn emit_function(&mut self, lanes: &[LaneState]) {
        emit!(self.code
            ; push rbx; push rbp; push r12; push r13; push r14; push r15
            ; stmxcsr [rdi + field_offset!(saved_mxcsr)]
            ; movaps xmm13, [rdi + field_offset!(e_and_mask)]
            ; movaps xmm15, [rdi + field_offset!(scale_mask)]
        );
        match lanes {
            [lane] => self.emit_single_lane(&lane.program),
            _ => self.emit_interleaved_lanes(lanes),
        }
        emit!(self.code
            ; ldmxcsr [rdi + field_offset!(saved_mxcsr)]
            ; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx
            ; ret
        );
    }

    /// Emits the loop of a single lane, whose state stays in registers.
    fn emit_single_lane(&mut self, program: &RandomxProgram) {
        self.restore_lane();
        self.load_item_addresses();
        self.emit_loop(|this| {
            this.emit_program(program);
            this.advance_item_addresses(program);
            this.prefetch_item(0);
            this.mix_item(program);
            this.mix_floats();
            this.store_lines(program);
        });
        self.save_integers();
        self.save_floats();
    }

    fn emit_interleaved_lanes(&mut self, lanes: &[LaneState]) {
        self.emit_loop(|this| {
            this.for_each_lane(lanes, |this, program| {
                this.restore_lane();
                this.emit_program(program);
                this.load_item_addresses();
                this.advance_item_addresses(program);
                emit!(this.code
                    ; mov [rdi + field_offset!(item_addresses)], ebx
                    ; mov [rdi + field_offset!(item_addresses) + 4], ebp
                    ; mov [rdi + field_offset!(prefetch_address)], eax
                    ; mov [rdi + field_offset!(read_address)], ecx
                );
                this.mix_floats();
                this.save_integers();
                this.save_floats();
            });
            for context_offset in (0..).step_by(CONTEXT_BYTES as usize).take(lanes.len()) {
                emit!(this.code; mov eax, [rdi + context_offset + field_offset!(prefetch_address)]);
                this.prefetch_item(context_offset);
            }
            this.for_each_lane(lanes, |this, program| {
                this.load_integers();
                for f in 0..4 {
                    emit!(this.code; movaps Rx(f), [rdi + get_float_offset(f)]);
                }
                emit!(this.code; mov ecx, [rdi + field_offset!(read_address)]);
                this.mix_item(program);
                this.store_lines(program);
                this.save_integers();
            });
        });
    }

    fn emit_loop(&mut self, emit_iteration: impl FnOnce(&mut Self)) {
        self.code.align(64, 0x90);
        let loop_start = self.code.0.len();
        emit_iteration(self);
        emit!(self.code; dec DWORD [rdi + field_offset!(remaining_iterations)]);
        let distance = self.code.compute_jump_displacement(loop_start);
        emit!(self.code; jnz DWORD distance);
    }

    /// Calls `emit_lane` for each lane. `rdi` points to the first lane's context before and after.
    fn for_each_lane(
        &mut self,
        lanes: &[LaneState],
        emit_lane: impl Fn(&mut Self, &RandomxProgram),
    ) {
        for lane in lanes {
            emit_lane(self, &lane.program);
            emit!(self.code; add rdi, CONTEXT_BYTES);
        }
        emit!(self.code; sub rdi, lanes.len() as i32 * CONTEXT_BYTES);
    }

    /// Loads the registers that [`Self::emit_program`] requires.
    fn restore_lane(&mut self) {
        emit!(self.code
            ; mov eax, [rdi + field_offset!(rounding)]
            ; ldmxcsr [rdi + 4 * rax]
            ; mov rax, [rdi + field_offset!(lines)]
            ; mov rdx, [rdi + field_offset!(lines) + 8]
            ; movaps xmm14, [rdi + field_offset!(e_or_mask)]
        );
        self.load_integers();
        for a in 8..12 {
            emit!(self.code; movaps Rx(a), [rdi + get_float_offset(a)]);
        }
    }

    /// Loads group R and the scratchpad address.
    fn load_integers(&mut self) {
        emit!(self.code; mov rsi, [rdi + field_offset!(scratchpad)]);
        for i in 0..8 {
            emit!(self.code; mov Rq(map_integer_register(i)), [rdi + get_integer_offset(i)]);
        }
    }

    fn load_item_addresses(&mut self) {
        emit!(self.code
            ; mov ebx, [rdi + field_offset!(item_addresses)]
            ; mov ebp, [rdi + field_offset!(item_addresses) + 4]
        );
    }

    fn save_integers(&mut self) {
        for i in 0..8 {
            emit!(self.code; mov [rdi + get_integer_offset(i)], Rq(map_integer_register(i)));
        }
    }

    fn save_floats(&mut self) {
        for i in 0..8 {
            emit!(self.code; movaps [rdi + get_float_offset(i)], Rx(i));
        }
    }

    /// Loads the lines at `rax` and `rdx` into the registers, and runs the instructions.
    fn emit_program(&mut self, program: &RandomxProgram) {
        for i in 0..8 {
            emit!(self.code; xor Rq(map_integer_register(i)), [BYTE rax + 8 * i as i8]);
        }
        for i in 0..8 {
            emit!(self.code; cvtdq2pd Rx(i), [BYTE rdx + 8 * i as i8]);
        }
        for e in 4..8 {
            emit!(self.code; andps Rx(e), xmm13; orps Rx(e), xmm14);
        }
        let is_version_2 = self.parameters.is_version_2;
        emit_instructions(self.code, &program.instructions, is_version_2, self.instruction_offsets);
    }

    /// Advances `ma` and `mx`. Puts the address of this iteration's item in `ecx`, and that of the
    /// item to prefetch in `eax`.
    fn advance_item_addresses(&mut self, program: &RandomxProgram) {
        let [.., first, second] = program.address_registers.map(map_integer_register);
        emit!(self.code
            ; mov ecx, ebx
            ; mov eax, Rd(first)
            ; xor eax, Rd(second)
            ; and eax, ITEM_ADDRESS_MASK as i32
        );
        match self.parameters.is_version_2 {
            true => emit!(self.code; xor eax, ebx; mov ebx, ebp; mov ebp, eax),
            false => emit!(self.code; xor eax, ebp; mov ebp, ebx; mov ebx, eax),
        }
    }

    /// Prefetches the item at `eax`, for the context at `context_offset` bytes from `rdi`.
    fn prefetch_item(&mut self, context_offset: i32) {
        if !self.is_light_mode {
            emit!(self.code
                ; add rax, [rdi + context_offset + field_offset!(items)]
                ; prefetchnta [rax]
            );
        }
    }

    /// Mixes the item at `ecx` into group R.
    fn mix_item(&mut self, program: &RandomxProgram) {
        match self.is_light_mode {
            true => self.compute_item(program),
            false => emit!(self.code; add rcx, [rdi + field_offset!(items)]),
        }
        for i in 0..8 {
            emit!(self.code; xor Rq(map_integer_register(i)), [BYTE rcx + 8 * i as i8]);
        }
    }

    /// Computes the item at `ecx`, and puts its address in `rcx`.
    fn compute_item(&mut self, program: &RandomxProgram) {
        emit!(self.code
            ; push rdi; push rsi; push r8; push r9; push r10; push r11
            ; shr ecx, LINE_BYTES.ilog2() as i8
            ; lea esi, [rcx + program.dataset_offset as i32]
            ; mov rdx, [rdi + field_offset!(items)]
            ; mov rax, [rdi + field_offset!(item_function)]
            ; add rdi, field_offset!(item)
            ; call rax
            ; pop r11; pop r10; pop r9; pop r8; pop rsi; pop rdi
            ; lea rcx, [rdi + field_offset!(item)]
        );
    }

    /// Mixes group E into group F.
    fn mix_floats(&mut self) {
        for e in 4..8 {
            match self.parameters.is_version_2 {
                true => emit!(self.code
                    ; aesenc xmm0, Rx(e); aesdec xmm1, Rx(e); aesenc xmm2, Rx(e); aesdec xmm3, Rx(e)
                ),
                false => emit!(self.code; xorps Rx(e - 4), Rx(e)),
            }
        }
    }

    /// Prefetches the next two lines, puts their addresses in `rax` and `rdx`, and stores the
    /// current two.
    fn store_lines(&mut self, program: &RandomxProgram) {
        let [first, second, ..] = program.address_registers.map(map_integer_register);
        let mask = (self.parameters.scratchpad_bytes() - LINE_BYTES) as i32;
        emit!(self.code
            ; mov rax, Rq(first)
            ; xor rax, Rq(second)
            ; mov rdx, rax
            ; shr rdx, 32
            ; and eax, mask
            ; and edx, mask
            ; add rax, rsi
            ; add rdx, rsi
            ; prefetcht0 [rax]
            ; prefetcht0 [rdx]
            ; mov rcx, [rdi + field_offset!(lines) + 8]
        );
        for i in 0..8 {
            emit!(self.code; mov [BYTE rcx + 8 * i as i8], Rq(map_integer_register(i)));
        }
        emit!(self.code
            ; mov rcx, [rdi + field_offset!(lines)]
            ; movaps [rcx], xmm0
            ; movaps [rcx + 16], xmm1
            ; movaps [rcx + 32], xmm2
            ; movaps [rcx + 48], xmm3
            ; mov [rdi + field_offset!(lines)], rax
            ; mov [rdi + field_offset!(lines) + 8], rdx
        );
    }
}

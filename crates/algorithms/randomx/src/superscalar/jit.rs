//! JIT-compiles a key's SuperscalarHash programs into one function that computes a dataset item.
#![allow(unsafe_code)]
#![allow(clippy::useless_conversion, reason = "the assembler converts each register number")]

use std::io;

use dynasmrt::DynasmApi;
use platform::ExecutableMemory;

use crate::memory::{CACHE_LINES, Line};
use crate::superscalar::instruction::{
    INITIAL_MULTIPLIER, INITIAL_XOR_CONSTANTS, SuperscalarInstruction, SuperscalarOp,
    SuperscalarProgram,
};
use crate::x86::code_buffer::{CodeBuffer, emit, map_integer_register};

/// It uses no vector register, so compiled programs call it without saving theirs.
type ItemFunction = unsafe extern "sysv64" fn(item: *mut Line, index: u64, cache: *const Line);

pub(crate) struct CompiledSuperscalarHash {
    _memory: ExecutableMemory,
    pub function: ItemFunction,
}

impl CompiledSuperscalarHash {
    pub fn new(programs: &[SuperscalarProgram]) -> io::Result<Self> {
        let code = assemble_programs(programs);
        let mut memory = ExecutableMemory::new(code.len())?;
        // SAFETY: `assemble_programs` emits a complete function of this type, which lives as long
        // as `memory`.
        let function =
            unsafe { std::mem::transmute::<*const u8, ItemFunction>(memory.write(&code)?) };
        Ok(Self { _memory: memory, function })
    }

    pub fn compute_item(&self, cache: &[Line], index: u64) -> Line {
        let mut item = [0; 8];
        // SAFETY: the code writes `item`, and masks each line index to `CACHE_LINES`.
        unsafe { (self.function)(&raw mut item, index, cache[..CACHE_LINES].as_ptr()) };
        item
    }
}

fn assemble_programs(programs: &[SuperscalarProgram]) -> Vec<u8> {
    let mut code = CodeBuffer::default();
    emit!(code
        ; push r12; push r13; push r14; push r15
        ; mov rcx, rdx
        ; lea r8, [rsi + 1]
        ; mov rax, QWORD INITIAL_MULTIPLIER as i64
        ; imul r8, rax
    );
    for (register, &xor_constant) in
        (0..).map(map_integer_register).zip(&INITIAL_XOR_CONSTANTS).skip(1)
    {
        emit!(code; mov Rq(register), QWORD xor_constant as i64; xor Rq(register), r8);
    }
    for program in programs {
        emit!(code; and esi, CACHE_LINES as i32 - 1; shl esi, 6; add rsi, rcx; prefetchnta [rsi]);
        for &instruction in &program.instructions {
            emit_superscalar_instruction(&mut code, instruction);
        }
        for i in 0..8 {
            emit!(code; xor Rq(map_integer_register(i)), [BYTE rsi + 8 * i as i8]);
        }
        emit!(code; mov rsi, Rq(map_integer_register(program.address_register)));
    }
    for i in 0..8 {
        emit!(code; mov [BYTE rdi + 8 * i as i8], Rq(map_integer_register(i)));
    }
    emit!(code; pop r15; pop r14; pop r13; pop r12; ret);
    code.0
}

fn emit_superscalar_instruction(
    code: &mut CodeBuffer,
    SuperscalarInstruction { op, dst, src }: SuperscalarInstruction,
) {
    let (dst, src) = (map_integer_register(dst), map_integer_register(src));
    match op {
        SuperscalarOp::Sub => emit!(code; sub Rq(dst), Rq(src)),
        SuperscalarOp::Xor => emit!(code; xor Rq(dst), Rq(src)),
        SuperscalarOp::AddShifted(shift) => code.emit_add_shifted(dst, src, shift, 0),
        SuperscalarOp::Mul => emit!(code; imul Rq(dst), Rq(src)),
        SuperscalarOp::RotateRight(bits) => emit!(code; ror Rq(dst), bits as i8),
        SuperscalarOp::AddImmediate(immediate) => emit!(code; add Rq(dst), immediate),
        SuperscalarOp::XorImmediate(immediate) => emit!(code; xor Rq(dst), immediate),
        SuperscalarOp::MulHigh => code.emit_mul_high(dst, src, false),
        SuperscalarOp::SignedMulHigh => code.emit_mul_high(dst, src, true),
        SuperscalarOp::MulReciprocal(factor) => {
            emit!(code; mov rax, QWORD factor as i64; imul Rq(dst), rax);
        }
    }
}

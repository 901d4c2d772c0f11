//! Emits the machine code of each instruction. Every address in it is masked to the scratchpad.

use std::arch::x86_64::__cpuid;
use std::sync::LazyLock;

use dynasmrt::DynasmApi;

use crate::jit::lane_context::field_offset;
use crate::opcode::Op;
use crate::program::{Instruction, compute_reciprocal};
use crate::x86::code_buffer::{CodeBuffer, emit, map_integer_register};

const RCX: u8 = 1;

/// On AMD CPUs, setting the rounding mode costs more than a branch that skips it if it is
/// unchanged.
static IS_AMD: LazyLock<bool> = LazyLock::new(|| __cpuid(0).ebx.to_le_bytes() == *b"Auth");

/// Appends the code of `instructions`, and stores the offset of each in `instruction_offsets`.
pub(super) fn emit_instructions(
    code: &mut CodeBuffer,
    instructions: &[Instruction],
    is_version_2: bool,
    instruction_offsets: &mut Vec<usize>,
) {
    instruction_offsets.clear();
    for &instruction in instructions {
        instruction_offsets.push(code.0.len());
        emit_instruction(code, instruction, is_version_2, instruction_offsets);
    }
}

#[inline(always)]
fn emit_instruction(
    code: &mut CodeBuffer,
    instruction: Instruction,
    is_version_2: bool,
    instruction_offsets: &[usize],
) {
    let (dst, src, imm) = (
        map_integer_register(instruction.dst),
        map_integer_register(instruction.src),
        instruction.imm,
    );
    let (f, e, a) = (instruction.dst % 4, 4 + instruction.dst % 4, 8 + instruction.src % 4);
    let bits = (imm & 63) as i8;
    // Emits an integer instruction whose last operand is a scratchpad word.
    macro_rules! emit_with_memory_operand {
        ($($start:tt)*) => {
            if instruction.has_fixed_address() {
                let offset = imm & instruction.address_mask as i32;
                emit!(code; $($start)*, [rsi + offset]);
            } else {
                emit_address(code, src, instruction);
                emit!(code; $($start)*, [rsi + rax]);
            }
        };
    }
    match instruction.op {
        Op::AddShifted => {
            code.emit_add_shifted(dst, src, instruction.shift(), instruction.displacement());
        }
        Op::AddMemory => emit_with_memory_operand!(add Rq(dst)),
        Op::Sub => emit!(code; sub Rq(dst), Rq(src)),
        Op::SubImmediate => emit!(code; sub Rq(dst), imm),
        Op::SubMemory => emit_with_memory_operand!(sub Rq(dst)),
        Op::Mul => emit!(code; imul Rq(dst), Rq(src)),
        Op::MulImmediate => emit!(code; imul Rq(dst), Rq(dst), imm),
        Op::MulMemory => emit_with_memory_operand!(imul Rq(dst)),
        Op::MulHigh => code.emit_mul_high(dst, src, false),
        Op::SignedMulHigh => code.emit_mul_high(dst, src, true),
        Op::MulHighMemory | Op::SignedMulHighMemory => {
            emit_with_memory_operand!(mov rcx);
            code.emit_mul_high(dst, RCX, instruction.op == Op::SignedMulHighMemory);
        }
        Op::MulReciprocal => {
            emit!(code; mov rax, QWORD compute_reciprocal(imm as u32) as i64; imul Rq(dst), rax);
        }
        Op::Negate => emit!(code; neg Rq(dst)),
        Op::Xor => emit!(code; xor Rq(dst), Rq(src)),
        Op::XorImmediate => emit!(code; xor Rq(dst), imm),
        Op::XorMemory => emit_with_memory_operand!(xor Rq(dst)),
        Op::RotateRight => emit!(code; mov ecx, Rd(src); ror Rq(dst), cl),
        Op::RotateRightImmediate => emit!(code; ror Rq(dst), bits),
        Op::RotateLeft => emit!(code; mov ecx, Rd(src); rol Rq(dst), cl),
        Op::RotateLeftImmediate => emit!(code; rol Rq(dst), bits),
        Op::Swap => emit!(code; xchg Rq(dst), Rq(src)),
        Op::FloatSwap => emit!(code; shufpd Rx(instruction.dst), Rx(instruction.dst), 1),
        Op::FloatAdd => emit!(code; addpd Rx(f), Rx(a)),
        Op::FloatAddMemory => {
            emit_float_load(code, src, instruction);
            emit!(code; addpd Rx(f), xmm12);
        }
        Op::FloatSub => emit!(code; subpd Rx(f), Rx(a)),
        Op::FloatSubMemory => {
            emit_float_load(code, src, instruction);
            emit!(code; subpd Rx(f), xmm12);
        }
        Op::FloatScale => emit!(code; xorps Rx(f), xmm15),
        Op::FloatMul => emit!(code; mulpd Rx(e), Rx(a)),
        Op::FloatDivMemory => {
            emit_float_load(code, src, instruction);
            emit!(code; andps xmm12, xmm13; orps xmm12, xmm14; divpd Rx(e), xmm12);
        }
        Op::FloatSqrt => emit!(code; sqrtpd Rx(e), Rx(e)),
        Op::Branch => {
            let (increment, condition_mask) = instruction.condition();
            emit!(code; add Rq(dst), increment; test Rd(dst), condition_mask);
            let distance =
                code.compute_jump_displacement(instruction_offsets[instruction.target as usize]);
            emit!(code; jz DWORD distance);
        }
        Op::SetRounding => emit_set_rounding(code, src, bits, is_version_2),
        Op::Store => {
            emit_address(code, dst, instruction);
            emit!(code; mov [rsi + rax], Rq(src));
        }
        Op::Nop => {}
    }
}

/// Emits code that computes the scratchpad offset of `instruction` in `rax`.
#[inline(always)]
fn emit_address(code: &mut CodeBuffer, base: u8, instruction: Instruction) {
    emit!(code; lea eax, [Rq(base) + instruction.imm]; and eax, instruction.address_mask as i32);
}

#[inline(always)]
fn emit_float_load(code: &mut CodeBuffer, base: u8, instruction: Instruction) {
    emit_address(code, base, instruction);
    emit!(code; cvtdq2pd xmm12, [rsi + rax]);
}

fn emit_set_rounding(code: &mut CodeBuffer, src: u8, bits: i8, is_version_2: bool) {
    emit!(code; mov rax, Rq(src); ror rax, bits);
    let mut skip_jumps = [None; 2];
    if is_version_2 {
        emit!(code; test al, 0b11_1100; jnz BYTE 0);
        skip_jumps[0] = Some(code.0.len());
    }
    emit!(code; and eax, 3);
    if *IS_AMD {
        emit!(code; cmp eax, [rdi + field_offset!(rounding)]; jz BYTE 0);
        skip_jumps[1] = Some(code.0.len());
    }
    emit!(code; mov [rdi + field_offset!(rounding)], eax; ldmxcsr [rdi + 4 * rax]);
    skip_jumps.into_iter().flatten().for_each(|jump_end| code.patch_jump(jump_end));
}

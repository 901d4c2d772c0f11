//! The x86-64 JIT compiler for CryptoNight-R's programs. Other architectures interpret them.
#![allow(unsafe_code, clippy::useless_conversion, reason = "the assembler's macro converts")]

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler, dynasm};
use lanes::Routine;
use platform::ExecutableMemory;
use stages::RoutineCompiler;

use crate::parameters::ProgramHash;
use crate::random_math::{Instruction, Operation, generate_program};

/// The buffer size: enough for 70 instructions of at most 16 bytes, and a return.
const CODE_BYTES: usize = 4096;

pub struct RandomMathCompiler {
    program_hash: ProgramHash,
    memory: ExecutableMemory,
    /// The height whose program is in `memory`, and the address of its entry point.
    compiled: Option<(u64, usize)>,
}

impl RandomMathCompiler {
    /// Returns `None` if the system forbids executable memory.
    pub fn new(program_hash: ProgramHash) -> Option<Self> {
        Some(Self { program_hash, memory: ExecutableMemory::new(CODE_BYTES).ok()?, compiled: None })
    }
}

impl RoutineCompiler for RandomMathCompiler {
    fn compile(&mut self, height: u64) -> Option<Routine<'_>> {
        self.compiled.take_if(|(compiled_height, _)| *compiled_height != height);
        if self.compiled.is_none() {
            let program = generate_program(self.program_hash, height);
            let entry = self.memory.write(&assemble_program(&program)?).ok()?;
            self.compiled = Some((height, entry.expose_provenance()));
        }
        let entry = std::ptr::with_exposed_provenance(self.compiled?.1);
        // SAFETY: the code changes only the variables' registers and `rcx`, and returns. Replacing
        // it needs `&mut self.memory`, which the routine's borrow excludes.
        Some(unsafe { Routine::new(&self.memory, entry) })
    }
}

fn assemble_program(program: &[Instruction]) -> Option<Vec<u8>> {
    let mut code = VecAssembler::<X64Relocation>::new(0);
    for &Instruction { operation, destination, source, constant } in program {
        let [a, b] = [destination, source].map(|word| Routine::REGISTERS[word]);
        match operation {
            Operation::Multiply => dynasm!(code; .arch x64; imul Rd(a), Rd(b)),
            Operation::Add => {
                dynasm!(code; .arch x64; add Rd(a), constant.cast_signed(); add Rd(a), Rd(b));
            }
            Operation::Subtract => dynasm!(code; .arch x64; sub Rd(a), Rd(b)),
            Operation::RotateRight => dynasm!(code; .arch x64; mov ecx, Rd(b); ror Rd(a), cl),
            Operation::RotateLeft => dynasm!(code; .arch x64; mov ecx, Rd(b); rol Rd(a), cl),
            Operation::Xor => dynasm!(code; .arch x64; xor Rd(a), Rd(b)),
        }
    }
    dynasm!(code; .arch x64; ret);
    code.finalize().ok()
}

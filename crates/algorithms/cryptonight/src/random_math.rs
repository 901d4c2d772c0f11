//! The generator and the interpreter of CryptoNight-R's random math.
//!
//! The generator schedules each instruction on a model CPU until every variable register has a
//! latency of 45 cycles. On the IR builder, interpreting the program compiles it.

use lanes::{NarrowBackend, lane};

use crate::parameters::ProgramHash;

const TARGET_LATENCY: usize = 45;
const MIN_INSTRUCTION_COUNT: usize = 60;
const MAX_INSTRUCTION_COUNT: usize = 70;

/// The operation that an instruction applies to its destination and its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names describe the variants")]
pub enum Operation {
    Multiply,
    Add,
    Subtract,
    RotateRight,
    RotateLeft,
    Xor,
}

use Operation::*;

impl Operation {
    /// Returns the latency in cycles on the model CPU and on an ideal ASIC.
    fn get_latencies(self) -> (usize, usize) {
        match self {
            Multiply => (3, 3),
            Add | RotateRight | RotateLeft => (2, 1),
            Subtract | Xor => (1, 1),
        }
    }

    fn is_rotation(self) -> bool {
        matches!(self, RotateRight | RotateLeft)
    }
}

/// An instruction over nine registers, of which the first four are variable.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// The operation.
    pub operation: Operation,
    /// The index of the variable register that it writes.
    pub destination: usize,
    /// The index of any of the nine registers.
    pub source: usize,
    /// The immediate operand of [`Operation::Add`].
    pub constant: u32,
}

/// Interprets `program`, and returns the variable registers.
#[lane]
pub fn interpret_program<B: NarrowBackend>(
    backend: B,
    program: &[Instruction],
    mut r: [B::U32; 9],
) -> [B::U32; 4] {
    for &Instruction { operation, destination, source, constant } in program {
        let (a, b) = (r[destination], r[source]);
        r[destination] = match operation {
            Multiply => a * b,
            Add => a + b + constant,
            Subtract => a - b,
            RotateRight => backend.rotl_variable(a, backend.splat(0u32) - b),
            RotateLeft => backend.rotl_variable(a, b),
            Xor => a ^ b,
        };
    }
    [r[0], r[1], r[2], r[3]]
}

/// A pseudorandom byte stream: each 32 bytes are the BLAKE-256 of the previous 32.
struct BlakeGenerator {
    hash: ProgramHash,
    bytes: [u8; 32],
    position: usize,
}

impl BlakeGenerator {
    fn next_bytes<const N: usize>(&mut self) -> [u8; N] {
        if self.position + N > self.bytes.len() {
            (self.bytes, self.position) = ((self.hash)(self.bytes), 0);
        }
        self.position += N;
        std::array::from_fn(|i| self.bytes[self.position - N + i])
    }

    fn generate_instruction(&mut self) -> Instruction {
        let [byte] = self.next_bytes();
        let operation = match byte & 7 {
            0..3 => Multiply,
            3 => Add,
            4 => Subtract,
            5 if self.next_bytes::<1>()[0] < 128 => RotateRight,
            5 => RotateLeft,
            _ => Xor,
        };
        let (destination, source) = (usize::from(byte >> 3 & 3), usize::from(byte >> 5));
        let is_self_operand = source == destination && matches!(operation, Add | Subtract | Xor);
        Instruction {
            operation,
            destination,
            source: if is_self_operand { 8 } else { source },
            constant: 0,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Register {
    /// The cycle in which its value is ready on the model CPU, and on an ideal ASIC.
    cpu_latency: usize,
    asic_latency: usize,
    /// Identifies its value. The five constant registers share `None`.
    value_id: Option<usize>,
    /// The operation that last wrote it, and the value ID of that operation's source.
    last_write: Option<(Operation, Option<usize>)>,
}

/// The state of the model CPU during one attempt to generate a program.
struct Scheduler {
    registers: [Register; 9],
    is_alu_busy: [[bool; 3]; TARGET_LATENCY + 1],
    program: Vec<Instruction>,
}

impl Scheduler {
    fn new() -> Self {
        let registers = std::array::from_fn(|i| Register {
            value_id: (i < 4).then_some(i),
            ..Register::default()
        });
        Self { registers, is_alu_busy: [[false; 3]; TARGET_LATENCY + 1], program: Vec::new() }
    }

    /// Whether an optimiser could merge the instruction with the last write to its destination.
    fn is_redundant(
        &self,
        Instruction { operation, destination, source, .. }: Instruction,
    ) -> bool {
        self.registers[destination].last_write.is_some_and(|last_write| {
            (operation.is_rotation() && last_write.0.is_rotation())
                || (operation != Multiply
                    && last_write == (operation, self.registers[source].value_id))
        })
    }

    /// Returns the first cycle with a free ALU, and the index of that ALU.
    fn find_free_slot(
        &self,
        Instruction { operation, destination, source, .. }: Instruction,
    ) -> (usize, usize) {
        let mut ready_cycle =
            self.registers[destination].cpu_latency.max(self.registers[source].cpu_latency);
        if operation.is_rotation() {
            ready_cycle = ready_cycle.max(
                2 * self.program.iter().filter(|earlier| earlier.operation.is_rotation()).count(),
            );
        }
        let alu_count = if operation == Multiply { 1 } else { 3 };
        let mut slots = (ready_cycle..TARGET_LATENCY)
            .flat_map(|cycle| (0..alu_count).rev().map(move |alu| (cycle, alu)));
        let is_busy = |cycle: usize, alu: usize| {
            self.is_alu_busy[cycle][alu] || (operation == Add && self.is_alu_busy[cycle + 1][alu])
        };
        slots.find(|&(cycle, alu)| !is_busy(cycle, alu)).unwrap_or((TARGET_LATENCY, 0))
    }

    fn generate_instructions(&mut self, generator: &mut BlakeGenerator) {
        let mut retry_count = 0;
        for _ in 0..256 {
            let has_target_latency =
                self.registers[..4].iter().all(|register| register.cpu_latency >= TARGET_LATENCY);
            if has_target_latency
                || retry_count == 64
                || self.program.len() == MIN_INSTRUCTION_COUNT
            {
                break;
            }
            let mut instruction = generator.generate_instruction();
            let Instruction { operation, destination, source, .. } = instruction;
            let ((cycle, alu), (latency, asic_operation_latency)) =
                (self.find_free_slot(instruction), operation.get_latencies());
            let (target, source) = (self.registers[destination], self.registers[source]);
            if self.is_redundant(instruction) || cycle > target.cpu_latency + 7 {
                continue;
            }
            if cycle + latency > TARGET_LATENCY {
                retry_count += 1;
                continue;
            }
            self.is_alu_busy[cycle][alu] = true;
            if operation == Add {
                self.is_alu_busy[cycle + 1][alu] = true;
                instruction.constant = u32::from_le_bytes(generator.next_bytes());
            }
            self.registers[destination] = Register {
                cpu_latency: cycle + latency,
                asic_latency: target.asic_latency.max(source.asic_latency) + asic_operation_latency,
                value_id: Some(self.program.len()),
                last_write: Some((operation, source.value_id)),
            };
            self.program.push(instruction);
        }
    }

    /// Appends instructions until the program also reaches [`TARGET_LATENCY`] on an ideal ASIC.
    fn pad_for_asic_latency(&mut self) {
        let mut asic_latencies: [usize; 4] =
            std::array::from_fn(|i| self.registers[i].asic_latency);
        for operation in [RotateRight, Multiply, Multiply].into_iter().cycle() {
            if self.program.len() == MAX_INSTRUCTION_COUNT
                || asic_latencies.iter().any(|&latency| latency >= TARGET_LATENCY)
            {
                break;
            }
            let destination = (0..4).min_by_key(|&i| asic_latencies[i]).unwrap_or_default();
            let source = (0..4).rev().max_by_key(|&i| asic_latencies[i]).unwrap_or_default();
            asic_latencies[destination] = asic_latencies[source] + operation.get_latencies().1;
            self.program.push(Instruction { operation, destination, source, constant: 0 });
        }
    }
}

/// Generates the program of the block at `height`.
pub fn generate_program(hash: ProgramHash, height: u64) -> Vec<Instruction> {
    let mut generator = BlakeGenerator { hash, bytes: [0; 32], position: 32 };
    generator.bytes[..8].copy_from_slice(&height.to_le_bytes());
    generator.bytes[20] = 0xda;
    loop {
        let mut scheduler = Scheduler::new();
        scheduler.generate_instructions(&mut generator);
        scheduler.pad_for_asic_latency();
        let program = scheduler.program;
        if program.len() >= MIN_INSTRUCTION_COUNT
            && program.iter().any(|instruction| instruction.source == 8)
        {
            return program;
        }
    }
}

//! Generates a SuperscalarHash program that saturates the reference CPU (6.3).
//!
//! The order in which random numbers are consumed is part of the consensus. The specification
//! defers to the reference implementation, whose published items and hashes are this file's test
//! vectors.

use std::mem::{Discriminant, discriminant};

use crate::program::{compute_reciprocal, is_zero_or_power_of_two};
use crate::superscalar::blake_generator::BlakeGenerator;
use crate::superscalar::instruction::{SuperscalarInstruction, SuperscalarOp};
use crate::superscalar::ports::{LAST_CYCLE, P0, P1, P5, PortRequirement, Ports};

const MAX_PROGRAM_SIZE: usize = 3 * LAST_CYCLE + 2;
/// The number of cycles that are searched for a ready operand before the instruction is discarded.
const LOOK_FORWARD_CYCLES: usize = 4;
/// x86's `lea` cannot use this register as its base without a displacement.
const LEA_DISPLACEMENT_REGISTER: u8 = 5;

/// An instruction slot in the 16 bytes that the decoder fetches per cycle.
#[derive(Clone, Copy)]
enum Slot {
    /// Three bytes.
    Short,
    /// Three bytes at the end of the group, where a high multiplication may start.
    LastShort,
    /// Four bytes.
    Medium,
    /// Four bytes that are reserved for a multiplication.
    Multiplication,
    /// Seven to nine bytes.
    Immediate,
    /// Ten bytes.
    Reciprocal,
}

/// One macro-op of an instruction.
#[derive(Clone, Copy)]
struct MacroOp {
    requirement: PortRequirement,
    latency: usize,
    /// Whether it depends on the previous macro-op.
    is_dependent: bool,
    selects_source: bool,
    selects_destination: bool,
    writes_result: bool,
}

/// Returns the macro-ops of `op`, in reverse order.
fn get_macro_ops(op: SuperscalarOp) -> Vec<MacroOp> {
    const ANY: u8 = P0 | P1 | P5;
    let create_macro_op = |requirement, latency| MacroOp {
        requirement,
        latency,
        is_dependent: false,
        selects_source: false,
        selects_destination: false,
        writes_result: false,
    };
    let create_single_op = |ports, latency, selects_source| MacroOp {
        selects_source,
        selects_destination: true,
        writes_result: true,
        ..create_macro_op(PortRequirement::AnyOf(ports), latency)
    };
    match op {
        SuperscalarOp::Sub | SuperscalarOp::Xor => vec![create_single_op(ANY, 1, true)],
        SuperscalarOp::AddShifted(_) => vec![create_single_op(P0 | P1, 1, true)],
        SuperscalarOp::Mul => vec![create_single_op(P1, 3, true)],
        SuperscalarOp::RotateRight(_) => vec![create_single_op(P0 | P5, 1, false)],
        SuperscalarOp::AddImmediate(_) | SuperscalarOp::XorImmediate(_) => {
            vec![create_single_op(ANY, 1, false)]
        }
        SuperscalarOp::MulHigh | SuperscalarOp::SignedMulHigh => vec![
            create_macro_op(PortRequirement::Eliminated, 0),
            MacroOp {
                selects_source: true,
                writes_result: true,
                ..create_macro_op(PortRequirement::AllOf(P1 | P5), 4)
            },
            MacroOp {
                selects_destination: true,
                ..create_macro_op(PortRequirement::Eliminated, 0)
            },
        ],
        SuperscalarOp::MulReciprocal(_) => {
            vec![
                MacroOp { is_dependent: true, ..create_single_op(P1, 3, false) },
                create_macro_op(PortRequirement::AnyOf(ANY), 1),
            ]
        }
    }
}

fn is_high_multiplication(op: SuperscalarOp) -> bool {
    matches!(op, SuperscalarOp::MulHigh | SuperscalarOp::SignedMulHigh)
}

/// An operation group and its parameter. Two instructions with equal keys could be merged by an
/// optimiser, so they never write one register consecutively.
type GroupKey = (Discriminant<SuperscalarOp>, Option<u32>);

/// An instruction that is being scheduled.
struct PendingInstruction {
    op: SuperscalarOp,
    /// The random value that replaces the source register in a high multiplication's group key.
    group_parameter: Option<u32>,
    src: Option<u8>,
    dst: u8,
    remaining_macro_ops: Vec<MacroOp>,
}

impl PendingInstruction {
    fn generate_random(slot: Slot, random: &mut BlakeGenerator) -> Self {
        let short_ops = [
            SuperscalarOp::Sub,
            SuperscalarOp::Xor,
            SuperscalarOp::MulHigh,
            SuperscalarOp::SignedMulHigh,
        ];
        let op = match slot {
            Slot::Short => random.choose_option(&short_ops[..2]),
            Slot::LastShort => random.choose_option(&short_ops),
            Slot::Multiplication => SuperscalarOp::Mul,
            Slot::Medium if random.choose_option(&[true, false]) => loop {
                if let bits @ 1.. = random.next_byte() % 64 {
                    break SuperscalarOp::RotateRight(bits);
                }
            },
            Slot::Medium => SuperscalarOp::AddShifted(random.next_byte() >> 2 & 3),
            Slot::Immediate if random.choose_option(&[true, false]) => {
                SuperscalarOp::XorImmediate(random.next_word() as i32)
            }
            Slot::Immediate => SuperscalarOp::AddImmediate(random.next_word() as i32),
            Slot::Reciprocal => loop {
                let divisor = random.next_word();
                if !is_zero_or_power_of_two(divisor) {
                    break SuperscalarOp::MulReciprocal(compute_reciprocal(divisor));
                }
            },
        };
        let group_parameter = is_high_multiplication(op).then(|| random.next_word());
        Self { op, group_parameter, src: None, dst: 0, remaining_macro_ops: get_macro_ops(op) }
    }

    fn get_group_key(&self) -> GroupKey {
        let kind =
            if self.op == SuperscalarOp::Sub { SuperscalarOp::AddShifted(0) } else { self.op };
        (discriminant(&kind), self.group_parameter.or(self.src.map(u32::from)))
    }
}

#[derive(Clone, Copy, Default)]
struct Register {
    ready_cycle: usize,
    last_group_key: Option<GroupKey>,
}

struct Generator<'a> {
    random: &'a mut BlakeGenerator,
    ports: Ports,
    registers: [Register; 8],
    instructions: Vec<SuperscalarInstruction>,
    multiplication_count: usize,
    /// The earliest cycle for the next macro-op.
    cycle: usize,
    /// The cycle in which the last macro-op finishes.
    dependency_cycle: usize,
    /// Whether the last instruction was discarded, which permits the next one to be a chained
    /// multiplication.
    was_discarded: bool,
    is_saturated: bool,
}

pub(super) fn generate_instructions(random: &mut BlakeGenerator) -> Vec<SuperscalarInstruction> {
    let mut generator = Generator {
        random,
        ports: Ports::new(),
        registers: Default::default(),
        instructions: Vec::new(),
        multiplication_count: 0,
        cycle: 0,
        dependency_cycle: 0,
        was_discarded: false,
        is_saturated: false,
    };
    let mut pending: Option<PendingInstruction> = None;
    for decode_cycle in 0..LAST_CYCLE {
        let slots =
            generator.select_decode_group(decode_cycle, pending.as_ref().map(|pending| pending.op));
        let filled = slots.iter().try_for_each(|&slot| generator.fill_slot(slot, &mut pending));
        if filled.is_none() || generator.is_full() {
            break;
        }
        generator.cycle += 1;
    }
    generator.instructions
}

impl Generator<'_> {
    fn is_full(&self) -> bool {
        self.is_saturated || self.instructions.len() >= MAX_PROGRAM_SIZE
    }

    fn select_decode_group(
        &mut self,
        decode_cycle: usize,
        last: Option<SuperscalarOp>,
    ) -> &'static [Slot] {
        use Slot::*;
        const DEFAULT_GROUPS: [&[Slot]; 4] = [
            &[Medium, Immediate, Medium],
            &[Immediate, Short, Short, LastShort],
            &[Short, Immediate, Short, LastShort],
            &[Medium, Immediate, LastShort],
        ];
        match last {
            Some(op) if is_high_multiplication(op) => &[Short, Short, Reciprocal],
            _ if self.multiplication_count <= decode_cycle => {
                &[Multiplication, Multiplication, Multiplication, Medium]
            }
            Some(SuperscalarOp::MulReciprocal(_)) => {
                self.random.choose_option(&[DEFAULT_GROUPS[3], DEFAULT_GROUPS[0]])
            }
            _ => self.random.choose_option(&DEFAULT_GROUPS),
        }
    }

    /// Schedules the next macro-op of `pending`, or the first of a new instruction, in `slot`.
    /// Returns `None` if the program is complete.
    fn fill_slot(&mut self, slot: Slot, pending: &mut Option<PendingInstruction>) -> Option<()> {
        loop {
            let pending = match pending {
                Some(pending) if !pending.remaining_macro_ops.is_empty() => pending,
                _ if self.is_full() => return None,
                _ => pending.insert(PendingInstruction::generate_random(slot, self.random)),
            };
            let macro_op = pending.remaining_macro_ops.pop()?;
            let earliest = if macro_op.is_dependent {
                self.cycle.max(self.dependency_cycle)
            } else {
                self.cycle
            };
            let start = self.ports.find_free_cycle(macro_op.requirement, earliest)?;
            match self.select_operands(pending, macro_op, start) {
                Ok(start) => return self.schedule_macro_op(pending, macro_op, start),
                Err(skipped_cycles) => {
                    self.cycle += skipped_cycles;
                    self.was_discarded = true;
                    pending.remaining_macro_ops.clear();
                }
            }
        }
    }

    /// Returns the cycle in which the operands of `macro_op` are ready, or as an error the number
    /// of cycles that were searched.
    fn select_operands(
        &mut self,
        pending: &mut PendingInstruction,
        macro_op: MacroOp,
        start: usize,
    ) -> Result<usize, usize> {
        let mut cycle = start;
        if macro_op.selects_source {
            let selection = (cycle..cycle + LOOK_FORWARD_CYCLES).find_map(|candidate_cycle| {
                Some((candidate_cycle, self.select_source(pending, candidate_cycle)?))
            });
            let (candidate_cycle, src) = selection.ok_or(LOOK_FORWARD_CYCLES)?;
            (cycle, pending.src) = (candidate_cycle, Some(src));
        }
        if macro_op.selects_destination {
            let selection = (cycle..cycle + LOOK_FORWARD_CYCLES).find_map(|candidate_cycle| {
                Some((candidate_cycle, self.select_destination(pending, candidate_cycle)?))
            });
            (cycle, pending.dst) = selection.ok_or(cycle - start + LOOK_FORWARD_CYCLES)?;
        }
        Ok(cycle)
    }

    fn list_ready_registers(&self, cycle: usize) -> Vec<u8> {
        (0..8)
            .filter(|&register_index| {
                self.registers[usize::from(register_index)].ready_cycle <= cycle
            })
            .collect()
    }

    fn select_source(&mut self, pending: &PendingInstruction, cycle: usize) -> Option<u8> {
        let ready = self.list_ready_registers(cycle);
        // Otherwise the only register left for the destination could be
        // `LEA_DISPLACEMENT_REGISTER`, which is not permitted there.
        let must_use_as_source = ready.len() == 2 && ready.contains(&LEA_DISPLACEMENT_REGISTER);
        match pending.op {
            SuperscalarOp::AddShifted(_) if must_use_as_source => Some(LEA_DISPLACEMENT_REGISTER),
            _ => self.random.choose_register(&ready),
        }
    }

    fn select_destination(&mut self, pending: &PendingInstruction, cycle: usize) -> Option<u8> {
        let group_key = pending.get_group_key();
        let mut ready = self.list_ready_registers(cycle);
        ready.retain(|&register_index| {
            let last = self.registers[usize::from(register_index)].last_group_key;
            let is_forbidden = match pending.op {
                SuperscalarOp::Mul => {
                    !self.was_discarded && last.is_some_and(|last| last.0 == group_key.0)
                }
                SuperscalarOp::AddShifted(_) => register_index == LEA_DISPLACEMENT_REGISTER,
                _ => false,
            };
            !is_forbidden && Some(register_index) != pending.src && last != Some(group_key)
        });
        self.random.choose_register(&ready)
    }

    fn schedule_macro_op(
        &mut self,
        pending: &PendingInstruction,
        macro_op: MacroOp,
        earliest: usize,
    ) -> Option<()> {
        self.was_discarded = false;
        let start = self.ports.reserve_ports(macro_op.requirement, earliest)?;
        self.dependency_cycle = start + macro_op.latency;
        self.is_saturated |= start >= LAST_CYCLE;
        if macro_op.writes_result {
            self.registers[usize::from(pending.dst)] = Register {
                ready_cycle: self.dependency_cycle,
                last_group_key: Some(pending.get_group_key()),
            };
        }
        if pending.remaining_macro_ops.is_empty() {
            let &PendingInstruction { op, dst, src, .. } = pending;
            self.instructions.push(SuperscalarInstruction { op, dst, src: src.unwrap_or(dst) });
            let is_multiplication = is_high_multiplication(op)
                || matches!(op, SuperscalarOp::Mul | SuperscalarOp::MulReciprocal(_));
            self.multiplication_count += usize::from(is_multiplication);
        }
        Some(())
    }
}

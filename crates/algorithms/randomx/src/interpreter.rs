//! The interpreter of the virtual machine (4.6 and 5): the reference, and the fallback without a
//! JIT.

use bytemuck::{cast, cast_slice_mut};

use crate::aes::mix_float_groups;
use crate::dataset::DatasetView;
use crate::memory::{LINE_BYTES, Line};
use crate::opcode::Op;
use crate::parameters::RandomxParameters;
use crate::program::{
    E_AND_MASK, ITEM_ADDRESS_MASK, Instruction, RandomxProgram, SCALE_MASK, compute_reciprocal,
};
use crate::rounding::RoundingMode;
use crate::superscalar::instruction::{mul_high, signed_mul_high};

/// The state of one hash in progress, which the interpreter and the JIT both read and update.
#[derive(Default)]
pub(crate) struct LaneState {
    pub program: RandomxProgram,
    /// Register groups R, F, E and A, after the last program.
    pub registers: [Line; 4],
    pub rounding: RoundingMode,
}

type FloatPair = [f64; 2];

struct VirtualMachine<'a> {
    parameters: &'a RandomxParameters,
    program: &'a RandomxProgram,
    scratchpad: &'a mut [u64],
    r: Line,
    f: [FloatPair; 4],
    e: [FloatPair; 4],
    a: [FloatPair; 4],
    rounding: RoundingMode,
}

/// Runs all iterations of `lane`'s program.
pub(crate) fn interpret_program(
    parameters: &RandomxParameters,
    items: DatasetView,
    lane: &mut LaneState,
    scratchpad: &mut [Line],
) {
    let program = &lane.program;
    let mut vm = VirtualMachine {
        parameters,
        program,
        scratchpad: cast_slice_mut(scratchpad),
        r: [0; 8],
        f: [[0.0; 2]; 4],
        e: [[0.0; 2]; 4],
        a: cast(program.constants),
        rounding: lane.rounding,
    };
    let [mut ma, mut mx] = program.item_addresses;
    let mut line_addresses = [mx, ma];
    for _ in 0..parameters.iteration_count {
        let lines = line_addresses.map(|address| vm.get_line_word_index(address));
        vm.load_registers(lines);
        let mut program_counter = 0;
        while let Some(&instruction) = program.instructions.get(program_counter) {
            let is_taken = vm.execute(instruction);
            program_counter =
                if is_taken { instruction.target as usize } else { program_counter + 1 };
        }
        let address_delta = vm.xor_address_registers(2) as u32 & ITEM_ADDRESS_MASK;
        let item = items.get_item(program.dataset_offset + ma / LINE_BYTES as u32);
        (ma, mx) = if parameters.is_version_2 {
            (mx, ma ^ address_delta)
        } else {
            (mx ^ address_delta, ma)
        };
        vm.store_registers(item, lines);
        line_addresses = cast(vm.xor_address_registers(0));
    }
    lane.registers = [vm.r, cast(vm.f), cast(vm.e), cast(vm.a)];
    lane.rounding = vm.rounding;
}

impl VirtualMachine<'_> {
    /// Returns the XOR of address registers `first` and `first + 1`.
    fn xor_address_registers(&self, first: usize) -> u64 {
        let register = |i: usize| self.r[usize::from(self.program.address_registers[i])];
        register(first) ^ register(first + 1)
    }

    fn get_line_word_index(&self, address: u32) -> usize {
        (address as usize & (self.parameters.scratchpad_bytes() - LINE_BYTES)) / 8
    }

    fn load_registers(&mut self, [integers, floats]: [usize; 2]) {
        for i in 0..8 {
            self.r[i] ^= self.scratchpad[integers + i];
        }
        for i in 0..4 {
            self.f[i] = convert_to_group_f(self.scratchpad[floats + i]);
            self.e[i] = self.convert_to_group_e(self.scratchpad[floats + 4 + i]);
        }
    }

    /// Stores each register group to the line that the other group was loaded from.
    fn store_registers(&mut self, item: Line, [floats, integers]: [usize; 2]) {
        self.r = std::array::from_fn(|i| self.r[i] ^ item[i]);
        self.scratchpad[integers..][..8].copy_from_slice(&self.r);
        let (f, e): (Line, Line) = (cast(self.f), cast(self.e));
        let mixed = match self.parameters.is_version_2 {
            true => mix_float_groups(f, e),
            false => std::array::from_fn(|i| f[i] ^ e[i]),
        };
        self.f = cast(mixed);
        self.scratchpad[floats..][..8].copy_from_slice(&mixed);
    }

    fn convert_to_group_e(&self, word: u64) -> FloatPair {
        let (bits, set) = (convert_to_group_f(word).map(f64::to_bits), self.program.e_or_mask);
        [0, 1].map(|half| f64::from_bits(bits[half] & E_AND_MASK | set[half]))
    }

    /// Executes `instruction`, and returns whether it is a taken branch.
    #[inline(always)]
    fn execute(&mut self, instruction: Instruction) -> bool {
        let (dst, src) = (usize::from(instruction.dst % 8), usize::from(instruction.src % 8));
        let (old, source, imm) = (self.r[dst], self.r[src], i64::from(instruction.imm) as u64);
        let get_word_index =
            |base: u64| (base.wrapping_add(imm) as u32 & instruction.address_mask) as usize / 8;
        let load_float_word = || self.scratchpad[get_word_index(source)];
        let load_word = || {
            self.scratchpad
                [get_word_index(if instruction.has_fixed_address() { 0 } else { source })]
        };
        let (float_index, constant, mode) = (dst % 4, self.a[src % 4], self.rounding);
        let add = |x: FloatPair, y: FloatPair| [0, 1].map(|half| mode.add(x[half], y[half]));
        let sub = |x: FloatPair, y: FloatPair| add(x, y.map(|value| -value));

        match instruction.op {
            Op::AddShifted => {
                let sum = old.wrapping_add(source << instruction.shift());
                self.r[dst] = sum.wrapping_add_signed(instruction.displacement().into());
            }
            Op::AddMemory => self.r[dst] = old.wrapping_add(load_word()),
            Op::Sub => self.r[dst] = old.wrapping_sub(source),
            Op::SubImmediate => self.r[dst] = old.wrapping_sub(imm),
            Op::SubMemory => self.r[dst] = old.wrapping_sub(load_word()),
            Op::Mul => self.r[dst] = old.wrapping_mul(source),
            Op::MulImmediate => self.r[dst] = old.wrapping_mul(imm),
            Op::MulMemory => self.r[dst] = old.wrapping_mul(load_word()),
            Op::MulHigh => self.r[dst] = mul_high(old, source),
            Op::MulHighMemory => self.r[dst] = mul_high(old, load_word()),
            Op::SignedMulHigh => self.r[dst] = signed_mul_high(old, source),
            Op::SignedMulHighMemory => self.r[dst] = signed_mul_high(old, load_word()),
            Op::MulReciprocal => self.r[dst] = old.wrapping_mul(compute_reciprocal(imm as u32)),
            Op::Negate => self.r[dst] = old.wrapping_neg(),
            Op::Xor => self.r[dst] = old ^ source,
            Op::XorImmediate => self.r[dst] = old ^ imm,
            Op::XorMemory => self.r[dst] = old ^ load_word(),
            Op::RotateRight => self.r[dst] = old.rotate_right(source as u32),
            Op::RotateRightImmediate => self.r[dst] = old.rotate_right(imm as u32),
            Op::RotateLeft => self.r[dst] = old.rotate_left(source as u32),
            Op::RotateLeftImmediate => self.r[dst] = old.rotate_left(imm as u32),
            Op::Swap => self.r.swap(dst, src),
            Op::FloatSwap if dst < 4 => self.f[float_index].reverse(),
            Op::FloatSwap => self.e[float_index].reverse(),
            Op::FloatAdd => self.f[float_index] = add(self.f[float_index], constant),
            Op::FloatAddMemory => {
                self.f[float_index] =
                    add(self.f[float_index], convert_to_group_f(load_float_word()))
            }
            Op::FloatSub => self.f[float_index] = sub(self.f[float_index], constant),
            Op::FloatSubMemory => {
                self.f[float_index] =
                    sub(self.f[float_index], convert_to_group_f(load_float_word()))
            }
            Op::FloatScale => {
                self.f[float_index] =
                    self.f[float_index].map(|x| f64::from_bits(x.to_bits() ^ SCALE_MASK));
            }
            Op::FloatMul => {
                self.e[float_index] =
                    [0, 1].map(|half| mode.mul(self.e[float_index][half], constant[half]));
            }
            Op::FloatDivMemory => {
                let divisor = self.convert_to_group_e(load_float_word());
                self.e[float_index] =
                    [0, 1].map(|half| mode.div(self.e[float_index][half], divisor[half]));
            }
            Op::FloatSqrt => self.e[float_index] = self.e[float_index].map(|x| mode.sqrt(x)),
            Op::Branch => {
                let (increment, condition_mask) = instruction.condition();
                self.r[dst] = old.wrapping_add_signed(increment.into());
                return self.r[dst] & condition_mask as u64 == 0;
            }
            Op::SetRounding => {
                let bits = source.rotate_right(imm as u32);
                if !self.parameters.is_version_2 || bits & 0b11_1100 == 0 {
                    self.rounding = RoundingMode::from_bits(bits);
                }
            }
            Op::Store => self.scratchpad[get_word_index(old)] = source,
            Op::Nop => {}
        }
        false
    }
}

fn convert_to_group_f(word: u64) -> FloatPair {
    cast::<u64, [i32; 2]>(word).map(f64::from)
}

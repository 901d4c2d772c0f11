//! The random program of one period. On the IR builder, interpreting it compiles it.

use lanes::{Dataset, ScalarWord, SubgroupBackend, Word, lane};

use crate::kiss99::Kiss99;
use crate::parameters::ProgPowVariant;

pub const MAX_REGISTER_COUNT: usize = 32;
const OPERATION_COUNT: u32 = 11;

/// Computes a value, and merges it into a register.
struct Instruction {
    value: Operand,
    destination: usize,
    /// Selects the merge function and its rotation.
    merge_selector: u32,
}

enum Operand {
    /// The word of the DAG's first 16 KiB that this register indexes.
    CacheRead(usize),
    /// One of eleven operations, applied to two registers.
    Math(u32, [usize; 2]),
    /// This word of the subgroup lane's part of the iteration's DAG entry.
    DagWord(usize),
}

pub struct ProgPowProgram {
    /// The instructions use only the registers below this index.
    pub register_count: usize,
    instructions: Vec<Instruction>,
}

impl ProgPowProgram {
    pub fn new(variant: &ProgPowVariant, height: u64) -> Self {
        let period = height / variant.period_blocks;
        let (low, high) = (ScalarWord(period as u32), ScalarWord((period >> 32) as u32));
        let mut kiss = Kiss99::new([low, high, low, high]);
        let mut next_word = || kiss.next_word().0;

        let register_count = variant.register_count;
        let mut permutations: [Vec<_>; 2] = std::array::from_fn(|_| (0..register_count).collect());
        for last in (1..register_count).rev() {
            for permutation in &mut permutations {
                permutation.swap(last, next_word() as usize % (last + 1));
            }
        }
        let [destinations, sources] = permutations;
        let mut destinations = destinations.into_iter().cycle();
        let mut next_destination = || destinations.next().unwrap_or_default();

        let mut instructions = Vec::new();
        for i in 0..variant.cache_reads.max(variant.operations) {
            if i < variant.cache_reads {
                let (value, destination) =
                    (Operand::CacheRead(sources[i % register_count]), next_destination());
                instructions.push(Instruction { value, destination, merge_selector: next_word() });
            }
            if i < variant.operations {
                let pair = next_word() as usize % (register_count * (register_count - 1));
                let (a, b) = (pair % register_count, pair / register_count);
                let selector = next_word() % OPERATION_COUNT;
                let operation =
                    (selector + OPERATION_COUNT - variant.addition_selector) % OPERATION_COUNT;
                let value = Operand::Math(operation, [a, b + usize::from(b >= a)]);
                instructions.push(Instruction {
                    value,
                    destination: next_destination(),
                    merge_selector: next_word(),
                });
            }
        }
        for word in 0..4 {
            // Register 0 selects the next DAG entry, so it must depend on this entry.
            let destination = if word == 0 { 0 } else { next_destination() };
            instructions.push(Instruction {
                value: Operand::DagWord(word),
                destination,
                merge_selector: next_word(),
            });
        }
        Self { register_count, instructions }
    }
}

#[lane]
impl ProgPowProgram {
    /// Executes one loop iteration of one subgroup lane.
    pub fn execute<B: SubgroupBackend>(
        &self,
        backend: B,
        dataset: &mut impl Dataset<B>,
        registers: &mut [B::U32; MAX_REGISTER_COUNT],
        dag_words: [B::U32; 4],
    ) {
        for &Instruction { ref value, destination, merge_selector } in &self.instructions {
            let value = match *value {
                Operand::CacheRead(source) => dataset.load_head_word(registers[source]),
                Operand::Math(operation, [a, b]) => {
                    apply_math_operation(backend, operation, registers[a], registers[b])
                }
                Operand::DagWord(word) => dag_words[word],
            };
            let (old, bits) = (registers[destination], (merge_selector >> 16) % 31 + 1);
            registers[destination] = match merge_selector % 4 {
                0 => old * 33 + value,
                1 => (old ^ value) * 33,
                2 => old.rotl(bits) ^ value,
                _ => old.rotr(bits) ^ value,
            };
        }
    }
}

#[lane]
fn apply_math_operation<B: SubgroupBackend>(
    backend: B,
    operation: u32,
    a: B::U32,
    b: B::U32,
) -> B::U32 {
    match operation {
        0 => a + b,
        1 => a * b,
        2 => backend.multiply_high(a, b),
        3 => backend.minimum(a, b),
        4 => backend.rotl_variable(a, b),
        5 => backend.rotl_variable(a, backend.splat(0u32) - b),
        6 => a & b,
        7 => a | b,
        8 => a ^ b,
        9 => backend.leading_zeros(a) + backend.leading_zeros(b),
        _ => backend.count_ones(a) + backend.count_ones(b),
    }
}

//! SuperscalarHash (6): the random integer programs that compute dataset items from the cache.

mod blake_generator;
mod generator;
pub(crate) mod instruction;
#[cfg(target_arch = "x86_64")]
pub(crate) mod jit;
mod ports;

use crate::superscalar::blake_generator::BlakeGenerator;
use crate::superscalar::generator::generate_instructions;
use crate::superscalar::instruction::{SuperscalarInstruction, SuperscalarProgram};

/// The number of programs per item, each of which reads one cache line.
pub(crate) const PROGRAM_COUNT: usize = 8;
/// The maximum key length of [`generate_programs`].
pub(crate) const MAX_KEY_BYTES: usize = 60;

/// Generates the programs of `key`.
pub(crate) fn generate_programs(key: &[u8]) -> [SuperscalarProgram; PROGRAM_COUNT] {
    let mut random = BlakeGenerator::new(key);
    std::array::from_fn(|_| {
        let instructions = generate_instructions(&mut random);
        SuperscalarProgram { address_register: find_address_register(&instructions), instructions }
    })
}

/// Returns the first of the registers with the longest dependency chain.
fn find_address_register(instructions: &[SuperscalarInstruction]) -> u8 {
    let mut depths = [0; 8];
    for instruction in instructions {
        let (dst, src) = (usize::from(instruction.dst), usize::from(instruction.src));
        depths[dst] = depths[dst].max(depths[src]) + 1;
    }
    (0..8).rev().max_by_key(|&register| depths[usize::from(register)]).unwrap_or(0)
}

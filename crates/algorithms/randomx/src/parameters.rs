//! The parameters of RandomX and its forks.

use crate::opcode::{Op, Opcodes};

/// The parameters in which forks differ. The cache and dataset sizes are the same for all.
#[derive(Debug)]
pub struct RandomxParameters {
    pub(crate) argon: Argon2Parameters,
    /// The sizes of the scratchpad's L1, L2 and L3 levels, which are powers of two.
    pub(crate) level_bytes: [u32; 3],
    /// The number of instructions in a program, a multiple of 8.
    pub(crate) program_size: usize,
    /// The number of iterations of each program.
    pub(crate) iteration_count: u32,
    /// The number of programs in a hash.
    pub(crate) program_count: u32,
    pub(crate) opcodes: Opcodes,
    /// The strings whose hashes are AesGenerator4R's keys, one for each half of its state.
    pub(crate) generator_keys: [&'static str; 2],
    /// RandomX v2: fewer rounding-mode changes, AES in the loop, and items prefetched two
    /// iterations ahead.
    pub(crate) is_version_2: bool,
}

/// The Argon2 parameters, which together with the key determine the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Argon2Parameters {
    pub salt: &'static [u8],
    pub passes: u32,
}

impl RandomxParameters {
    /// The scratchpad size of one hash, which should fit the last-level cache.
    pub fn scratchpad_bytes(&self) -> usize {
        self.level_bytes[2] as usize
    }

    /// The size of the scratchpad's L2 level, which should fit the CPU's L2 cache.
    pub fn l2_bytes(&self) -> usize {
        self.level_bytes[1] as usize
    }

    /// Whether the [commitment](crate::compute_commitment), not the hash, must meet the target.
    pub fn uses_commitment(&self) -> bool {
        self.is_version_2
    }
}

/// Monero's parameters, `rx/0`.
pub const MONERO: RandomxParameters = RandomxParameters {
    argon: Argon2Parameters { salt: b"RandomX\x03", passes: 3 },
    level_bytes: [16 << 10, 256 << 10, 2 << 20],
    program_size: 256,
    iteration_count: 2048,
    program_count: 8,
    opcodes: Opcodes::with_frequencies(&[]),
    generator_keys: ["RandomX AesGenerator4R keys 0-3", "RandomX AesGenerator4R keys 4-7"],
    is_version_2: false,
};

/// RandomX v2, `rx/2`.
pub const MONERO_V2: RandomxParameters =
    RandomxParameters { program_size: 384, is_version_2: true, ..MONERO };

/// Wownero's parameters, `rx/wow`.
pub const WOWNERO: RandomxParameters = RandomxParameters {
    argon: Argon2Parameters { salt: b"RandomWOW\x01", passes: 3 },
    level_bytes: [16 << 10, 128 << 10, 1 << 20],
    iteration_count: 1024,
    program_count: 16,
    opcodes: Opcodes::with_frequencies(&[
        (Op::AddShifted, 25),
        (Op::RotateRight, 10),
        (Op::RotateLeft, 0),
        (Op::FloatSwap, 8),
        (Op::FloatAdd, 20),
        (Op::FloatSub, 20),
        (Op::FloatMul, 20),
        (Op::Branch, 16),
    ]),
    generator_keys: ["RandomX AesGenerator4R keys"; 2],
    ..MONERO
};

/// ArQmA's parameters, `rx/arq`.
pub const ARQMA: RandomxParameters = RandomxParameters {
    argon: Argon2Parameters { salt: b"RandomARQ\x01", passes: 1 },
    level_bytes: [16 << 10, 128 << 10, 256 << 10],
    iteration_count: 1024,
    program_count: 4,
    ..MONERO
};

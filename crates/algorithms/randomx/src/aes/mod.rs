//! AesGenerator1R, AesGenerator4R and AesHash1R (3).

mod pass;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

use bytemuck::cast;
use lanes::gf::{AES_POLYNOMIAL, AES_SBOX, build_column_table32};

use crate::aes::pass::{AesPass, AesRounds};
use crate::backend::Backend;
use crate::blake2b::{hash256, hash512};
use crate::memory::Line;
use crate::parameters::RandomxParameters;

static HASH_INITIAL_STATE: LazyLock<Line> = LazyLock::new(|| hash512(b"RandomX AesHash1R state"));
static HASH_FINAL_KEYS: LazyLock<[[u64; 2]; 2]> =
    LazyLock::new(|| cast(hash256(&[b"RandomX AesHash1R xkeys"])));

/// Fills `scratchpad` from `generator`, and advances `generator`.
pub(crate) fn fill_scratchpad(backend: Backend, scratchpad: &mut [Line], generator: &mut Line) {
    let pass = AesPass::Scratchpad { fingerprint: None, generator: Some(generator) };
    run_pass(pass, backend, scratchpad);
}

/// Computes the fingerprint of `scratchpad`. With a `generator`, the same pass refills it for the
/// next hash.
pub(crate) fn compute_fingerprint(
    backend: Backend,
    scratchpad: &mut [Line],
    generator: Option<&mut Line>,
) -> Line {
    let mut state = *HASH_INITIAL_STATE;
    run_pass(AesPass::Scratchpad { fingerprint: Some(&mut state), generator }, backend, scratchpad);
    apply_hash_rounds(state, &*HASH_FINAL_KEYS)
}

/// Derives the keys of AesGenerator4R's four rounds.
pub(crate) fn derive_program_keys(parameters: &RandomxParameters) -> [Line; 4] {
    let [low, high]: [[[u64; 2]; 4]; 2] =
        parameters.generator_keys.map(|key_seed| cast(hash512(key_seed.as_bytes())));
    std::array::from_fn(|round| cast([low[round], low[round], high[round], high[round]]))
}

/// Fills `lines` with the random bytes of a program.
pub(crate) fn generate_program_bytes(
    backend: Backend,
    generator: Line,
    keys: &[Line; 4],
    lines: &mut [Line],
) {
    run_pass(AesPass::Program { generator, keys }, backend, lines);
}

fn run_pass(pass: AesPass, backend: Backend, lines: &mut [Line]) {
    #[cfg(target_arch = "x86_64")]
    if backend.aes {
        return x86::run_hardware_pass(pass, backend, lines);
    }
    let _ = backend;
    pass.run_with(AesRounds(encrypt, decrypt), lines);
}

/// Mixes register group E into group F, as RandomX v2 does.
pub(crate) fn mix_float_groups(f: Line, e: Line) -> Line {
    apply_hash_rounds(f, e.as_chunks().0)
}

/// Applies one round for each of `keys`, with the same key in every column.
fn apply_hash_rounds(state: Line, keys: &[[u64; 2]]) -> Line {
    let round = |state, &key: &[u64; 2]| {
        AesRounds(encrypt, decrypt).apply_hash_round(state, [cast(key); 4])
    };
    cast(keys.iter().fold(cast(state), round))
}

static ENCRYPTION_TABLE: [u32; 256] = build_column_table32(&AES_SBOX, [2, 1, 1, 3], AES_POLYNOMIAL);
static DECRYPTION_TABLE: [u32; 256] = {
    let (mut inverse, mut byte) = ([0; 256], 0);
    while byte < 256 {
        inverse[AES_SBOX[byte] as usize] = byte as u8;
        byte += 1;
    }
    build_column_table32(&inverse, [14, 9, 13, 11], AES_POLYNOMIAL)
};

fn encrypt(block: [u32; 4], key: [u32; 4]) -> [u32; 4] {
    apply_table_round(&ENCRYPTION_TABLE, 1, block, key)
}

fn decrypt(block: [u32; 4], key: [u32; 4]) -> [u32; 4] {
    apply_table_round(&DECRYPTION_TABLE, 3, block, key)
}

/// Applies a T-table round. Row `n` of column `c` is read from column `c + n * row_shift`.
#[inline(always)]
fn apply_table_round(
    table: &[u32; 256],
    row_shift: usize,
    block: [u32; 4],
    key: [u32; 4],
) -> [u32; 4] {
    std::array::from_fn(|column| {
        (0..4).fold(key[column], |sum, row| {
            let byte = block[(column + row * row_shift) % 4].to_le_bytes()[row];
            sum ^ table[usize::from(byte)].rotate_left(8 * row as u32)
        })
    })
}

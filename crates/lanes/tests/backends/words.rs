//! Operations on 32-bit and 64-bit words, and on quads of them.

use lanes::gf::{AES_POLYNOMIAL, AES_SBOX, build_column_table, build_column_table32};
use lanes::{Backend, BatchWord, Int, Quad, Word, Word32, lane};

use crate::harness::{Operations, assert_match_scalar, compile_operations};

static TABLE32: [u32; 256] = build_column_table32(&AES_SBOX, [2, 1, 7, 3], AES_POLYNOMIAL);
static TABLE64: [u64; 256] =
    build_column_table(&AES_SBOX, &[1, 2, 3, 4, 5, 6, 7, 8], AES_POLYNOMIAL);

const COMMON_OPERATION_COUNT: u32 = 7;

#[lane]
fn apply_common<B: Backend, W: Word<Backend = B>>(
    operation: u32,
    parameter: u32,
    [a, b, c, d]: [W; 4],
    table: &'static [W::Int],
) -> [W; 4] {
    let (backend, bits) = (a.backend(), parameter % W::Int::BITS);
    let (constant, index) = (table[parameter as usize], backend.constant_index(parameter as usize));
    match operation {
        0 => [a + b, a - b, a + constant, a - constant],
        1 => [a & b, a | b, a ^ b, !a],
        2 => [a << bits, a >> bits, a.rotl(bits), a.rotr(bits)],
        3 => {
            [a.swap_bytes(), a.select_bits(b, c), a.majority(b, c), backend.call_outlined(|| a + d)]
        }
        4 => [
            a.lookup(&table[..16], bits),
            a.lookup(table, bits),
            W::load_constant(backend, table, index),
            W::from_index(backend, index),
        ],
        5 => {
            let quad = Quad::new([a, b, c, d]);
            let rotated = quad.rotate_elements(parameter as usize).map(|word| word.rotl(bits));
            ((quad + rotated) ^ quad.map_with_effects(backend, |word| word + d)).to_words()
        }
        _ => {
            let mut state = [a, b, c, d];
            backend.repeat(parameter as usize % 5, &mut state, |index, state| {
                *state = [
                    state[1],
                    state[2],
                    state[3],
                    state[0] + W::load_constant(backend, table, index),
                ];
            });
            state
        }
    }
}

struct Word32Operations;

#[lane]
impl<B: Backend<U32: BatchWord<B>>> Operations<B> for Word32Operations {
    type Word = B::U32;

    fn apply(
        _: B,
        operation: u32,
        parameter: u32,
        operands: [B::U32; 4],
        _: &mut [u8],
    ) -> [B::U32; 4] {
        if operation < COMMON_OPERATION_COUNT {
            return apply_common(operation, parameter, operands, &TABLE32);
        }
        let ([a, b, ..], bits) = (operands, parameter % 32);
        [a * b, a.shr_signed(bits), a.divide(b | 1 << bits), a.optimization_barrier()]
    }
}

struct Word64Operations;

#[lane]
impl<B: Backend<U64: BatchWord<B>>> Operations<B> for Word64Operations {
    type Word = B::U64;

    fn apply(
        _: B,
        operation: u32,
        parameter: u32,
        operands: [B::U64; 4],
        _: &mut [u8],
    ) -> [B::U64; 4] {
        apply_common(operation, parameter, operands, &TABLE64)
    }
}

#[test]
fn word32_operations_match_scalar() {
    assert_match_scalar(
        &compile_operations!(Word32Operations: scalar),
        &compile_operations!(Word32Operations: words, sha, 2, 4),
        COMMON_OPERATION_COUNT + 1,
    );
}

#[test]
fn word64_operations_match_scalar() {
    assert_match_scalar(
        &compile_operations!(Word64Operations: scalar),
        &compile_operations!(Word64Operations: words, sha, 2, 4),
        COMMON_OPERATION_COUNT,
    );
}

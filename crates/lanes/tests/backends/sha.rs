//! The SHA-256 instructions, against the definitions in FIPS 180-4, section 6.2.2.
#![cfg(target_arch = "x86_64")]

use lanes::aes::WordBlock;
use lanes::{BatchWord, Scalar, ScalarWord, ShaBackend, Word, array, lane};

use crate::harness::{Operations, assert_match_scalar, compile_operations};

struct ShaOperations;

#[lane]
impl<B: ShaBackend<Block: BatchWord<B>>> Operations<B> for ShaOperations {
    type Word = B::Block;

    fn apply(backend: B, _: u32, _: u32, operands: [B::Block; 4], _: &mut [u8]) -> [B::Block; 4] {
        let mut state = backend.sha256_pack([operands[0], operands[1]]);
        backend.sha256_rounds(&mut state, operands[2]);
        let [abcd, efgh] = backend.sha256_unpack(state);
        [abcd, efgh, backend.sha256_schedule(operands), operands[3]]
    }
}

struct ShaReference;

impl Operations<Scalar> for ShaReference {
    type Word = WordBlock<ScalarWord<u32>>;

    fn apply(
        _: Scalar,
        _: u32,
        _: u32,
        operands: [Self::Word; 4],
        _: &mut [u8],
    ) -> [Self::Word; 4] {
        let mut words: Vec<_> = operands.iter().flat_map(|block| block.0).collect();
        let mut state: [_; 8] = array(|i| words[i]);
        for input in operands[2].0 {
            let [a, b, c, d, e, f, g, h] = state;
            let t1 = h + (e.rotr(6) ^ e.rotr(11) ^ e.rotr(25)) + ((e & f) ^ (!e & g)) + input;
            let t2 = (a.rotr(2) ^ a.rotr(13) ^ a.rotr(22)) + ((a & b) ^ (a & c) ^ (b & c));
            state = [t1 + t2, a, b, c, d + t1, e, f, g];
        }
        for t in 16..20 {
            let (x, y) = (words[t - 15], words[t - 2]);
            let (sigma0, sigma1) =
                (x.rotr(7) ^ x.rotr(18) ^ x >> 3, y.rotr(17) ^ y.rotr(19) ^ y >> 10);
            words.push(sigma1 + words[t - 7] + sigma0 + words[t - 16]);
        }
        let to_block = |words: &[ScalarWord<u32>]| WordBlock(array(|i| words[i]));
        [to_block(&state), to_block(&state[4..]), to_block(&words[16..]), operands[3]]
    }
}

#[test]
fn sha256_instructions_match_reference() {
    assert_match_scalar(
        &compile_operations!(ShaReference: scalar),
        &compile_operations!(ShaOperations: sha),
        1,
    );
}

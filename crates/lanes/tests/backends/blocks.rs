//! Operations on 128-bit blocks.

use lanes::{AesBackend, BatchWord, Block, Scalar, array, lane};

use crate::harness::{Operations, assert_match_scalar, compile_operations};

struct BlockOperations;

#[lane]
impl<B: AesBackend<Block: BatchWord<B>>> Operations<B> for BlockOperations {
    type Word = B::Block;

    fn apply(
        backend: B,
        operation: u32,
        parameter: u32,
        [a, b, ..]: [B::Block; 4],
        _: &mut [u8],
    ) -> [B::Block; 4] {
        let constant = backend.splat_block(array(|i| parameter << i));
        match operation {
            0 => [a.aes_round(b), a.gf_double(), a.add_words(b), a.swap_word_bytes()],
            _ => [
                a ^ b,
                a ^ constant,
                a.extract_words(b, parameter as usize % 5),
                a.extract_words(a, 1),
            ],
        }
    }
}

#[test]
fn block_operations_match_scalar() {
    assert_match_scalar(
        &compile_operations!(BlockOperations: scalar),
        &compile_operations!(BlockOperations: aes, sha),
        2,
    );
}

/// The first round of the cipher example in FIPS 197, appendix B.
#[test]
fn scalar_aes_round_matches_known_answer() {
    let to_block = |value: u128| Scalar.splat_block(bytemuck::cast(value.to_be_bytes()));
    let state = to_block(0x193de3be_a0f4e22b_9ac68d2a_e9f84808);
    let key = to_block(0xa0fafe17_88542cb1_23a33939_2a6c7605);
    assert_eq!(state.aes_round(key).0, to_block(0xa49c7ff2_689f352b_6b5bea43_026a5049).0);
}

//! Operations on bytes. The scalar backend has no byte type, so the reference is written here.

use lanes::gf::{AES_SBOX, multiply};
use lanes::{BatchWord, Byte, ByteBackend, Scalar, ScalarWord, array, lane};

use crate::harness::{Operations, assert_match_scalar, compile_operations};

const TABLE: [u8; 16] = *AES_SBOX.first_chunk().unwrap();

struct ByteOperations;

#[lane]
impl<B: ByteBackend> Operations<B> for ByteOperations
where
    [B::U8; 4]: BatchWord<B>,
{
    type Word = [B::U8; 4];

    fn apply(
        backend: B,
        operation: u32,
        parameter: u32,
        [a, b, ..]: [Self::Word; 4],
        _: &mut [u8],
    ) -> [Self::Word; 4] {
        match operation {
            0 => [
                array(|i| a[i].aes_sbox()),
                array(|i| a[i].split_nibbles()[0]),
                array(|i| a[i].split_nibbles()[1].lookup(TABLE)),
                // Mixing byte positions checks that the transposition keeps a lane's bytes together.
                array(|i| a[i] ^ b[3 - i] ^ backend.splat_byte(parameter as u8)),
            ],
            _ => [
                array(|i| a[i].gf_multiply::<2, 0x1b>()),
                array(|i| a[i].gf_multiply::<7, 0x1b>()),
                array(|i| a[i].gf_multiply::<2, 0x1d>()),
                array(|i| a[i].gf_multiply::<0xc9, 0x1d>()),
            ],
        }
    }
}

struct ByteReference;

impl Operations<Scalar> for ByteReference {
    type Word = ScalarWord<u32>;

    fn apply(
        _: Scalar,
        operation: u32,
        parameter: u32,
        operands: [ScalarWord<u32>; 4],
        _: &mut [u8],
    ) -> [ScalarWord<u32>; 4] {
        let [a, b, ..] = operands.map(|word| word.0.to_le_bytes());
        let results = match operation {
            0 => [
                a.map(|byte| AES_SBOX[usize::from(byte)]),
                a.map(|byte| byte & 15),
                a.map(|byte| TABLE[usize::from(byte >> 4)]),
                array(|i| a[i] ^ b[3 - i] ^ parameter as u8),
            ],
            _ => [(2, 0x1b), (7, 0x1b), (2, 0x1d), (0xc9, 0x1d)]
                .map(|(factor, polynomial)| a.map(|byte| multiply(byte, factor, polynomial))),
        };
        results.map(|bytes| ScalarWord(u32::from_le_bytes(bytes)))
    }
}

#[test]
fn byte_operations_match_reference() {
    assert_match_scalar(
        &compile_operations!(ByteReference: scalar),
        &compile_operations!(ByteOperations: aes, sha),
        2,
    );
}

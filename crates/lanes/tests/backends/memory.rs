//! Scratch memory accesses at per-lane offsets.

use lanes::{Backend, BatchWord, CpuScratch, Quad, Region, Scratch, Word, array, lane};

use crate::harness::{Operations, SCRATCH_BYTES, assert_match_scalar, compile_operations};

const ALIGNED: Region = Region::new(256, 16);
const UNALIGNED: Region = ALIGNED.next_region(256, 1);
const OPERATION_COUNT: u32 = 7;

/// Stores `STORED` words at one offset, and returns a checksum of `LOADED` words at another.
#[lane]
fn store_and_load<W: Word, const STORED: usize, const LOADED: usize>(
    scratch: &mut impl Scratch<W>,
    region: Region,
    [a, b, c, d]: [W; 4],
) -> [W; 4] {
    let mask = W::Int::from(if region.alignment == 1 { 0x0f } else { 0x10 });
    scratch.store::<STORED>(region, a & mask, array(|i| c.rotl(i as u32) + d));
    let mut checksums = [d; 4];
    for (i, word) in scratch.load::<LOADED>(region, b & mask).into_iter().enumerate() {
        checksums[i % 4] = checksums[i % 4].rotl(5) + word;
    }
    checksums
}

#[lane]
fn apply_access<W: Word>(
    operation: u32,
    operands: [W; 4],
    scratch: &mut impl Scratch<W>,
) -> [W; 4] {
    match operation {
        0 => store_and_load::<W, 1, 7>(scratch, UNALIGNED, operands),
        1 => store_and_load::<W, 3, 1>(scratch, UNALIGNED, operands),
        2 => store_and_load::<W, 2, 4>(scratch, ALIGNED, operands),
        3 => store_and_load::<W, 4, 2>(scratch, ALIGNED, operands),
        4 => store_and_load::<W, 8, 8>(scratch, UNALIGNED, operands),
        operation => {
            let (quad, mask) = (Quad::new(operands), W::Int::from(0x20));
            let (store_offset, load_offset) = (operands[0] & mask, operands[1] & mask);
            if operation == 5 {
                scratch.store_quads(ALIGNED, store_offset, [quad, quad.rotate_elements(1)]);
                let [first, second] = scratch.load_quads(ALIGNED, load_offset);
                return (first + second.rotate_elements(2)).to_words();
            }
            scratch.store_pairs(
                ALIGNED,
                store_offset,
                quad.zip(quad.rotate_elements(1), |a, b| [a, b]),
            );
            scratch.load_pairs(ALIGNED, load_offset).map(|[a, b]| a - b).to_words()
        }
    }
}

macro_rules! memory_operations {
    ($name:ident, $word:ident) => {
        struct $name;

        #[lane]
        impl<B: Backend<$word: BatchWord<B>>> Operations<B> for $name
        where
            for<'a> CpuScratch<'a>: Scratch<B::$word>,
        {
            type Word = B::$word;

            fn apply(
                _: B,
                operation: u32,
                _: u32,
                operands: [B::$word; 4],
                memory: &mut [u8],
            ) -> [B::$word; 4] {
                apply_access(operation, operands, &mut CpuScratch::new(memory, SCRATCH_BYTES))
            }
        }
    };
}

memory_operations!(Memory32Operations, U32);
memory_operations!(Memory64Operations, U64);

#[test]
fn word32_accesses_match_scalar() {
    assert_match_scalar(
        &compile_operations!(Memory32Operations: scalar),
        &compile_operations!(Memory32Operations: words, sha),
        OPERATION_COUNT,
    );
}

#[test]
fn word64_accesses_match_scalar() {
    assert_match_scalar(
        &compile_operations!(Memory64Operations: scalar),
        &compile_operations!(Memory64Operations: words, sha, 2, 4),
        OPERATION_COUNT,
    );
}

/// The 16-byte fast path skips the slice's own bounds check.
#[test]
#[should_panic(expected = "16-byte access")]
fn aligned_access_past_the_region_panics() {
    let mut memory = [0; SCRATCH_BYTES];
    CpuScratch::new(&mut memory, SCRATCH_BYTES).load::<4>(ALIGNED, lanes::ScalarWord(256u32));
}

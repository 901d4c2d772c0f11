//! The Salsa20 core, and scrypt's BlockMix over any 64-byte core function.

use lanes::{Backend, Word, array, lane};

/// The 64-byte input or output of a core function.
pub type Chunk<B> = [<B as Backend>::U32; 16];

/// The Salsa20 core: `round_count` rounds, then the feed-forward addition of `input`.
#[lane]
pub fn salsa20<B: Backend>(backend: B, input: Chunk<B>, round_count: usize) -> Chunk<B> {
    let mut x = input;
    backend.repeat(round_count / 2, &mut x, |_, x| {
        for is_row_round in 0..2 {
            for step in 0..4 {
                for quarter in 0..4 {
                    // The index of word `k` of a column or row, counted from the diagonal.
                    let word_index = |k: usize| {
                        [4 * ((quarter + k) % 4) + quarter, 4 * quarter + (quarter + k) % 4]
                            [is_row_round]
                    };
                    x[word_index(step + 1)] ^=
                        (x[word_index(step)] + x[word_index(step + 3)]).rotl([7, 9, 13, 18][step]);
                }
            }
        }
    });
    array(|i| x[i] + input[i])
}

/// BlockMix of RFC 7914, on `WORDS` = 32r words.
#[lane]
pub fn block_mix<W: Word, const WORDS: usize>(
    block: &mut [W; WORDS],
    core: impl Fn([W; 16]) -> [W; 16] + Copy,
) {
    let input_block = *block;
    let mut x = array(|i| input_block[WORDS - 16 + i]);
    for chunk in 0..4 {
        if const { 16 * chunk < WORDS } {
            x = core(array(|i| x[i] ^ input_block[16 * chunk + i]));
            // The output has the even chunks first, then the odd ones.
            block.as_chunks_mut().0[chunk % 2 * WORDS / 32 + chunk / 2] = x;
        }
    }
}

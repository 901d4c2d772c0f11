//! HAVAL with five passes and a 256-bit digest.

use hash_common::padding::{assert_padding_fits, pad_block};
use hash_common::pi::PI;
use lanes::{Backend, Word, array, lane};
use stages::{Hash, primitive};

/// HAVAL-256/5.
pub struct Haval256;

primitive! {
    Haval256: "haval256", 32;
}

/// The message word order of passes 2 to 5.
#[rustfmt::skip]
const WORD_ORDERS: &[[u8; 32]; 4] = &[
    [5, 14, 26, 18, 11, 28, 7, 16, 0, 23, 20, 22, 1, 10, 4, 8, 30, 3, 21, 9, 17, 24, 29, 6, 19, 12, 15, 13, 2, 25, 31, 27],
    [19, 9, 4, 20, 28, 17, 8, 22, 29, 14, 25, 12, 24, 30, 16, 26, 31, 15, 7, 3, 1, 0, 18, 27, 13, 6, 21, 10, 23, 11, 5, 2],
    [24, 4, 0, 14, 2, 7, 28, 23, 26, 6, 30, 20, 18, 25, 19, 3, 22, 11, 31, 21, 8, 27, 12, 9, 1, 29, 5, 15, 17, 10, 16, 13],
    [27, 3, 21, 26, 17, 11, 20, 29, 19, 0, 12, 7, 13, 8, 31, 10, 5, 9, 14, 30, 18, 6, 28, 24, 2, 23, 16, 22, 4, 1, 25, 15],
];

/// The state words that each pass's Boolean function takes as x₆ to x₀.
const ARGUMENTS: &[[usize; 7]; 5] = &[
    [3, 4, 1, 0, 5, 2, 6],
    [6, 2, 1, 0, 3, 4, 5],
    [2, 6, 0, 4, 3, 1, 5],
    [1, 5, 3, 2, 0, 4, 6],
    [2, 5, 0, 6, 4, 3, 1],
];

#[lane]
fn get_pi_word(i: usize) -> u32 {
    (PI[i / 2] >> (32 - i % 2 * 32)) as u32
}

/// Evaluates the Boolean function of `pass`: the specification's polynomial, factored.
#[lane]
fn evaluate_boolean_function<W: Word>(pass: usize, [x6, x5, x4, x3, x2, x1, x0]: [W; 7]) -> W {
    match pass {
        0 => x1.select_bits(x4, x0) ^ (x2 & x5) ^ (x3 & x6),
        1 => x2.select_bits((x1 & !x3) ^ x6, x0 ^ (x4 & x5)) ^ (x1 & x4) ^ (x3 & x5),
        2 => x3.select_bits((x1 & x2) ^ x6, x0) ^ (x1 & x4) ^ (x2 & x5),
        3 => {
            let with_x4 = x1 ^ (x5 & !x2) ^ (x3 | x6);
            x4.select_bits(with_x4, x0) ^ (x3 & ((x1 & x2) ^ x5 ^ x6)) ^ (x2 & x6)
        }
        _ => (x0 & !((x1 & x2 & x3) ^ x5)) ^ (x1 & x4) ^ (x2 & x5) ^ (x3 & x6),
    }
}

#[lane]
impl<B: Backend> Hash<B> for Haval256 {
    type Word = B::U32;
    type State = [B::U32; 8];
    type Digest = [B::U32; 8];
    const BLOCK_BYTES: usize = 128;

    fn start(backend: B) -> Self::State {
        array(|i| backend.splat(get_pi_word(i)))
    }

    fn absorb(_: B, state: &mut Self::State, block: &[B::U32], _: usize) {
        let mut t = *state;
        for pass in 0..5 {
            for step in 0..32 {
                let word = match pass.checked_sub(1) {
                    None => block[step],
                    Some(n) => {
                        block[WORD_ORDERS[n][step] as usize] + get_pi_word(8 + 32 * n + step)
                    }
                };
                let f = evaluate_boolean_function(pass, array(|i| t[ARGUMENTS[pass][i]]));
                t = [t[7].rotr(11) + word + f.rotr(7), t[0], t[1], t[2], t[3], t[4], t[5], t[6]];
            }
        }
        *state = array(|i| state[i] + t[i]);
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[B::U32],
    ) -> Self::Digest {
        const { assert_padding_fits(BYTES, 128, 13) };
        let mut block: [_; 32] = pad_block(tail, backend.splat(1u32), backend.splat(0u32));
        // The version, the number of passes, and the digest's length.
        block[29] = backend.splat((1u32 | 5 << 3 | 256 << 6) << 16);
        block[30] = backend.splat(8 * BYTES as u32);
        Self::absorb(backend, &mut state, &block, BYTES);
        state
    }
}

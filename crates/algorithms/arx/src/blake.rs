//! The round function of BLAKE, which BLAKE2, ChaCha and Lyra2 share.

use hash_common::prime_roots::SQUARE_ROOTS;
use lanes::{Backend, Int, Quad, Word, array, lane};

/// The message schedule: the permutation of the message words in each round.
const SIGMA: &[[usize; 16]; 10] = &[
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
    [14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3],
    [11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4],
    [7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8],
    [9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13],
    [2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9],
    [12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11],
    [13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10],
    [6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5],
    [10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0],
];

/// Returns the index of the message word of `column` in `step` (0 to 3) of a [`round`].
#[lane]
pub fn get_message_index(round: usize, step: usize, column: usize) -> usize {
    // Column `i` holds diagonal `i - 1`.
    SIGMA[round % 10][step / 2 * 8 + (column + step / 2 * 3) % 4 * 2 + step % 2]
}

/// Applies G to the columns and then to the diagonals, as BLAKE2 and ChaCha also do. Each G has two
/// steps, and `add_message` adds the message words of a step to the first row.
#[lane]
pub fn round<W: Word>(
    [a, b, c, d]: &mut [Quad<W>; 4],
    rotations: [u32; 4],
    add_message: impl Fn(Quad<W>, usize) -> Quad<W> + Copy,
) {
    for diagonal in 0..2 {
        for half in 0..2 {
            *a = add_message(*a, 2 * diagonal + half) + *b;
            *d = (*d ^ *a).map(|word| word.rotr(rotations[2 * half]));
            *c = *c + *d;
            *b = (*b ^ *c).map(|word| word.rotr(rotations[2 * half + 1]));
        }
        // Row `b` is not rotated, because it is on the critical path of the next step.
        (*a, *c, *d) = (
            a.rotate_elements(3 - 2 * diagonal),
            c.rotate_elements(1 + 2 * diagonal),
            d.rotate_elements(2),
        );
    }
}

/// Splits sixteen `words` into four rows.
#[lane]
pub fn split_into_rows<W: Word>(words: [W; 16]) -> [Quad<W>; 4] {
    array(|row| Quad::new(words.as_chunks().0[row]))
}

/// The inverse of [`split_into_rows`].
#[lane]
pub fn flatten_rows<W: Word>(rows: [Quad<W>; 4]) -> [W; 16] {
    let rows: [_; 4] = array(|row| rows[row].to_words());
    array(|i| rows[i / 4][i % 4])
}

/// Returns SHA-2's initial value, truncated to the width of `I`.
#[lane]
pub fn create_initial_state<B: Backend, I: Int>(backend: B) -> [I::On<B>; 8] {
    array(|i| backend.splat(I::truncate(SQUARE_ROOTS[i] >> (64 - I::BITS))))
}

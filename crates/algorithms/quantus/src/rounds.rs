//! The rounds of Poseidon2.
//!
//! Between rounds, the state holds the next S-box inputs: the round constants are added already.
//! Full rounds are numbered from 0 to 15, across two permutations that the sponge's padding joins.

use lanes::goldilocks::{GoldilocksBackend, LimbSum};
use lanes::{array, lane};

use crate::addends::ADDENDS;
use crate::parameters::{DIAGONAL, PARTIAL_ROUND_COUNT, WIDTH};

/// Returns x³ and x⁴, whose product is the S-box of `x`.
#[lane]
pub(crate) fn compute_sbox_factors<B: GoldilocksBackend>(backend: B, x: B::U64) -> [B::U64; 2] {
    let square = backend.square(x);
    [backend.multiply(x, square), backend.square(square)]
}

/// Returns x⁷.
#[lane]
pub(crate) fn apply_sbox<B: GoldilocksBackend>(backend: B, x: B::U64) -> B::U64 {
    let [cube, fourth_power] = compute_sbox_factors(backend, x);
    backend.multiply(cube, fourth_power)
}

/// Multiplies by the full rounds' matrix. Limbs grow by a factor of 28.
#[lane]
pub(crate) fn apply_external_matrix<B: GoldilocksBackend>(
    backend: B,
    mut state: [LimbSum<B::U64>; WIDTH],
) -> [LimbSum<B::U64>; WIDTH] {
    let add = |a, b| backend.add_sums::<false>(a, b);
    for block in 0..3 {
        let [a, b, c, d] = array(|i| state[4 * block + i]);
        let (first_pair, second_pair) = (add(a, b), add(c, d));
        let total = add(first_pair, second_pair);
        let (with_b, with_d) = (add(total, b), add(total, d));
        state[4 * block] = add(with_b, first_pair);
        state[4 * block + 1] = backend.add_sums::<true>(with_b, c);
        state[4 * block + 2] = add(with_d, second_pair);
        state[4 * block + 3] = backend.add_sums::<true>(with_d, a);
    }
    let column_sums: [_; 4] = array(|i| add(add(state[i], state[i + 4]), state[i + 8]));
    array(|i| add(state[i], column_sums[i % 4]))
}

/// Returns the product of the full rounds' matrix and `sums`, plus the reduction's bias.
#[lane]
pub(crate) fn apply_linear_layer<B: GoldilocksBackend>(
    backend: B,
    sums: [LimbSum<B::U64>; WIDTH],
) -> [B::U64; WIDTH] {
    let sums = apply_external_matrix(backend, sums);
    array(|i| backend.reduce_sum(sums[i]))
}

/// Applies full round number `round`.
#[lane]
pub fn apply_full_round<B: GoldilocksBackend>(
    backend: B,
    round: B::Index,
    state: &mut [B::U64; WIDTH],
) {
    let addends = &ADDENDS.full_rounds[..];
    let outputs = array(|i| {
        backend.multiply_to_sum(compute_sbox_factors(backend, state[i]), addends, round * WIDTH + i)
    });
    *state = apply_linear_layer(backend, outputs);
}

/// Applies all partial rounds, each with twelve products by constants.
#[lane]
pub fn apply_partial_rounds<B: GoldilocksBackend>(backend: B, state: &mut [B::U64; WIDTH]) {
    let addends = &ADDENDS.partial_rounds[..];
    backend.repeat(PARTIAL_ROUND_COUNT, state, |round, state| {
        state[0] = apply_sbox(backend, state[0]);
        let mut sum = LimbSum::from_word(backend.load_constant(addends, round));
        // The S-box's output is ready last.
        for i in 0..12 {
            sum = sum.add_word(state[(i + 1) % WIDTH]);
        }
        let sum = backend.reduce_sum(sum);
        *state = array(|i| backend.multiply_add(state[i], DIAGONAL[i], sum));
    });
}

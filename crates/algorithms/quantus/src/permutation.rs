//! Two consecutive permutations as a lane program.

use lanes::goldilocks::{GoldilocksBackend, LimbSum};
use lanes::{UniformIndex, array, lane};

use crate::blocked_rounds::apply_blocked_rounds;
use crate::parameters::{FULL_ROUND_COUNT, WIDTH};
use crate::rounds::{apply_full_round, apply_linear_layer, apply_partial_rounds};

/// The mask of the full rounds that partial rounds follow.
const BEFORE_PARTIAL_ROUNDS: u32 = 1 << 3 | 1 << 11;
/// The mask of the full round that the second permutation's initial linear layer follows.
const BEFORE_SECOND_PERMUTATION: u32 = 1 << 7;

/// Applies everything from full round `first_round` to the end of the second permutation.
///
/// It is one loop, so that the code of each kind of round is in the instruction cache once.
#[lane]
pub fn apply_rounds<B: GoldilocksBackend>(
    backend: B,
    first_round: usize,
    state: &mut [B::U64; WIDTH],
) {
    let is_blocked = backend.uses_tensor_cores();
    let full_round_mask = if is_blocked { !BEFORE_PARTIAL_ROUNDS } else { u32::MAX };
    backend.repeat(2 * FULL_ROUND_COUNT - first_round, state, |index, state| {
        let round = index + first_round;
        round.run_if_selected(full_round_mask, state, |state| {
            apply_full_round(backend, round, state);
        });
        round.run_if_selected(BEFORE_PARTIAL_ROUNDS, state, |state| {
            if const { B::MAY_USE_TENSOR_CORES } && is_blocked {
                apply_blocked_rounds(backend, state);
            } else {
                apply_partial_rounds(backend, state);
            }
        });
        round.run_if_selected(BEFORE_SECOND_PERMUTATION, state, |state| {
            *state = apply_linear_layer(backend, array(|i| LimbSum::from_word(state[i])));
        });
    });
}

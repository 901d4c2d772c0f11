//! The round constants, moved to where a lane program adds them for free.
//!
//! Poseidon2 adds constants before each S-box. Here the last product of the previous round's S-box
//! adds their preimage under the linear layer.

use std::array::from_fn;
use std::sync::LazyLock;

use lanes::goldilocks::{Element, REDUCTION_BIAS};

use crate::linear_algebra::solve_combination;
use crate::parameters::{
    DIAGONAL, FULL_ROUND_CONSTANTS, FULL_ROUND_COUNT, PADDING, PARTIAL_ROUND_CONSTANTS,
    PARTIAL_ROUND_COUNT, WIDTH, get_external_entry,
};

type Vector = [Element; WIDTH];

pub struct Addends {
    /// For each full round of two consecutive permutations, and each element: what its S-box adds.
    /// The last round of the first also absorbs the padding.
    pub full_rounds: Vec<u64>,
    /// For each partial round: what it adds to the sum of the state.
    pub partial_rounds: [u64; PARTIAL_ROUND_COUNT],
}

pub static ADDENDS: LazyLock<Addends> = LazyLock::new(|| {
    let constants = FULL_ROUND_CONSTANTS.map(|round| round.map(Element::new));
    let (partial_rounds, partial_offsets) = compute_partial_addends(constants[4]);
    let padded = compute_preimage(constants[0]);
    let padded = from_fn(|i| padded[i] + Element::new(PADDING.get(i).copied().unwrap_or(0)));
    let compute_round_addends = |round: usize| {
        compute_preimage(match round {
            3 | 11 => partial_offsets,
            7 => padded,
            15 => [Element::ZERO; WIDTH],
            _ => constants[(round + 1) % FULL_ROUND_COUNT],
        })
    };
    let full_rounds = (0..2 * FULL_ROUND_COUNT).flat_map(compute_round_addends);
    Addends { full_rounds: full_rounds.map(Element::to_u64).collect(), partial_rounds }
});

/// Returns the input for which the full rounds' matrix and a reduction yield `output`.
fn compute_preimage(output: Vector) -> Vector {
    let columns: [Vector; WIDTH] =
        from_fn(|column| from_fn(|row| Element::new(get_external_entry(row, column))));
    let input = solve_combination(&columns, output.map(|x| x - Element::new(REDUCTION_BIAS)));
    from_fn(|i| input[i])
}

/// A partial round adds one sum to every element, so the constant for element 0 offsets the other
/// elements too. Returns each round's addend and the initial offsets that lead to `final_offsets`.
fn compute_partial_addends(final_offsets: Vector) -> ([u64; PARTIAL_ROUND_COUNT], Vector) {
    let inverses = DIAGONAL.map(|entry| Element::new(entry).invert());
    let (mut addends, mut offsets) = ([0; PARTIAL_ROUND_COUNT], final_offsets);
    for round in (0..PARTIAL_ROUND_COUNT).rev() {
        let sum_offset = offsets[0];
        offsets = from_fn(|i| (offsets[i] - sum_offset) * inverses[i]);
        let included = offsets[1..].iter().copied().sum::<Element>() + Element::new(REDUCTION_BIAS);
        addends[round] = (sum_offset - included).to_u64();
        offsets[0] = Element::new(PARTIAL_ROUND_CONSTANTS[round]);
    }
    (addends, offsets)
}

//! The partial rounds as products with constant matrices, for tensor cores.
//!
//! Every S-box input of the partial rounds is an affine function of earlier S-box outputs. So the
//! state is never computed. Rounds form blocks of four, and one map *predicts* a block's inputs from
//! all that precedes it. Only the terms between rounds of the same block remain for the multiplier.
//!
//! The state has twelve dimensions, so the predictions and outputs of the last three blocks
//! determine it. A map therefore takes at most six tiles.
//!
//! Input i of a block is scaled by a factor λᵢ, and so its output by λᵢ⁷. The factors are chosen so
//! that each output has the coefficient 1 in the next input.

use std::array::from_fn;
use std::ops::Range;
use std::sync::LazyLock;

use lanes::goldilocks::{AffineMap, Element, GoldilocksBackend, TILE_SIZE};

use crate::linear_algebra::solve_combination;
use crate::parameters::{
    DIAGONAL, FULL_ROUND_CONSTANTS, PARTIAL_ROUND_CONSTANTS, PARTIAL_ROUND_COUNT, WIDTH,
    get_external_entry,
};
use crate::rounds::apply_sbox;

const STATE_TILE_COUNT: usize = WIDTH / TILE_SIZE;
const BLOCK_COUNT: usize = PARTIAL_ROUND_COUNT.div_ceil(TILE_SIZE);

/// An affine function: the coefficients of the preceding full round's S-box outputs, of the partial
/// rounds' S-box outputs, and of 1.
type Form = [Element; CONSTANT_INDEX + 1];
const CONSTANT_INDEX: usize = WIDTH + PARTIAL_ROUND_COUNT;

struct Block {
    prediction: AffineMap,
    /// For each round: the coefficient, in its input, of each earlier output of this block.
    coefficients: Vec<Vec<Element>>,
}

struct Schedule {
    blocks: Vec<Block>,
    /// The maps that yield each tile of the final state.
    final_maps: [AffineMap; STATE_TILE_COUNT],
}

/// The tiles that the blocks so far have produced. `T` holds their values or their forms.
struct History<T> {
    /// The preceding full round's S-box outputs.
    initial: [T; STATE_TILE_COUNT],
    predictions: Vec<T>,
    outputs: Vec<T>,
}

impl<T: Copy> History<T> {
    fn new(initial: [T; STATE_TILE_COUNT]) -> Self {
        Self { initial, predictions: Vec::new(), outputs: Vec::new() }
    }

    /// Returns tiles that determine the current state, the oldest first.
    fn select_inputs(&self) -> Vec<T> {
        match self.outputs.len().saturating_sub(STATE_TILE_COUNT) {
            // The first block is incomplete, so it cannot replace the initial tiles.
            0 => [&self.initial[..], &self.outputs].concat(),
            start => [&self.predictions[start..], &self.outputs[start..]].concat(),
        }
    }
}

/// Applies the fourth full round of a permutation, and its partial rounds.
pub fn apply_blocked_rounds<B: GoldilocksBackend>(backend: B, state: &mut [B::U64; WIDTH]) {
    static SCHEDULE: LazyLock<Schedule> = LazyLock::new(compute_schedule);

    let pack_outputs =
        |tile| backend.pack_tile(from_fn(|i| apply_sbox(backend, state[TILE_SIZE * tile + i])));
    let mut history = History::new(from_fn(pack_outputs));
    for block in &SCHEDULE.blocks {
        let prediction = backend.apply_map(&block.prediction, &history.select_inputs());
        let mut values = backend.unpack_tile(prediction);
        for (round, coefficients) in block.coefficients.iter().enumerate() {
            let add_term = |sum, (&coefficient, output): (&Element, _)| match coefficient {
                Element::ONE => backend.add_elements(sum, output),
                _ => backend.multiply_add(output, coefficient.to_u64(), sum),
            };
            let input = coefficients.iter().zip(values).fold(values[round], add_term);
            values[round] = apply_sbox(backend, input);
        }
        history.predictions.push(prediction);
        history.outputs.push(backend.pack_tile(values));
    }
    for (tile, map) in state.as_chunks_mut().0.iter_mut().zip(&SCHEDULE.final_maps) {
        *tile = backend.unpack_tile(backend.apply_map(map, &history.select_inputs()));
    }
}

/// Returns the rounds of block number `block`. The first is the incomplete one.
fn get_block_rounds(block: usize) -> Range<usize> {
    let end = PARTIAL_ROUND_COUNT - TILE_SIZE * (BLOCK_COUNT - 1 - block);
    end.saturating_sub(TILE_SIZE)..end
}

/// Returns the form that has only the `coefficient` at `index`.
fn create_term(index: usize, coefficient: Element) -> Form {
    from_fn(|i| if i == index { coefficient } else { Element::ZERO })
}

/// Returns the S-box inputs of each partial round, and those of the following full round.
fn compute_input_forms() -> ([Form; PARTIAL_ROUND_COUNT], [Form; WIDTH]) {
    let add_constant = |mut form: Form, constant: u64| {
        form[CONSTANT_INDEX] = form[CONSTANT_INDEX] + Element::new(constant);
        form
    };
    let mut state: [Form; WIDTH] = from_fn(|row| {
        from_fn(
            |i| if i < WIDTH { Element::new(get_external_entry(row, i)) } else { Element::ZERO },
        )
    });
    let inputs = from_fn(|round| {
        let input = std::mem::replace(&mut state[0], create_term(WIDTH + round, Element::ONE));
        let sum: Form = from_fn(|i| state.iter().map(|form| form[i]).sum());
        state = from_fn(|row| from_fn(|i| state[row][i] * Element::new(DIAGONAL[row]) + sum[i]));
        add_constant(input, PARTIAL_ROUND_CONSTANTS[round])
    });
    (inputs, from_fn(|row| add_constant(state[row], FULL_ROUND_CONSTANTS[4][row])))
}

/// Returns the map from the tiles that `history` selects to the `targets`.
fn solve_map(history: &History<[Form; TILE_SIZE]>, targets: [Form; TILE_SIZE]) -> AffineMap {
    let mut inputs = history.select_inputs().into_flattened();
    let input_count = inputs.len();
    inputs.push(create_term(CONSTANT_INDEX, Element::ONE));
    let rows = targets.map(|target| solve_combination(&inputs, target));
    let get_column = |column: usize| from_fn(|row| rows[row][column]);
    AffineMap {
        columns: (0..input_count).map(get_column).collect(),
        offsets: get_column(input_count),
    }
}

fn compute_schedule() -> Schedule {
    let (inputs, final_inputs) = compute_input_forms();
    let inverse_coefficient = inputs[1][WIDTH].invert();
    let mut scales = [Element::ONE; TILE_SIZE];
    for i in 1..TILE_SIZE {
        scales[i] = scales[i - 1].pow(7) * inverse_coefficient;
    }

    let mut history =
        History::new(from_fn(|tile| from_fn(|i| create_term(TILE_SIZE * tile + i, Element::ONE))));
    let mut blocks = Vec::new();
    for rounds in (0..BLOCK_COUNT).map(get_block_rounds) {
        let [mut predictions, mut outputs] = [[create_term(0, Element::ZERO); TILE_SIZE]; 2];
        let mut coefficients = Vec::new();
        for (i, round) in rounds.clone().enumerate() {
            predictions[i] = inputs[round].map(|coefficient| coefficient * scales[i]);
            outputs[i] = create_term(WIDTH + round, scales[i].pow(7));
            let terms = predictions[i][WIDTH + rounds.start..WIDTH + round].iter_mut().zip(scales);
            let take_term = |(term, scale): (&mut Element, Element)| {
                std::mem::take(term) * scale.pow(7).invert()
            };
            coefficients.push(terms.map(take_term).collect());
        }
        blocks.push(Block { prediction: solve_map(&history, predictions), coefficients });
        history.predictions.push(predictions);
        history.outputs.push(outputs);
    }
    let final_maps = from_fn(|tile| solve_map(&history, final_inputs.as_chunks().0[tile]));
    Schedule { blocks, final_maps }
}

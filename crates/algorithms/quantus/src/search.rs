//! The stage that devices run for each counter, and its input.

use lanes::goldilocks::{Element, GoldilocksBackend, LimbSum, REDUCTION_BIAS};
use lanes::{Scalar, ScalarWord, Word, array, lane};
use stages::{Hash, primitive};

use crate::addends::ADDENDS;
use crate::header::Header;
use crate::parameters::WIDTH;
use crate::permutation::apply_rounds;
use crate::rounds::{apply_external_matrix, compute_sbox_factors};
use crate::sponge::Sponge;

/// The index of the input word that holds the counter. The first three words are the S-box inputs
/// 0, 4 and 8 for counter 0, and the next twelve are the other S-boxes' part of the first round.
pub const COUNTER_INDEX: usize = 3 + WIDTH;

/// Computes the upper 32 bytes of the digest, in reverse order.
pub struct Search;

primitive! {
    Search: "poseidon2", 32;
}

/// Returns the unreduced first round, over the S-boxes for which `get_input` has a value.
#[lane]
fn sum_first_round<B: GoldilocksBackend>(
    backend: B,
    get_input: impl Fn(usize) -> Option<B::U64>,
) -> [LimbSum<B::U64>; WIDTH] {
    let addends = &ADDENDS.full_rounds[..];
    let outputs = array(|i| match get_input(i) {
        Some(input) => {
            let factors = compute_sbox_factors(backend, input);
            backend.multiply_to_sum(factors, addends, backend.constant_index(i))
        }
        None => LimbSum::from_word(backend.splat(0u64)),
    });
    apply_external_matrix(backend, outputs)
}

/// Computes the stage's input: all that does not depend on the counter, and the counter.
pub fn encode_input(header: &Header) -> Vec<u8> {
    let inputs = Sponge::from_blocks(&header.base[..2]).compute_sbox_inputs(&header.base[2]);
    let sums = sum_first_round(Scalar, |i| (i % 4 != 0).then(|| ScalarWord(inputs[i].to_u64())));
    let outputs =
        sums.map(|sum| Element::new(Scalar.reduce_sum(sum).0) - Element::new(REDUCTION_BIAS));
    let elements =
        inputs.into_iter().step_by(4).chain(outputs).chain([Element::new(header.counter)]);
    elements.flat_map(|element| element.to_u64().to_le_bytes()).collect()
}

#[lane]
impl<B: GoldilocksBackend> Hash<B> for Search {
    type Word = B::U64;
    type State = ();
    type Digest = [B::U64; 4];
    const BLOCK_BYTES: usize = 8 * (COUNTER_INDEX + 1);
    const FINISHES_FULL_BLOCK: bool = true;

    fn start(_: B) {}

    fn absorb(_: B, _: &mut (), _: &[B::U64], _: usize) {
        unreachable!("the input is a single block");
    }

    fn finish<const BYTES: usize>(backend: B, _: (), input: &[B::U64]) -> [B::U64; 4] {
        let scale = |distance: B::U64| (distance << 5) + (distance << 1) + distance;
        let counter = input[COUNTER_INDEX];
        let (first, second) = (scale(counter & 0xffff), scale(counter >> 16));
        // The inputs are canonical and the displacements below 2²³, so their sums do not wrap.
        let displacements = [first + second + first, first + second + second, first + second];
        let sums = sum_first_round(backend, |i| {
            if i % 4 == 0 { Some(input[i / 4] + displacements[i / 4]) } else { None }
        });
        let mut state = array(|i| {
            backend.reduce_sum(backend.add_sums::<false>(sums[i], LimbSum::from_word(input[3 + i])))
        });
        apply_rounds(backend, 1, &mut state);
        array(|i| backend.canonicalize(state[3 - i]).swap_bytes())
    }
}

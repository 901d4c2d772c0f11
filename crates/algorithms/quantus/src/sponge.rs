//! The sponge on the host, for one input at a time.

use std::array::from_fn;

use lanes::goldilocks::{Element, LimbSum, REDUCTION_BIAS};
use lanes::{Scalar, ScalarWord};

use crate::parameters::{FULL_ROUND_CONSTANTS, FULL_ROUND_COUNT, PADDING, RATE, WIDTH};
use crate::permutation::apply_rounds;
use crate::rounds::apply_linear_layer;

/// The mining hash and the two halves of the nonce, as little-endian words.
pub type Message = [[u32; RATE]; 3];

#[derive(Default)]
pub struct Sponge([Element; WIDTH]);

impl Sponge {
    /// Returns the sponge that has absorbed `blocks`.
    pub fn from_blocks(blocks: &[[u32; RATE]]) -> Self {
        blocks.iter().fold(Self::default(), |sponge, block| sponge.absorb(block))
    }

    /// Returns the first S-box inputs of the permutation that absorbs `block`.
    pub fn compute_sbox_inputs(&self, block: &[u32]) -> [Element; WIDTH] {
        let sums = from_fn(|i| {
            let word = block.get(i).copied().unwrap_or(0);
            LimbSum::from_word(ScalarWord((self.0[i] + Element::new(word)).to_u64()))
        });
        let outputs = apply_linear_layer(Scalar, sums);
        from_fn(|i| {
            Element::new(outputs[i].0) + Element::new(FULL_ROUND_CONSTANTS[0][i] - REDUCTION_BIAS)
        })
    }

    fn absorb(&self, block: &[u32]) -> Self {
        let mut state = self.compute_sbox_inputs(block).map(|input| ScalarWord(input.to_u64()));
        apply_rounds(Scalar, FULL_ROUND_COUNT, &mut state);
        Self(state.map(|word| Element::new(word.0)))
    }

    fn squeeze(&self) -> impl Iterator<Item = u8> {
        self.0[..4].iter().flat_map(|element| element.to_u64().to_le_bytes())
    }
}

/// Returns the 64-byte digest of `message`.
pub fn hash_message(message: &Message) -> Vec<u8> {
    let sponge = Sponge::from_blocks(message).absorb(&PADDING);
    sponge.squeeze().chain(sponge.absorb(&[]).squeeze()).collect()
}

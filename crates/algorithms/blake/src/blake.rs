//! BLAKE, as in the final round of the SHA-3 competition, without a salt.

use std::marker::PhantomData;

use arx::blake::{create_initial_state, flatten_rows, get_message_index, round, split_into_rows};
use hash_common::padding::{compute_last_counter, pad_last_block};
use hash_common::pi::PI;
use lanes::{Backend, Int, Quad, Scalar, ScalarWord, Word, array, lane};
use stages::{Hash, Primitive, primitive};

/// BLAKE on words of type `I`.
pub struct Blake<I, const ROUNDS: usize>(PhantomData<I>);
/// BLAKE-256.
pub type Blake256 = Blake<u32, 14>;
/// BLAKE-512.
pub type Blake512 = Blake<u64, 16>;

primitive! {
    Blake256: "blake256", 32;
    Blake512: "blake512", 64;
}

/// Returns the BLAKE-256 digest of a 32-byte `message`.
pub fn compute_blake256(message: [u8; 32]) -> [u8; 32] {
    let words: [_; 8] = array(|i| ScalarWord(u32::from_le_bytes(message.as_chunks().0[i])));
    let digest = Blake256::hash::<32>(Scalar, &words).map(|ScalarWord(word)| word.to_le_bytes());
    std::array::from_fn(|i| digest[i / 4][i % 4])
}

#[lane]
impl<I: Int, const ROUNDS: usize> Blake<I, ROUNDS> {
    fn get_constant(i: usize) -> I {
        I::truncate(if I::BITS == 64 { PI[i] } else { PI[i / 2] >> (32 - 32 * (i % 2)) })
    }

    fn compress<B: Backend>(backend: B, h: &mut [I::On<B>; 8], block: &[I::On<B>], counter: u32) {
        backend.call_specialized(|| {
            let rotations = if I::BITS == 64 { [32, 25, 16, 11] } else { [16, 12, 8, 7] };
            let message: [_; 16] = array(|i| block[i].swap_bytes());
            let mut v =
                array(|i| if i < 8 { h[i] } else { backend.splat(Self::get_constant(i - 8)) });
            v[12] ^= I::from(counter);
            v[13] ^= I::from(counter);
            let mut v = split_into_rows(v);
            for r in 0..16 {
                if const { r < ROUNDS } {
                    round(&mut v, rotations, |a, step| {
                        a + Quad::new(array(|column| {
                            message[get_message_index(r, step, column)]
                                ^ Self::get_constant(get_message_index(r, step ^ 1, column))
                        }))
                    });
                }
            }
            let v = flatten_rows(v);
            *h = array(|i| h[i] ^ v[i] ^ v[i + 8]);
        });
    }
}

#[lane]
impl<B: Backend, I: Int, const ROUNDS: usize> Hash<B> for Blake<I, ROUNDS>
where
    Self: Primitive,
{
    type Word = I::On<B>;
    type State = [I::On<B>; 8];
    type Digest = [I::On<B>; 8];
    const BLOCK_BYTES: usize = 2 * I::BITS as usize;

    fn start(backend: B) -> Self::State {
        create_initial_state::<B, I>(backend)
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[Self::Word], end: usize) {
        Self::compress(backend, state, block, 8 * end as u32);
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[Self::Word],
    ) -> Self::Digest {
        let mut block = pad_last_block::<B, I, BYTES>(backend, tail);
        block[13] ^= backend.splat(I::from(1)).swap_bytes();
        Self::compress(
            backend,
            &mut state,
            &block,
            compute_last_counter(BYTES, 2 * I::BITS as usize),
        );
        array(|i| state[i].swap_bytes())
    }
}

//! The PANAMA hash.

use hash_common::padding::pad_block;
use hash_common::ring_buffer::RingBuffer;
use lanes::{Backend, Word, array, lane};
use stages::{Hash, primitive};

/// PANAMA, with little-endian words.
pub struct Panama;

primitive! {
    Panama: "panama", 32;
}

/// The state and the buffer.
type State<W> = ([W; 17], RingBuffer<[W; 8], 32>);

/// Runs a push iteration with `block`, or a pull iteration if it is `None`.
#[lane]
fn run_iteration<B: Backend>(
    backend: B,
    (a, buffer): &mut State<B::U32>,
    block: Option<[B::U32; 8]>,
) {
    backend.call_outlined(|| {
        let (input, middle, last) = (block.unwrap_or(buffer[4]), buffer[16], buffer[31]);
        let feedback = block.unwrap_or(array(|i| a[i + 1]));
        buffer.rotate(1);
        buffer[0] = array(|i| last[i] ^ feedback[i]);
        buffer[25] = array(|i| buffer[25][i] ^ last[(i + 2) % 8]);

        let gamma: [_; 17] = array(|i| a[i] ^ (a[(i + 1) % 17] | !a[(i + 2) % 17]));
        let pi: [_; 17] = array(|i| gamma[7 * i % 17].rotl((i * (i + 1) / 2 % 32) as u32));
        *a = array(|i| pi[i] ^ pi[(i + 1) % 17] ^ pi[(i + 4) % 17]);
        a[0] ^= 1;
        for i in 0..8 {
            a[1 + i] ^= input[i];
            a[9 + i] ^= middle[i];
        }
    });
}

#[lane]
impl<B: Backend> Hash<B> for Panama {
    type Word = B::U32;
    type State = State<B::U32>;
    type Digest = [B::U32; 8];
    const BLOCK_BYTES: usize = 32;

    fn start(backend: B) -> Self::State {
        ([backend.splat(0u32); 17], RingBuffer::new([[backend.splat(0u32); 8]; 32]))
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[B::U32], _: usize) {
        run_iteration(backend, state, Some(array(|i| block[i])));
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[B::U32],
    ) -> Self::Digest {
        run_iteration(
            backend,
            &mut state,
            Some(pad_block(tail, backend.splat(1u32), backend.splat(0u32))),
        );
        for _pull in 1..=32 {
            run_iteration(backend, &mut state, None);
        }
        array(|i| state.0[9 + i])
    }
}

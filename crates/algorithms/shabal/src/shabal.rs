//! Shabal.

use std::sync::LazyLock;

use hash_common::padding::pad_block;
use lanes::{Backend, Scalar, Word, array, lane};
use stages::{Hash, primitive};

/// Shabal-512.
pub struct Shabal512;

primitive! {
    Shabal512: "shabal512", 64;
}

/// The buffers A, B and C.
type State<W> = ([W; 12], [[W; 16]; 2]);

/// The state after the two prefix blocks, numbered −1 and 0, whose words count up from the digest
/// length.
static INITIAL_STATE: LazyLock<State<u32>> = LazyLock::new(|| {
    let zero = Scalar.splat(0u32);
    let mut state = ([zero; 12], [[zero; 16]; 2]);
    for (first_word, block_number) in [(512, u64::MAX), (528, 0)] {
        round(
            Scalar,
            &mut state,
            &array::<_, 16>(|i| Scalar.splat(first_word + i as u32)),
            block_number,
        );
    }
    (state.0.map(|word| word.0), state.1.map(|words| words.map(|word| word.0)))
});

#[lane]
fn round<B: Backend>(
    backend: B,
    (a, [b, c]): &mut State<B::U32>,
    block: &[B::U32],
    block_number: u64,
) {
    backend.call_outlined(|| {
        a[0] ^= block_number as u32;
        a[1] ^= (block_number >> 32) as u32;
        *b = array(|i| (b[i] + block[i]).rotl(17));
        for step in 0..48 {
            let (i, j) = (step % 16, step % 12);
            let v = a[(step + 11) % 12].rotl(15);
            let u = a[j] ^ ((v << 2) + v) ^ c[(56 - step) % 16];
            a[j] = (u + u + u) ^ b[(i + 13) % 16] ^ (b[(i + 9) % 16] & !b[(i + 6) % 16]) ^ block[i];
            b[i] = !b[i].rotl(1) ^ a[j];
        }
        *a = array(|j| a[j] + c[(j + 3) % 16] + c[(j + 15) % 16] + c[(j + 27) % 16]);
        (*b, *c) = (array(|i| c[i] - block[i]), *b);
    });
}

#[lane]
impl<B: Backend> Hash<B> for Shabal512 {
    type Word = B::U32;
    type State = State<B::U32>;
    type Digest = [B::U32; 16];
    const BLOCK_BYTES: usize = 64;

    fn start(backend: B) -> Self::State {
        let (a, [b, c]) = &*INITIAL_STATE;
        (backend.splat_all(a), [backend.splat_all(b), backend.splat_all(c)])
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[B::U32], end: usize) {
        round(backend, state, block, end as u64 / 64);
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[B::U32],
    ) -> Self::Digest {
        let block: [_; 16] = pad_block(tail, backend.splat(0x80u32), backend.splat(0u32));
        backend
            .repeat(4, &mut state, |_, state| round(backend, state, &block, BYTES as u64 / 64 + 1));
        state.1[1]
    }
}

//! ECHO, as in round 2 of the SHA-3 competition, without a salt.

use hash_common::padding::{assert_padding_fits, compute_last_counter, pad_block};
use lanes::{AesBackend, Block, array, lane};
use stages::{Hash, primitive};

/// ECHO-512.
pub struct Echo512;

primitive! {
    Echo512: "echo512", 64;
}

/// AES's MixColumns, across four blocks.
#[lane]
fn mix_column<B: Block>([a, b, c, d]: [B; 4]) -> [B; 4] {
    let (ab, bc, cd) = (a ^ b, b ^ c, c ^ d);
    let (ab2, bc2, cd2) = (ab.gf_double(), bc.gf_double(), cd.gf_double());
    [ab2 ^ bc ^ d, bc2 ^ cd ^ a, cd2 ^ ab ^ d, ab2 ^ bc2 ^ cd2 ^ ab ^ c]
}

#[lane]
fn compress<B: AesBackend>(
    backend: B,
    h: &mut [B::Block; 8],
    block: &[B::Block],
    bit_counter: u32,
) {
    let splat_counter = |value: usize| backend.splat_block([value as u32, 0, 0, 0]);
    let columns: [[_; 4]; 4] =
        array(|c| array(|row| if c < 2 { h[4 * c + row] } else { block[4 * c + row - 8] }));
    let mut state = (columns, splat_counter(bit_counter as usize));
    backend.repeat(10, &mut state, |_, (w, counter)| {
        *w = array(|column| {
            mix_column(array(|row| {
                let source = (column + row) % 4;
                let key = counter.add_words(splat_counter(4 * source + row));
                w[source][row].aes_round(key).aes_round(splat_counter(0))
            }))
        });
        *counter = counter.add_words(splat_counter(16));
    });
    let w = state.0.as_flattened();
    *h = array(|i| h[i] ^ block[i] ^ w[i] ^ w[i + 8]);
}

#[lane]
impl<B: AesBackend> Hash<B> for Echo512 {
    type Word = B::Block;
    type State = [B::Block; 8];
    type Digest = [B::Block; 8];
    const BLOCK_BYTES: usize = 128;

    fn start(backend: B) -> Self::State {
        [backend.splat_block([512, 0, 0, 0]); 8]
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[B::Block], end: usize) {
        compress(backend, state, block, 8 * end as u32);
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[B::Block],
    ) -> Self::Digest {
        const { assert_padding_fits(BYTES, 128, 19) };
        let mut block: [_; 8] =
            pad_block(tail, backend.splat_block([0x80, 0, 0, 0]), backend.splat_block([0; 4]));
        block[6] = block[6] ^ backend.splat_block([0, 0, 0, 512 << 16]);
        block[7] = backend.splat_block([8 * BYTES as u32, 0, 0, 0]);
        compress(backend, &mut state, &block, compute_last_counter(BYTES, 128));
        state
    }
}

//! Keccak as submitted to the SHA-3 competition: the padding starts with 0x01, not 0x06.

use lanes::{Backend, Int, NarrowBackend, Word, array, lane};
use stages::{Hash, primitive};

/// Keccak with a digest of `DIGEST` bytes.
pub struct Keccak<const DIGEST: usize>;
/// Keccak-256.
pub type Keccak256 = Keccak<32>;
/// Keccak-512.
pub type Keccak512 = Keccak<64>;

primitive! {
    Keccak256: "keccak256", 32;
    Keccak512: "keccak512", 64;
}

static ROUND_CONSTANTS: [u64; 24] = {
    let mut constants = [0; 24];
    let (mut lfsr, mut t) = (1u8, 0);
    while t < 7 * 24 {
        constants[t / 7] |= (lfsr as u64 & 1) << ((1 << (t % 7)) - 1);
        lfsr = (lfsr << 1) ^ ((lfsr >> 7) * 0x71);
        t += 1;
    }
    constants
};

/// The offset by which ρ rotates the word at index `x + 5y`.
const ROTATIONS: &[u32; 25] = &{
    let mut rotations = [0; 25];
    let (mut x, mut y, mut t) = (1, 0, 0);
    while t < 24 {
        rotations[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
        (x, y) = (y, (2 * x + 3 * y) % 5);
        t += 1;
    }
    rotations
};

/// Applies θ, ρ, π and χ, given the `parity` of each column.
#[lane]
pub fn apply_round_with_parity<W: Word>(a: &mut [W; 25], parity: [W; 5]) {
    let rotated: [_; 5] = array(|x| parity[x].rotl(1));
    let b: [_; 25] = array(|i| {
        let (x, y) = ((i + 3 * (i / 5)) % 5, i % 5);
        let word = a[x + 5 * y] ^ parity[(x + 4) % 5] ^ rotated[(x + 1) % 5];
        word.rotl(ROTATIONS[x + 5 * y] % W::Int::BITS)
    });
    *a = array(|i| b[i] ^ (!b[i / 5 * 5 + (i + 1) % 5] & b[i / 5 * 5 + (i + 2) % 5]));
}

/// Keccak-f, with one round for each of `constants`.
#[lane]
fn permute<B: Backend, I: Int>(backend: B, state: &mut [I::On<B>; 25], constants: &'static [I]) {
    backend.repeat(constants.len(), state, |round, a| {
        apply_round_with_parity(a, array(|x| a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20]));
        a[0] ^= backend.load_constant(constants, round);
    });
}

/// Keccak-f\[1600\].
#[lane]
pub fn keccak_f<B: Backend>(backend: B, state: &mut [B::U64; 25]) {
    permute::<B, u64>(backend, state, &ROUND_CONSTANTS);
}

/// Keccak-f\[800\].
#[lane]
pub fn keccak_f800<B: Backend>(backend: B, state: &mut [B::U32; 25]) {
    static CONSTANTS: [u32; 22] = {
        let (mut constants, mut i) = ([0; 22], 0);
        while i < 22 {
            constants[i] = ROUND_CONSTANTS[i] as u32;
            i += 1;
        }
        constants
    };
    permute::<B, u32>(backend, state, &CONSTANTS);
}

/// Hashes `BYTES` bytes, with input and output as 32-bit words.
#[lane]
pub fn hash_u32_words<B: NarrowBackend, const DIGEST: usize, const BYTES: usize>(
    backend: B,
    message: &[B::U32],
) -> [B::U32; 16]
where
    Keccak<DIGEST>: stages::Primitive,
{
    let words: [_; 12] =
        array(|i| backend.join(message[2 * i % (BYTES / 4)], message[(2 * i + 1) % (BYTES / 4)]));
    let digest =
        backend.call_outlined(|| Keccak::<DIGEST>::hash::<BYTES>(backend, &words[..BYTES / 8]));
    array(|i| backend.split(digest[i / 2])[i % 2])
}

#[lane]
impl<B: Backend, const DIGEST: usize> Hash<B> for Keccak<DIGEST>
where
    Self: stages::Primitive,
{
    type Word = B::U64;
    type State = [B::U64; 25];
    type Digest = [B::U64; 25];
    const BLOCK_BYTES: usize = 200 - 2 * DIGEST;

    fn start(backend: B) -> Self::State {
        [backend.splat(0u64); 25]
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[B::U64], _: usize) {
        *state = array(|i| if i < block.len() { state[i] ^ block[i] } else { state[i] });
        keccak_f(backend, state);
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        tail: &[B::U64],
    ) -> Self::Digest {
        state[tail.len()] ^= 0x01;
        state[24 - DIGEST / 4] ^= 1 << 63;
        Self::absorb(backend, &mut state, tail, BYTES);
        state
    }
}

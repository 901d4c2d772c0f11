//! Luffa v2.

use hash_common::padding::padded;
use lanes::{Backend, Word, array, lane};
use stages::{Hash, primitive};

/// Luffa-512.
pub struct Luffa512;

primitive! {
    Luffa512: "luffa512", 64;
}

#[rustfmt::skip]
const INITIAL: [[u32; 8]; 5] = [
    [0x6d251e69, 0x44b051e0, 0x4eaa6fb4, 0xdbf78465, 0x6e292011, 0x90152df4, 0xee058139, 0xdef610bb],
    [0xc3b44b95, 0xd9d2f256, 0x70eee9a0, 0xde099fa3, 0x5d9b0557, 0x8fc944b3, 0xcf1ccf0e, 0x746cd581],
    [0xf7efc89d, 0x5dba5781, 0x04016ce5, 0xad659c05, 0x0306194f, 0x666d1836, 0x24aa230a, 0x8b264ae7],
    [0x858075d5, 0x36d79cce, 0xe571f7d7, 0x204b1f67, 0x35870c6a, 0x57e9e923, 0x14bcb808, 0x7cde72ce],
    [0x6c68e9be, 0x5ec41e22, 0xc825b7c7, 0xaffb4363, 0xf5df3999, 0x0fc688f1, 0xb07224cc, 0x03e86cea],
];

/// Two constants a step for each of the five permutations, from a shift register each.
static STEP_CONSTANTS: [u32; 5 * 16] = {
    #[rustfmt::skip]
    let mut registers: [u64; 5] = [
        0x181cca53380cde06, 0x5b6f0876f16f8594, 0x7e106ce938979cb0, 0xbb62f36492e93c29,
        0x9a025047cff2a940,
    ];
    let mut constants = [0; 5 * 16];
    let mut i = 0;
    while i < 5 * 16 {
        let register = &mut registers[i / 16];
        *register = ((*register << 1) ^ ((*register >> 63) * 0xc4d6496c55c61c8d)).rotate_left(32);
        constants[i] = *register as u32;
        i += 1;
    }
    constants
};

#[lane]
fn xor<W: Word>(a: [W; 8], b: [W; 8]) -> [W; 8] {
    array(|i| a[i] ^ b[i])
}

/// Multiplies by x modulo x⁸ + x⁴ + x³ + x + 1, with words as coefficients.
#[lane]
fn double<W: Word>(a: [W; 8]) -> [W; 8] {
    [a[7], a[0] ^ a[7], a[1], a[2] ^ a[7], a[3] ^ a[7], a[4], a[5], a[6]]
}

#[lane]
fn sum<W: Word>(state: &[[W; 8]; 5]) -> [W; 8] {
    array(|i| state[0][i] ^ state[1][i] ^ state[2][i] ^ state[3][i] ^ state[4][i])
}

#[lane]
fn inject<W: Word>(state: &mut [[W; 8]; 5], mut message: [W; 8]) {
    let total = double(sum(state));
    let a: [_; 5] = array(|j| xor(state[j], total));
    let b: [_; 5] = array(|j| xor(double(a[j]), a[(j + 1) % 5]));
    for j in 0..5 {
        state[j] = xor(xor(double(b[j]), b[(j + 4) % 5]), message);
        message = double(message);
    }
}

/// The S-box 13, 14, 0, 1, 5, 10, 7, 6, 11, 3, 9, 12, 15, 8, 2, 4 on each bit position.
/// Each of the six steps has three inputs, so many chips do it in one instruction.
#[lane]
fn sub_crumb<W: Word>([a0, a1, a2, a3]: [W; 4]) -> [W; 4] {
    let p = a2 ^ (a0 | a3);
    let q = a3 ^ !(a0 | a1);
    let b3 = !a1 ^ (p & q);
    let b2 = p ^ a0 ^ b3;
    [p ^ (b2 & b3), q ^ (b2 | b3), b2, b3]
}

#[lane]
fn mix_word<W: Word>(mut u: W, mut v: W) -> (W, W) {
    v ^= u;
    u = u.rotl(2) ^ v;
    v = v.rotl(14) ^ u;
    (u.rotl(10) ^ v, v.rotl(1))
}

#[lane]
fn round<M: Backend>(m: M, state: &mut [[M::U32; 8]; 5], message: [M::U32; 8]) {
    inject(state, message);
    for j in 0..5 {
        for i in 4..8 {
            state[j][i] = state[j][i].rotl(j as u32);
        }
    }
    m.call_outlined(|| steps(m, state));
}

#[lane]
fn steps<M: Backend>(m: M, state: &mut [[M::U32; 8]; 5]) {
    m.repeat(8, state, |step, state| {
        for j in 0..5 {
            let a = &mut state[j];
            [a[0], a[1], a[2], a[3]] = sub_crumb([a[0], a[1], a[2], a[3]]);
            [a[5], a[6], a[7], a[4]] = sub_crumb([a[5], a[6], a[7], a[4]]);
            for i in 0..4 {
                (a[i], a[i + 4]) = mix_word(a[i], a[i + 4]);
            }
            a[0] ^= m.load_constant(&STEP_CONSTANTS, step * 2 + 16 * j);
            a[4] ^= m.load_constant(&STEP_CONSTANTS, step * 2 + (16 * j + 1));
        }
    });
}

#[lane]
impl<M: Backend> Hash<M> for Luffa512 {
    type Word = M::U32;
    type State = [[M::U32; 8]; 5];
    type Digest = [M::U32; 16];
    const BLOCK_BYTES: usize = 32;

    fn start(m: M) -> Self::State {
        array(|j| m.splat_all(&INITIAL[j]))
    }

    fn absorb(m: M, state: &mut Self::State, block: &[M::U32], _: usize) {
        round(m, state, array(|i| block[i].swap_bytes()));
    }

    fn finish<const BYTES: usize>(m: M, mut state: Self::State, tail: &[M::U32]) -> Self::Digest {
        let zero = m.splat(0u32);
        let block: [_; 8] = padded(tail, m.splat(0x80u32), zero);
        Self::absorb(m, &mut state, &block, BYTES);
        let mut halves = [[zero; 8]; 2];
        for half in &mut halves {
            round(m, &mut state, [zero; 8]);
            *half = sum(&state);
        }
        array(|i| halves[i / 8][i % 8].swap_bytes())
    }
}

//! Blue Midnight Wish, as in round 2 of the SHA-3 competition.

use std::marker::PhantomData;

use hash_common::padding::{assert_padding_fits, pad_block};
use lanes::{Backend, Int, Word, array, lane};
use stages::{Hash, Primitive, primitive};

/// BMW on words of type `I`.
pub struct Bmw<I>(PhantomData<I>);
/// BMW-256.
pub type Bmw256 = Bmw<u32>;
/// BMW-512.
pub type Bmw512 = Bmw<u64>;

primitive! {
    Bmw256: "bmw256", 32;
    Bmw512: "bmw512", 64;
}

/// The functions s₀ to s₅.
#[lane]
fn s<W: Word>(function_index: usize, x: W) -> W {
    let rotations = match W::Int::BITS {
        32 => [[4, 19], [8, 23], [12, 25], [15, 29]],
        _ => [[4, 37], [13, 43], [19, 53], [28, 59]],
    };
    let [a, b] = rotations[function_index % 4];
    let (right, left) = [(1, 3), (1, 2), (2, 1), (2, 2), (1, 0), (2, 0)][function_index];
    let shifted = (x >> right) ^ (x << left);
    if function_index < 4 { shifted ^ x.rotl(a) ^ x.rotl(b) } else { shifted }
}

/// Shifts `x` left by `bits`, or right if `bits` is negative.
#[lane]
fn shift_signed<W: Word>(x: W, bits: i32) -> W {
    (x << bits.max(0).unsigned_abs()) >> bits.min(0).unsigned_abs()
}

/// f₀: computes the first sixteen words of the quadruple pipe.
#[lane]
fn f0<W: Word>(h: &[W; 16], message: &[W; 16]) -> [W; 16] {
    let x: [W; 16] = array(|i| message[i] ^ h[i]);
    let w = [
        x[5] - x[7] + x[10] + x[13] + x[14],
        x[6] - x[8] + x[11] + x[14] - x[15],
        x[0] + x[7] + x[9] - x[12] + x[15],
        x[0] - x[1] + x[8] - x[10] + x[13],
        x[1] + x[2] + x[9] - x[11] - x[14],
        x[3] - x[2] + x[10] - x[12] + x[15],
        x[4] - x[0] - x[3] - x[11] + x[13],
        x[1] - x[4] - x[5] - x[12] - x[14],
        x[2] - x[5] - x[6] + x[13] - x[15],
        x[0] - x[3] + x[6] - x[7] + x[14],
        x[8] - x[1] - x[4] - x[7] + x[15],
        x[8] - x[0] - x[2] - x[5] + x[9],
        x[1] + x[3] - x[6] - x[9] + x[10],
        x[2] + x[4] + x[7] + x[10] + x[11],
        x[3] - x[5] + x[8] - x[11] - x[12],
        x[12] - x[4] - x[6] - x[9] + x[13],
    ];
    array(|i| s(i % 5, w[i]) + h[(i + 1) % 16])
}

/// f₁: expands the quadruple pipe to 32 words.
#[lane]
fn f1<W: Word>(h: &[W; 16], message: &[W; 16], f0_output: [W; 16]) -> [W; 32] {
    let rotations = match W::Int::BITS {
        32 => [3, 7, 13, 16, 19, 23, 27],
        _ => [5, 11, 27, 32, 37, 43, 53],
    };
    let rotated: [W; 16] = array(|i| message[i].rotl(i as u32 + 1));
    let add_element = |j: usize| {
        let k = W::Int::truncate((j as u64 + 16) * (0x0555_5555_5555_5555 >> (64 - W::Int::BITS)));
        (rotated[j] + rotated[(j + 3) % 16] - rotated[(j + 10) % 16] + k) ^ h[(j + 7) % 16]
    };
    // Unlike `array`, this initializer is a loop. It splits a basic block whose length would double
    // the compile time of BMW-256.
    let mut q = [f0_output[0]; 32];
    for i in 1..16 {
        q[i] = f0_output[i];
    }
    for j in 0..2 {
        q[j + 16] = add_element(j);
        for i in 0..16 {
            q[j + 16] += s((i + 1) % 4, q[j + i]);
        }
    }
    // The sum of expand₂'s seven unrotated words is updated from that of step `j - 2`.
    let mut unrotated_sums: [W; 2] =
        array(|j| q[j + 2] + q[j + 4] + q[j + 6] + q[j + 8] + q[j + 10] + q[j + 12]);
    for j in 2..16 {
        unrotated_sums[j % 2] += q[j + 12];
        let mut sum = unrotated_sums[j % 2] + add_element(j);
        unrotated_sums[j % 2] -= q[j];
        for i in 0..7 {
            sum += q[j + 2 * i + 1].rotl(rotations[i]);
        }
        q[j + 16] = sum + s(4, q[j + 14]) + s(5, q[j + 15]);
    }
    q
}

/// f₂: folds the quadruple pipe `q` into the next chaining value.
#[lane]
fn f2<W: Word>(message: &[W; 16], q: &[W; 32]) -> [W; 16] {
    let xl = q[16] ^ q[17] ^ q[18] ^ q[19] ^ q[20] ^ q[21] ^ q[22] ^ q[23];
    let xh = xl ^ q[24] ^ q[25] ^ q[26] ^ q[27] ^ q[28] ^ q[29] ^ q[30] ^ q[31];
    let low: [W; 8] = array(|i| {
        let xh = shift_signed(xh, [5, -7, -5, -1, -3, 6, -4, -11][i]);
        (xh ^ shift_signed(q[16 + i], [-5, 8, 5, 5, 0, -6, 6, 2][i]) ^ message[i])
            + (xl ^ q[24 + i] ^ q[i])
    });
    let high: [W; 8] = array(|i| {
        low[(i + 4) % 8].rotl(9 + i as u32)
            + (xh ^ q[24 + i] ^ message[8 + i])
            + (shift_signed(xl, [8, -6, 6, 4, -3, -4, -7, -2][i]) ^ q[16 + (i + 7) % 8] ^ q[8 + i])
    });
    array(|i| if i < 8 { low[i] } else { high[i - 8] })
}

#[lane]
fn compress<W: Word>(h: &[W; 16], message: &[W; 16]) -> [W; 16] {
    h[0].backend().call_specialized(|| f2(message, &f1(h, message, f0(h, message))))
}

#[lane]
impl<B: Backend, I: Int> Hash<B> for Bmw<I>
where
    Self: Primitive,
{
    type Word = I::On<B>;
    type State = [I::On<B>; 16];
    type Digest = [I::On<B>; 8];
    const BLOCK_BYTES: usize = 2 * I::BITS as usize;

    fn start(backend: B) -> Self::State {
        // The bytes are consecutive integers from the block length, big-endian in each word.
        array(|i| {
            let first_byte = u64::from(I::BITS) * (16 + i as u64) / 8;
            let bytes = (first_byte * 0x0101_0101_0101_0101).wrapping_add(0x0001_0203_0405_0607);
            backend.splat(I::truncate(bytes >> (64 - I::BITS)))
        })
    }

    fn absorb(_: B, state: &mut Self::State, block: &[Self::Word], _: usize) {
        *state = compress(state, &array(|i| block[i]));
    }

    fn finish<const BYTES: usize>(
        backend: B,
        state: Self::State,
        tail: &[Self::Word],
    ) -> Self::Digest {
        const { assert_padding_fits(BYTES, 2 * I::BITS as usize, 9) };
        let splat_word = |value: u64| backend.splat(I::truncate(value));
        let mut block = pad_block(tail, splat_word(0x80), splat_word(0));
        block[16 - 64 / I::BITS as usize] = splat_word(8 * BYTES as u64);
        let final_state = compress(
            &array(|i| splat_word(0xaaaa_aaaa_aaaa_aaa0 + i as u64)),
            &compress(&state, &block),
        );
        array(|i| final_state[8 + i])
    }
}

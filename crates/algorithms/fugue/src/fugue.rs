//! Fugue, as submitted to the SHA-3 competition.

use std::marker::PhantomData;
use std::sync::LazyLock;

use hash_common::columns::{ByteSliced, Columns, TableBased};
use hash_common::ring_buffer::RingBuffer;
use lanes::gf::{AES_POLYNOMIAL, AES_SBOX, build_column_table32};
use lanes::{Backend, Byte, ByteBackend, Scalar, Word, array, lane};
use stages::{Hash, Primitive, primitive};

/// Fugue with a state of `S` columns, in implementation `F`.
pub struct Fugue<F, const S: usize>(PhantomData<F>);
/// Fugue-256.
pub type Fugue256 = Fugue<TableBased, 30>;
/// Fugue-512.
pub type Fugue512 = Fugue<TableBased, 36>;
/// Byte-sliced Fugue-256.
pub type Fugue256ByteSliced = Fugue<ByteSliced, 30>;
/// Byte-sliced Fugue-512.
pub type Fugue512ByteSliced = Fugue<ByteSliced, 36>;

primitive! {
    Fugue256: "fugue256", 32;
    Fugue512: "fugue512", 64;
    Fugue256ByteSliced: "fugue256", 32;
    Fugue512ByteSliced: "fugue512", 64;
}

/// SMIX: the S-box, then Super-Mix. Super-Mix multiplies each column by the circulant matrix of 1,
/// 4, 7, 1, adds to row `i` the same mix of its off-diagonal bytes, and rotates row `i` by `i`.
pub trait Smix<B>: Columns<B, 4> {
    fn smix(backend: B, columns: [Self::Column; 4]) -> [Self::Column; 4];
}

static TABLE: [u32; 256] = build_column_table32(&AES_SBOX, [1, 1, 7, 4], AES_POLYNOMIAL);

/// Returns the words whose byte `i` of word `j` is byte `i` of `words[j + i]`.
#[lane]
fn gather_diagonals<B: Backend>(backend: B, words: [B::U32; 4]) -> [B::U32; 4] {
    let pairs: [_; 4] =
        array(|j| backend.splat(0x00ff_00ffu32).select_bits(words[j], words[(j + 1) % 4]));
    array(|j| backend.splat(0xffffu32).select_bits(pairs[j], pairs[(j + 2) % 4]))
}

#[lane]
impl<B: Backend> Smix<B> for TableBased {
    #[inline(never)]
    fn smix(backend: B, x: [B::U32; 4]) -> [B::U32; 4] {
        let term = |i: usize, j: usize| x[j % 4].lookup(&TABLE, 8 * i as u32).rotl(8 * i as u32);
        let columns =
            gather_diagonals(backend, array(|j| term(0, j) ^ term(1, j) ^ term(2, j) ^ term(3, j)));
        let rows =
            gather_diagonals(backend, array(|i| term(i, i + 1) ^ term(i, i + 2) ^ term(i, i + 3)));
        array(|j| columns[j] ^ rows[(4 - j) % 4].rotr(8 * j as u32))
    }
}

#[lane]
impl<B: ByteBackend> Smix<B> for ByteSliced {
    fn smix(backend: B, x: [[B::U8; 4]; 4]) -> [[B::U8; 4]; 4] {
        let multiply = |factor: usize, byte: B::U8| match factor {
            4 => byte.gf_multiply::<4, AES_POLYNOMIAL>(),
            7 => byte.gf_multiply::<7, AES_POLYNOMIAL>(),
            _ => byte,
        };
        backend.call_outlined(|| {
            let (mut u, mut mixed) = (x, x);
            for j in 0..4 {
                u[j] = array(|i| x[j][i].aes_sbox());
            }
            for i in 0..4 {
                let off_diagonal = u[(i + 1) % 4][i] ^ u[(i + 2) % 4][i] ^ u[(i + 3) % 4][i];
                for j in 0..4 {
                    let [a, b, c, d] =
                        [u[j][i], u[j][(i + 1) % 4], u[j][(i + 2) % 4], u[j][(i + 3) % 4]];
                    let row = multiply([1, 1, 7, 4][(4 + j - i) % 4], off_diagonal);
                    mixed[(4 + j - i) % 4][i] = a ^ d ^ multiply(4, b) ^ multiply(7, c) ^ row;
                }
            }
            mixed
        })
    }
}

/// The initial states for 256 and 512 bits: zeros, then the unpadded hash of the digest size.
static INITIAL_STATE: LazyLock<[[u32; 36]; 2]> =
    LazyLock::new(|| [Fugue256::compute_initial_state(), Fugue512::compute_initial_state()]);

impl<const S: usize> Fugue<TableBased, S> {
    fn compute_initial_state() -> [u32; 36] {
        let words = 4 * Self::PART_COUNT;
        let mut state = RingBuffer::new([Scalar.splat(0u32); S]);
        Self::round(Scalar, &mut state, Scalar.splat((32 * words as u32).swap_bytes()));
        let digest = Self::apply_final_rounds(Scalar, state);
        std::array::from_fn(|i| {
            (i + words).checked_sub(S).filter(|_| i < S).map_or(0, |i| digest[i].0)
        })
    }
}

#[lane]
impl<F, const S: usize> Fugue<F, S> {
    /// The number of parts of the state, each of which contributes four columns to the digest.
    const PART_COUNT: usize = if S == 30 { 2 } else { 4 };

    fn xor_column<B>(s: &mut RingBuffer<F::Column, S>, to: usize, from: usize)
    where
        F: Smix<B>,
    {
        s[to] = F::xor(s[to], s[from]);
    }

    fn smix<B: Backend>(backend: B, s: &mut RingBuffer<F::Column, S>)
    where
        F: Smix<B>,
    {
        [s[0], s[1], s[2], s[3]] = F::smix(backend, [s[0], s[1], s[2], s[3]]);
    }

    /// Applies the sub-rounds of ROR3, CMIX and SMIX that follow each message word.
    fn apply_sub_rounds<B: Backend>(backend: B, s: &mut RingBuffer<F::Column, S>)
    where
        F: Smix<B>,
    {
        backend.call_outlined(|| {
            for sub_round in 0..4 {
                if const { sub_round < Self::PART_COUNT } {
                    s.rotate(3);
                    for i in 0..3 {
                        Self::xor_column(s, i, i + 4);
                        Self::xor_column(s, S / 2 + i, i + 4);
                    }
                    Self::smix(backend, s);
                }
            }
        });
    }

    fn round<B: Backend>(backend: B, s: &mut RingBuffer<F::Column, S>, word: F::Column)
    where
        F: Smix<B>,
    {
        Self::xor_column(s, 6 * Self::PART_COUNT - 2, 0);
        s[0] = word;
        Self::xor_column(s, 8, 0);
        for i in 0..3 {
            if i + 1 < Self::PART_COUNT {
                Self::xor_column(s, 3 * i + 1, 3 * i + 24);
            }
        }
        Self::apply_sub_rounds(backend, s);
    }

    fn apply_final_rounds<B: Backend>(
        backend: B,
        mut s: RingBuffer<F::Column, S>,
    ) -> [F::Column; 16]
    where
        F: Smix<B>,
    {
        let part_length = S / Self::PART_COUNT;
        // Adds column 0 to column 4 and to the first column of each later part, or to the second
        // column for the first `offset_parts` of them.
        let add_first_column = |s: &mut RingBuffer<F::Column, S>, offset_parts: usize| {
            Self::xor_column(s, 4, 0);
            for i in 1..4 {
                if i < Self::PART_COUNT {
                    Self::xor_column(s, i * part_length + usize::from(i <= offset_parts), 0);
                }
            }
        };
        backend
            .repeat(if S == 30 { 5 } else { 8 }, &mut s, |_, s| Self::apply_sub_rounds(backend, s));
        backend.repeat(13, &mut s, |_, s| {
            for step in 0..4 {
                if const { step < Self::PART_COUNT } {
                    add_first_column(s, step);
                    s.rotate(S / Self::PART_COUNT - usize::from(step + 1 == Self::PART_COUNT));
                    Self::smix(backend, s);
                }
            }
        });
        add_first_column(&mut s, 0);
        array(|i| s[if i < 4 { i + 1 } else { i / 4 * part_length + i % 4 } % S])
    }
}

#[lane]
impl<B: Backend, F: Smix<B>, const S: usize> Hash<B> for Fugue<F, S>
where
    Self: Primitive,
{
    type Word = F::Column;
    type State = RingBuffer<F::Column, S>;
    type Digest = [F::Column; 16];
    const BLOCK_BYTES: usize = 4;

    fn start(backend: B) -> Self::State {
        let initial = &INITIAL_STATE[S / 36];
        RingBuffer::new(array(|i| F::splat_column(backend, initial[i].into())))
    }

    fn absorb(backend: B, state: &mut Self::State, block: &[F::Column], _: usize) {
        Self::round(backend, state, block[0]);
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut state: Self::State,
        _: &[F::Column],
    ) -> Self::Digest {
        for word in [0, (8 * BYTES as u32).swap_bytes()] {
            Self::round(backend, &mut state, F::splat_column(backend, word.into()));
        }
        Self::apply_final_rounds(backend, state)
    }
}

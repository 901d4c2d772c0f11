//! Grøstl, as in the final round of the SHA-3 competition.

use std::marker::PhantomData;

use hash_common::columns::{ByteSliced, Columns, TableBased};
use hash_common::padding::{assert_padding_fits, pad_block};
use lanes::gf::{AES_POLYNOMIAL, AES_SBOX, build_column_table};
use lanes::{Backend, Byte, ByteBackend, Word, array, lane};
use stages::{Hash, Primitive, primitive};

/// Grøstl with a state of `COLUMNS` columns of eight bytes, in implementation `F`.
pub struct Groestl<F, const COLUMNS: usize>(PhantomData<F>);
/// Grøstl-256.
pub type Groestl256 = Groestl<TableBased, 8>;
/// Grøstl-512.
pub type Groestl512 = Groestl<TableBased, 16>;
/// Byte-sliced Grøstl-256.
pub type Groestl256ByteSliced = Groestl<ByteSliced, 8>;
/// Byte-sliced Grøstl-512.
pub type Groestl512ByteSliced = Groestl<ByteSliced, 16>;

primitive! {
    Groestl256: "groestl256", 32;
    Groestl512: "groestl512", 64;
    Groestl256ByteSliced: "groestl256", 32;
    Groestl512ByteSliced: "groestl512", 64;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Permutation {
    P,
    Q,
}

#[lane]
impl Permutation {
    /// Returns the number of columns by which ShiftBytes rotates each row to the left.
    fn get_row_shifts(self, columns: usize) -> [usize; 8] {
        let last_shift = if columns == 8 { 7 } else { 11 };
        match self {
            Self::P => [0, 1, 2, 3, 4, 5, 6, last_shift],
            Self::Q => [1, 3, 5, last_shift, 0, 2, 4, 6],
        }
    }

    /// Returns the row of the round constant, and the mask that is XORed into every byte.
    fn get_constant_row_and_mask(self) -> (usize, u8) {
        match self {
            Self::P => (0, 0),
            Self::Q => (7, 0xff),
        }
    }
}

const fn get_round_count(columns: usize) -> usize {
    if columns == 8 { 10 } else { 14 }
}

pub trait Implementation<B>: Columns<B, 8> {
    fn permute<const COLUMNS: usize>(
        backend: B,
        state: &mut [Self::Column; COLUMNS],
        permutation: Permutation,
    );
}

/// The T-table: SubBytes, multiplied by the first column of MixBytes' circulant matrix.
static TABLE: [u64; 256] = build_column_table(&AES_SBOX, &[2, 7, 5, 3, 5, 4, 3, 2], AES_POLYNOMIAL);

#[lane]
impl<B: Backend> Implementation<B> for TableBased {
    fn permute<const COLUMNS: usize>(
        backend: B,
        state: &mut [B::U64; COLUMNS],
        permutation: Permutation,
    ) {
        let (shifts, (row, mask)) =
            (permutation.get_row_shifts(COLUMNS), permutation.get_constant_row_and_mask());
        backend.repeat(get_round_count(COLUMNS), state, |round, state| {
            let round = B::U64::from_index(backend, round) << (8 * row as u32);
            let a: [_; COLUMNS] = array(|column| {
                let constant = (column as u64) << (8 * row + 4) ^ u64::from_le_bytes([mask; 8]);
                state[column] ^ (round ^ constant)
            });
            *state = array(|column| {
                let mut sum = backend.splat(0u64);
                for row in 0..8 {
                    let bits = 8 * row as u32;
                    sum ^= a[(column + shifts[row]) % COLUMNS].lookup(&TABLE, bits).rotl(bits);
                }
                sum
            });
        });
    }
}

/// Multiplies by the circulant matrix of 2, 2, 3, 4, 5, 3, 5, 7, sharing sums between the rows.
#[lane]
fn mix_bytes<B: Byte>(a: [B; 8]) -> [B; 8] {
    let double = |byte: B| byte.gf_multiply::<2, AES_POLYNOMIAL>();
    let t: [B; 8] = array(|i| a[i] ^ a[(i + 1) % 8]);
    let x: [B; 8] = array(|i| t[i] ^ t[(i + 3) % 8]);
    let y: [B; 8] = array(|i| t[i] ^ t[(i + 2) % 8] ^ a[(i + 6) % 8]);
    array(|i| double(double(x[(i + 3) % 8]) ^ y[(i + 7) % 8]) ^ y[(i + 4) % 8])
}

#[lane]
impl<B: ByteBackend> Implementation<B> for ByteSliced {
    /// The state exceeds the register file, so the rounds alternate between two buffers.
    fn permute<const COLUMNS: usize>(
        backend: B,
        state: &mut [Self::Column; COLUMNS],
        permutation: Permutation,
    ) {
        let (shifts, (constant_row, mask)) =
            (permutation.get_row_shifts(COLUMNS), permutation.get_constant_row_and_mask());
        // The number of rounds is even, so the last one writes to `state`.
        let mut second_buffer = *state;
        let (mut source_buffer, mut destination_buffer) = (state, &mut second_buffer);
        for round in 0..get_round_count(COLUMNS) {
            for (column, output) in destination_buffer.iter_mut().enumerate() {
                *output = mix_bytes(array(|row| {
                    let source = (column + shifts[row]) % COLUMNS;
                    let constant = if row == constant_row { source << 4 ^ round } else { 0 };
                    (source_buffer[source][row] ^ backend.splat_byte(constant as u8 ^ mask))
                        .aes_sbox()
                }));
            }
            (source_buffer, destination_buffer) = (destination_buffer, source_buffer);
        }
    }
}

#[lane]
impl<F, const COLUMNS: usize> Groestl<F, COLUMNS> {
    fn permute_p<B: Backend>(backend: B, state: &mut [F::Column; COLUMNS])
    where
        F: Implementation<B>,
    {
        backend.call_outlined(|| F::permute(backend, state, Permutation::P));
    }
}

#[lane]
impl<B: Backend, F: Implementation<B>, const COLUMNS: usize> Hash<B> for Groestl<F, COLUMNS>
where
    Self: Primitive,
{
    type Word = F::Column;
    type State = [F::Column; COLUMNS];
    type Digest = [F::Column; 8];
    const BLOCK_BYTES: usize = 8 * COLUMNS;

    fn start(backend: B) -> Self::State {
        let mut state = [F::splat_column(backend, 0); COLUMNS];
        state[COLUMNS - 1] = F::splat_column(backend, (32 * COLUMNS as u64).swap_bytes());
        state
    }

    fn absorb(backend: B, h: &mut Self::State, block: &[F::Column], _: usize) {
        let mut q: Self::State = array(|i| block[i]);
        let mut p: Self::State = array(|i| F::xor(h[i], q[i]));
        backend.call_outlined(|| F::permute(backend, &mut q, Permutation::Q));
        Self::permute_p(backend, &mut p);
        *h = array(|i| F::xor(F::xor(p[i], q[i]), h[i]));
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut h: Self::State,
        tail: &[F::Column],
    ) -> Self::Digest {
        const { assert_padding_fits(BYTES, 8 * COLUMNS, 9) };
        let mut block: Self::State =
            pad_block(tail, F::splat_column(backend, 0x80), F::splat_column(backend, 0));
        block[COLUMNS - 1] =
            F::splat_column(backend, ((BYTES / (8 * COLUMNS) + 1) as u64).swap_bytes());
        Self::absorb(backend, &mut h, &block, BYTES);
        let mut p = h;
        Self::permute_p(backend, &mut p);
        array(|i| F::xor(p[(COLUMNS / 2 + i) % COLUMNS], h[(COLUMNS / 2 + i) % COLUMNS]))
    }
}

//! Whirlpool.

use std::marker::PhantomData;

use hash_common::columns::{ByteSliced, Columns, TableBased};
use hash_common::padding::{assert_padding_fits, pad_block};
use lanes::gf::build_column_table;
use lanes::{Backend, Byte, ByteBackend, Word, array, lane};
use stages::{Hash, Primitive, primitive};

/// Whirlpool in implementation `F`, with the matrix of 2003 if `FINAL`, and otherwise that of 2001.
pub struct WhirlpoolRevision<F, const FINAL: bool>(PhantomData<F>);
/// The final Whirlpool.
pub type Whirlpool = WhirlpoolRevision<TableBased, true>;
/// The revision of 2001, known as Whirlpool-T.
pub type WhirlpoolT = WhirlpoolRevision<TableBased, false>;
/// Byte-sliced final Whirlpool.
pub type WhirlpoolByteSliced = WhirlpoolRevision<ByteSliced, true>;
/// Byte-sliced Whirlpool-T.
pub type WhirlpoolTByteSliced = WhirlpoolRevision<ByteSliced, false>;

primitive! {
    Whirlpool: "whirlpool", 64;
    WhirlpoolT: "whirlpool_t", 64;
    WhirlpoolByteSliced: "whirlpool", 64;
    WhirlpoolTByteSliced: "whirlpool_t", 64;
}

const POLYNOMIAL: u8 = 0x1d;
/// The first row of the circulant matrix, in 2001 and in 2003.
const MATRICES: [[u8; 8]; 2] = [[1, 1, 3, 1, 5, 8, 9, 5], [1, 1, 4, 1, 8, 5, 2, 9]];

// The mini-boxes from which the S-box is constructed.
const E: [u8; 16] = [1, 11, 9, 12, 13, 6, 15, 3, 14, 8, 7, 4, 10, 2, 5, 0];
const E_INVERSE: [u8; 16] = [15, 0, 13, 7, 11, 14, 5, 10, 9, 2, 12, 1, 3, 4, 8, 6];
const R: [u8; 16] = [7, 12, 11, 13, 14, 4, 9, 15, 6, 3, 8, 10, 2, 5, 1, 0];

const SBOX: [u8; 256] = {
    let mut sbox = [0; 256];
    let mut x = 0;
    while x < 256 {
        let (high, low) = (E[x / 16], E_INVERSE[x % 16]);
        let r = R[(high ^ low) as usize];
        sbox[x] = E[(high ^ r) as usize] << 4 | E_INVERSE[(low ^ r) as usize];
        x += 1;
    }
    sbox
};

/// Each round's constant is the next eight entries of the S-box.
static ROUND_CONSTANTS: [u64; 10] = {
    let mut constants = [0; 10];
    let mut i = 0;
    while i < 80 {
        constants[i / 8] |= (SBOX[i] as u64) << (8 * (i % 8));
        i += 1;
    }
    constants
};

/// The block cipher W. A [`Columns::Column`] holds one of Whirlpool's rows.
pub trait BlockCipher<B>: Columns<B, 8> {
    fn encrypt<const FINAL: bool>(
        backend: B,
        key: [Self::Column; 8],
        block: &mut [Self::Column; 8],
    );
}

static TABLES: [[u64; 256]; 2] = [
    build_column_table(&SBOX, &MATRICES[0], POLYNOMIAL),
    build_column_table(&SBOX, &MATRICES[1], POLYNOMIAL),
];

#[lane]
impl<B: Backend> BlockCipher<B> for TableBased {
    fn encrypt<const FINAL: bool>(backend: B, key: [B::U64; 8], block: &mut [B::U64; 8]) {
        let round = |rows: [B::U64; 8], key: [B::U64; 8]| {
            array(|i| {
                let mut sum = key[i];
                for j in 0..8 {
                    let bits = 8 * j as u32;
                    sum ^=
                        rows[(8 + i - j) % 8].lookup(&TABLES[usize::from(FINAL)], bits).rotl(bits);
                }
                sum
            })
        };
        let mut state = (key, *block);
        backend.repeat(10, &mut state, |round_index, (key, block)| {
            *key = round(
                *key,
                pad_block(
                    &[],
                    backend.load_constant(&ROUND_CONSTANTS, round_index),
                    backend.splat(0u64),
                ),
            );
            *block = round(*block, *key);
        });
        *block = state.1;
    }
}

#[lane]
fn sbox<B: Byte>(x: B) -> B {
    let [low, high] = x.split_nibbles();
    let (high, low) = (high.lookup(E), low.lookup(E_INVERSE));
    let r = (high ^ low).lookup(R);
    (high ^ r).lookup(array(|i| E[i] << 4)) ^ (low ^ r).lookup(E_INVERSE)
}

/// Applies one byte-sliced round to `rows`, and XORs the result into `key`.
#[lane]
fn apply_byte_sliced_round<B: Byte, const FINAL: bool>(rows: &[[B; 8]; 8], key: &mut [[B; 8]; 8]) {
    for (i, output) in key.iter_mut().enumerate() {
        for j in 0..8 {
            let x = sbox(rows[(8 + i - j) % 8][j]);
            let [x2, x4, x8] = [
                x.gf_multiply::<2, POLYNOMIAL>(),
                x.gf_multiply::<4, POLYNOMIAL>(),
                x.gf_multiply::<8, POLYNOMIAL>(),
            ];
            for k in 0..8 {
                let product = match const { MATRICES[FINAL as usize][k] } {
                    1 => x,
                    2 => x2,
                    3 => x2 ^ x,
                    4 => x4,
                    5 => x4 ^ x,
                    8 => x8,
                    _ => x8 ^ x,
                };
                output[(j + k) % 8] = output[(j + k) % 8] ^ product;
            }
        }
    }
}

#[lane]
impl<B: ByteBackend> BlockCipher<B> for ByteSliced {
    fn encrypt<const FINAL: bool>(
        backend: B,
        mut key: [[B::U8; 8]; 8],
        block: &mut [[B::U8; 8]; 8],
    ) {
        let splat_column = |bytes| <Self as Columns<B, 8>>::splat_column(backend, bytes);
        for round_constant in ROUND_CONSTANTS {
            let mut next_rows = [splat_column(0); 8];
            next_rows[0] = splat_column(round_constant);
            for rows in [&mut key, &mut *block] {
                backend.call_outlined(|| apply_byte_sliced_round::<_, FINAL>(rows, &mut next_rows));
                *rows = next_rows;
            }
        }
    }
}

#[lane]
impl<B: Backend, F: BlockCipher<B>, const FINAL: bool> Hash<B> for WhirlpoolRevision<F, FINAL>
where
    Self: Primitive,
{
    type Word = F::Column;
    type State = [F::Column; 8];
    type Digest = [F::Column; 8];
    const BLOCK_BYTES: usize = 64;

    fn start(backend: B) -> Self::State {
        [F::splat_column(backend, 0); 8]
    }

    fn absorb(backend: B, h: &mut Self::State, block: &[F::Column], _: usize) {
        backend.call_outlined(|| {
            let input = array(|i| F::xor(h[i], block[i]));
            let mut output = input;
            F::encrypt::<FINAL>(backend, *h, &mut output);
            *h = array(|i| F::xor(input[i], output[i]));
        });
    }

    fn finish<const BYTES: usize>(
        backend: B,
        mut h: Self::State,
        tail: &[F::Column],
    ) -> Self::Digest {
        const { assert_padding_fits(BYTES, 64, 33) };
        let mut block: Self::State =
            pad_block(tail, F::splat_column(backend, 0x80), F::splat_column(backend, 0));
        block[7] = F::splat_column(backend, (8 * BYTES as u64).swap_bytes());
        Self::absorb(backend, &mut h, &block, BYTES);
        h
    }
}

//! Blocks and bytes in a vector.

use std::ops::BitXor;

use super::{AesIsa, Isa, Simd};
use crate::gf::AES_POLYNOMIAL;
use crate::{AesBackend, BatchWord, Block, Byte, ByteBackend, Row, State, array, lane};

macro_rules! register_wrapper {
    ($kind:ident) => {
        #[derive(Clone, Copy)]
        pub struct $kind<I: Isa>(pub(super) I::Register, pub(super) I);

        impl<I: Isa> State for $kind<I> {}

        #[lane]
        impl<I: Isa> $kind<I> {
            pub(super) fn with_register(self, register: I::Register) -> Self {
                Self(register, self.1)
            }
        }

        #[lane]
        impl<I: Isa> BitXor for $kind<I> {
            type Output = Self;
            fn bitxor(self, other: Self) -> Self {
                self.with_register(self.1.xor(self.0, other.0))
            }
        }
    };
}

register_wrapper!(SimdBlock);
register_wrapper!(SimdByte);

#[lane]
impl<I: AesIsa> AesBackend for Simd<I> {
    type Block = SimdBlock<I>;

    fn splat_block(self, words: [u32; 4]) -> SimdBlock<I> {
        SimdBlock(self.0.splat_chunk(bytemuck::cast(words)), self.0)
    }
}

#[lane]
impl<I: AesIsa> Block for SimdBlock<I> {
    fn aes_round(self, key: Self) -> Self {
        self.with_register(self.1.aes_round(self.0, key.0))
    }

    fn gf_double(self) -> Self {
        self.with_register(self.1.gf_multiply::<2, AES_POLYNOMIAL>(self.0))
    }

    fn add_words(self, other: Self) -> Self {
        self.with_register(self.1.add32(self.0, other.0))
    }

    fn swap_word_bytes(self) -> Self {
        self.with_register(self.1.reverse_bytes::<4>(self.0))
    }

    fn extract_words(self, next: Self, start: usize) -> Self {
        match start {
            0 => self,
            4 => next,
            _ => self.with_register(self.1.extract_words(self.0, next.0, start)),
        }
    }
}

#[lane]
impl<I: AesIsa> BatchWord<Simd<I>> for SimdBlock<I> {
    const ROWS: usize = 4;
    const LANES: usize = I::CHUNK_COUNT;

    fn broadcast(backend: Simd<I>, words: &[u32]) -> Self {
        backend.splat_block(array(|i| words[i]))
    }

    fn read(Simd(isa): Simd<I>, rows: &[Row], lane: usize) -> Self {
        Self(isa.read_blocks(rows, lane), isa)
    }

    fn write(self, rows: &mut [Row], lane: usize) {
        self.1.write_blocks(self.0, rows, lane);
    }
}

#[lane]
impl<I: AesIsa> ByteBackend for Simd<I> {
    type U8 = SimdByte<I>;

    fn splat_byte(self, value: u8) -> SimdByte<I> {
        SimdByte(self.0.splat32(u32::from_le_bytes([value; 4])), self.0)
    }
}

#[lane]
impl<I: AesIsa> Byte for SimdByte<I> {
    fn aes_sbox(self) -> Self {
        self.with_register(self.1.aes_sbox(self.0))
    }

    fn split_nibbles(self) -> [Self; 2] {
        array(|i| {
            self.with_register(
                self.1.and(self.1.shr32(self.0, 4 * i as u32), self.1.splat32(0x0f0f_0f0f)),
            )
        })
    }

    fn lookup(self, table: [u8; 16]) -> Self {
        self.with_register(self.1.shuffle_bytes(self.1.splat_chunk(table), self.0))
    }

    fn gf_multiply<const FACTOR: u8, const POLYNOMIAL: u8>(self) -> Self {
        self.with_register(self.1.gf_multiply::<FACTOR, POLYNOMIAL>(self.0))
    }
}

/// `N` consecutive bytes, where `N` is a multiple of 4.
#[lane]
impl<I: AesIsa, const N: usize> BatchWord<Simd<I>> for [SimdByte<I>; N] {
    const ROWS: usize = N / 4;
    const LANES: usize = 16 * I::CHUNK_COUNT;

    fn broadcast(backend: Simd<I>, words: &[u32]) -> Self {
        array(|i| backend.splat_byte(words[i / 4].to_le_bytes()[i % 4]))
    }

    fn read(backend: Simd<I>, rows: &[Row], lane: usize) -> Self {
        let mut bytes = [backend.splat_byte(0); N];
        for (row, row_bytes) in rows.iter().zip(bytes.as_chunks_mut::<4>().0) {
            let words = array(|i| backend.0.load(&row.0[lane + 4 * I::CHUNK_COUNT * i..]));
            let transposed = transpose_bytes(backend.0, words);
            *row_bytes = array(|i| SimdByte(transposed[i], backend.0));
        }
        bytes
    }

    fn write(self, rows: &mut [Row], lane: usize) {
        let isa = self[0].1;
        for (row, row_bytes) in rows.iter_mut().zip(self.as_chunks::<4>().0) {
            let words = transpose_bytes(isa, array(|i| row_bytes[i].0));
            for i in 0..4 {
                isa.store(words[i], &mut row.0[lane + 4 * I::CHUNK_COUNT * i..]);
            }
        }
    }
}

/// In every 32-bit element, swaps byte `i` of register `j` with byte `j` of register `i`.
#[lane]
fn transpose_bytes<I: Isa>(isa: I, [a, b, c, d]: [I::Register; 4]) -> [I::Register; 4] {
    let exchange = |low, high, bits: u32, mask: u32| {
        let mask = isa.splat32(mask);
        (
            isa.select_bits(mask, low, isa.shl32(high, bits)),
            isa.select_bits(mask, isa.shr32(low, bits), high),
        )
    };
    let ((a, b), (c, d)) = (exchange(a, b, 8, 0x00ff_00ff), exchange(c, d, 8, 0x00ff_00ff));
    let ((a, c), (b, d)) = (exchange(a, c, 16, 0xffff), exchange(b, d, 16, 0xffff));
    [a, b, c, d]
}

//! 32- and 64-bit words in a vector.

use super::{Isa, Simd};
use crate::{Backend, BatchWord, Row, State, Word, Word32, lane, operator, word_operators};

#[lane]
impl<I: Isa> Backend for Simd<I> {
    type U32 = SimdWord32<I>;
    type U64 = SimdWord64<I>;
    type Index = usize;

    fn constant_index(self, value: usize) -> usize {
        value
    }

    fn call_outlined<T>(self, body: impl FnOnce() -> T) -> T {
        self.0.call_with_features(body)
    }
}

macro_rules! vector_word {
    ($word:ident, $int:ty, $splat:ident $add:ident $sub:ident $shl:ident $shr:ident $rotl:ident) => {
        #[derive(Clone, Copy)]
        pub struct $word<I: Isa>(pub(super) I::Register, pub(super) I);

        impl<I: Isa> State for $word<I> {}

        word_operators!([I: Isa] $word<I>, $int, |a, b| {
            add: $word(a.1.$add(a.0, b.0), a.1),
            sub: $word(a.1.$sub(a.0, b.0), a.1),
            and: $word(a.1.and(a.0, b.0), a.1),
            or: $word(a.1.or(a.0, b.0), a.1),
            xor: $word(a.1.xor(a.0, b.0), a.1),
            shl: $word(a.1.$shl(a.0, b), a.1),
            shr: $word(a.1.$shr(a.0, b), a.1),
        });

        #[lane]
        impl<I: Isa> Word for $word<I> {
            type Backend = Simd<I>;
            type Int = $int;

            fn backend(self) -> Simd<I> {
                Simd(self.1)
            }

            fn splat(Simd(isa): Simd<I>, value: $int) -> Self {
                Self(isa.$splat(value), isa)
            }

            fn load_constant(backend: Simd<I>, table: &'static [$int], index: usize) -> Self {
                Self::splat(backend, table[index])
            }

            fn from_index(backend: Simd<I>, index: usize) -> Self {
                Self::splat(backend, index as $int)
            }

            fn lookup(self, table: &'static [$int], shift: u32) -> Self {
                let Self(indices, isa) = self >> shift;
                if const { <$int>::BITS == 32 } && let Ok(table) = bytemuck::cast_slice(table).try_into() {
                    return Self(isa.lookup16(table, indices), isa);
                }
                let mut elements: [$int; 64 / size_of::<$int>()] = bytemuck::cast(isa.to_elements(indices));
                for element in &mut elements {
                    *element = table[*element as usize % table.len()];
                }
                Self(isa.load(bytemuck::cast_slice(&elements)), isa)
            }

            fn rotl(self, bits: u32) -> Self {
                Self(self.1.$rotl(self.0, bits), self.1)
            }

            fn swap_bytes(self) -> Self {
                Self(self.1.reverse_bytes::<{ <$int>::BITS as u8 / 8 }>(self.0), self.1)
            }

            fn select_bits(self, set: Self, clear: Self) -> Self {
                Self(self.1.select_bits(self.0, set.0, clear.0), self.1)
            }

            fn majority(self, b: Self, c: Self) -> Self {
                Self(self.1.majority(self.0, b.0, c.0), self.1)
            }
        }
    };
}

vector_word!(SimdWord32, u32, splat32 add32 sub32 shl32 shr32 rotl32);
vector_word!(SimdWord64, u64, splat64 add64 sub64 shl64 shr64 rotl64);
operator!([I: Isa] SimdWord32<I>, u32: Mul mul MulAssign mul_assign, |a, b| SimdWord32(a.1.mul32(a.0, b.0), a.1));

#[lane]
impl<I: Isa> Word32 for SimdWord32<I> {
    fn shr_signed(self, bits: u32) -> Self {
        Self(self.1.shr32_signed(self.0, bits), self.1)
    }

    fn divide(self, divisor: Self) -> Self {
        let (mut quotients, divisors) = (self.1.to_elements(self.0), self.1.to_elements(divisor.0));
        for (quotient, divisor) in quotients[..Self::LANES].iter_mut().zip(divisors) {
            // Exact, since a double has a 53-bit significand. Unlike integer division, it
            // vectorizes.
            *quotient = (f64::from(*quotient) / f64::from(divisor)) as u32;
        }
        Self(self.1.load(&quotients), self.1)
    }
}

#[lane]
impl<I: Isa> BatchWord<Simd<I>> for SimdWord32<I> {
    const ROWS: usize = 1;
    const LANES: usize = 4 * I::CHUNK_COUNT;

    fn broadcast(backend: Simd<I>, words: &[u32]) -> Self {
        backend.splat(words[0])
    }

    fn read(Simd(isa): Simd<I>, rows: &[Row], lane: usize) -> Self {
        Self(isa.load(&rows[0].0[lane..]), isa)
    }

    fn write(self, rows: &mut [Row], lane: usize) {
        self.1.store(self.0, &mut rows[0].0[lane..]);
    }
}

#[lane]
impl<I: Isa> BatchWord<Simd<I>> for SimdWord64<I> {
    const ROWS: usize = 2;
    const LANES: usize = 2 * I::CHUNK_COUNT;

    fn broadcast(backend: Simd<I>, words: &[u32]) -> Self {
        backend.splat(u64::from(words[0]) | u64::from(words[1]) << 32)
    }

    fn read(Simd(isa): Simd<I>, rows: &[Row], lane: usize) -> Self {
        let half = |row: usize| Self(isa.load_widened(&rows[row].0[lane..]), isa);
        half(0) | half(1) << 32
    }

    fn write(self, rows: &mut [Row], lane: usize) {
        self.1.store_narrowed(self.0, &mut rows[0].0[lane..]);
        self.1.store_narrowed((self >> 32).0, &mut rows[1].0[lane..]);
    }
}

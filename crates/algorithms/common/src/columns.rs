//! The two implementations of hashes whose state is a matrix of bytes.
//!
//! With T-tables, one lookup computes a byte's S-box and its term of the mixing matrix. SIMD
//! vectors have no such lookup, but can be byte-sliced, with one nonce per byte, and then follow
//! the specification directly.

use lanes::{Backend, ByteBackend, State, array, lane};

/// The T-table implementation: a column is an integer.
pub struct TableBased;
/// The byte-sliced implementation: a column is an array of bytes, mixed by GF(2⁸) arithmetic.
pub struct ByteSliced;

/// An implementation's representation of `N` consecutive bytes on backend `B`.
pub trait Columns<B, const N: usize> {
    /// The `N` bytes.
    type Column: Copy + State;
    /// Broadcasts the little-endian `bytes` to every lane.
    fn splat_column(backend: B, bytes: u64) -> Self::Column;
    /// Returns the bytewise XOR.
    fn xor(a: Self::Column, b: Self::Column) -> Self::Column;
}

macro_rules! impl_table_columns {
    ($bytes:literal, $word:ident, $int:ty) => {
        #[lane]
        impl<B: Backend> Columns<B, $bytes> for TableBased {
            type Column = B::$word;

            fn splat_column(backend: B, bytes: u64) -> B::$word {
                backend.splat(bytes as $int)
            }

            fn xor(a: B::$word, b: B::$word) -> B::$word {
                a ^ b
            }
        }
    };
}

impl_table_columns!(4, U32, u32);
impl_table_columns!(8, U64, u64);

#[lane]
impl<B: ByteBackend, const N: usize> Columns<B, N> for ByteSliced {
    type Column = [B::U8; N];

    fn splat_column(backend: B, bytes: u64) -> Self::Column {
        array(|i| backend.splat_byte((bytes >> (8 * i)) as u8))
    }

    fn xor(a: Self::Column, b: Self::Column) -> Self::Column {
        array(|i| a[i] ^ b[i])
    }
}

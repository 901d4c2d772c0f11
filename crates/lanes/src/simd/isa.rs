//! The operations that an instruction set must implement.

use crate::compiled::TargetFeatures;
use crate::{Row, array, gf, lane};

/// Operations on one register. A value of the implementing type exists only if the CPU supports
/// them.
///
/// A *chunk* is 16 bytes of a register. Shift counts are constants once a hash is inlined.
#[lane]
#[allow(missing_docs, reason = "the element-wise operations are named after what they do")]
pub trait Isa: TargetFeatures {
    type Register: Copy;
    /// The number of chunks in a register.
    const CHUNK_COUNT: usize;

    fn splat32(self, value: u32) -> Self::Register;
    fn splat64(self, value: u64) -> Self::Register;
    fn load(self, words: &[u32]) -> Self::Register;
    fn store(self, a: Self::Register, words: &mut [u32]);
    /// Loads one word for each 64-bit element, zero-extended.
    fn load_widened(self, words: &[u32]) -> Self::Register;
    /// Stores the low half of each 64-bit element.
    fn store_narrowed(self, a: Self::Register, words: &mut [u32]);
    /// Builds a register from the first [`Self::CHUNK_COUNT`] of `chunks`.
    fn join_chunks(self, chunks: [[u8; 16]; 4]) -> Self::Register;
    /// The inverse of [`Self::join_chunks`].
    fn split_chunks(self, a: Self::Register) -> [[u8; 16]; 4];

    fn and(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn or(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn xor(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn add32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn add64(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn sub64(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn mul32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    /// The 64-bit products of the even 32-bit elements.
    fn mul_even32(self, a: Self::Register, b: Self::Register) -> Self::Register;
    fn shl32(self, a: Self::Register, bits: u32) -> Self::Register;
    fn shl64(self, a: Self::Register, bits: u32) -> Self::Register;
    fn shr32(self, a: Self::Register, bits: u32) -> Self::Register;
    fn shr64(self, a: Self::Register, bits: u32) -> Self::Register;
    fn shr32_signed(self, a: Self::Register, bits: u32) -> Self::Register;

    /// In each chunk, byte `i` of the result is byte `indices[i]` of `a`. Indices must be below 16.
    fn shuffle_bytes(self, a: Self::Register, indices: Self::Register) -> Self::Register;
    /// In each chunk, interleaves the 32-bit elements of `a` and `b`. The low halves give the first
    /// register, the high halves the second.
    fn zip32(self, a: Self::Register, b: Self::Register) -> [Self::Register; 2];
    /// [`Self::zip32`] for 64-bit elements.
    fn zip64(self, a: Self::Register, b: Self::Register) -> [Self::Register; 2];
    /// In each chunk, extracts four consecutive words of the concatenation of `a` and `b`, from
    /// index `start`: 1, 2 or 3.
    fn extract_words(self, a: Self::Register, b: Self::Register, start: usize) -> Self::Register;

    /// Indexes `table` with the low four bits of each 32-bit element of `indices`.
    fn lookup16(self, table: &[u32; 16], indices: Self::Register) -> Self::Register {
        self.load(&self.to_elements(indices).map(|index| table[index as usize % 16]))
    }

    /// Returns the 32-bit elements of `a`, padded with zeros.
    fn to_elements(self, a: Self::Register) -> [u32; 16] {
        let mut elements = [0; 16];
        self.store(a, &mut elements);
        elements
    }

    /// Loads chunk `i` with the words of lane `lane + i` from four `rows`.
    fn read_blocks(self, rows: &[Row], lane: usize) -> Self::Register {
        self.load(&array::<_, 16>(|i| rows[i % 4].0[lane + i / 4 % Self::CHUNK_COUNT]))
    }

    fn write_blocks(self, a: Self::Register, rows: &mut [Row], lane: usize) {
        for (i, &word) in self.to_elements(a)[..4 * Self::CHUNK_COUNT].iter().enumerate() {
            rows[i % 4].0[lane + i / 4] = word;
        }
    }

    /// Broadcasts `bytes` to every chunk.
    fn splat_chunk(self, bytes: [u8; 16]) -> Self::Register {
        // `[bytes; 4]` would be a loop until late in the compilation.
        self.join_chunks([bytes, bytes, bytes, bytes])
    }

    /// The compiler turns a rotation by whole bytes into a shuffle.
    fn rotl32(self, a: Self::Register, bits: u32) -> Self::Register {
        self.or(self.shl32(a, bits), self.shr32(a, (32 - bits) % 32))
    }

    fn rotl64(self, a: Self::Register, bits: u32) -> Self::Register {
        self.or(self.shl64(a, bits), self.shr64(a, (64 - bits) % 64))
    }

    /// Reverses the byte order of each `WIDTH`-byte element.
    fn reverse_bytes<const WIDTH: u8>(self, a: Self::Register) -> Self::Register {
        let indices = const {
            u128::from_le_bytes([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
                ^ u128::from_le_bytes([WIDTH - 1; 16])
        };
        self.shuffle_bytes(a, self.splat_chunk(indices.to_le_bytes()))
    }

    fn select_bits(
        self,
        mask: Self::Register,
        a: Self::Register,
        b: Self::Register,
    ) -> Self::Register {
        self.xor(self.and(self.xor(a, b), mask), b)
    }

    fn majority(self, a: Self::Register, b: Self::Register, c: Self::Register) -> Self::Register {
        self.select_bits(self.xor(a, b), c, b)
    }
}

/// An instruction set that compares 64-bit elements.
pub trait ComparisonIsa: Isa {
    /// Returns all ones in each element where `a` < `b` as unsigned integers, and otherwise 0.
    fn less_than64(self, a: Self::Register, b: Self::Register) -> Self::Register;
}

/// An instruction set with AES rounds.
#[lane]
pub trait AesIsa: Isa {
    /// Applies a full AES round to each chunk.
    fn aes_round(self, a: Self::Register, key: Self::Register) -> Self::Register;
    /// Applies the AES S-box to each byte.
    fn aes_sbox(self, a: Self::Register) -> Self::Register;
    /// Multiplies each byte by `FACTOR` in the field whose polynomial is x⁸ + `POLYNOMIAL`.
    fn gf_multiply<const FACTOR: u8, const POLYNOMIAL: u8>(
        self,
        a: Self::Register,
    ) -> Self::Register {
        gf_multiply_by_nibbles::<Self, FACTOR, POLYNOMIAL>(self, a)
    }
}

/// The byte shuffle that inverts ShiftRows. With it, a final AES round applies only the S-box.
pub(super) const INVERSE_SHIFT_ROWS: [u8; 16] =
    [0, 13, 10, 7, 4, 1, 14, 11, 8, 5, 2, 15, 12, 9, 6, 3];

/// Multiplication by a constant is linear, so it is the XOR of one table lookup per nibble.
#[lane]
pub(super) fn gf_multiply_by_nibbles<I: Isa, const FACTOR: u8, const POLYNOMIAL: u8>(
    isa: I,
    a: I::Register,
) -> I::Register {
    let products = |table, nibbles| {
        isa.shuffle_bytes(isa.splat_chunk(table), isa.and(nibbles, isa.splat32(0x0f0f_0f0f)))
    };
    let low = products(const { compute_nibble_products(0, FACTOR, POLYNOMIAL) }, a);
    let high = products(const { compute_nibble_products(4, FACTOR, POLYNOMIAL) }, isa.shr32(a, 4));
    isa.xor(low, high)
}

const fn compute_nibble_products(shift: u32, factor: u8, polynomial: u8) -> [u8; 16] {
    let mut products = [0; 16];
    let mut nibble = 0;
    while nibble < 16 {
        products[nibble] = gf::multiply((nibble as u8) << shift, factor, polynomial);
        nibble += 1;
    }
    products
}

/// Returns the GFNI bit matrix that multiplies by `factor`.
#[cfg(target_arch = "x86_64")]
pub(super) const fn compute_gfni_matrix(factor: u8, polynomial: u8) -> u64 {
    let mut matrix = 0;
    let mut i = 0;
    while i < 64 {
        let (input_bit, output_bit) = (i % 8, 7 - i / 8);
        matrix |=
            ((gf::multiply(1 << input_bit, factor, polynomial) >> output_bit & 1) as u64) << i;
        i += 1;
    }
    matrix
}

/// The GFNI bit matrix of the AES S-box's affine map.
#[cfg(target_arch = "x86_64")]
pub(super) const GFNI_AES_MATRIX: u64 = 0xf1e3_c78f_1f3e_7cf8;

/// Defines [`Isa`] methods whose body is one expression of intrinsics.
macro_rules! intrinsics {
    ($($name:ident($($argument:ident $(: $type:ty)?),*) $(-> $output:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe, reason = "some intrinsics are safe on some targets")]
        fn $name(self, $($argument: intrinsics!(@type $($type)?)),*) -> intrinsics!(@type $($output)?) {
            // SAFETY: `self` proves that the CPU has the instructions. Pointers come from slices of
            // exactly the length accessed, and transmutes are between plain-data types.
            unsafe { $body }
        }
    )*};
    (@type) => { Self::Register };
    (@type $type:ty) => { $type };
}
pub(super) use intrinsics;

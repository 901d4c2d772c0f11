//! Arithmetic modulo the Goldilocks prime p = 2⁶⁴ − 2³² + 1.
//!
//! Any 64-bit word represents its residue. An operation defines only the residue of its result, so
//! backends may return different words until [`GoldilocksBackend::canonicalize`].

mod cpu;
mod element;

pub use self::cpu::WideArithmetic;
pub use self::element::Element;
use crate::{Backend, Word, lane};

/// The prime p.
pub const MODULUS: u64 = 0xffff_ffff_0000_0001;
/// 2³² − 1, which is congruent to 2⁶⁴.
pub const EPSILON: u64 = 0xffff_ffff;
/// What [`GoldilocksBackend::reduce_sum`] adds to its result. A caller subtracts it from a constant
/// term. Without it the reduction would take three instructions on an NVIDIA GPU, not two.
pub const REDUCTION_BIAS: u64 = 1 << 32;
/// The number of elements in a [`GoldilocksBackend::Tile`].
pub const TILE_SIZE: usize = 4;
/// The maximum number of input tiles of an [`AffineMap`]. It keeps the sums of byte products that
/// tensor cores compute below 2²⁴.
pub const MAX_INPUT_TILES: usize = 7;

/// The unreduced value `low` + 2³² × `high`. Both limbs must stay below 2⁴⁸.
#[derive(Clone, Copy, Debug)]
pub struct LimbSum<W> {
    /// The limb of weight 1.
    pub low: W,
    /// The limb of weight 2³².
    pub high: W,
}

#[lane]
impl<W: Word<Int = u64>> LimbSum<W> {
    /// Splits `word` into limbs below 2³².
    pub fn from_word(word: W) -> Self {
        Self { low: word & EPSILON, high: word >> 32 }
    }

    /// Adds the limbs of `word` with integer instructions.
    pub fn add_word(self, word: W) -> Self {
        let Self { low, high } = Self::from_word(word);
        Self { low: self.low + low, high: self.high + high }
    }
}

/// A constant map from several tiles to one: a matrix product plus a vector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AffineMap {
    /// For each input element, its coefficient in each output.
    pub columns: Vec<[Element; TILE_SIZE]>,
    /// The constant term of each output.
    pub offsets: [Element; TILE_SIZE],
}

/// A backend with arithmetic in the Goldilocks field.
pub trait GoldilocksBackend: Backend {
    /// [`TILE_SIZE`] elements of each lane, in the layout that [`Self::apply_map`] requires.
    type Tile: Copy;

    /// Whether [`Self::uses_tensor_cores`] can be true.
    const MAY_USE_TENSOR_CORES: bool = false;

    /// Whether [`Self::apply_map`] is much faster than a [`Self::multiply_add`] for each
    /// coefficient. A GPU supports tiles only if this is true.
    fn uses_tensor_cores(self) -> bool {
        false
    }

    /// Returns `a` + `b`.
    fn add_elements(self, a: Self::U64, b: Self::U64) -> Self::U64;

    /// Returns `a` × `b`.
    fn multiply(self, a: Self::U64, b: Self::U64) -> Self::U64;

    /// Returns `a`².
    fn square(self, a: Self::U64) -> Self::U64;

    /// Returns `a` × `factor` + `addend`.
    fn multiply_add(self, a: Self::U64, factor: u64, addend: Self::U64) -> Self::U64;

    /// Returns `a` × `b` + `addends[index]`, with limbs below 2³⁵.
    fn multiply_to_sum(
        self,
        factors: [Self::U64; 2],
        addends: &'static [u64],
        index: Self::Index,
    ) -> LimbSum<Self::U64>;

    /// Returns `a` + `b`, or `a` + 2 × `b` if `DOUBLES`. A GPU may use its FP64 unit.
    fn add_sums<const DOUBLES: bool>(
        self,
        a: LimbSum<Self::U64>,
        b: LimbSum<Self::U64>,
    ) -> LimbSum<Self::U64>;

    /// Returns `sum` + [`REDUCTION_BIAS`] as one word.
    fn reduce_sum(self, sum: LimbSum<Self::U64>) -> Self::U64;

    /// Returns the representative of `a` that is below [`MODULUS`].
    fn canonicalize(self, a: Self::U64) -> Self::U64;

    /// Converts `elements` to a tile.
    fn pack_tile(self, elements: [Self::U64; TILE_SIZE]) -> Self::Tile;

    /// The inverse of [`Self::pack_tile`].
    fn unpack_tile(self, tile: Self::Tile) -> [Self::U64; TILE_SIZE];

    /// Applies `map`, which has a column for each element of `inputs`.
    fn apply_map(self, map: &AffineMap, inputs: &[Self::Tile]) -> Self::Tile;
}

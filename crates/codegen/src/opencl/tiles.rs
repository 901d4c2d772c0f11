//! Lays out affine maps over the Goldilocks field as operands of 8-bit tensor instructions.
//!
//! Byte j of an input is multiplied by the eight bytes of its coefficient times 2^(8j), modulo p.
//! Each output is then eight sums of byte products, with the weights 1, 2⁸, …, 2⁵⁶.

use ir::graph::position_or_push;
use lanes::goldilocks::{AffineMap, Element, TILE_SIZE};

use super::scratch::WARP_SIZE;
use super::{emit_array, emit_line};
use crate::KernelDialect;

/// The size of one warp's buffer for `pack_tile` and `unpack_tile`.
const EXCHANGE_BYTES: usize = 1280;
/// Local memory for the maps of a kernel, and the buffers of the largest work-group.
const MIN_LOCAL_BYTES: usize = 96 << 10;
/// The minimum of an output's lowest sum, which `field_recombine` subtracts from without a borrow.
const LOWEST_SUM_BIAS: u64 = 1 << 17;

/// Whether `dialect` has the instructions and the local memory for tiles.
pub fn supports_tiles(dialect: KernelDialect) -> bool {
    matches!(dialect, KernelDialect::Nvidia { generation: 8.., local_bytes: MIN_LOCAL_BYTES.. })
}

/// The operands of all maps of one kernel, which it copies to local memory.
pub struct TileLayout {
    /// Arrays of 32-bit words, in memory order. Maps share equal ones.
    segments: Vec<Vec<u32>>,
    /// For each map, the segment of its matrix and that of its offsets.
    map_segments: Vec<[usize; 2]>,
}

impl TileLayout {
    pub fn new(maps: &[AffineMap]) -> Self {
        let mut segments = Vec::new();
        let add_map = |map: &AffineMap| {
            [encode_matrix(&map.columns), encode_offsets(map.offsets)]
                .map(|segment| position_or_push(&mut segments, segment))
        };
        let map_segments = maps.iter().map(add_map).collect();
        Self { segments, map_segments }
    }

    pub fn is_used(&self) -> bool {
        !self.segments.is_empty()
    }

    /// Returns the size of the first `segment_count` segments.
    fn count_bytes(&self, segment_count: usize) -> usize {
        self.segments[..segment_count].iter().map(|segment| 4 * segment.len()).sum()
    }

    pub fn count_local_bytes(&self, work_group_size: usize) -> usize {
        let exchange_bytes = usize::from(self.is_used()) * EXCHANGE_BYTES;
        self.count_bytes(self.segments.len()) + work_group_size / WARP_SIZE * exchange_bytes
    }

    /// Emits the functions and the operands, at file scope.
    pub fn emit_definitions(&self, source: &mut String) {
        if self.is_used() {
            emit_line!(source, "\n#define EXCHANGE_BYTES {EXCHANGE_BYTES}");
            source.push_str(include_str!("tiles.cl"));
            let words = self.segments.concat();
            let join = |&[low, high]: &[u32; 2]| u64::from(low) | u64::from(high) << 32;
            let entries: Vec<_> = words.as_chunks().0.iter().map(join).collect();
            emit_array(source, "map_operands", true, &entries);
        }
    }

    /// Emits the declaration and initialization of local memory, at the top of the kernel.
    pub fn emit_setup(&self, source: &mut String) {
        if self.is_used() {
            emit_line!(source, "    SET_UP_TILES({})", self.count_bytes(self.segments.len()));
        }
    }

    /// Returns the expression that applies map number `map` to the tiles `inputs`.
    pub fn format_map(&self, map: usize, inputs: &[String]) -> String {
        let [matrix, offsets] = self.map_segments[map].map(|segment| self.count_bytes(segment));
        let initial_sums = format!("load_sums(offset_address + {offsets})");
        let sums = (0..).zip(inputs).fold(initial_sums, |sums, (index, tile)| {
            format!("accumulate_tile({sums}, {tile}, matrix_address + {})", matrix + 1024 * index)
        });
        format!("recombine_sums({sums})")
    }
}

/// Returns the B operands of `mma.m16n8k32`: 1 KiB for each input tile, as two 16-byte loads of
/// each lane. Instruction n of four yields sums 2n and 2n + 1 of all outputs.
fn encode_matrix(columns: &[[Element; TILE_SIZE]]) -> Vec<u32> {
    let encode_word = |index: usize| {
        let (tile, load, lane, word) = (index / 256, index / 128 % 2, index / 4 % 32, index % 4);
        let (input, output, instruction) = (lane % 4, lane / 8, 2 * load + word / 2);
        let coefficient = u128::from(columns[TILE_SIZE * tile + input][output].to_u64());
        u32::from_le_bytes(std::array::from_fn(|byte| {
            let multiple = Element::new(coefficient << (8 * (4 * (word % 2) + byte)));
            multiple.to_u64().to_le_bytes()[2 * instruction + lane / 4 % 2]
        }))
    };
    (0..columns.len() / TILE_SIZE * 256).map(encode_word).collect()
}

/// Returns the initial accumulators, by instruction and then by output.
fn encode_offsets(offsets: [Element; TILE_SIZE]) -> Vec<u32> {
    let encode_accumulators = |index: usize| {
        let (instruction, output) = (index / TILE_SIZE, index % TILE_SIZE);
        let offset = (offsets[output] - Element::new(LOWEST_SUM_BIAS)).to_u64();
        let bias = if instruction == 0 { LOWEST_SUM_BIAS } else { 0 };
        let sum = ((offset >> (16 * instruction) & 0xffff) + bias) as u32;
        [sum, 0, sum, 0]
    };
    (0..4 * TILE_SIZE).flat_map(encode_accumulators).collect()
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use lanes::goldilocks::{GoldilocksBackend, MAX_INPUT_TILES};
    use lanes::{Scalar, ScalarWord};

    use super::*;

    /// Computes one row of the products, with the fragment layouts of PTX's `mma.m16n8k32`.
    #[test]
    fn byte_products_of_the_operands_equal_the_scalar_map() {
        let mut rng = fastrand::Rng::with_seed(0);
        for tile_count in 1..=MAX_INPUT_TILES {
            let mut generate_tile = || from_fn(|_| Element::new(rng.u64(..)));
            let columns = (0..TILE_SIZE * tile_count).map(|_| generate_tile()).collect();
            let map = AffineMap { columns, offsets: generate_tile() };
            let inputs: Vec<_> =
                (0..tile_count).map(|_| from_fn(|_| ScalarWord(rng.u64(..)))).collect();
            let (matrix, offsets) = (encode_matrix(&map.columns), encode_offsets(map.offsets));

            let compute_sum = |instruction: usize, column: usize| {
                let compute_product = |tile: usize, k: usize| {
                    let (lane, register) = (4 * column + k % 16 / 4, k / 16);
                    let load_index = 256 * tile + 128 * (instruction / 2) + 4 * lane;
                    let b = matrix[load_index + 2 * (instruction % 2) + register].to_le_bytes();
                    let a = inputs[tile][lane % 4].0.to_le_bytes();
                    u32::from(a[4 * register + k % 4]) * u32::from(b[k % 4])
                };
                offsets[16 * instruction + 4 * (column / 2) + column % 2]
                    + (0..32 * tile_count).map(|k| compute_product(k / 32, k % 32)).sum::<u32>()
            };
            let compute_output = |output: usize| {
                let term = |i: usize| u128::from(compute_sum(i / 2, 2 * output + i % 2)) << (8 * i);
                Element::new((0..8).map(term).sum::<u128>())
            };
            let expected = Scalar.apply_map(&map, &inputs).map(|word| Element::new(word.0));
            assert_eq!(from_fn(compute_output), expected, "{tile_count} tiles");
        }
    }
}

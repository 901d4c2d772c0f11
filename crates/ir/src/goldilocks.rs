//! Arithmetic in the Goldilocks field on the IR builder.

use std::array::from_fn;

use lanes::goldilocks::{AffineMap, GoldilocksBackend, LimbSum, MAX_INPUT_TILES, TILE_SIZE};

use crate::builder::{IrBuilder, IrWord64, LoopIndex, get_tuning, with_graph};
use crate::graph::{FieldOp, NodeId, Op, Table, position_or_push};

/// A tile of the IR builder.
#[derive(Clone, Copy, Debug)]
pub struct IrTile(NodeId);

#[inline(never)]
fn emit_field_op(kind: FieldOp, operands: &[NodeId]) -> NodeId {
    with_graph(|graph| graph.add_pure(Op::Field(kind, operands.to_vec()), true))
}

fn emit_components<const N: usize>(vector: NodeId) -> [IrWord64; N] {
    from_fn(|index| IrWord64(emit_field_op(FieldOp::Component(index), &[vector])))
}

fn emit_limb_addition(a: IrWord64, b: IrWord64, doubles: bool) -> IrWord64 {
    match with_graph(|graph| [a, b].map(|limb| graph.constant_value(limb.0) == Some(0))) {
        [_, true] => a,
        [true, _] if !doubles => b,
        _ => IrWord64(emit_field_op(FieldOp::AddLimbs { doubles }, &[a.0, b.0])),
    }
}

impl GoldilocksBackend for IrBuilder {
    type Tile = IrTile;

    const MAY_USE_TENSOR_CORES: bool = true;

    fn uses_tensor_cores(self) -> bool {
        get_tuning().uses_tensor_cores
    }

    fn add_elements(self, a: IrWord64, b: IrWord64) -> IrWord64 {
        IrWord64(emit_field_op(FieldOp::Add, &[a.0, b.0]))
    }

    fn multiply(self, a: IrWord64, b: IrWord64) -> IrWord64 {
        IrWord64(emit_field_op(FieldOp::Multiply, &[a.0, b.0]))
    }

    fn square(self, a: IrWord64) -> IrWord64 {
        IrWord64(emit_field_op(FieldOp::Square, &[a.0]))
    }

    fn multiply_add(self, a: IrWord64, factor: u64, addend: IrWord64) -> IrWord64 {
        IrWord64(emit_field_op(FieldOp::MultiplyAdd { factor }, &[a.0, addend.0]))
    }

    fn multiply_to_sum(
        self,
        [a, b]: [IrWord64; 2],
        addends: &'static [u64],
        LoopIndex(index): LoopIndex,
    ) -> LimbSum<IrWord64> {
        let table = Table { entries: addends.to_vec(), is_64_bit: true };
        let table = with_graph(|graph| graph.intern_table(table));
        let limbs = emit_field_op(FieldOp::MultiplyToSum { table }, &[a.0, b.0, index.0]);
        let [low, high] = emit_components(limbs);
        LimbSum { low, high }
    }

    fn add_sums<const DOUBLES: bool>(
        self,
        a: LimbSum<IrWord64>,
        b: LimbSum<IrWord64>,
    ) -> LimbSum<IrWord64> {
        LimbSum {
            low: emit_limb_addition(a.low, b.low, DOUBLES),
            high: emit_limb_addition(a.high, b.high, DOUBLES),
        }
    }

    fn reduce_sum(self, LimbSum { low, high }: LimbSum<IrWord64>) -> IrWord64 {
        IrWord64(emit_field_op(FieldOp::ReduceSum, &[low.0, high.0]))
    }

    fn canonicalize(self, a: IrWord64) -> IrWord64 {
        IrWord64(emit_field_op(FieldOp::Canonicalize, &[a.0]))
    }

    fn pack_tile(self, elements: [IrWord64; TILE_SIZE]) -> IrTile {
        IrTile(emit_field_op(FieldOp::PackTile, &elements.map(|element| element.0)))
    }

    fn unpack_tile(self, tile: IrTile) -> [IrWord64; TILE_SIZE] {
        emit_components(emit_field_op(FieldOp::UnpackTile, &[tile.0]))
    }

    fn apply_map(self, map: &AffineMap, inputs: &[IrTile]) -> IrTile {
        let (tile_count, column_count) = (inputs.len(), map.columns.len());
        assert!(
            tile_count <= MAX_INPUT_TILES && column_count == TILE_SIZE * tile_count,
            "a map with {column_count} columns cannot take {tile_count} tiles"
        );
        let map = with_graph(|graph| position_or_push(&mut graph.affine_maps, map.clone()));
        let operands: Vec<_> = inputs.iter().map(|tile| tile.0).collect();
        IrTile(emit_field_op(FieldOp::ApplyMap { map }, &operands))
    }
}

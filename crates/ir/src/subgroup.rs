//! Lowers subgroups of sixteen lanes. The IR is the program of one subgroup lane, so a subgroup's
//! state is a single `S`.

use lanes::{Backend, SUBGROUP_SIZE, State, SubgroupBackend, Word, Word32};

use crate::builder::{IrBuilder, IrWord32, LoopIndex, emit_binary, emit_unary, with_graph};
use crate::graph::{BinaryOp, Op, UnaryOp};
use crate::loops::emit_loop;

fn emit_pure(op: Op) -> IrWord32 {
    IrWord32(with_graph(|graph| graph.add_pure(op, false)))
}

impl SubgroupBackend for IrBuilder {
    type Subgroup<S: State> = S;

    fn with_subgroup<const IN: usize, const OUT: usize>(
        self,
        input: [IrWord32; IN],
        mut body: impl FnMut([IrWord32; IN]) -> [IrWord32; OUT],
    ) -> [IrWord32; OUT] {
        let mut outputs = [self.splat(0u32); OUT];
        emit_loop(SUBGROUP_SIZE, &mut outputs, &mut |LoopIndex(active_lane), outputs| {
            let results =
                body(input.map(|word| self.broadcast_word(&word, active_lane, |&word| word)));
            let is_active_lane = ((emit_pure(Op::SubgroupLaneId) ^ active_lane) - 1).shr_signed(31);
            *outputs = std::array::from_fn(|i| is_active_lane.select_bits(results[i], outputs[i]));
        });
        outputs
    }

    fn create_subgroup<S: State>(self, mut initialize: impl FnMut(IrWord32) -> S) -> S {
        initialize(emit_pure(Op::SubgroupLaneId))
    }

    fn for_each_subgroup_lane<S: State>(
        self,
        subgroup: &mut S,
        mut update: impl FnMut(IrWord32, &mut S),
    ) {
        update(emit_pure(Op::SubgroupLaneId), subgroup);
    }

    fn broadcast_word<S: State>(
        self,
        subgroup: &S,
        lane_id: IrWord32,
        select_word: impl Fn(&S) -> IrWord32,
    ) -> IrWord32 {
        emit_pure(Op::SubgroupBroadcast { word: select_word(subgroup).0, lane_id: lane_id.0 })
    }

    fn multiply_high(self, a: IrWord32, b: IrWord32) -> IrWord32 {
        IrWord32(emit_binary(BinaryOp::MulHigh, a.0, b.0))
    }

    fn minimum(self, a: IrWord32, b: IrWord32) -> IrWord32 {
        IrWord32(emit_binary(BinaryOp::Min, a.0, b.0))
    }

    fn leading_zeros(self, word: IrWord32) -> IrWord32 {
        IrWord32(emit_unary(UnaryOp::LeadingZeros, word.0))
    }

    fn count_ones(self, word: IrWord32) -> IrWord32 {
        IrWord32(emit_unary(UnaryOp::CountOnes, word.0))
    }
}

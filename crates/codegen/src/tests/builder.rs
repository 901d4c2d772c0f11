//! Tests of the transformations that the IR builder applies: simplification and lowering.

use std::assert_matches;

use ir::Tuning;
use ir::graph::{Access, BinaryOp, Op};
use lanes::{Backend, NarrowBackend, Quad, Region, Scratch, Word};

use super::random_program::Statement::*;
use super::random_program::assert_matches_scalar;
use super::{build_ir, get_kernel_ops};

#[test]
fn constant_folding_and_simplification_preserve_outputs() {
    assert_matches_scalar(&[Arithmetic, MixedWidth], |_, _| {});
}

#[test]
fn table_lookups_preserve_outputs() {
    assert_matches_scalar(&[Arithmetic, Lookup], |_, _| {});
}

#[test]
fn loop_unrolling_and_peeling_preserve_outputs() {
    assert_matches_scalar(&[Arithmetic, Sum, Loop], |_, _| {});
}

#[test]
fn memory_access_lowering_preserves_outputs() {
    assert_matches_scalar(&[Sum, ScratchAccess, ScratchAccess, DatasetAccess], |_, _| {});
}

#[test]
fn quad_lowering_preserves_outputs() {
    assert_matches_scalar(&[Sum, QuadOperation], |_, _| {});
}

#[test]
fn subgroup_lowering_preserves_outputs() {
    assert_matches_scalar(&[Arithmetic, Sum, Bitwise, SubgroupOperation], |_, _| {});
}

#[test]
fn identities_emit_no_operations() {
    let (graph, outputs) = build_ir(Tuning::default(), |backend, [header, .., nonce]| {
        let (zero, one) = (backend.splat(0u32), backend.splat(1u32));
        let word = ((zero + nonce - zero) * one) & !zero | (nonce & zero) ^ (nonce * zero);
        vec![backend.split(backend.join(header, word.rotl(0).swap_bytes().swap_bytes()))[1]]
    });
    assert_eq!(get_kernel_ops(&graph, &outputs), [Op::Nonce]);
}

#[test]
fn constants_are_folded_and_common_subexpressions_are_shared() {
    let (graph, outputs) = build_ir(Tuning::default(), |backend, [header, .., nonce]| {
        vec![(backend.splat(6u32) * 7).rotl(1), nonce + header, header + nonce]
    });
    assert_eq!(graph.constant_value(outputs[0]), Some(84));
    assert_eq!(outputs[1], outputs[2]);
}

#[test]
fn rotation_is_fused_into_lookup() {
    let (graph, outputs) =
        build_ir(Tuning::default(), |_, [.., nonce]| vec![nonce.lookup(&[7; 256], 8).rotl(16)]);
    assert_matches!(graph[outputs[0]].op, Op::Lookup { shift: 8, rotation: 16, .. });
}

/// Builds 12 rounds of one multiplication and one addition. Returns the iteration count of each
/// emitted loop, and the number of multiplications in the kernel.
fn measure_loop(tuning: Tuning, is_state_uniform: bool) -> (Vec<usize>, usize) {
    let (graph, outputs) = build_ir(tuning, |backend, [header, .., nonce]| {
        let mut state = if is_state_uniform { header } else { nonce };
        backend.repeat(12, &mut state, |_, state| *state = *state * *state + nonce);
        vec![state]
    });
    let ops = get_kernel_ops(&graph, &outputs);
    let get_count = |op: &Op| if let Op::Loop { count } = *op { Some(count) } else { None };
    let multiplications = ops.iter().filter(|op| matches!(op, Op::Binary(BinaryOp::Mul, ..)));
    (ops.iter().filter_map(get_count).collect(), multiplications.count())
}

#[test]
fn unroll_factor_is_largest_divisor_within_node_budget() {
    // A round measures 4 nodes: its two operations and the two loop markers.
    let tune = |max_unrolled_nodes| Tuning { max_unrolled_nodes, ..Tuning::default() };
    assert_eq!(measure_loop(tune(0), false), (vec![12], 1));
    assert_eq!(measure_loop(tune(20), false), (vec![3], 4));
    assert_eq!(measure_loop(tune(48), false), (vec![], 12));
}

#[test]
fn uniform_first_round_and_last_round_are_peeled() {
    let tuning = Tuning { max_unrolled_nodes: 0, ..Tuning::default() };
    // The first round's multiplication is hoisted to the host.
    assert_eq!(measure_loop(tuning, true), (vec![11], 1));
    assert_eq!(measure_loop(Tuning { peels_last_round: true, ..tuning }, false), (vec![11], 2));
}

#[test]
fn batched_loads_precede_their_rounds() {
    let tuning = Tuning { max_unrolled_nodes: 0, load_batch_size: 3, ..Tuning::default() };
    let (graph, outputs) = build_ir(tuning, |backend, [.., mut state]| {
        backend.repeat_with_loads(
            12,
            (&mut state, &mut ()),
            |index, _| backend.load_constant(&[1u32; 12], index),
            |_, state, _, loaded| *state ^= loaded,
        );
        vec![state]
    });
    let classify = |op: &Op| match op {
        Op::ConstantLoad { .. } => Some("load"),
        Op::Binary(BinaryOp::Xor, ..) => Some("xor"),
        _ => None,
    };
    let order: Vec<_> = get_kernel_ops(&graph, &outputs).iter().filter_map(classify).collect();
    assert_eq!(order, ["load", "load", "load", "xor", "xor", "xor"]);
}

#[test]
fn aliased_regions_merge_to_maximum_size_and_minimum_alignment() {
    let (graph, outputs) = build_ir(Tuning::default(), |mut backend, [.., nonce]| {
        backend.store(Region::new(256, 8), nonce, [nonce; 2]);
        backend.store(Region::new(64, 32), nonce, [nonce; 8]);
        vec![]
    });
    let regions: Vec<_> = graph.regions.iter().map(|merged| merged.region).collect();
    assert_eq!(regions, [Region::new(256, 8)]);
    assert_matches!(
        get_kernel_ops(&graph, &outputs)[..],
        [
            Op::Nonce,
            Op::Store { access: Access { region: 0, width: 8 }, .. },
            Op::Store { access: Access { region: 0, width: 16 }, .. }
        ]
    );
}

#[test]
fn quad_subgroup_partitions_quad_regions_and_shares_others() {
    let tuning = Tuning { uses_quad_subgroups: true, ..Tuning::default() };
    let (graph, _) = build_ir(tuning, |mut backend, [.., nonce]| {
        let quads = Region::new(256, 16);
        backend.store_quads(quads, nonce, [Quad::new([nonce; 4])]);
        backend.store(quads.next_region(64, 4), nonce, [nonce]);
        vec![]
    });
    let regions = graph.regions.iter().map(|merged| (merged.region.bytes, merged.work_item_count));
    assert_eq!(regions.collect::<Vec<_>>(), [(64, 1), (64, 4)]);
}

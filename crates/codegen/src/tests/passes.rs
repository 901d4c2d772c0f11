//! Tests of the passes over a complete graph.

use std::assert_matches;

use ir::Tuning;
use ir::graph::{BinaryOp, Op};
use lanes::{Backend, NarrowBackend, Region, Scratch, Word};

use super::random_program::Statement::*;
use super::random_program::{ALL_STATEMENTS, assert_matches_scalar};
use super::{build_ir, get_kernel_ops};
use crate::logic::combine_logic_ops;
use crate::simplify::{JobValues, merge_uniform_terms};

/// The interpreter applies both: it skips dead nodes, and reads per-job values from the job buffer.
#[test]
fn dead_code_elimination_and_host_hoisting_preserve_outputs() {
    assert_matches_scalar(ALL_STATEMENTS, |_, _| {});
}

#[test]
fn merging_uniform_terms_preserves_outputs() {
    assert_matches_scalar(&[Sum, Sum, Sum, Arithmetic, Loop], merge_uniform_terms);
}

#[test]
fn combining_logic_ops_preserves_outputs() {
    assert_matches_scalar(&[Bitwise, Bitwise, Bitwise, Arithmetic, Loop], |graph, outputs| {
        let op_count = get_kernel_ops(graph, outputs).len();
        combine_logic_ops(graph, outputs, |id| id % 11 != 0);
        assert!(get_kernel_ops(graph, outputs).len() <= op_count);
    });
}

#[test]
fn all_passes_in_sequence_preserve_outputs() {
    assert_matches_scalar(ALL_STATEMENTS, |graph, outputs| {
        merge_uniform_terms(graph, outputs);
        combine_logic_ops(graph, outputs, |_| true);
    });
}

#[test]
fn unused_loads_and_loop_variables_are_dead_but_stores_are_live() {
    let tuning = Tuning { max_unrolled_nodes: 0, ..Tuning::default() };
    let (graph, outputs) = build_ir(tuning, |mut backend, [.., nonce]| {
        let region = Region::new(64, 4);
        let [unused] = backend.load(region, nonce);
        let mut state = [nonce, unused];
        backend.repeat(4, &mut state, |_, state| *state = [state[0].rotl(1), state[1] * 3]);
        backend.store(region, nonce, [state[0]]);
        vec![]
    });
    assert_matches!(
        get_kernel_ops(&graph, &outputs)[..],
        [
            Op::Nonce,
            Op::LoopVariable(_),
            Op::Loop { count: 4 },
            Op::Binary(BinaryOp::Rotl, ..),
            Op::EndLoop { .. },
            Op::Store { .. }
        ]
    );
}

#[test]
fn per_job_values_are_computed_on_the_host() {
    let (graph, outputs) = build_ir(Tuning::default(), |backend, [a, b, _, nonce]| {
        vec![backend.split(backend.join(nonce, nonce) ^ backend.join(a * b, a + b))[0]]
    });
    let ops = get_kernel_ops(&graph, &outputs);
    let [Op::Nonce, _, Op::Binary(BinaryOp::Xor, _, hoisted), _] = ops[..] else {
        panic!("unexpected operations: {ops:?}");
    };
    assert_eq!(JobValues::new(graph, vec![hoisted]).compute(&[6, 0, 0, 0, 7, 0, 0, 0]), [42, 13]);
}

#[test]
fn uniform_terms_of_a_sum_become_one_job_value() {
    let (mut graph, outputs) =
        build_ir(Tuning::default(), |_, [a, b, _, nonce]| vec![nonce + a + b + 100]);
    merge_uniform_terms(&mut graph, &outputs);
    let get_term = |op: &Op| match *op {
        Op::Binary(BinaryOp::Add, _, term) if graph.constant_value(term) != Some(0) => Some(term),
        _ => None,
    };
    let terms = get_kernel_ops(&graph, &outputs).iter().filter_map(get_term).collect();
    assert_eq!(JobValues::new(graph, terms).compute(&[6, 0, 0, 0, 7, 0, 0, 0]), [113]);
}

#[test]
fn function_of_three_words_becomes_one_logic_op() {
    let (mut graph, outputs) =
        build_ir(Tuning::default(), |_, [a, b, _, nonce]| vec![(nonce & a) ^ (!nonce & b)]);
    combine_logic_ops(&mut graph, &outputs, |_| true);
    assert_matches!(
        get_kernel_ops(&graph, &outputs)[..],
        [Op::Nonce, Op::Logic { table: 0xca, .. }]
    );
}

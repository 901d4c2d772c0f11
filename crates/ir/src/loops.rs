//! Lowers control flow: loop peeling and unrolling, and conditional blocks.

use lanes::{Backend, State, UniformIndex};

use crate::builder::{IrBuilder, IrWord32, LoopIndex, with_graph};
use crate::graph::{NodeId, Op, Variability};
use crate::tuning::Tuning;

type Body<'a, S> = &'a mut dyn FnMut(LoopIndex, &mut S);

pub fn emit_repeat<S: State>(
    backend: IrBuilder,
    tuning: Tuning,
    count: usize,
    state: &mut S,
    body: Body<S>,
) {
    // Peel rounds while at least half of the state is uniform: part of each is then folded or
    // hoisted.
    let mut emitted_count = 0;
    while emitted_count < count && is_at_least_half_uniform(&get_node_ids(state)) {
        body(backend.constant_index(emitted_count), state);
        emitted_count += 1;
    }
    // In a peeled last round, dead-code elimination removes the words that are not used.
    let loop_round_count = (count - emitted_count).saturating_sub(tuning.peels_last_round.into());
    if loop_round_count > 1 {
        let unroll_factor = find_largest_divisor(
            loop_round_count,
            tuning.max_unrolled_nodes / measure_round_size(state, body).max(1),
        );
        if unroll_factor < loop_round_count {
            emit_loop(loop_round_count / unroll_factor, state, &mut |counter, state| {
                (0..unroll_factor)
                    .for_each(|i| body(counter * unroll_factor + (emitted_count + i), state));
            });
            emitted_count += loop_round_count;
        }
    }
    (emitted_count..count).for_each(|round| body(backend.constant_index(round), state));
}

/// Returns the largest divisor of `count` that is at most `limit`, or 1 if `limit` or `count` is 0.
pub fn find_largest_divisor(count: usize, limit: usize) -> usize {
    (1..=limit.min(count)).rev().find(|&n| count.is_multiple_of(n)).unwrap_or(1)
}

fn get_node_ids(state: &mut impl State) -> Vec<NodeId> {
    let mut nodes = Vec::new();
    state.for_each_node(&mut |id| nodes.push(*id));
    nodes
}

fn set_node_ids(state: &mut impl State, nodes: &[NodeId]) {
    let mut next = nodes.iter();
    state.for_each_node(&mut |id| *id = *next.next().unwrap_or(id));
}

fn is_at_least_half_uniform(nodes: &[NodeId]) -> bool {
    !nodes.is_empty()
        && with_graph(|graph| {
            2 * nodes.iter().filter(|&&id| graph[id].variability == Variability::PerLane).count()
                <= nodes.len()
        })
}

/// Returns the per-lane node count of one round, by emitting it and discarding the nodes.
fn measure_round_size<S: State>(state: &mut S, body: Body<S>) -> usize {
    let (initial_ids, start) = (get_node_ids(state), with_graph(|graph| graph.nodes.len()));
    emit_loop(1, state, body);
    set_node_ids(state, &initial_ids);
    with_graph(|graph| {
        graph.close_scope(start as NodeId);
        graph.nodes.drain(start..).filter(|node| node.variability == Variability::PerLane).count()
            - initial_ids.len()
    })
}

/// Emits a loop of `count` iterations, without unrolling.
pub fn emit_loop<S: State>(count: usize, state: &mut S, body: Body<S>) {
    emit_block(Op::Loop { count }, state, body);
}

impl UniformIndex for LoopIndex {
    fn run_if_selected<S: State>(self, mask: u32, state: &mut S, mut body: impl FnMut(&mut S)) {
        let Self(IrWord32(index)) = self;
        match with_graph(|graph| graph.constant_value(index)) {
            Some(value) => (value as usize).run_if_selected(mask, state, body),
            None => emit_block(Op::Conditional { mask, index }, state, &mut |_, state| body(state)),
        }
    }
}

/// Emits the block that `start_op` begins, with a variable for each word of `state`.
fn emit_block<S: State>(start_op: Op, state: &mut S, body: Body<S>) {
    let variable = |&initial: &NodeId| {
        with_graph(|graph| graph.push(Op::LoopVariable(initial), graph[initial].is_64_bit))
    };
    let variables: Vec<NodeId> = get_node_ids(state).iter().map(variable).collect();
    let start = with_graph(|graph| graph.push(start_op, false));
    set_node_ids(state, &variables);
    body(LoopIndex(IrWord32(start)), state);
    let updates = variables.iter().copied().zip(get_node_ids(state)).collect();
    with_graph(|graph| {
        graph.push(Op::EndLoop { start, updates }, false);
        graph.close_scope(start);
    });
    set_node_ids(state, &variables);
}

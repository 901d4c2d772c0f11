//! Tests of the IR builder and the passes. Random lane programs must give the same outputs on the
//! scalar backend and in the IR interpreter.

mod builder;
mod counts;
mod interpreter;
mod passes;
mod random_program;

use ir::graph::{Graph, NodeId, Op, Variability};
use ir::{IrBuilder, IrWord32, Tuning, with_graph};

use crate::simplify::count_uses;

/// The input word that is the nonce. The words before it are the header.
const NONCE_INDEX: usize = 3;

/// Builds the IR of `program`, which takes three header words and the nonce.
fn build_ir(
    tuning: Tuning,
    program: impl FnOnce(IrBuilder, [IrWord32; 4]) -> Vec<IrWord32>,
) -> (Graph, Vec<NodeId>) {
    IrBuilder::build_graph(|backend| {
        backend.set_tuning(tuning);
        let inputs = std::array::from_fn(|index| {
            let op = if index == NONCE_INDEX { Op::Nonce } else { Op::Header(index) };
            IrWord32(with_graph(|graph| graph.add_pure(op, false)))
        });
        program(backend, inputs).iter().map(|word| word.0).collect()
    })
}

/// Returns the operations that a kernel executes: those that are live and per-lane.
fn get_kernel_ops(graph: &Graph, outputs: &[NodeId]) -> Vec<Op> {
    let nodes = graph.nodes.iter().zip(count_uses(graph, outputs));
    nodes
        .filter(|(node, use_count)| *use_count > 0 && node.variability == Variability::PerLane)
        .map(|(node, _)| node.op.clone())
        .collect()
}

//! Combines bitwise operations into three-input functions, each of which is one NVIDIA `lop3`
//! instruction.
//!
//! The driver does this too, but only after it has reassociated the expressions, which costs a
//! third more instructions on an S-box.

use ir::graph::{BinaryOp, Graph, NodeId, Op, Variability, all_ones, position_or_push};

use crate::simplify::count_uses;

/// The truth tables of the three inputs.
const INPUT_TRUTH_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// Converts each per-lane AND, OR and XOR for which `is_selected` is true into an [`Op::Logic`].
pub fn combine_logic_ops(
    graph: &mut Graph,
    outputs: &[NodeId],
    is_selected: impl Fn(NodeId) -> bool,
) {
    let uses = count_uses(graph, outputs);
    for id in 0..uses.len() as NodeId {
        let Op::Binary(kind @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), a, b) = graph[id].op
        else {
            continue;
        };
        if !is_selected(id) || graph[id].variability != Variability::PerLane {
            continue;
        }
        // An operand is inlined if it has no other use, or if it is a function of one input (a
        // NOT).
        let can_inline = |operand: NodeId| match &graph[operand].op {
            Op::Logic { inputs, .. } => uses[operand as usize] == 1 || inputs.len() == 1,
            _ => false,
        };
        let try_combine = |(inline_a, inline_b): (bool, bool)| {
            let mut inputs = Vec::new();
            let a = compute_truth_table(graph, a, inline_a && can_inline(a), &mut inputs)?;
            let b = compute_truth_table(graph, b, inline_b && can_inline(b), &mut inputs)?;
            Some(Op::Logic { table: kind.apply(a.into(), b.into(), false) as u8, inputs })
        };
        if let Some(op) = [(true, true), (false, true), (true, false), (false, false)]
            .into_iter()
            .find_map(try_combine)
        {
            graph.nodes[id as usize].op = op;
        }
    }
}

/// Returns the truth table of node `id` over `inputs`, appending any input that is missing. Returns
/// `None` if that takes more than three inputs.
fn compute_truth_table(
    graph: &Graph,
    id: NodeId,
    inline: bool,
    inputs: &mut Vec<NodeId>,
) -> Option<u8> {
    match &graph[id].op {
        &Op::Constant(value) if value == all_ones(graph[id].is_64_bit) => Some(0xff),
        Op::Logic { table, inputs: operands } if inline => {
            let columns: Vec<u8> = operands
                .iter()
                .map(|&input| compute_truth_table(graph, input, false, inputs))
                .collect::<Option<_>>()?;
            let row = |bit: u8| {
                (0..).zip(&columns).map(|(i, column)| (column >> bit & 1) << (2 - i)).sum::<u8>()
            };
            Some((0..8).map(|bit| (table >> row(bit) & 1) << bit).sum())
        }
        _ => INPUT_TRUTH_TABLES.get(position_or_push(inputs, id)).copied(),
    }
}

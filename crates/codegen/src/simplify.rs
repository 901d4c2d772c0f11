//! Passes over a complete graph: liveness analysis, and hoisting of per-job values to the host.

use std::collections::HashMap;

use ir::graph::{BinaryOp, Graph, NodeId, Op, Variability};

/// Returns each node's use count, with `outputs`, stores and loops as the roots. A dead node has 0.
pub fn count_uses(graph: &Graph, outputs: &[NodeId]) -> Vec<u32> {
    let mut pending = outputs.to_vec();
    let mut next_values = HashMap::new();
    for (id, node) in (0..).zip(&graph.nodes) {
        match &node.op {
            Op::Store { .. } => pending.push(id),
            Op::EndLoop { updates, .. } => {
                pending.push(id);
                next_values.extend(updates.iter().copied());
            }
            _ => {}
        }
    }
    let mut uses = vec![0; graph.nodes.len()];
    while let Some(id) = pending.pop() {
        uses[id as usize] += 1;
        if uses[id as usize] == 1 {
            pending.extend(graph[id].op.operands());
            pending.extend(next_values.get(&id));
        }
    }
    uses
}

/// Reassociates each chain of additions or XORs so that its uniform terms become a single term,
/// which is folded or computed by the host.
pub fn merge_uniform_terms(graph: &mut Graph, outputs: &[NodeId]) {
    let uses = count_uses(graph, outputs);
    // Maps a partial sum to the node within it whose right operand is the uniform term.
    let mut term_owners: HashMap<NodeId, NodeId> = HashMap::new();
    for id in 0..uses.len() as NodeId {
        let Op::Binary(kind @ (BinaryOp::Add | BinaryOp::Xor), a, b) = graph[id].op else {
            continue;
        };
        if graph[id].variability != Variability::PerLane || uses[id as usize] == 0 {
            continue;
        }
        let inner = [a, b].into_iter().filter(|&operand| {
            matches!(graph[operand].op, Op::Binary(other, ..) if other == kind)
                && uses.get(operand as usize) == Some(&1)
        });
        let mut owners: Vec<NodeId> =
            inner.filter_map(|operand| term_owners.get(&operand).copied()).collect();
        owners.extend((graph[b].variability != Variability::PerLane).then_some(id));
        if let [first, second] = owners[..] {
            let zero = graph.add_constant(0, graph[id].is_64_bit);
            let terms = (replace_term(graph, first, zero), replace_term(graph, second, zero));
            let merged = graph.add_binary(kind, terms.0, terms.1);
            replace_term(graph, first, merged);
        }
        term_owners.extend(owners.first().map(|&owner| (id, owner)));
    }
}

fn replace_term(graph: &mut Graph, owner: NodeId, new: NodeId) -> NodeId {
    match &mut graph.nodes[owner as usize].op {
        Op::Binary(_, _, term) => std::mem::replace(term, new),
        other => unreachable!("{other:?} is not a binary operation"),
    }
}

/// The values that are hoisted from a kernel to the host, and the IR that computes them from a
/// header.
#[derive(Clone, Debug, Default)]
pub struct JobValues {
    graph: Graph,
    /// In job buffer order. A 64-bit value takes two words of the buffer.
    hoisted_nodes: Vec<NodeId>,
}

impl JobValues {
    pub fn new(graph: Graph, hoisted_nodes: Vec<NodeId>) -> Self {
        Self { graph, hoisted_nodes }
    }

    pub fn compute(&self, header: &[u8]) -> Vec<u32> {
        let (header_words, _) = header.as_chunks();
        let mut values = vec![0; self.graph.nodes.len()];
        for (id, node) in self.graph.nodes.iter().enumerate() {
            values[id] = match node.op {
                _ if node.variability == Variability::PerLane => continue,
                Op::Header(word) => {
                    header_words.get(word).map_or(0, |&bytes| u32::from_le_bytes(bytes)).into()
                }
                ref op => {
                    self.graph.evaluate(op, node.is_64_bit, |operand| values[operand as usize])
                }
            };
        }
        let limbs = |&id: &NodeId| {
            let value = values[id as usize];
            [value as u32, (value >> 32) as u32]
                .into_iter()
                .take(1 + usize::from(self.graph[id].is_64_bit))
        };
        self.hoisted_nodes.iter().flat_map(limbs).collect()
    }
}

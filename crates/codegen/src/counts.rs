//! A static estimate of a kernel's load on each execution unit and memory of a GPU.

use ir::graph::{Access, BinaryOp, FieldOp, Graph, NodeId, Op, UnaryOp, Variability};

use crate::logic;
use crate::simplify::count_uses;

/// The cost of one hash, in 32-bit instructions summed over all its work-items. It excludes loop
/// counters, moves, scratch address calculations and the digest store.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct InstructionCounts {
    /// Three-input logic operations, shifts, rotations and byte permutations.
    pub logic: f64,
    /// Additions, which either the logic unit or the multiplier can execute.
    pub additions: f64,
    /// Multiplications. One that returns the high word counts twice.
    pub multiplications: f64,
    /// Words that are loaded from or stored to local memory, or shuffled between work-items.
    pub local_words: f64,
    /// Bytes that are read from device memory or written to it.
    pub device_bytes: f64,
    /// Device memory accesses that are not coalesced with those of other lanes.
    pub scattered_accesses: f64,
}

impl InstructionCounts {
    /// Returns the counts of one work-item. `is_local` tells whether a scratch region is in local
    /// memory.
    pub(crate) fn from_graph(
        graph: &Graph,
        outputs: &[NodeId],
        is_local: impl Fn(usize) -> bool,
    ) -> Self {
        let mut graph = graph.clone();
        logic::combine_logic_ops(&mut graph, outputs, |_| true);
        let uses = count_uses(&graph, outputs);
        let mut counts = Self::default();
        let mut execution_count = 1.0;
        // For each open block: the execution count outside it, and its iteration count.
        let mut blocks: Vec<(f64, f64)> = Vec::new();
        let is_divergent = find_divergent_nodes(&graph);
        let is_scattered = |access: Access, offset: NodeId| {
            is_divergent[offset as usize] && graph.regions[access.region].work_item_count == 1
        };
        for (node, _) in graph.nodes.iter().zip(uses).filter(|(_, uses)| *uses > 0) {
            let words = execution_count * if node.is_64_bit { 2.0 } else { 1.0 };
            match node.op {
                _ if node.variability != Variability::PerLane => {}
                Op::Loop { count } => {
                    blocks.push((execution_count, count as f64));
                    execution_count *= count as f64;
                }
                // An estimate: the enclosing loop's index is assumed to reach each set bit once.
                Op::Conditional { mask, .. } => {
                    let iteration_count = blocks.last().map_or(1.0, |&(_, count)| count);
                    blocks.push((execution_count, iteration_count));
                    execution_count *= (f64::from(mask.count_ones()) / iteration_count).min(1.0);
                }
                Op::EndLoop { .. } => {
                    execution_count = blocks.pop().map_or(1.0, |(outer, _)| outer)
                }
                Op::Field(kind, ref operands) => {
                    counts.add_field_op(execution_count, kind, operands.len())
                }
                Op::Binary(BinaryOp::Join, ..) | Op::Unary(UnaryOp::Low | UnaryOp::High, _) => {}
                Op::Binary(BinaryOp::Rotl, _, bits) if graph.constant_value(bits) == Some(32) => {}
                // Only the logic unit produces a carry, and its instruction can add a third term.
                Op::Binary(BinaryOp::Add | BinaryOp::Sub, ..) if node.is_64_bit => {
                    counts.logic += execution_count / 2.0;
                    counts.additions += execution_count;
                }
                Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Shl, ..) => {
                    counts.additions += words
                }
                Op::Binary(BinaryOp::Mul, ..) => counts.multiplications += words,
                Op::Binary(BinaryOp::MulHigh | BinaryOp::Div, ..) => {
                    counts.multiplications += 2.0 * words
                }
                Op::Logic { .. } | Op::Binary(..) | Op::Unary(..) => counts.logic += words,
                Op::Lookup { .. } | Op::DatasetHeadLoad(_) => {
                    counts.additions += execution_count;
                    counts.local_words += words;
                }
                Op::QuadShuffle { .. } | Op::SubgroupBroadcast { .. } => {
                    counts.local_words += execution_count
                }
                Op::Input(_) => counts.device_bytes += 4.0,
                Op::DatasetLoad { word_count, .. } => {
                    counts.add_access(execution_count, word_count, false, true)
                }
                Op::Load { access, offset, word_count } => {
                    counts.add_access(
                        execution_count,
                        word_count,
                        is_local(access.region),
                        is_scattered(access, offset),
                    );
                }
                Op::Store { access, offset, ref words } => {
                    counts.add_access(
                        execution_count,
                        words.len(),
                        is_local(access.region),
                        is_scattered(access, offset),
                    );
                }
                _ => {}
            }
        }
        counts
    }

    /// Adds the instructions of NVIDIA's dialect, without those of the tensor cores.
    fn add_field_op(&mut self, execution_count: f64, kind: FieldOp, operand_count: usize) {
        let (carry_additions, wide_products, local_words) = match kind {
            FieldOp::Multiply | FieldOp::MultiplyAdd { .. } => (5, 4, 0),
            FieldOp::MultiplyToSum { .. } => (4, 4, 0),
            FieldOp::Square => (7, 3, 0),
            FieldOp::Add | FieldOp::Canonicalize => (4, 0, 0),
            FieldOp::ReduceSum => (2, 0, 0),
            FieldOp::AddLimbs { .. } => {
                self.additions += execution_count;
                (0, 0, 0)
            }
            FieldOp::PackTile | FieldOp::UnpackTile => (0, 0, 16),
            FieldOp::ApplyMap { .. } => (44, 0, 8 * operand_count as u32 + 16),
            FieldOp::Component(_) => (0, 0, 0),
        };
        self.logic += execution_count * f64::from(carry_additions);
        self.multiplications += execution_count * f64::from(2 * wide_products);
        self.local_words += execution_count * f64::from(local_words);
    }

    fn add_access(
        &mut self,
        execution_count: f64,
        word_count: usize,
        is_local: bool,
        is_scattered: bool,
    ) {
        if is_local {
            self.local_words += execution_count * word_count as f64;
        } else {
            self.device_bytes += execution_count * 4.0 * word_count as f64;
            self.scattered_accesses += if is_scattered { execution_count } else { 0.0 };
        }
    }

    /// Multiplies every count by `factor`, a number of work-items or passes.
    pub(crate) fn scale(self, factor: usize) -> Self {
        let factor = factor as f64;
        Self {
            logic: self.logic * factor,
            additions: self.additions * factor,
            multiplications: self.multiplications * factor,
            local_words: self.local_words * factor,
            device_bytes: self.device_bytes * factor,
            scattered_accesses: self.scattered_accesses * factor,
        }
    }
}

/// Returns for each node whether it may differ between lanes. A value that depends only on loop
/// counters does not.
fn find_divergent_nodes(graph: &Graph) -> Vec<bool> {
    let mut is_divergent = Vec::new();
    for node in &graph.nodes {
        is_divergent.push(match node.op {
            Op::Nonce | Op::Input(_) | Op::LoopVariable(_) | Op::ExtractWord(..) => true,
            ref op => op.operands().iter().any(|&id| is_divergent.get(id as usize) == Some(&true)),
        });
    }
    is_divergent
}

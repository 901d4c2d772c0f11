//! An IR interpreter with the execution model of a generated kernel.
//!
//! Sixteen work-items run in lockstep. Only live per-lane nodes are executed, and per-job values
//! are read from the job buffer. Reading a dead or out-of-scope node panics, as does a misaligned
//! or out-of-bounds access. The arithmetic is independent of the constant folder's.

use std::array::from_fn;

use ir::graph::{Access, BinaryOp, Graph, Node, NodeId, Op, QuadLane, UnaryOp, Variability};
use lanes::{HEAD_WORDS, SUBGROUP_SIZE};

use crate::simplify::{JobValues, count_uses};

pub const WORK_ITEM_COUNT: usize = SUBGROUP_SIZE;

/// The value of a node in each work-item.
type Value = [u64; WORK_ITEM_COUNT];

/// The inputs of a kernel.
pub struct Launch<'a> {
    pub header: &'a [u8],
    pub nonces: [u32; WORK_ITEM_COUNT],
    pub dataset: &'a [u32],
}

/// Executes `graph`, and returns the values of `outputs` in each work-item.
pub fn interpret(
    graph: &Graph,
    outputs: &[NodeId],
    launch: &Launch,
) -> [Vec<u32>; WORK_ITEM_COUNT] {
    let allocate_region = |index: usize| {
        let region = graph.regions[index];
        vec![vec![0; region.region.bytes / 4]; WORK_ITEM_COUNT / region.work_item_count]
    };
    let mut interpreter = Interpreter {
        graph,
        launch,
        use_counts: count_uses(graph, outputs),
        values: vec![None; graph.nodes.len()],
        load_results: vec![vec![]; graph.nodes.len()],
        scratch: (0..graph.regions.len()).map(allocate_region).collect(),
    };
    interpreter.load_job_values();
    interpreter.execute_block(0);
    from_fn(|item| outputs.iter().map(|&id| interpreter.get_value(id)[item] as u32).collect())
}

struct Interpreter<'a> {
    graph: &'a Graph,
    launch: &'a Launch<'a>,
    use_counts: Vec<u32>,
    values: Vec<Option<Value>>,
    /// The words of each load, by node ID.
    load_results: Vec<Vec<Value>>,
    /// The words of scratch memory, by region and then by the subgroup or work-item that owns them.
    scratch: Vec<Vec<Vec<u32>>>,
}

impl Interpreter<'_> {
    fn load_job_values(&mut self) {
        let is_hoisted = |&id: &NodeId| {
            self.graph[id].variability == Variability::PerJob && self.use_counts[id as usize] > 0
        };
        let hoisted: Vec<NodeId> =
            (0..self.graph.nodes.len() as NodeId).filter(is_hoisted).collect();
        let job = JobValues::new(self.graph.clone(), hoisted.clone()).compute(self.launch.header);
        let mut words = job.into_iter().map(u64::from);
        for id in hoisted {
            let low = words.next().unwrap();
            let high = if self.graph[id].is_64_bit { words.next().unwrap() } else { 0 };
            self.values[id as usize] = Some([low | high << 32; _]);
        }
        assert_eq!(words.next(), None, "the job buffer has surplus words");
    }

    fn get_value(&self, id: NodeId) -> Value {
        match self.graph[id].op {
            Op::Constant(value) => [value; _],
            ref op => self.values[id as usize]
                .unwrap_or_else(|| panic!("node {id} ({op:?}) is dead or out of scope")),
        }
    }

    /// Executes from node `id` to the end of the enclosing loop or of the graph, and returns the
    /// index of that end.
    fn execute_block(&mut self, mut id: usize) -> usize {
        while let Some(node) = self.graph.nodes.get(id) {
            match node.op {
                _ if self.use_counts[id] == 0 || node.variability != Variability::PerLane => {}
                Op::Loop { count } => id = self.execute_loop(id, count),
                Op::Conditional { mask, index } => {
                    id = self.execute_loop(id, (mask >> self.get_value(index)[0] & 1) as usize);
                }
                Op::EndLoop { .. } => break,
                Op::Load { access, offset, word_count } => {
                    let load_word = |word: usize| {
                        from_fn(|item| (*self.get_scratch_word(access, offset, item, word)).into())
                    };
                    self.load_results[id] = (0..word_count).map(load_word).collect();
                }
                Op::Store { access, offset, ref words } => {
                    for (word, &source) in words.iter().enumerate() {
                        for (item, value) in self.get_value(source).into_iter().enumerate() {
                            *self.get_scratch_word(access, offset, item, word) = value as u32;
                        }
                    }
                }
                Op::DatasetLoad { index, word_count } => {
                    let (indices, dataset) = (self.get_value(index), self.launch.dataset);
                    let load_word = |word: usize| {
                        indices.map(|i| dataset[i as usize * word_count + word].into())
                    };
                    self.load_results[id] = (0..word_count).map(load_word).collect();
                }
                ref op => {
                    let width = if node.is_64_bit { 64 } else { 32 };
                    let mask = u64::MAX >> (64 - width);
                    self.values[id] = Some(from_fn(|item| self.evaluate(op, width, item) & mask));
                }
            }
            id += 1;
        }
        id
    }

    /// Executes the loop or conditional block that begins at node `start`, and returns the index of its end.
    fn execute_loop(&mut self, start: usize, count: usize) -> usize {
        let is_end =
            |node: &Node| matches!(node.op, Op::EndLoop { start: id, .. } if id as usize == start);
        let mut end = self.graph.nodes.iter().position(is_end).unwrap();
        for counter in 0..count as u64 {
            self.values[start] = Some([counter; _]);
            end = self.execute_block(start + 1);
            let Op::EndLoop { start: begin, updates } = &self.graph.nodes[end].op else {
                unreachable!("a block ends at an `EndLoop`");
            };
            assert_eq!(*begin as usize, start, "loops are not nested properly");
            let live = updates.iter().filter(|(id, _)| self.use_counts[*id as usize] > 0);
            let next_values: Vec<_> = live.map(|&(id, next)| (id, self.get_value(next))).collect();
            for (id, value) in next_values {
                self.values[id as usize] = Some(value);
            }
            for id in start..end {
                if self.graph.nodes[id].variability == Variability::PerLane {
                    self.values[id] = None;
                    self.load_results[id].clear();
                }
            }
        }
        end
    }

    fn get_scratch_word(
        &mut self,
        access: Access,
        offset: NodeId,
        item: usize,
        word: usize,
    ) -> &mut u32 {
        let (offset, region) =
            (self.get_value(offset)[item] as usize, self.graph.regions[access.region]);
        let alignment = access.width.max(region.region.alignment);
        assert!(offset.is_multiple_of(alignment), "offset {offset} is not aligned to {alignment}");
        &mut self.scratch[access.region][item / region.work_item_count][offset / 4 + word]
    }

    /// Returns the result of `op` in work-item `item`, before truncation to `width` bits.
    fn evaluate(&self, op: &Op, width: u64, item: usize) -> u64 {
        let get = |id: NodeId| self.get_value(id)[item];
        match *op {
            Op::Nonce => self.launch.nonces[item].into(),
            Op::QuadSelect(words) => get(words[item % 4]),
            Op::QuadShuffle { word, source } => {
                let source = match source {
                    QuadLane::Absolute(index) => index,
                    QuadLane::Relative(distance) => item + distance,
                };
                self.get_value(word)[item / 4 * 4 + source % 4]
            }
            Op::SubgroupLaneId => item as u64,
            Op::SubgroupBroadcast { word, lane_id } => {
                self.get_value(word)[get(lane_id) as usize % SUBGROUP_SIZE]
            }
            Op::OptimizationBarrier(a) | Op::LoopVariable(a) => get(a),
            Op::Unary(kind, a) => evaluate_unary(kind, get(a), width),
            Op::Binary(kind, a, b) => evaluate_binary(kind, get(a), get(b), width),
            Op::Logic { table, ref inputs } => {
                let [a, b, c] = from_fn(|i| inputs.get(i).map_or(0, |&id| get(id)));
                let literal = |word: u64, is_set: u8| if is_set != 0 { word } else { !word };
                let minterm =
                    |row: u8| literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1);
                (0..8).filter(|row| table >> row & 1 == 1).map(minterm).sum()
            }
            Op::ConstantLoad { table, index } => {
                self.graph.tables[table].entries[get(index) as usize]
            }
            Op::Lookup { table, word, shift, rotation } => {
                let entries = &self.graph.tables[table].entries;
                let entry = entries[(get(word) >> shift) as usize & (entries.len() - 1)];
                evaluate_binary(BinaryOp::Rotl, entry, rotation.into(), width)
            }
            Op::DatasetHeadLoad(index) => {
                self.launch.dataset[get(index) as usize % HEAD_WORDS].into()
            }
            Op::ExtractWord(load, word) => self.load_results[load as usize][word][item],
            _ => unreachable!("{op:?} is not a per-lane expression"),
        }
    }
}

fn evaluate_unary(kind: UnaryOp, a: u64, width: u64) -> u64 {
    match kind {
        UnaryOp::SwapBytes if width == 32 => (a as u32).swap_bytes().into(),
        UnaryOp::SwapBytes => a.swap_bytes(),
        UnaryOp::Low => a,
        UnaryOp::High => a >> 32,
        UnaryOp::SqrtTimesFour => (4.0 * (a as f64).sqrt()).round_ties_even() as u64,
        UnaryOp::LeadingZeros => u64::from(a.leading_zeros()) - (64 - width),
        UnaryOp::CountOnes => a.count_ones().into(),
    }
}

fn evaluate_binary(kind: BinaryOp, a: u64, b: u64, width: u64) -> u64 {
    let (a, b, bits) = (u128::from(a), u128::from(b), b % width);
    (match kind {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a * b,
        BinaryOp::MulHigh => (a * b) >> width,
        BinaryOp::Div => a / b,
        BinaryOp::Min => a.min(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << bits,
        BinaryOp::Shr => a >> bits,
        BinaryOp::ShrSigned => (i128::from(a as i32) >> bits) as u128,
        BinaryOp::Rotl => a << bits | a >> (width - bits),
        BinaryOp::Join => b << 32 | a,
    }) as u64
}

//! The IR: a graph of operations in program order, which are simplified as they are added.

use std::collections::HashMap;

use lanes::goldilocks::AffineMap;
use lanes::{NarrowBackend, Region, Scalar, ScalarWord};

/// The index of a node in its graph.
pub type NodeId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The high word of the double-width product.
    MulHigh,
    Div,
    Min,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    ShrSigned,
    Rotl,
    /// A 64-bit word from its low and high halves.
    Join,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    SwapBytes,
    Low,
    High,
    SqrtTimesFour,
    LeadingZeros,
    CountOnes,
}

/// An operation of [`lanes::goldilocks::GoldilocksBackend`], with the operands of its method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldOp {
    Add,
    Multiply,
    Square,
    MultiplyAdd {
        factor: u64,
    },
    /// Its result is a vector of two limbs.
    MultiplyToSum {
        table: usize,
    },
    /// One limb of `add_sums`.
    AddLimbs {
        doubles: bool,
    },
    ReduceSum,
    Canonicalize,
    PackTile,
    /// Its result is a vector of elements.
    UnpackTile,
    /// `map` is an index in [`Graph::affine_maps`].
    ApplyMap {
        map: usize,
    },
    /// Extracts one 64-bit word, by index, from a vector.
    Component(usize),
}

/// A region of scratch memory, and the number of adjacent work-items that share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchRegion {
    pub region: Region,
    pub work_item_count: usize,
}

/// The region index of a scratch memory access, and its width in bytes: 4, 8 or 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub region: usize,
    pub width: usize,
}

/// One of the four work-items of a quad subgroup, which computes one hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QuadLane {
    Absolute(usize),
    /// An offset from the current work-item, modulo 4.
    Relative(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u64),
    /// A 32-bit word of the header.
    Header(usize),
    Nonce,
    /// A 32-bit word of the previous kernel's output.
    Input(usize),
    /// Selects one of four 32-bit words by this work-item's index in its quad subgroup.
    QuadSelect([NodeId; 4]),
    /// The value of the 32-bit `word` in the work-item `source` of the quad subgroup.
    QuadShuffle {
        word: NodeId,
        source: QuadLane,
    },
    /// This work-item's lane ID in its subgroup of sixteen.
    SubgroupLaneId,
    /// The value of the 32-bit `word` in lane `lane_id` of the subgroup of sixteen.
    SubgroupBroadcast {
        word: NodeId,
        lane_id: NodeId,
    },
    /// A copy of a 32-bit word that is opaque to the OpenCL compiler.
    OptimizationBarrier(NodeId),
    Unary(UnaryOp, NodeId),
    Binary(BinaryOp, NodeId, NodeId),
    /// Arithmetic in the Goldilocks field. It is never folded or hoisted.
    Field(FieldOp, Vec<NodeId>),
    /// A bitwise function of up to three `inputs`, defined by its truth `table`.
    Logic {
        table: u8,
        inputs: Vec<NodeId>,
    },
    /// The entry of `table` at an `index` that is uniform across lanes.
    ConstantLoad {
        table: usize,
        index: NodeId,
    },
    /// The entry of `table` at index `word >> shift` modulo its length, rotated left by `rotation`.
    /// `word` has 32 bits.
    Lookup {
        table: usize,
        word: NodeId,
        shift: u32,
        rotation: u32,
    },
    /// A variable that the next loop or conditional block updates. The operand is its initial value.
    LoopVariable(NodeId),
    /// Begins a loop of `count` iterations. Its value is the loop counter.
    Loop {
        count: usize,
    },
    /// Begins a block that runs once if bit `index` of `mask` is set. `index` is uniform across
    /// lanes.
    Conditional {
        mask: u32,
        index: NodeId,
    },
    /// Ends the loop or conditional block that begins at `start`. `updates` holds each variable and
    /// its next value.
    EndLoop {
        start: NodeId,
        updates: Vec<(NodeId, NodeId)>,
    },
    /// Loads `word_count` 32-bit words of scratch memory.
    Load {
        access: Access,
        offset: NodeId,
        word_count: usize,
    },
    /// Loads dataset entry `index`, which has `word_count` 32-bit words.
    DatasetLoad {
        index: NodeId,
        word_count: usize,
    },
    /// Loads a word of the dataset's head.
    DatasetHeadLoad(NodeId),
    /// Extracts one word, by index, from the result of a load.
    ExtractWord(NodeId, usize),
    Store {
        access: Access,
        offset: NodeId,
        words: Vec<NodeId>,
    },
}

/// How often a value changes, which determines where it is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variability {
    /// Folded while the IR is built.
    Constant,
    /// Computed by the host, once per job.
    PerJob,
    /// Computed by the kernel.
    PerLane,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    /// Whether the value has 64 bits rather than 32.
    pub is_64_bit: bool,
    pub variability: Variability,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub entries: Vec<u64>,
    pub is_64_bit: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub tables: Vec<Table>,
    pub regions: Vec<ScratchRegion>,
    pub affine_maps: Vec<AffineMap>,
    /// The pure operations that are in scope, for common-subexpression elimination.
    cse_table: HashMap<(Op, bool), NodeId>,
}

impl Op {
    /// Returns the nodes that the operation reads.
    pub fn operands(&self) -> Vec<NodeId> {
        match *self {
            Op::Constant(_) | Op::Header(_) | Op::Nonce | Op::Input(_) | Op::Loop { .. } => vec![],
            Op::SubgroupLaneId => vec![],
            Op::Unary(_, a)
            | Op::LoopVariable(a)
            | Op::OptimizationBarrier(a)
            | Op::ExtractWord(a, _) => vec![a],
            Op::ConstantLoad { index: a, .. }
            | Op::Lookup { word: a, .. }
            | Op::Load { offset: a, .. } => {
                vec![a]
            }
            Op::DatasetLoad { index, .. }
            | Op::DatasetHeadLoad(index)
            | Op::Conditional { index, .. } => vec![index],
            Op::SubgroupBroadcast { word, lane_id } => vec![word, lane_id],
            Op::QuadShuffle { word, .. } => vec![word],
            Op::Logic { ref inputs, .. } | Op::Field(_, ref inputs) => inputs.clone(),
            Op::QuadSelect(words) => words.to_vec(),
            Op::Binary(_, a, b) => vec![a, b],
            Op::EndLoop { start, .. } => vec![start],
            Op::Store { offset, ref words, .. } => [&[offset], &words[..]].concat(),
        }
    }
}

pub fn all_ones(is_64_bit: bool) -> u64 {
    if is_64_bit { u64::MAX } else { u32::MAX.into() }
}

pub fn rotate_left(value: u64, bits: u32, is_64_bit: bool) -> u64 {
    if is_64_bit { value.rotate_left(bits) } else { (value as u32).rotate_left(bits).into() }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }
}

impl Graph {
    /// Appends a node that is never deduplicated: a loop variable, a loop marker, a memory access
    /// or an optimization barrier.
    pub fn push(&mut self, op: Op, is_64_bit: bool) -> NodeId {
        self.nodes.push(Node { op, is_64_bit, variability: Variability::PerLane });
        (self.nodes.len() - 1) as NodeId
    }

    /// Adds a pure operation, unless it folds to a constant or an identical node is in scope.
    pub fn add_pure(&mut self, op: Op, is_64_bit: bool) -> NodeId {
        let variability = match op {
            Op::Constant(_) => Variability::Constant,
            Op::Header(_) => Variability::PerJob,
            Op::QuadSelect(_)
            | Op::Field(..)
            | Op::QuadShuffle { .. }
            | Op::SubgroupBroadcast { .. }
            | Op::DatasetHeadLoad(_) => Variability::PerLane,
            _ => op
                .operands()
                .iter()
                .map(|&id| self[id].variability)
                .max()
                .unwrap_or(Variability::PerLane),
        };
        if variability == Variability::Constant && !matches!(op, Op::Constant(_)) {
            let value =
                self.evaluate(&op, is_64_bit, |id| self.constant_value(id).unwrap_or_default());
            return self.add_constant(value, is_64_bit);
        }
        let next = self.nodes.len() as NodeId;
        let id = *self.cse_table.entry((op.clone(), is_64_bit)).or_insert(next);
        if id == next {
            self.nodes.push(Node { op, is_64_bit, variability });
        }
        id
    }

    pub fn add_constant(&mut self, value: u64, is_64_bit: bool) -> NodeId {
        self.add_pure(Op::Constant(value), is_64_bit)
    }

    /// Returns the value of node `id`, if it is a constant.
    pub fn constant_value(&self, id: NodeId) -> Option<u64> {
        match self[id].op {
            Op::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn add_unary(&mut self, kind: UnaryOp, a: NodeId) -> NodeId {
        match (kind, &self[a].op) {
            (UnaryOp::SwapBytes, &Op::Unary(UnaryOp::SwapBytes, inner))
            | (UnaryOp::Low, &Op::Binary(BinaryOp::Join, inner, _))
            | (UnaryOp::High, &Op::Binary(BinaryOp::Join, _, inner)) => inner,
            _ => self.add_pure(
                Op::Unary(kind, a),
                !matches!(kind, UnaryOp::Low | UnaryOp::High) && self[a].is_64_bit,
            ),
        }
    }

    pub fn add_binary(&mut self, kind: BinaryOp, mut a: NodeId, mut b: NodeId) -> NodeId {
        use BinaryOp::*;
        if matches!(kind, Add | Mul | And | Or | Xor) && self[a].variability < self[b].variability {
            (a, b) = (b, a);
        }
        let is_64_bit = self[a].is_64_bit || kind == Join;
        match (kind, self.constant_value(b), &self[a].op) {
            (Add | Sub | Or | Xor | Shl | Shr | Rotl, Some(0), _) | (Mul | Div, Some(1), _) => a,
            (And | Mul, Some(0), _) => b,
            (And, Some(mask), _) if mask == all_ones(is_64_bit) => a,
            (Rotl, Some(bits), &Op::Lookup { table, word, shift, rotation: 0 }) => {
                self.add_pure(Op::Lookup { table, word, shift, rotation: bits as u32 }, is_64_bit)
            }
            _ => self.add_pure(Op::Binary(kind, a, b), is_64_bit),
        }
    }

    /// Returns the index of `table`, adding it if it is new.
    pub fn intern_table(&mut self, table: Table) -> usize {
        position_or_push(&mut self.tables, table)
    }

    /// Registers an access to a scratch region. For regions with the same start, the graph keeps
    /// the maximum size and the minimum alignment.
    pub fn register_access(
        &mut self,
        memory @ ScratchRegion { region, .. }: ScratchRegion,
    ) -> Access {
        let existing = self.regions.iter().position(|other| other.region.start == region.start);
        let region_index = existing.unwrap_or_else(|| position_or_push(&mut self.regions, memory));
        let merged = &mut self.regions[region_index].region;
        merged.bytes = merged.bytes.max(region.bytes);
        merged.alignment = merged.alignment.min(region.alignment);
        Access { region: region_index, width: region.alignment.min(16) }
    }

    /// Closes the scope that began at node `start`, so that its nodes are not reused.
    pub fn close_scope(&mut self, start: NodeId) {
        self.cse_table.retain(|_, id| *id < start);
    }

    /// Evaluates the pure operation `op`, where `value` returns the value of each operand.
    pub fn evaluate(&self, op: &Op, is_64_bit: bool, value: impl Fn(NodeId) -> u64) -> u64 {
        let result = match *op {
            Op::Constant(constant) => constant,
            Op::Unary(UnaryOp::SwapBytes, a) => {
                value(a).swap_bytes() >> if is_64_bit { 0 } else { 32 }
            }
            Op::Unary(UnaryOp::SqrtTimesFour, a) => Scalar.sqrt_times_four(ScalarWord(value(a))).0,
            Op::Unary(UnaryOp::LeadingZeros, a) => (value(a) as u32).leading_zeros().into(),
            Op::Unary(UnaryOp::CountOnes, a) => value(a).count_ones().into(),
            Op::Unary(UnaryOp::Low, a) => value(a),
            Op::Unary(UnaryOp::High, a) => value(a) >> 32,
            Op::Binary(kind, a, b) => kind.apply(value(a), value(b), is_64_bit),
            Op::ConstantLoad { table, index } => self.tables[table].entries[value(index) as usize],
            Op::Lookup { table, word, shift, rotation } => {
                let entries = &self.tables[table].entries;
                rotate_left(
                    entries[(value(word) >> shift) as usize % entries.len()],
                    rotation,
                    is_64_bit,
                )
            }
            _ => unreachable!("{op:?} cannot be evaluated at build time or on the host"),
        };
        result & all_ones(is_64_bit)
    }
}

impl BinaryOp {
    pub fn apply(self, a: u64, b: u64, is_64_bit: bool) -> u64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHigh if is_64_bit => {
                Scalar.widening_multiply(ScalarWord(a), ScalarWord(b))[1].0
            }
            Self::MulHigh => (a * b) >> 32,
            Self::Min => a.min(b),
            Self::Div => a / b,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a << b,
            Self::Shr => a >> b,
            Self::ShrSigned => (a as i32 >> b) as u64,
            Self::Rotl => rotate_left(a, b as u32, is_64_bit),
            Self::Join => a | b << 32,
        }
    }
}

pub fn position_or_push<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|other| *other == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

//! The IR builder: the backend whose words are IR nodes.

use std::cell::{Cell, RefCell};
use std::ops::{Add, Mul};

use lanes::aes::WordBlock;
use lanes::{
    AesBackend, Backend, Int, NarrowBackend, State, Word, Word32, WordPair, operator,
    word_operators,
};

use crate::graph::{BinaryOp, Graph, NodeId, Op, QuadLane, Table, UnaryOp, Variability};
use crate::tuning::Tuning;

thread_local! {
    // Operator traits cannot take a graph parameter, and a thread-local keeps a word at four bytes.
    static GRAPH: RefCell<Graph> = RefCell::default();
    static TUNING: Cell<Tuning> = Cell::default();
}

/// The backend that builds the IR of a hash for a GPU. It exists only during [`Self::build_graph`].
#[derive(Clone, Copy, Debug)]
pub struct IrBuilder(());

/// A 32-bit word of the IR builder.
#[derive(Clone, Copy, Debug)]
pub struct IrWord32(pub NodeId);

/// A 64-bit word of the IR builder.
#[derive(Clone, Copy, Debug)]
pub struct IrWord64(pub(crate) NodeId);

/// A loop index of the IR builder.
#[derive(Clone, Copy, Debug)]
pub struct LoopIndex(pub(crate) IrWord32);

/// Calls `function` with the graph that this thread is building.
pub fn with_graph<T>(function: impl FnOnce(&mut Graph) -> T) -> T {
    GRAPH.with_borrow_mut(function)
}

/// Returns the tuning parameters of the stage whose IR is being built.
pub(crate) fn get_tuning() -> Tuning {
    TUNING.get()
}

/// Whether a subgroup of four work-items computes each hash. A quad is then one node, whose value
/// in each work-item is that work-item's element. All four compute every other word redundantly.
pub(crate) fn uses_quad_subgroups() -> bool {
    TUNING.get().uses_quad_subgroups
}

/// Emits the quad subgroup operation `op` for each 32-bit limb of `words`.
fn emit_quad_op<W: Limbs>(words: [W; 4], op: impl Fn([NodeId; 4]) -> Op) -> W {
    let words = words.map(W::to_limbs);
    let limb = |i: usize| {
        IrWord32(with_graph(|graph| {
            graph.add_pure(op(words.each_ref().map(|word| word[i].0)), false)
        }))
    };
    W::from_limbs(&(0..W::LIMB_COUNT).map(limb).collect::<Vec<_>>())
}

impl IrBuilder {
    /// Runs `program`, and returns the graph that it built and its result.
    pub fn build_graph<T>(program: impl FnOnce(Self) -> T) -> (Graph, T) {
        let result = program(Self(()));
        (GRAPH.take(), result)
    }

    /// Sets the tuning parameters for the operations that follow.
    pub fn set_tuning(self, tuning: Tuning) {
        TUNING.set(tuning);
    }
}

impl NarrowBackend for IrBuilder {
    type Pair = WordPair<IrWord64>;

    fn join(self, low: IrWord32, high: IrWord32) -> IrWord64 {
        IrWord64::from_limbs(&[low, high])
    }

    fn split(self, word: IrWord64) -> [IrWord32; 2] {
        [UnaryOp::Low, UnaryOp::High].map(|limb| IrWord32(emit_unary(limb, word.0)))
    }

    fn join_pair(self, words: [IrWord64; 2]) -> Self::Pair {
        WordPair(words)
    }

    fn split_pair(self, pair: Self::Pair) -> [IrWord64; 2] {
        pair.0
    }

    fn widening_multiply(self, a: IrWord64, b: IrWord64) -> [IrWord64; 2] {
        [BinaryOp::Mul, BinaryOp::MulHigh].map(|limb| IrWord64(emit_binary(limb, a.0, b.0)))
    }

    fn divide(self, a: IrWord64, b: IrWord64) -> IrWord64 {
        IrWord64(emit_binary(BinaryOp::Div, a.0, b.0))
    }

    fn sqrt_times_four(self, x: IrWord64) -> IrWord64 {
        IrWord64(emit_unary(UnaryOp::SqrtTimesFour, x.0))
    }

    fn rotl_variable(self, word: IrWord32, bits: IrWord32) -> IrWord32 {
        IrWord32(emit_binary(BinaryOp::Rotl, word.0, bits.0))
    }
}

impl AesBackend for IrBuilder {
    type Block = WordBlock<IrWord32>;

    fn splat_block(self, words: [u32; 4]) -> Self::Block {
        WordBlock(self.splat_all(&words))
    }
}

impl Add<usize> for LoopIndex {
    type Output = Self;

    fn add(self, constant: usize) -> Self {
        Self(self.0 + constant as u32)
    }
}

impl Mul<usize> for LoopIndex {
    type Output = Self;

    fn mul(self, constant: usize) -> Self {
        Self(self.0 * constant as u32)
    }
}

// Hashes inline thousands of operators, so each operator is a single call to one of these
// functions.

#[inline(never)]
pub(crate) fn emit_binary(kind: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
    with_graph(|graph| graph.add_binary(kind, a, b))
}

#[inline(never)]
pub(crate) fn emit_unary(kind: UnaryOp, a: NodeId) -> NodeId {
    with_graph(|graph| graph.add_unary(kind, a))
}

#[inline(never)]
fn emit_constant(value: u64, is_64_bit: bool) -> NodeId {
    with_graph(|graph| graph.add_constant(value, is_64_bit))
}

#[inline(never)]
fn emit_shift(kind: BinaryOp, a: NodeId, bits: u32) -> NodeId {
    emit_binary(kind, a, emit_constant(bits.into(), false))
}

#[inline(never)]
fn emit_table_read<I: Int>(entries: &[I], op: &dyn Fn(usize) -> Op) -> NodeId {
    let (entries, is_64_bit) = (entries.iter().map(|&entry| entry.into()).collect(), I::BITS == 64);
    with_graph(|graph| {
        let table = graph.intern_table(Table { entries, is_64_bit });
        graph.add_pure(op(table), is_64_bit)
    })
}

macro_rules! ir_word {
    ($word:ident, $int:ty) => {
        word_operators!([] $word, $int, |a, b| {
            add: $word(emit_binary(BinaryOp::Add, a.0, b.0)),
            sub: $word(emit_binary(BinaryOp::Sub, a.0, b.0)),
            and: $word(emit_binary(BinaryOp::And, a.0, b.0)),
            or: $word(emit_binary(BinaryOp::Or, a.0, b.0)),
            xor: $word(emit_binary(BinaryOp::Xor, a.0, b.0)),
            shl: $word(emit_shift(BinaryOp::Shl, a.0, b)),
            shr: $word(emit_shift(BinaryOp::Shr, a.0, b)),
        });

        impl State for $word {
            fn for_each_node(&mut self, visitor: &mut dyn FnMut(&mut u32)) {
                visitor(&mut self.0);
            }
        }

        impl Word for $word {
            type Backend = IrBuilder;
            type Int = $int;

            fn backend(self) -> IrBuilder {
                IrBuilder(())
            }

            fn splat(_: IrBuilder, value: $int) -> Self {
                Self(emit_constant(value.into(), <$int>::BITS == 64))
            }

            fn load_constant(_: IrBuilder, entries: &'static [$int], LoopIndex(index): LoopIndex) -> Self {
                Self(emit_table_read(entries, &|table| Op::ConstantLoad { table, index: index.0 }))
            }

            fn from_index(backend: IrBuilder, LoopIndex(index): LoopIndex) -> Self {
                Self::from_limbs(&[index, backend.splat(0u32)])
            }

            fn lookup(self, entries: &'static [$int], shift: u32) -> Self {
                // `Op::Lookup` takes an aligned nibble or byte, which never spans two limbs.
                if !shift.is_multiple_of(entries.len().ilog2()) {
                    return (self >> shift).lookup(entries, 0);
                }
                let (word, shift) = (self.to_limbs()[shift as usize / 32].0, shift % 32);
                Self(emit_table_read(entries, &|table| Op::Lookup { table, word, shift, rotation: 0 }))
            }

            fn rotl(self, bits: u32) -> Self {
                Self(emit_shift(BinaryOp::Rotl, self.0, bits))
            }

            fn swap_bytes(self) -> Self {
                Self(emit_unary(UnaryOp::SwapBytes, self.0))
            }

            #[inline(never)]
            fn distribute_quad(words: [Self; 4]) -> [Self; 4] {
                if uses_quad_subgroups() { [emit_quad_op(words, Op::QuadSelect); 4] } else { words }
            }

            #[inline(never)]
            fn gather_quad(quad: [Self; 4]) -> [Self; 4] {
                let from_lane = |i| emit_quad_op(quad, |[word, ..]| Op::QuadShuffle { word, source: QuadLane::Absolute(i) });
                if uses_quad_subgroups() { std::array::from_fn(from_lane) } else { quad }
            }

            #[inline(never)]
            fn rotate_quad(quad: [Self; 4], distance: usize) -> [Self; 4] {
                if uses_quad_subgroups() {
                    return [emit_quad_op(quad, |[word, ..]| Op::QuadShuffle { word, source: QuadLane::Relative(distance) }); 4];
                }
                std::array::from_fn(|i| quad[(i + distance) % 4])
            }
        }
    };
}

ir_word!(IrWord32, u32);
ir_word!(IrWord64, u64);
operator!([] IrWord32, u32: Mul mul MulAssign mul_assign, |a, b| IrWord32(emit_binary(BinaryOp::Mul, a.0, b.0)));

impl Word32 for IrWord32 {
    fn shr_signed(self, bits: u32) -> Self {
        Self(emit_shift(BinaryOp::ShrSigned, self.0, bits))
    }

    fn optimization_barrier(self) -> Self {
        Self(with_graph(|graph| match graph[self.0].variability {
            Variability::PerLane => graph.push(Op::OptimizationBarrier(self.0), false),
            _ => self.0,
        }))
    }

    fn divide(self, divisor: Self) -> Self {
        Self(emit_binary(BinaryOp::Div, self.0, divisor.0))
    }
}

/// A word type as 32-bit limbs, the unit of scratch memory and of the data passed between stages.
pub trait Limbs: Copy {
    /// The number of limbs.
    const LIMB_COUNT: usize;
    /// Builds a word from the first [`Self::LIMB_COUNT`] of `words`, least significant first.
    fn from_limbs(words: &[IrWord32]) -> Self;
    /// The inverse of [`Self::from_limbs`].
    fn to_limbs(self) -> Vec<IrWord32>;
}

impl Limbs for IrWord32 {
    const LIMB_COUNT: usize = 1;

    fn from_limbs(words: &[IrWord32]) -> Self {
        words[0]
    }

    fn to_limbs(self) -> Vec<IrWord32> {
        vec![self]
    }
}

impl Limbs for IrWord64 {
    const LIMB_COUNT: usize = 2;

    fn from_limbs(words: &[IrWord32]) -> Self {
        Self(emit_binary(BinaryOp::Join, words[0].0, words[1].0))
    }

    fn to_limbs(self) -> Vec<IrWord32> {
        self.backend().split(self).to_vec()
    }
}

impl Limbs for WordBlock<IrWord32> {
    const LIMB_COUNT: usize = 4;

    fn from_limbs(words: &[IrWord32]) -> Self {
        Self(std::array::from_fn(|i| words[i]))
    }

    fn to_limbs(self) -> Vec<IrWord32> {
        self.0.to_vec()
    }
}

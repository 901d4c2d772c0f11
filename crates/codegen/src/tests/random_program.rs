//! Random lane programs, generic over the backend. A program is defined by its seed.

use std::array::from_fn;
use std::iter::repeat_with;
use std::sync::LazyLock;

use fastrand::Rng;
use ir::Tuning;
use ir::graph::{Graph, NodeId};
use lanes::{
    Backend, CpuScratch, Dataset, HEAD_WORDS, Int, Quad, Region, Scalar, ScalarWord, Scratch,
    SubgroupBackend, UniformIndex, Word, Word32,
};

use super::build_ir;
use super::interpreter::{Launch, interpret};

const PROGRAM_COUNT: u64 = 300;

/// `UNALIGNED` and `ALIGNED` alias the same memory.
const UNALIGNED: Region = Region::new(128, 1);
const ALIGNED: Region = Region::new(128, 16);
const QUADS32: Region = ALIGNED.next_region(128, 32);
const QUADS64: Region = QUADS32.next_region(128, 32);
const PAIRS: Region = QUADS64.next_region(128, 64);

/// The dataset, whose prefix is also the table of 32-bit entries.
static DATASET: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(1);
    repeat_with(|| rng.u32(..)).take(HEAD_WORDS).collect()
});
static TABLE64: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(2);
    repeat_with(|| rng.u64(..)).take(256).collect()
});

/// A class of statements that a program may contain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statement {
    Arithmetic,
    MixedWidth,
    Sum,
    Bitwise,
    Lookup,
    Loop,
    ScratchAccess,
    DatasetAccess,
    QuadOperation,
    SubgroupOperation,
}

pub const ALL_STATEMENTS: &[Statement] = {
    use Statement::*;
    &[
        Arithmetic,
        MixedWidth,
        Sum,
        Bitwise,
        Lookup,
        Loop,
        ScratchAccess,
        DatasetAccess,
        QuadOperation,
        SubgroupOperation,
    ]
};

/// Asserts that random programs of `statements` give the scalar backend's outputs when their IR is
/// built with random tuning parameters, transformed by `pass` and interpreted.
pub fn assert_matches_scalar(
    statements: &[Statement],
    mut pass: impl FnMut(&mut Graph, &[NodeId]),
) {
    let dataset_bytes: Vec<u8> = DATASET.iter().flat_map(|word| word.to_le_bytes()).collect();
    for seed in 0..PROGRAM_COUNT {
        let mut rng = Rng::with_seed(!seed);
        let tuning = Tuning {
            max_unrolled_nodes: [0, 30, 100, 600][rng.usize(..4)],
            peels_last_round: rng.bool(),
            uses_quad_subgroups: rng.bool(),
            load_batch_size: rng.usize(1..5),
            ..Tuning::default()
        };
        let (mut graph, outputs) = build_ir(tuning, |backend, inputs| {
            let (scratch, dataset) = (backend, backend);
            Generator { backend, scratch, dataset, statements }.run_program(seed, inputs)
        });
        pass(&mut graph, &outputs);

        let ([a, b, c], first_nonce) = (from_fn(|_| rng.u32(..)), rng.u32(..));
        let header = [a, b, c].map(u32::to_le_bytes);
        let work_items_per_nonce = if tuning.uses_quad_subgroups { 4 } else { 1 };
        let nonces = from_fn(|item| first_nonce.wrapping_add((item / work_items_per_nonce) as u32));
        let launch = Launch { header: header.as_flattened(), nonces, dataset: &DATASET };
        for (actual, nonce) in interpret(&graph, &outputs, &launch).into_iter().zip(nonces) {
            let mut memory = [0; PAIRS.end()];
            let (scratch, dataset) =
                (CpuScratch::new(&mut memory, PAIRS.end()), &dataset_bytes[..]);
            let expected = Generator { backend: Scalar, scratch, dataset, statements }
                .run_program(seed, [a, b, c, nonce].map(ScalarWord));
            let expected: Vec<u32> = expected.iter().map(|word| word.0).collect();
            assert_eq!(actual, expected, "seed {seed}, nonce {nonce}, {tuning:?}");
        }
    }
}

type Registers<B> = ([<B as Backend>::U32; 8], [<B as Backend>::U64; 4]);

struct Generator<'a, B, S, D> {
    backend: B,
    scratch: S,
    dataset: D,
    statements: &'a [Statement],
}

impl<B: SubgroupBackend, S: Scratch<B::U32> + Scratch<B::U64>, D: Dataset<B>>
    Generator<'_, B, S, D>
{
    /// Runs the program of `seed`. Its outputs omit some registers, which leaves dead code.
    fn run_program(&mut self, seed: u64, inputs: [B::U32; 4]) -> Vec<B::U32> {
        let (backend, rng) = (self.backend, &mut Rng::with_seed(seed));
        let [.., nonce] = inputs;
        // The mix of constant, per-job and per-lane registers decides what is folded or peeled.
        let per_lane_percentage = rng.u32(10..100);
        let mut initialize = || match rng.u32(..100) {
            roll if roll < per_lane_percentage => nonce * rng.u32(..),
            _ if rng.bool() => inputs[rng.usize(..3)],
            _ => backend.splat(generate_constant(rng) as u32),
        };
        let mut registers: Registers<B> =
            (from_fn(|_| initialize()), from_fn(|_| backend.join(initialize(), initialize())));
        self.run_block(rng, 0, &mut registers);
        let words = registers
            .0
            .into_iter()
            .chain(registers.1.into_iter().flat_map(|word| backend.split(word)));
        words.filter(|_| rng.u8(..4) > 0).collect()
    }

    fn run_block(&mut self, rng: &mut Rng, depth: usize, registers: &mut Registers<B>) {
        for _ in 0..rng.usize(1..[40, 8, 4][depth]) {
            let (backend, (words32, words64)) = (self.backend, &mut *registers);
            let ([a, b, c, d], [x, y]) = (select_words(rng, words32), select_words(rng, words64));
            match (self.statements[rng.usize(..self.statements.len())], rng.bool()) {
                (Statement::Loop, _) if depth == 2 => {}
                (Statement::Loop, _) => self.run_loop(rng, depth, registers),
                (Statement::MixedWidth, true) => {
                    words32[rng.usize(..8)] = match rng.u8(..11) {
                        0 => a * b,
                        1 => a * generate_constant(rng) as u32,
                        2 => a.shr_signed(rng.u32(..32)),
                        3 => a.divide(b | 1),
                        4 => a.optimization_barrier(),
                        5 => backend.rotl_variable(a, b),
                        6 => backend.multiply_high(a, b),
                        7 => backend.minimum(a, b),
                        8 => backend.leading_zeros(a),
                        9 => backend.count_ones(a),
                        _ => backend.split(x)[rng.usize(..2)],
                    }
                }
                (Statement::MixedWidth, false) => {
                    words64[rng.usize(..4)] = match rng.u8(..6) {
                        0 => backend.join(a, b),
                        1 => backend.widening_multiply(x, y)[rng.usize(..2)],
                        2 => backend.divide(x, y | 1),
                        3 => backend.divide(x, backend.splat(generate_constant(rng).max(1))),
                        4 => backend.sqrt_times_four(x >> 2 | 1 << 62),
                        _ => {
                            let round = backend
                                .aes_round(backend.join_pair([x, y]), backend.join_pair([y, x]));
                            backend.split_pair(backend.multiply_halves(round))[rng.usize(..2)]
                        }
                    }
                }
                (Statement::DatasetAccess, true) => {
                    words32[rng.usize(..8)] ^= self.dataset.load_head_word(a)
                }
                (Statement::DatasetAccess, false) => {
                    words32[rng.usize(..8)] ^=
                        self.dataset.load_entry::<8>(a & 0xff)[rng.usize(..8)];
                }
                (Statement::SubgroupOperation, _) => {
                    let rotation = rng.u32(..32);
                    words32[rng.usize(..8)] =
                        self.run_subgroup(rotation, [a, b, c, d])[rng.usize(..2)];
                }
                (statement, true) => {
                    run_word_statement(statement, rng, &mut self.scratch, &DATASET, words32);
                }
                (statement, false) => {
                    run_word_statement(statement, rng, &mut self.scratch, &TABLE64, words64);
                }
            }
        }
    }

    fn run_loop(&mut self, rng: &mut Rng, depth: usize, registers: &mut Registers<B>) {
        let (backend, count, body_rng) = (self.backend, rng.usize(..[13, 7][depth]), rng.fork());
        // The builder calls a body any number of times, so each call restarts the same generator.
        let run_body = |this: &mut Self, index: B::Index, registers: &mut Registers<B>| {
            let rng = &mut body_rng.clone();
            registers.0[rng.usize(..8)] += B::U32::from_index(backend, index * 3 + 1);
            registers.1[rng.usize(..4)] ^= backend.load_constant(&TABLE64[..], index);
            registers.1[rng.usize(..4)] += B::U64::from_index(backend, index);
            registers.0.rotate_left(rng.usize(..3));
            this.run_block(rng, depth + 1, registers);
        };
        if rng.bool() {
            let mask = rng.u32(..) | rng.u32(..);
            return backend.repeat(count, registers, |index, state| {
                index.run_if_selected(mask, state, |state| run_body(self, index, state));
            });
        }
        backend.repeat_with_loads(
            count,
            (registers, self),
            |index, this| this.dataset.load_head_word(B::U32::from_index(backend, index)),
            |index, state, this, loaded| {
                state.0[0] += loaded;
                run_body(this, index, state);
            },
        );
    }

    fn run_subgroup(&mut self, rotation: u32, input: [B::U32; 4]) -> [B::U32; 2] {
        let backend = self.backend;
        backend.with_subgroup(input, |[a, b, c, d]| {
            let mut subgroup = backend.create_subgroup(|lane_id| [a + lane_id, b * lane_id]);
            backend.repeat(3, &mut subgroup, |index, subgroup| {
                let source = c + B::U32::from_index(backend, index);
                let word = backend.broadcast_word(subgroup, source, |state| state[0]);
                backend.for_each_subgroup_lane(subgroup, |lane_id, [first, second]| {
                    *first = (*first ^ word).rotl(rotation) + *second;
                    *second += self.dataset.load_head_word(*first ^ lane_id);
                });
            });
            from_fn(|i| backend.broadcast_word(&subgroup, d + i as u32, |state| state[i]))
        })
    }
}

/// Runs a statement that exists for both word widths.
fn run_word_statement<W: Word>(
    statement: Statement,
    rng: &mut Rng,
    scratch: &mut impl Scratch<W>,
    table: &'static [W::Int],
    words: &mut [W],
) {
    let [a, b, c, d] = select_words(rng, words);
    let splat = |value: u64| W::splat(a.backend(), Int::truncate(value));
    let (constant, bits) = (splat(generate_constant(rng)), rng.u32(..W::Int::BITS));
    let operand = if rng.bool() { b } else { constant };
    let (left, right) = if rng.bool() { (a, operand) } else { (operand, a) };
    words[rng.usize(..words.len())] = match statement {
        Statement::Arithmetic => match rng.u8(..11) {
            0 => left + right,
            1 => left - right,
            2 => left & right,
            3 => left | right,
            4 => left ^ right,
            5 => a << bits,
            6 => a >> bits,
            7 => a.rotl(bits),
            8 => a.rotr(bits),
            9 => a.swap_bytes(),
            _ => a.swap_bytes().swap_bytes(),
        },
        Statement::Sum => match rng.u8(..4) {
            0 => (a + operand) + (c + d),
            1 => (a ^ operand) ^ c ^ d,
            2 => ((a + operand) ^ c) + d,
            _ => (a - operand) + c,
        },
        Statement::Bitwise => match rng.u8(..6) {
            0 => !a,
            1 => (left & right) ^ c,
            2 => (left | right) & !c,
            3 => (a ^ b) | (c & d),
            4 => a.select_bits(operand, c),
            _ => a.majority(operand, c),
        },
        Statement::Lookup => {
            let entry = a.lookup(&table[..if rng.bool() { 16 } else { 256 }], bits);
            (0..rng.u8(..3)).fold(entry, |entry, _| entry.rotl(rng.u32(..32)))
        }
        Statement::ScratchAccess => {
            let (region, offset) =
                if rng.bool() { (ALIGNED, a & splat(0x30)) } else { (UNALIGNED, a & splat(0x3f)) };
            if rng.bool() {
                scratch.store(region, offset, [b, c, d, constant]);
            }
            b ^ scratch.load::<4>(region, offset ^ splat(rng.u64(..2) << 4))[rng.usize(..4)]
        }
        Statement::QuadOperation => {
            let region = if W::Int::BITS == 32 { QUADS32 } else { QUADS64 };
            let quad = Quad::new([a, b, c, d]);
            let other = quad.rotate_elements(rng.usize(..8)).map(|word| word.rotl(bits) + constant);
            let result = match rng.u8(..5) {
                0 => {
                    scratch.store_quads(region, b & splat(0x20), [quad, other]);
                    other
                }
                1 => scratch.load_quads::<2>(region, b & splat(0x20))[rng.usize(..2)],
                2 => {
                    scratch.store_pairs(PAIRS, b & splat(0x40), quad.zip(other, |x, y| [x, y]));
                    other
                }
                3 => scratch.load_pairs(PAIRS, b & splat(0x40)).map(|[x, y]| x - y),
                _ => other ^ quad.rotate_elements(1),
            };
            (quad + result).to_words()[rng.usize(..4)]
        }
        _ => unreachable!("{statement:?} depends on the word width"),
    };
}

fn select_words<W: Copy, const N: usize>(rng: &mut Rng, words: &[W]) -> [W; N] {
    from_fn(|_| words[rng.usize(..words.len())])
}

/// Returns a constant that often triggers an algebraic simplification.
fn generate_constant(rng: &mut Rng) -> u64 {
    [0, 1, u32::MAX.into(), u64::MAX, rng.u64(..), rng.u64(..)][rng.usize(..6)]
}

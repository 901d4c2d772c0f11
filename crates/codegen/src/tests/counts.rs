//! Tests of the instruction counts.

use fastrand::Rng;
use ir::{IrBuilder, IrWord32, Tuning};
use lanes::{
    Backend, Dataset, NarrowBackend, Region, Scratch, SubgroupBackend, UniformIndex, Word,
};

use super::build_ir;
use crate::InstructionCounts;

const REGION: Region = Region::new(1024, 16);

fn count_instructions(
    tuning: Tuning,
    is_local: bool,
    program: impl FnOnce(IrBuilder, [IrWord32; 4]) -> Vec<IrWord32>,
) -> InstructionCounts {
    let (graph, outputs) = build_ir(tuning, program);
    InstructionCounts::from_graph(&graph, &outputs, |_| is_local)
}

#[test]
fn counts_are_proportional_to_iterations_for_any_unrolling() {
    let per_iteration = InstructionCounts {
        logic: 1.0,
        additions: 2.0,
        multiplications: 3.0,
        local_words: 1.0,
        device_bytes: 16.0,
        scattered_accesses: 1.0,
    };
    let mut rng = Rng::with_seed(0);
    for _ in 0..200 {
        let (outer_count, inner_count, tail_count) =
            (rng.usize(..9), rng.usize(..9), rng.usize(..9));
        let tuning = Tuning {
            max_unrolled_nodes: rng.usize(..100),
            peels_last_round: rng.bool(),
            ..Tuning::default()
        };
        let counts = count_instructions(tuning, false, |backend, [header, .., mut state]| {
            let run_round = |_, state: &mut IrWord32| {
                let [word, ..] = { backend }.load::<4>(REGION, *state);
                let product = backend.multiply_high(word * word, header);
                *state = product.lookup(&[1; 16], 0) + word.rotl(7);
            };
            backend.repeat(outer_count, &mut state, |_, state| {
                backend.repeat(inner_count, state, run_round);
            });
            backend.repeat(tail_count, &mut state, run_round);
            vec![state]
        });
        // The index arithmetic of unrolled loops is dead here, because no round uses its index.
        let expected = per_iteration.scale(outer_count * inner_count + tail_count);
        assert_eq!(counts, expected, "{outer_count} × {inner_count} + {tail_count}, {tuning:?}");
    }
}

#[test]
fn conditional_block_is_counted_once_for_each_selected_iteration() {
    for max_unrolled_nodes in [0, 1000] {
        let tuning = Tuning { max_unrolled_nodes, ..Tuning::default() };
        let counts = count_instructions(tuning, false, |backend, [.., mut state]| {
            backend.repeat(8, &mut state, |index, state| {
                index.run_if_selected(0b0100_1001, state, |state| *state = state.rotl(7));
            });
            vec![state]
        });
        assert_eq!(counts.logic, 3.0);
    }
}

#[test]
fn hoisted_and_dead_operations_are_not_counted() {
    let counts = count_instructions(Tuning::default(), false, |_, [a, b, c, nonce]| {
        let _ = nonce * nonce;
        vec![(nonce & (a * b + c)) ^ c]
    });
    assert_eq!(counts, InstructionCounts { logic: 1.0, ..InstructionCounts::default() });
}

#[test]
fn operations_on_64_bits_count_their_32_bit_instructions() {
    let counts = count_instructions(Tuning::default(), false, |backend, [header, .., nonce]| {
        let word = backend.join(nonce, header);
        backend.split((word.rotl(32) + word).rotl(1)).to_vec()
    });
    assert_eq!(
        counts,
        InstructionCounts { logic: 2.5, additions: 1.0, ..InstructionCounts::default() }
    );
}

#[test]
fn only_device_accesses_at_divergent_offsets_are_scattered() {
    let program = |mut backend: IrBuilder, [header, .., nonce]: [IrWord32; 4]| {
        backend.store(REGION, header, [nonce; 4]);
        backend.store(REGION, nonce, [nonce; 4]);
        backend.load_entry::<8>(nonce).to_vec()
    };
    let device = InstructionCounts {
        device_bytes: 64.0,
        scattered_accesses: 2.0,
        ..InstructionCounts::default()
    };
    assert_eq!(count_instructions(Tuning::default(), false, program), device);
    let local = InstructionCounts {
        local_words: 8.0,
        device_bytes: 32.0,
        scattered_accesses: 1.0,
        ..device
    };
    assert_eq!(count_instructions(Tuning::default(), true, program), local);
    let subgroups = Tuning { uses_quad_subgroups: true, ..Tuning::default() };
    let shared = InstructionCounts { scattered_accesses: 1.0, ..device };
    assert_eq!(count_instructions(subgroups, false, program), shared);
}

//! The JIT against the interpreter, on random programs.

use bytemuck::cast_slice_mut;
use fastrand::Rng;

use crate::backend::Backend;
use crate::cache::Cache;
use crate::dataset::DatasetView;
use crate::interpreter::{LaneState, interpret_program};
use crate::jit::compiler::{JitCompiler, JitItemSource};
use crate::memory::{Line, allocate_pages};
use crate::parameters::{ARQMA, MONERO, MONERO_V2, RandomxParameters, WOWNERO};
use crate::program::CONFIGURATION_WORDS;
use crate::rounding::RoundingMode;

/// Few iterations, so that the test can run many programs.
static FORKS: [RandomxParameters; 4] = [
    RandomxParameters { iteration_count: 24, ..MONERO },
    RandomxParameters { iteration_count: 24, ..MONERO_V2 },
    RandomxParameters { iteration_count: 24, ..WOWNERO },
    RandomxParameters { iteration_count: 1, ..ARQMA },
];

/// Returns a 32-bit integer that is occasionally a boundary value.
fn generate_integer(rng: &mut Rng) -> u64 {
    let boundary_values = [0, 1, 64, 1 << 20, 1 << 31, u32::MAX];
    u64::from(if rng.u8(..) < 32 {
        boundary_values[rng.usize(..boundary_values.len())]
    } else {
        rng.u32(..)
    })
}

fn generate_lane(parameters: &RandomxParameters, mut rng: Rng) -> LaneState {
    // A frequent opcode produces long sequences of one instruction, which cause overflows.
    let frequent_opcode = rng.u8(..);
    let words: Vec<u64> = (0..CONFIGURATION_WORDS + parameters.program_size)
        .map(|_| {
            let opcode = if rng.u8(..) < 48 { frequent_opcode } else { rng.u8(..) };
            generate_integer(&mut rng) << 32 | u64::from(rng.u32(..) << 8 | u32::from(opcode))
        })
        .collect();
    let mut lane =
        LaneState { rounding: RoundingMode::from_bits(rng.u64(..)), ..LaneState::default() };
    lane.program.decode(parameters, &words);
    lane
}

#[test]
fn jit_matches_the_interpreter() {
    const MAX_LANE_COUNT: usize = 3;
    let cache = Cache::get_or_create(&ARQMA, b"any key").unwrap();
    let items = DatasetView::from_cache(&cache);
    let backend = Backend::for_level(lanes::Level::detect_best());
    let mut rng = Rng::with_seed(7);
    for parameters in FORKS.iter().filter(|parameters| backend.aes || !parameters.is_version_2) {
        let mut compiler = JitCompiler::new(parameters, backend, MAX_LANE_COUNT).unwrap();
        let mut memory = allocate_pages(MAX_LANE_COUNT * parameters.scratchpad_bytes()).unwrap();
        let scratchpads: &mut [Line] = cast_slice_mut(&mut memory);
        scratchpads
            .as_flattened_mut()
            .fill_with(|| generate_integer(&mut rng) << 32 | generate_integer(&mut rng));
        let mut expected = scratchpads.to_vec();
        let line_count = expected.len() / MAX_LANE_COUNT;
        for case in 0..300 {
            let seeds: Vec<_> = (0..=case % MAX_LANE_COUNT).map(|_| rng.fork()).collect();
            let lane = |seed: &Rng| generate_lane(parameters, seed.clone());
            let mut lanes: Vec<_> = seeds.iter().map(lane).collect();
            compiler.run(JitItemSource::new(items).unwrap(), &mut lanes, scratchpads).unwrap();
            for ((compiled, seed), scratchpad) in
                lanes.iter().zip(&seeds).zip(expected.chunks_mut(line_count))
            {
                let mut interpreted = lane(seed);
                interpret_program(parameters, items, &mut interpreted, scratchpad);
                assert_eq!(compiled.registers, interpreted.registers, "case {case}");
                assert_eq!(compiled.rounding, interpreted.rounding, "case {case}");
            }
        }
        assert!(scratchpads == expected, "the scratchpads differ");
    }
}

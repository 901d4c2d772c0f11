//! ProgPoW 0.9.2 and 0.9.4. KawPow and the other variants are sets of parameters.

use adit_keccak::keccak_f800;
use lanes::{Dataset, SUBGROUP_SIZE, Scalar, SubgroupBackend, Word, array, lane};
use stages::{DatasetHash, Primitive};

use crate::dag_items::LightDag;
use crate::kiss99::Kiss99;
use crate::math::{FNV_OFFSET_BASIS, append_mix_hash, compute_remainder, fnv1a};
use crate::parameters::{KeccakLayout, ProgPowParameters};
use crate::progpow_program::{MAX_REGISTER_COUNT, ProgPowProgram};

/// ProgPoW. Its result has the same layout as that of [`Ethash`](crate::ethash::Ethash).
pub struct ProgPow;

impl Primitive for ProgPow {
    type Parameters = ProgPowParameters;
    const NAME: &'static str = "progpow";
    const DIGEST_BYTES: usize = 64;

    fn get_program_period(parameters: ProgPowParameters) -> Option<u64> {
        Some(parameters.variant.period_blocks)
    }
}

const LOOP_COUNT: usize = 64;

/// Computes the mix hash, between the two Keccak calls. One subgroup computes it for one nonce.
#[lane]
fn compute_mix_hash<B: SubgroupBackend>(
    backend: B,
    dataset: &mut impl Dataset<B>,
    program: &ProgPowProgram,
    entry_count: [B::U32; 2],
    [low, high]: [B::U32; 2],
) -> [B::U32; 8] {
    let mut subgroup = backend.create_subgroup(|lane_id| {
        let mut kiss = Kiss99::new([low, high, lane_id, lane_id]);
        // Unused registers are filled too: as constants they would cause the loop to be peeled.
        array::<_, MAX_REGISTER_COUNT>(|_| kiss.next_word())
    });
    backend.repeat(LOOP_COUNT, &mut subgroup, |round, subgroup| {
        let round = B::U32::from_index(backend, round);
        let entry = compute_remainder(
            backend,
            backend.broadcast_word(subgroup, round, |registers| registers[0]),
            entry_count,
        );
        backend.for_each_subgroup_lane(subgroup, |lane_id, registers| {
            let dag_words = dataset.load_entry((entry << 4) + ((lane_id ^ round) & 15));
            program.execute(backend, dataset, registers, dag_words);
        });
    });

    let basis = backend.splat(FNV_OFFSET_BASIS);
    backend.for_each_subgroup_lane(&mut subgroup, |_, registers| {
        let used_registers = registers.iter().take(program.register_count);
        registers[0] = used_registers.fold(basis, |hash, &register| fnv1a(hash, register));
    });
    let mut mix = [basis; 8];
    for lane_id in 0..SUBGROUP_SIZE {
        let hash = backend
            .broadcast_word(&subgroup, backend.splat(lane_id as u32), |registers| registers[0]);
        mix[lane_id % 8] = fnv1a(mix[lane_id % 8], hash);
    }
    mix
}

#[lane]
impl DatasetHash for ProgPow {
    fn open_cpu_dataset(shared: &[u8], parameters: ProgPowParameters) -> impl Dataset<Scalar> {
        LightDag::<4>::new(shared, parameters.dag.parent_count)
    }

    fn hash<B: SubgroupBackend>(
        backend: B,
        dataset: &mut impl Dataset<B>,
        parameters: ProgPowParameters,
        input: &[B::U32],
    ) -> [B::U32; 16] {
        let variant = parameters.variant;
        let keccak = |words: &[B::U32], padding: &[u32; 15]| {
            let padding = padding.iter().map(|&word| backend.splat(word));
            let mut padded_words = words.iter().copied().chain(padding);
            let mut state = array(|_| padded_words.next().unwrap_or(words[0]));
            backend.call_outlined(|| keccak_f800(backend, &mut state));
            state
        };
        let (program, entry_count) =
            (ProgPowProgram::new(variant, parameters.height), [input[10], input[11]]);
        let [initial_padding, final_padding] = variant.keccak_layout.get_paddings();
        let seed_state = keccak(&input[..10], &initial_padding);
        let (seed, final_prefix) = if variant.keccak_layout == KeccakLayout::Version092 {
            let seed = [seed_state[1].swap_bytes(), seed_state[0].swap_bytes()];
            (seed, [&input[..8], &seed].concat())
        } else {
            ([seed_state[0], seed_state[1]], seed_state[..8].to_vec())
        };
        let mix = backend.with_subgroup(seed, |seed| {
            compute_mix_hash(backend, dataset, &program, entry_count, seed)
        });
        append_mix_hash(&keccak(&[&final_prefix[..], &mix].concat(), &final_padding), mix)
    }
}

//! Ethash, Etchash and the variants of ProgPoW.

use adit_core::{Algorithm, AlgorithmInfo, ContextInput, HeaderLayout, JobFormat, ParameterSchema};
use adit_ethash::{
    DagGenerator, DagSpec, ETHASH, EpochFork, KeccakLayout, PROGPOW, ProgPowParameters,
    ProgPowVariant,
};
use chain::Chain;

use crate::bitcoin::BITCOIN;

/// The length of the mix hash.
const PROOF_BYTES: usize = 32;

static ETHEREUM_DAG: DagGenerator = DagGenerator::ETHEREUM;
static ETHEREUM_CLASSIC_DAG: DagGenerator = DagGenerator {
    fork: Some(EpochFork::DoubledLength { first_height: 11_700_000 }),
    sample_height: 24_000_000,
    ..ETHEREUM_DAG
};
static RAVENCOIN_DAG: DagGenerator = DagGenerator {
    seed_blocks: 7500,
    sample_height: 3_000_000,
    parent_count: 512,
    entry_bytes: 256,
    ..ETHEREUM_DAG
};
static FIRO_DAG: DagGenerator = DagGenerator {
    seed_blocks: 1300,
    fork: Some(EpochFork::FixedEpoch { first_height: 1_205_100, number: 650 }),
    // The DAG no longer grows, so this limit is only three times the height of 2026.
    max_epoch: 3000,
    sample_height: 1_326_000,
    initial_dag_bytes: 3 << 29,
    ..RAVENCOIN_DAG
};
static EVRMORE_DAG: DagGenerator = DagGenerator {
    seed_blocks: 12_000,
    max_epoch: 1664,
    sample_height: 2_160_000,
    initial_dag_bytes: 3 << 30,
    ..RAVENCOIN_DAG
};
static MEOWCOIN_DAG: DagGenerator = DagGenerator {
    fork: Some(EpochFork::ScaledSize { first_epoch: 110, factor: 4 }),
    max_epoch: 480,
    sample_height: 2_197_500,
    ..RAVENCOIN_DAG
};
/// Zano and Epic Cash use Ethash's DAG, with longer reads.
static PROGPOW_092_DAG: DagGenerator =
    DagGenerator { sample_height: 3_930_000, entry_bytes: 256, ..ETHEREUM_DAG };

static KAWPOW_VARIANT: ProgPowVariant = ProgPowVariant {
    period_blocks: 3,
    register_count: 32,
    cache_reads: 11,
    operations: 18,
    addition_selector: 0,
    // The lower-case r is part of the consensus.
    keccak_layout: KeccakLayout::Text(*b"rAVENCOINKAWPOW"),
};
static FIRO_VARIANT: ProgPowVariant =
    ProgPowVariant { period_blocks: 1, keccak_layout: KeccakLayout::Version094, ..KAWPOW_VARIANT };
static EVRMORE_VARIANT: ProgPowVariant =
    ProgPowVariant { keccak_layout: KeccakLayout::Text(*b"EVRMORE-PROGPOW"), ..KAWPOW_VARIANT };
static MEOWCOIN_VARIANT: ProgPowVariant = ProgPowVariant {
    period_blocks: 6,
    register_count: 16,
    cache_reads: 6,
    operations: 9,
    keccak_layout: KeccakLayout::Text(*b"MEOWCOINMEOWPOW"),
    ..KAWPOW_VARIANT
};
static EPIC_VARIANT: ProgPowVariant = ProgPowVariant {
    period_blocks: 50,
    cache_reads: 12,
    operations: 20,
    keccak_layout: KeccakLayout::Version092,
    ..KAWPOW_VARIANT
};
static ZANO_VARIANT: ProgPowVariant = ProgPowVariant { addition_selector: 2, ..EPIC_VARIANT };

static ETHASH_SCHEMA: ParameterSchema<DagSpec, Chain> = ParameterSchema {
    keys: DagSpec::KEYS,
    set_value: DagSpec::with_value,
    create_solver: |info, dag| start_chain(info, dag).add_stage(ETHASH, dag.generator.parameters()),
};

/// Defines the schema of a ProgPoW variant. A schema holds function pointers, which cannot capture.
macro_rules! define_progpow_schema {
    ($name:ident, $variant:ident) => {
        static $name: ParameterSchema<DagSpec, Chain> = ParameterSchema {
            create_solver: |info, dag| create_progpow_chain(info, dag, &$variant),
            ..ETHASH_SCHEMA
        };
    };
}

define_progpow_schema!(KAWPOW_SCHEMA, KAWPOW_VARIANT);
define_progpow_schema!(FIRO_SCHEMA, FIRO_VARIANT);
define_progpow_schema!(EVRMORE_SCHEMA, EVRMORE_VARIANT);
define_progpow_schema!(MEOWCOIN_SCHEMA, MEOWCOIN_VARIANT);
define_progpow_schema!(ZANO_SCHEMA, ZANO_VARIANT);
define_progpow_schema!(EPIC_SCHEMA, EPIC_VARIANT);

fn create_progpow_chain(
    info: AlgorithmInfo,
    dag: DagSpec,
    variant: &'static ProgPowVariant,
) -> Chain {
    let parameters = ProgPowParameters::new(variant, dag.generator.parameters());
    start_chain(info, dag).add_stage(PROGPOW, parameters)
}

fn start_chain(info: AlgorithmInfo, dag: DagSpec) -> Chain {
    Chain::new(info).with_dataset(dag).with_proof_bytes(PROOF_BYTES)
}

pub fn create_algorithms() -> Vec<Algorithm> {
    // Its known answer is go-ethereum's, over the small DAG.
    let ethash = AlgorithmInfo {
        name: "ethash",
        aliases: &["daggerhashimoto"],
        known_header: Some(
            "c9149cc0386e689d789a1c2f3d5d169a61a6218ed30e74414dc736e442ef3d1f0000000000000000",
        ),
        known_digest: "d3539235ee2e6f8db665c0a72169f55b7f6c605712330b778ec3944f0eb5a557",
        job_format: JobFormat::HeaderHashAndSeed,
        mean_block_seconds: 14,
        header: HeaderLayout::with_fixed_length(40, 32),
        context_input: Some(ContextInput::Height),
        big_endian_digest: true,
        ..BITCOIN
    };
    let etchash = AlgorithmInfo { name: "etchash", aliases: &[], ..ethash };
    // Its known answer is from XMRig's code, over the small DAG.
    let kawpow = AlgorithmInfo {
        name: "kawpow",
        aliases: &["kawpow/rvn"],
        known_digest: "094b807ace79fdb9ab9a165fd5a4d6b6972c11b6544afa497a9422f45065bfdc",
        known_header: None,
        job_format: JobFormat::HeaderHashAndHeight,
        mean_block_seconds: 60,
        ..ethash
    };
    // The next four known answers are from each coin's own code, over the small DAG.
    let firopow = AlgorithmInfo {
        name: "firopow",
        aliases: &[],
        known_digest: "71c7b4b495d3710c8dd356b02b7626cd6e86705b9aff47117e11ca4b512b3f6d",
        mean_block_seconds: 150,
        ..kawpow
    };
    let evrprogpow = AlgorithmInfo {
        name: "evrprogpow",
        aliases: &[],
        known_digest: "d28ee6af227ce7cd8234b628367dcae9a8696085cc0b6721551ca28ccbaf86c5",
        ..kawpow
    };
    let meowpow = AlgorithmInfo {
        name: "meowpow",
        aliases: &[],
        known_digest: "1c1ee12da5218bf6a98fa641d0b2e6a84ea00850c9e7c68d02641282fc8aa714",
        ..kawpow
    };
    let progpowz = AlgorithmInfo {
        name: "progpowz",
        aliases: &["progpow_zano"],
        known_digest: "158b576b7c4e347c7443e7f0e05cee423cbd51c86e9fcd9c87ea624446a23753",
        job_format: JobFormat::ZanoWork,
        ..kawpow
    };
    // Its known answer is from Zano's code with the standard order of operations. The name
    // `progpow` is no alias, because T-Rex uses it for another variant.
    let epic = AlgorithmInfo {
        name: "progpow-epic",
        aliases: &["progpow_epic"],
        known_digest: "69dc3a5503beb97b30a9001a64693c9d051610635798522efbe102935e18e436",
        job_format: JobFormat::EpicHeader,
        ..kawpow
    };
    vec![
        ETHASH_SCHEMA.create_algorithm(ethash, DagSpec::new(&ETHEREUM_DAG)),
        ETHASH_SCHEMA.create_algorithm(etchash, DagSpec::new(&ETHEREUM_CLASSIC_DAG)),
        KAWPOW_SCHEMA.create_algorithm(kawpow, DagSpec::new(&RAVENCOIN_DAG)),
        FIRO_SCHEMA.create_algorithm(firopow, DagSpec::new(&FIRO_DAG)),
        EVRMORE_SCHEMA.create_algorithm(evrprogpow, DagSpec::new(&EVRMORE_DAG)),
        MEOWCOIN_SCHEMA.create_algorithm(meowpow, DagSpec::new(&MEOWCOIN_DAG)),
        ZANO_SCHEMA.create_algorithm(progpowz, DagSpec::new(&PROGPOW_092_DAG)),
        EPIC_SCHEMA.create_algorithm(epic, DagSpec::new(&PROGPOW_092_DAG)),
    ]
}

//! Chains of up to nine plain hash functions.

use adit_core::{Algorithm, AlgorithmInfo, CoinbaseHash, HeaderLayout, JobFormat};
use chain::Chain;
use stages::Stages;

use crate::bitcoin::{BITCOIN, create_chain};
use crate::hashes::*;

pub fn create_algorithms() -> Vec<Algorithm> {
    vec![
        create_quark(
            &[BLAKE512, BMW512],
            AlgorithmInfo {
                name: "quark",
                aliases: &["quarkcoin"],
                known_digest: "ae69759081f8ffa2913284f985c25eab7af8aaa39670419b03ac68afb3c75ece",
                ..BITCOIN
            },
        ),
        create_quark(
            &[BMW512, BLAKE512],
            AlgorithmInfo {
                name: "anime",
                aliases: &["animecoin"],
                known_digest: "17263b57e6e2bb93b78027c88b8cc02d5296c278c7dc9f8a6d3b1d55a7824a21",
                ..BITCOIN
            },
        ),
        create_chain(
            &[LUFFA512, CUBEHASH512, SHAVITE512, SIMD512, ECHO512],
            AlgorithmInfo {
                name: "qubit",
                aliases: &["qubitcoin"],
                known_digest: "5f445fc9277a5af9e10c6d580bcec9e801a241e75e9734ce2acd3143db177c15",
                ..BITCOIN
            },
        ),
        create_chain(
            &[BLAKE512, BMW512, GROESTL512, JH512, KECCAK512, SKEIN512],
            AlgorithmInfo {
                name: "sif",
                aliases: &["sifcoin"],
                known_digest: "d27db3a9b9c0937085ff48e4b27cecbe0fda6b75f7ccf9d55b363654cb8ba0e5",
                ..BITCOIN
            },
        ),
        create_chain(
            &[SHAVITE512, SHAVITE512],
            AlgorithmInfo {
                name: "ink",
                aliases: &["inkcoin"],
                known_digest: "92a5878b42a07983ae944237f9ea2c8661e82e3dd856f2ae0c6c9108a4446add",
                ..BITCOIN
            },
        ),
        create_chain(
            &[BLAKE512, GROESTL512, JH512, KECCAK512, SKEIN512],
            AlgorithmInfo {
                name: "nist5",
                aliases: &["talkcoin-mod"],
                known_digest: "613f61e8346b89ae0429f1d49108b588f3ad050de7f0ad13589bf75840e6e3d3",
                ..BITCOIN
            },
        ),
        create_chain(
            &[SHAVITE512, SIMD512, SHAVITE512, SIMD512, ECHO512],
            AlgorithmInfo {
                name: "fresh",
                difficulty_factor: 256.0,
                known_digest: "72d9c7a5706c1665feeaf6c07a11b3a16b796cf347b7c1d43c9ff7572d617ad2",
                ..BITCOIN
            },
        ),
        create_twe(AlgorithmInfo {
            name: "twe",
            aliases: &["twecoin"],
            coinbase_hash: CoinbaseHash::Sha256,
            known_digest: "18580c62f1b53a43a3c4f2a0a688af5e6aede708d26af0f98adda15fa05b9376",
            ..BITCOIN
        }),
        create_chain(
            &[GROESTL512, GROESTL512],
            AlgorithmInfo {
                name: "groestl",
                aliases: &["groestlcoin"],
                difficulty_factor: 256.0,
                coinbase_hash: CoinbaseHash::Sha256,
                known_digest: "e273974c11312120ced9b3f366ac07f991fc79c87325309de3a28926c48e9165",
                ..BITCOIN
            },
        ),
        create_chain(
            &[GROESTL512, GROESTL512],
            AlgorithmInfo {
                name: "diamond",
                aliases: &["dmd-gr"],
                difficulty_factor: 256.0,
                known_digest: "e273974c11312120ced9b3f366ac07f991fc79c87325309de3a28926c48e9165",
                ..BITCOIN
            },
        ),
        create_chain(
            &[GROESTL512, SHA256],
            AlgorithmInfo {
                name: "myr-groestl",
                aliases: &["myriadcoin-groestl", "myr-gr"],
                known_digest: "f28596c452bcec2325350f94e909ef885404430394681803ac167499fd717416",
                ..BITCOIN
            },
        ),
        create_chain(
            &[FUGUE256],
            AlgorithmInfo {
                name: "fugue256",
                aliases: &["fuguecoin"],
                difficulty_factor: 256.0,
                coinbase_hash: CoinbaseHash::Sha256,
                known_digest: "f82a5b6b344fd02bd6395b326c9dbf70e9dfb763738ba9f7b1d19d3d73b1d71d",
                ..BITCOIN
            },
        ),
        create_chain(
            &[WHIRLPOOL_T; 4],
            AlgorithmInfo {
                name: "whirlcoin",
                aliases: &["whirlpool"],
                coinbase_hash: CoinbaseHash::Sha256,
                known_digest: "21ef109a07e286767ffbe412eb2cd31e949e2921dca25eee0015f27c5618f607",
                ..BITCOIN
            },
        ),
        create_chain(
            &[SHA256, SHA256],
            AlgorithmInfo {
                name: "credits",
                known_digest: "5264386088a57edf54279d6c51f1d651e64bbaa0467b191679d32b2915f615e3",
                job_format: JobFormat::PrebuiltHeader,
                header: HeaderLayout::with_fixed_length(168, 140),
                ..BITCOIN
            },
        ),
    ]
}

/// Creates Quark's chain, with `first_stages` as its first two.
fn create_quark(first_stages: &[Stages], info: AlgorithmInfo) -> Algorithm {
    let chain = Chain::new(info)
        .add_stages(first_stages)
        .add_branch(3, &[SKEIN512, GROESTL512])
        .add_stages(&[GROESTL512, JH512])
        .add_branch(3, &[BMW512, BLAKE512])
        .add_stages(&[KECCAK512, SKEIN512])
        .add_branch(3, &[JH512, KECCAK512]);
    Algorithm::new(chain)
}

/// Each later stage of Twe hashes the 32-byte digest and 32 zero bytes.
fn create_twe(info: AlgorithmInfo) -> Algorithm {
    let add_stage = |chain: Chain, primitive| chain.with_digest_input(64).add_stage(primitive, ());
    let chain = Chain::new(info).add_stage(FUGUE256, ());
    Algorithm::new([SHAVITE256, HAMSI256, PANAMA].into_iter().fold(chain, add_stage))
}

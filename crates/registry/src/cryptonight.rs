//! The variants of CryptoNight.

use adit_core::{Algorithm, AlgorithmInfo, ContextInput, HeaderLayout, JobFormat};
use adit_cryptonight::{
    CRYPTONIGHT_0, CRYPTONIGHT_1, CRYPTONIGHT_2, CRYPTONIGHT_HEAVY, CRYPTONIGHT_R,
    CryptoNightParameters,
};
use chain::{Chain, MAX_BLOB_BYTES};
use stages::Stages;

use crate::bitcoin::BITCOIN;
use crate::hashes::{BLAKE256, GROESTL256, JH256, SKEIN256};

pub const CRYPTONIGHT: AlgorithmInfo = AlgorithmInfo {
    name: "cn/0",
    aliases: &["cryptonight", "cryptonight/0", "cn"],
    known_digest: "f6cb9c11f00543bab31ad730687d5df828118e8e5ed678ff73ae483c23785386",
    job_format: JobFormat::CryptoNoteBlob,
    mean_block_seconds: 120,
    header: HeaderLayout {
        typical_bytes: 76,
        min_bytes: 43,
        max_bytes: MAX_BLOB_BYTES,
        nonce_offset: 39,
    },
    uses_cpu_by_default: true,
    ..BITCOIN
};

/// The blob for which XMRig publishes each variant's digest.
const BLOB: &str = "0305a0dbd6bf05cf16e503f3a66f78007cbf34144332ecbfc22ed95c8700383b309ace1923a096\
                    4b00000008ba939a62724c0d7581fce5761e9d8a0e6a1c3f924fdd8493d1115649c05eb601";

/// Appends the final hash that CryptoNight's Keccak state selects.
pub fn add_final_hash(chain: Chain) -> Chain {
    chain.add_branch(0, &[BLAKE256, GROESTL256, JH256, SKEIN256]).with_cache_bound_scratch()
}

fn create_variant(
    variant: Stages<CryptoNightParameters>,
    parameters: CryptoNightParameters,
    info: AlgorithmInfo,
) -> Algorithm {
    Algorithm::new(add_final_hash(Chain::new(info).add_stage(variant, parameters)))
}

pub fn create_algorithms() -> Vec<Algorithm> {
    vec![
        create_variant(
            CRYPTONIGHT_0,
            CryptoNightParameters::new(21, 1 << 19),
            AlgorithmInfo { first_monero_version: Some(1), ..CRYPTONIGHT },
        ),
        create_variant(
            CRYPTONIGHT_1,
            CryptoNightParameters::new(21, 1 << 19),
            AlgorithmInfo {
                name: "cn/1",
                first_monero_version: Some(7),
                aliases: &["cryptonight/1", "cryptonight_v7", "cryptonight-monerov7", "monero7"],
                known_digest: "e1821dbf01cf35d9f5f0e33e294cc9227fc6f0a287b5fe3998de126712999e7e",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_2,
            CryptoNightParameters::new(21, 1 << 19),
            AlgorithmInfo {
                name: "cn/2",
                first_monero_version: Some(8),
                aliases: &["cryptonight/2", "cryptonight_v8", "cryptonight-monerov8", "cnv8"],
                known_digest: "4bc876f71489167b4e01f64f2bca1e0f3564755f398709e7e82c05c95b79eb56",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_R,
            CryptoNightParameters::new(21, 1 << 19).with_program_hash(adit_blake::compute_blake256),
            AlgorithmInfo {
                name: "cn/r",
                first_monero_version: Some(10),
                mean_block_seconds: 300,
                aliases: &["cryptonight/r", "cryptonight_r", "cnr"],
                known_digest: "d23eedf76c744105d3fd5b7be176052c0471bbac269ff52ab7af314425a617e8",
                context_input: Some(ContextInput::Height),
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_1,
            CryptoNightParameters::new(21, 1 << 18),
            AlgorithmInfo {
                name: "cn/fast",
                aliases: &["cryptonight/fast", "cn/msr", "cryptonight/msr", "cryptonight_masari"],
                known_header: Some(BLOB),
                known_digest: "3c7a61084c5eb865b498ab2f5a1ac52c49c177c2d0133442d65ed514335c82c5",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_2,
            CryptoNightParameters::new(21, 1 << 18),
            AlgorithmInfo {
                name: "cn/half",
                aliases: &["cryptonight/half", "cryptonight_v8_half", "cnv8_half"],
                known_header: Some(BLOB),
                known_digest: "5d4fbc356097ea6440b0888edeb635ddc84a0e397c868456895c3f29be7312a7",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_0,
            CryptoNightParameters::new(21, 1 << 20),
            AlgorithmInfo {
                name: "cn/xao",
                aliases: &["cryptonight/xao", "cryptonight_alloy"],
                known_header: Some(BLOB),
                known_digest: "9a29d0c4afdc639b6553b1c83735114c5d77162142975cb850c0a51f6407bd33",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_2,
            CryptoNightParameters::new(21, 3 << 17),
            AlgorithmInfo {
                name: "cn/zls",
                aliases: &["cryptonight/zls", "cryptonight_v8_zelerius"],
                known_header: Some(BLOB),
                known_digest: "516e33c6e446abbccdad18c04cd9a25e64102853b20a42dfdeaa8b599ecf40e2",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_2,
            CryptoNightParameters::new(21, 1 << 20),
            AlgorithmInfo {
                name: "cn/double",
                aliases: &["cryptonight/double", "cryptonight_v8_double", "cnv8_dbl"],
                known_header: Some(BLOB),
                known_digest: "aefbb3f0cc88046d119f6c54b96d90c9e884ea3b5983a60d50a42d7d3ebe4821",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_0,
            CryptoNightParameters::new(20, 1 << 18),
            AlgorithmInfo {
                name: "cn-lite/0",
                aliases: &[
                    "cn-lite",
                    "cn-light",
                    "cryptonight-lite",
                    "cryptonight-lite/0",
                    "cryptonight-light",
                    "cryptonight_lite",
                ],
                known_header: Some(BLOB),
                known_digest: "3695b4b53bb00358b0ad38dc160feb9e004eece09b83a72ef6ba9864d3510c88",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_1,
            CryptoNightParameters::new(20, 1 << 18),
            AlgorithmInfo {
                name: "cn-lite/1",
                aliases: &[
                    "cryptonight-lite/1",
                    "cryptonight_lite_v7",
                    "cryptonight-aeonv7",
                    "aeon7",
                ],
                known_digest: "f3887e3c44d015abf2e3a431991ba09eb2941e5671ef34a731b6abff59465dba",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_HEAVY,
            CryptoNightParameters::new(22, 1 << 18),
            AlgorithmInfo {
                name: "cn-heavy/0",
                aliases: &[
                    "cn-heavy",
                    "cryptonight-heavy",
                    "cryptonight-heavy/0",
                    "cryptonight_heavy",
                    "cn_heavy",
                ],
                known_digest: "f7f766e19374b44439ca207a39c9a65cef8fe980df811e8ceb5e7de83ded7b2f",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_2,
            CryptoNightParameters::new(18, 1 << 16).with_address_bits(17),
            AlgorithmInfo {
                name: "cn-pico",
                aliases: &[
                    "cn-pico/0",
                    "cn-pico/trtl",
                    "cryptonight-pico",
                    "cryptonight-turtle",
                    "cryptonight_turtle",
                    "turtlecoin",
                    "cnv8_trtl",
                ],
                known_digest: "645a537295c69620af9f203279efd972fbccef508b048e5877039d0f18a6e4ff",
                ..CRYPTONIGHT
            },
        ),
        create_variant(
            CRYPTONIGHT_2,
            CryptoNightParameters::new(18, 1 << 16),
            AlgorithmInfo {
                name: "cn-pico/tlo",
                aliases: &["cryptonight-pico/tlo", "cn/ultra", "cn-talleo"],
                known_header: Some(BLOB),
                known_digest: "9975f2c1b3b45434a49386213097f31bb4b9a6586a7e81f4429f6d5f65c38d1a",
                ..CRYPTONIGHT
            },
        ),
    ]
}

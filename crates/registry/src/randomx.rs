//! RandomX and its forks.

use adit_core::{Algorithm, AlgorithmInfo, ContextInput, HeaderLayout};
use adit_randomx::{ARQMA, MAX_BLOB_BYTES, MONERO, MONERO_V2, RandomxSolver, WOWNERO};

use crate::cryptonight::CRYPTONIGHT;

const RANDOMX: AlgorithmInfo = AlgorithmInfo {
    name: "rx/0",
    aliases: &["randomx", "rx", "randomx/0"],
    known_header: Some(
        "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f20212223242526\
         010000002b2c2d2e2f303132333435363738393a3b3c3d3e3f404142434445464748494a4b",
    ),
    known_digest: "729e96548ccab311cc4804f73a06860afc7955baeb5a16a04348c2bf389d8d18",
    header: HeaderLayout { max_bytes: MAX_BLOB_BYTES, ..CRYPTONIGHT.header },
    context_input: Some(ContextInput::SeedHash),
    ..CRYPTONIGHT
};

pub fn create_algorithms() -> Vec<Algorithm> {
    let create_variant = |parameters, info| Algorithm::new(RandomxSolver { info, parameters });
    vec![
        create_variant(&MONERO, AlgorithmInfo { first_monero_version: Some(12), ..RANDOMX }),
        create_variant(
            &MONERO_V2,
            AlgorithmInfo {
                name: "rx/2",
                first_monero_version: Some(17),
                aliases: &["randomx/v2", "rx/v2"],
                known_digest: "7ef239b337af3661b259e14e794937302274614a4e9aad12d588baa9f6863ea1",
                ..RANDOMX
            },
        ),
        create_variant(
            &WOWNERO,
            AlgorithmInfo {
                name: "rx/wow",
                mean_block_seconds: 300,
                aliases: &["randomwow", "randomx/wow"],
                known_digest: "6a5c402eafe429134989a9339017def356a88b91b7142efaba6342f005a95d8c",
                ..RANDOMX
            },
        ),
        create_variant(
            &ARQMA,
            AlgorithmInfo {
                name: "rx/arq",
                aliases: &["randomarq", "randomx/arq"],
                known_digest: "24f853c4ce0f515d2ac2c5a77454968d869d9f498d480a6ac8e6d94a35b8c0ff",
                ..RANDOMX
            },
        ),
    ]
}

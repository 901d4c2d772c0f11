//! Algorithms of one hash function.

use adit_core::{Algorithm, AlgorithmInfo, CoinbaseHash};

use crate::bitcoin::{BITCOIN, create_chain};
use crate::hashes::{KECCAK256, SHA256};

pub fn create_algorithms() -> Vec<Algorithm> {
    vec![
        create_chain(&[SHA256, SHA256], AlgorithmInfo { mean_block_seconds: 600, ..BITCOIN }),
        create_chain(
            &[KECCAK256],
            AlgorithmInfo {
                name: "keccak",
                aliases: &["maxcoin"],
                difficulty_factor: 256.0,
                coinbase_hash: CoinbaseHash::Sha256,
                intensity_shift: 15,
                known_digest: "f0fe5c66fa31e6089ce5553a1bee59a71251a9801e1cbcd133353ce8079e085f",
                ..BITCOIN
            },
        ),
    ]
}

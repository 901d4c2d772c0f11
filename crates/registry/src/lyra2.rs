//! Chains around Lyra2.

use adit_core::{Algorithm, AlgorithmInfo};
use adit_lyra2::{LYRA2_4X4, LYRA2_8X8};

use crate::bitcoin::{BITCOIN, create_chain};
use crate::hashes::{BLAKE256, BMW256, CUBEHASH256, GROESTL256, KECCAK256, SKEIN256};

pub fn create_algorithms() -> Vec<Algorithm> {
    vec![
        create_chain(
            &[BLAKE256, KECCAK256, LYRA2_8X8, SKEIN256, GROESTL256],
            AlgorithmInfo {
                name: "lyra2re",
                aliases: &["lyra2"],
                difficulty_factor: 128.0,
                known_digest: "dda1487831430df5d5fc1ee3a7bac672a13589dfdcf6a44efdc143a5c0202d10",
                ..BITCOIN
            },
        ),
        create_chain(
            &[BLAKE256, KECCAK256, CUBEHASH256, LYRA2_4X4, SKEIN256, CUBEHASH256, BMW256],
            AlgorithmInfo {
                name: "lyra2rev2",
                aliases: &["lyra2v2"],
                difficulty_factor: 256.0,
                known_digest: "2246faafca15a01a35c81a3f801fe8338942565bdb75a505517372aa0c7afdd0",
                ..BITCOIN
            },
        ),
    ]
}

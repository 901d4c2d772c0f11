//! Pluck.

use adit_core::{Algorithm, AlgorithmInfo};
use adit_pluck::PLUCK;

use crate::bitcoin::{BITCOIN, create_chain};

pub fn create_algorithms() -> Vec<Algorithm> {
    vec![create_chain(
        &[PLUCK],
        AlgorithmInfo {
            name: "pluck",
            difficulty_factor: 65536.0,
            known_digest: "dcf7ec329b028ac09321fc8214c9fa0df82577b6460188b1653c62e38db2675c",
            ..BITCOIN
        },
    )]
}

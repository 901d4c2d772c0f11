//! Quantus's Poseidon2 sponge.

use adit_core::{Algorithm, AlgorithmInfo, JobFormat};
use adit_quantus::{HEADER_LAYOUT, QuantusSolver};

use crate::bitcoin::BITCOIN;

pub fn create_algorithms() -> Vec<Algorithm> {
    vec![Algorithm::new(QuantusSolver::new(AlgorithmInfo {
        name: "quantus",
        aliases: &["qpow"],
        job_format: JobFormat::QuantusHeader,
        header: HEADER_LAYOUT,
        big_endian_digest: true,
        mean_block_seconds: 12,
        // What `qp-poseidon-core` computes for the displaced nonce of the default header.
        known_digest: "957935bcb2a88a2aaf8eb7660928c198f12096a2366075448453ac5311ab5e7d",
        ..BITCOIN
    }))]
}

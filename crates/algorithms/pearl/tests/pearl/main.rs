//! pearlhash against outside vectors, and its implementations against each other.

mod kernels;
mod mining;
mod parameters;
mod proofs;
mod vectors;

use adit_core::{Algorithm, AlgorithmError};

/// Parameters whose commitments take microseconds, and which do not depend on the defaults.
const SMALL: &str = "m=16 n=32 k=2048 rank=128 row_pattern=0-7 column_pattern=0-15";

/// Returns pearlhash with the `KEY=VALUE` pairs of [`SMALL`], then those of `parameters`.
fn create_algorithm(parameters: &str) -> Result<Algorithm, AlgorithmError> {
    let mut algorithm = registry::find_algorithm("pearlhash")?;
    let pairs = SMALL.split(' ').chain(parameters.split_whitespace());
    for (key, value) in pairs.map(|pair| pair.split_once('=').unwrap()) {
        algorithm = algorithm.with_parameter(key, value)?;
    }
    algorithm.solver().check_parameters().map(|()| algorithm)
}

/// Returns the work header of a fixed block header.
fn create_header(algorithm: Algorithm, extra_nonce: u32, nonce: u32) -> Vec<u8> {
    let header = algorithm.solver().expand_header(&[7; adit_pearl::BLOCK_HEADER_BYTES]).unwrap();
    [&header[..128], &nonce.to_le_bytes(), &extra_nonce.to_le_bytes()].concat()
}

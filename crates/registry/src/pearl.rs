//! Pearl's matrix product.

use adit_core::{Algorithm, AlgorithmInfo, JobFormat, ParameterSchema};
use adit_pearl::{HEADER_LAYOUT, Parameters, PearlSolver};

use crate::bitcoin::BITCOIN;

static SCHEMA: ParameterSchema<Parameters, PearlSolver> = ParameterSchema {
    keys: Parameters::KEYS,
    set_value: Parameters::with_value,
    create_solver: |info, parameters| PearlSolver { info, parameters },
};

pub fn create_algorithms() -> Vec<Algorithm> {
    // Its known answer is what Pearl's verifier computes from the first proof of the example
    // `print_proofs`. It depends on the default parameters and on the matrices' constants.
    let pearlhash = AlgorithmInfo {
        name: "pearlhash",
        aliases: &["pearl"],
        known_digest: "0f03f812d801895d4180626405c2bdbfb54097e74e611c0d9e53aa43983154cc",
        job_format: JobFormat::PearlHeader,
        header: HEADER_LAYOUT,
        mean_block_seconds: 194,
        ..BITCOIN
    };
    vec![SCHEMA.create_algorithm(pearlhash, Parameters::DEFAULT)]
}

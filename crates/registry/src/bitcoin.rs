//! What most algorithms have in common with Bitcoin's.

use adit_core::{Algorithm, AlgorithmInfo, CoinbaseHash, HeaderLayout, JobFormat};
use chain::Chain;
use stages::Stages;

/// The metadata of SHA-256d. Every other entry overrides at least the name and the known digest.
pub const BITCOIN: AlgorithmInfo = AlgorithmInfo {
    name: "sha256d",
    aliases: &[],
    job_format: JobFormat::BitcoinHeader,
    header: HeaderLayout::with_fixed_length(80, 76),
    context_input: None,
    big_endian_digest: false,
    uses_cpu_by_default: false,
    difficulty_factor: 1.0,
    coinbase_hash: CoinbaseHash::Sha256d,
    // Litecoin's and Dash's.
    mean_block_seconds: 150,
    first_monero_version: None,
    intensity_shift: 0,
    known_header: None,
    known_digest: "852c98044fb00507122ff63bda7b529566348fc204f72b00dff1afd7b40501e4",
};

/// Creates an algorithm that applies `primitives` in order.
pub fn create_chain(primitives: &[Stages], info: AlgorithmInfo) -> Algorithm {
    Algorithm::new(Chain::new(info).add_stages(primitives))
}

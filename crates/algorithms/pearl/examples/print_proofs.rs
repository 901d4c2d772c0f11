//! Prints proofs at the default parameters, for a check with another implementation.
//!
//! Each line has a block header and a base target in hex, and a proof in base64. The first is the
//! known answer, whose target any digest meets. The others are mined, 20 unless the argument says.

use std::error::Error;

use adit_core::{Level, Target};
use adit_pearl::BLOCK_HEADER_BYTES;
use base64::prelude::{BASE64_STANDARD, Engine};

const NONCES_PER_SHARE: u32 = 4096;

fn main() -> Result<(), Box<dyn Error>> {
    let proof_count = std::env::args().nth(1).map_or(Ok(20), |count| count.parse())?;
    let algorithm = registry::find_algorithm("pearlhash")?;
    let solver = algorithm.solver();
    let mut hasher = solver.create_cpu_hasher(Level::detect_best(), 0)?;
    let print_line = |header: &[u8], nonces_per_share: u32, proof: &[u8]| {
        let hash_count = u128::from(nonces_per_share) * u128::from(solver.get_hashes_per_nonce());
        let target = Target::from_expected_hashes(hash_count).expect("the count is positive");
        let block_header = hex::encode(&header[..BLOCK_HEADER_BYTES]);
        let (target, proof) = (hex::encode(target.to_be_bytes()), BASE64_STANDARD.encode(proof));
        println!("{block_header} {target} {proof}");
    };

    let header = algorithm.create_known_answer()?.header;
    print_line(&header, 1, &hasher.compute_solution(&header)?.proof);
    for _ in 0..proof_count {
        let header: Vec<u8> = header.iter().map(|_| fastrand::u8(..)).collect();
        let (mut nonces, threshold) = (Vec::new(), u32::MAX / NONCES_PER_SHARE - 1);
        while nonces.is_empty() {
            hasher.search_nonces(&header, fastrand::u32(..), 1024, threshold, &mut nonces)?;
        }
        let solution =
            hasher.compute_solution(&solver.info().header.replace_nonce(&header, nonces[0]))?;
        print_line(&header, NONCES_PER_SHARE, &solution.proof);
    }
    Ok(())
}

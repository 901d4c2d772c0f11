//! The nonce search, and the proofs of mined matrices.

use std::collections::HashSet;

use adit_core::{Context, top_word};
use adit_pearl::BLOCK_HEADER_BYTES;
use test_vectors::create_distinct_hashers;

use crate::{SMALL, create_algorithm, create_header};

/// Tiles that straddle panels, strided patterns, rows that straddle chunks, a k with a partial step,
/// and trees whose leaf counts are not powers of two.
const SHAPES: [&str; 7] = [
    SMALL,
    "m=18 n=12 k=2112 row_pattern=0-5 column_pattern=0-5",
    "m=32 n=256 k=2048 row_pattern=0,8 column_pattern=0-1,4-5,16-17,20-21,32-33,36-37,48-49,52-53",
    "m=2 n=80 k=4288 rank=256 row_pattern=0-1 column_pattern=0-39",
    "m=120 n=6 k=2176 row_pattern=0-39 column_pattern=0-1",
    "m=24 n=32 k=2112 matrix_seed=0123456789abcdef",
    "m=8 n=4112 k=2048",
];

#[test]
fn every_level_finds_the_nonces_whose_proofs_meet_the_threshold() {
    const NONCE_COUNT: u32 = 14;
    const THRESHOLD: u32 = 1 << 31;
    for shape in SHAPES {
        let algorithm = create_algorithm(shape).unwrap();
        let mut hashers = create_distinct_hashers(algorithm, &Context::default());
        for (extra_nonce, first_nonce) in [(0, 0), (1, 0), (u32::MAX, u32::MAX - NONCE_COUNT + 1)] {
            let mut expected = Vec::new();
            for nonce in (0..NONCE_COUNT).map(|index| first_nonce + index) {
                let header = create_header(algorithm, extra_nonce, nonce);
                let solution = hashers.last_mut().unwrap().1.compute_solution(&header).unwrap();
                let block_header = &header[..BLOCK_HEADER_BYTES];
                let (digest, _) =
                    algorithm.solver().verify_proof(block_header, &solution.proof).unwrap();
                assert_eq!(solution.digest, digest, "{shape}, nonce {nonce}");
                expected.extend((top_word(&digest) <= THRESHOLD).then_some(nonce));
            }
            let header = create_header(algorithm, extra_nonce, 0);
            for (description, hasher) in &mut hashers {
                let mut nonces = Vec::new();
                hasher
                    .search_nonces(&header, first_nonce, NONCE_COUNT, THRESHOLD, &mut nonces)
                    .unwrap();
                assert_eq!(nonces, expected, "{description}");
            }
        }
    }
}

#[test]
fn every_bit_of_both_nonces_changes_the_digest() {
    let algorithm = create_algorithm(SMALL).unwrap();
    let compute_digest = |counter: u64| {
        let header = create_header(algorithm, (counter >> 32) as u32, counter as u32);
        algorithm.hash_header(&header, &Context::default()).unwrap()
    };
    let digests: HashSet<_> = (0..64).map(|bit| 1 << bit).chain([0]).map(compute_digest).collect();
    assert_eq!(digests.len(), 65);
}

#[test]
fn proof_of_the_known_answer_verifies() {
    let algorithm = registry::find_algorithm("pearlhash").unwrap();
    let known = algorithm.create_known_answer().unwrap();
    for (description, mut hasher) in create_distinct_hashers(algorithm, &known.context) {
        let solution = hasher.compute_solution(&known.header).unwrap();
        let result =
            algorithm.solver().verify_proof(&known.header[..BLOCK_HEADER_BYTES], &solution.proof);
        assert_eq!(result, Ok((known.digest, algorithm.solver().get_hashes_per_nonce())));
        assert_eq!(solution.digest, known.digest, "{description}");
    }
}

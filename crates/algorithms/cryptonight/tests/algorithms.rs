//! The algorithms against external test vectors and real blocks, on every supported CPU level.

use adit_core::{Context, Level};
use registry::{find_algorithm, get_catalog};
use test_vectors::check_algorithm_vectors;

#[test]
fn digests_match_vectors() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/algorithms.jsonl"));
}

#[test]
fn digests_match_real_blocks() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/blocks.jsonl"));
}

#[test]
fn jit_program_matches_interpreter_after_height_changes() {
    let solver = find_algorithm("cn/r").unwrap().solver();
    let [mut compiled, mut interpreted] = [Level::detect_best(), Level::SCALAR]
        .map(|level| solver.create_cpu_hasher(level, 0).unwrap());
    for height in [0, 1, 2, 1, 1_806_261, u64::MAX] {
        compiled.set_context(&Context::at_height(height));
        interpreted.set_context(&Context::at_height(height));
        assert_eq!(
            compiled.compute_solution(&[7; 76]),
            interpreted.compute_solution(&[7; 76]),
            "{height}"
        );
    }
}

#[test]
fn blob_must_fit_one_block_and_contain_the_nonce() {
    let algorithm = find_algorithm("cn-pico").unwrap();
    let hash_zeros = |length| algorithm.hash_header(&vec![0; length], &Context::default());
    assert!(hash_zeros(43).is_ok() && hash_zeros(135).is_ok());
    for length in [0, 42, 136] {
        let error = hash_zeros(length).unwrap_err();
        assert_eq!(error.to_string(), format!("cn-pico hashes 43 to 135 bytes, not {length}"));
    }
}

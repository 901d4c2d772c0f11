//! The algorithms against external test vectors and real blocks, on every supported CPU level.

use registry::get_catalog;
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
fn progpow_variants_match_vectors() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/progpow_variants.jsonl"));
}

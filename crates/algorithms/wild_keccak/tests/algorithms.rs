//! The algorithms against external test vectors, on every level that this CPU supports.

use registry::get_catalog;
use test_vectors::check_algorithm_vectors;

#[test]
fn digests_match_vectors() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/algorithms.jsonl"));
}

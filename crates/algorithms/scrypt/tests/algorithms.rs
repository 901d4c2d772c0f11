//! The algorithms against external test vectors and real blocks, on every supported CPU level.

use adit_core::Level;
use registry::{find_algorithm, get_catalog};
use test_vectors::{check_algorithm_vectors, for_each_random_message};

#[test]
fn digests_match_vectors() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/algorithms.jsonl"));
}

#[test]
fn digests_match_real_blocks() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/blocks.jsonl"));
}

#[test]
fn digests_match_reference_crate_at_each_n_factor() {
    for_each_random_message(2, 80, &|header| {
        for n_factor in 1..=12 {
            let mut expected = [0; 32];
            scrypt::scrypt(
                header,
                header,
                &scrypt::Params::new(n_factor, 1, 1).unwrap(),
                &mut expected,
            )
            .unwrap();
            let algorithm = find_algorithm("scrypt")
                .unwrap()
                .with_parameter("n_factor", &n_factor.to_string())
                .unwrap();
            let mut hasher = algorithm.solver().create_cpu_hasher(Level::detect_best(), 0).unwrap();
            assert_eq!(hasher.compute_solution(header).unwrap().digest, expected, "{algorithm}");
        }
    });
}

//! RandomX and its forks against digests from XMRig and monerod.
//!
//! The rx/2 digests are from XMRig's fast mode. In version 6.26.0, its light mode computes
//! different ones.

use adit_core::{AlgorithmError, Context, Level, top_word};
use registry::{find_algorithm, get_catalog};
use test_vectors::check_algorithm_vectors;

#[test]
fn digests_match_vectors() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/algorithms.jsonl"));
}

#[test]
fn hash_requires_a_seed_and_a_valid_length() {
    let algorithm = find_algorithm("rx").unwrap();
    let hash_zeros = |length| algorithm.hash_header(&vec![0; length], &Context::default());
    assert_eq!(hash_zeros(76), Err(AlgorithmError::MissingSeed("rx/0")));
    for length in [42, 1025] {
        let error = hash_zeros(length).unwrap_err();
        assert_eq!(error.to_string(), format!("rx/0 hashes 43 to 1024 bytes, not {length}"));
    }
}

#[test]
fn hasher_of_an_incomplete_dataset_falls_back_to_light_mode() {
    let algorithm = find_algorithm("rx/arq").unwrap();
    let known = algorithm.create_known_answer().unwrap();
    let mut dataset =
        algorithm.solver().allocate_cpu_dataset(Level::detect_best()).unwrap().unwrap();
    dataset.build_for(&known.context, 1, &mut |_| false).unwrap();
    assert!(!dataset.is_built_for(&known.context));

    let mut hasher = dataset.create_hasher(2).unwrap();
    hasher.set_context(&known.context);
    let (nonce, threshold) =
        (algorithm.info().header.read_nonce(&known.header), top_word(&known.digest));
    for (threshold, is_solution) in [(threshold, true), (threshold - 1, false)] {
        let mut nonces = Vec::new();
        hasher.search_nonces(&known.header, nonce - 1, 2, threshold, &mut nonces).unwrap();
        assert_eq!(nonces.contains(&nonce), is_solution);
    }
}

//! Quantus against its vectors and `qp-poseidon-core`, on every CPU level.

use std::array::from_fn;
use std::collections::HashSet;

use adit_core::{Context, Solution};
use adit_quantus::HEADER_LAYOUT;
use adit_quantus::blocked_rounds::apply_blocked_rounds;
use adit_quantus::rounds::{apply_full_round, apply_partial_rounds};
use fastrand::Rng;
use lanes::goldilocks::GoldilocksBackend;
use lanes::{Scalar, ScalarWord};
use qp_poseidon_core::hash_squeeze_twice;
use test_vectors::{check_algorithm_vectors, create_distinct_hashers};

fn get_algorithm() -> adit_core::Algorithm {
    registry::find_algorithm("quantus").unwrap()
}

/// Returns `word_count` words, of which many are at the limits of 32 bits.
fn generate_header(rng: &mut Rng, word_count: usize) -> Vec<u8> {
    let generate_word = |_| [0, u32::MAX, rng.u32(..), rng.u32(..)][rng.usize(..4)].to_le_bytes();
    (0..word_count).flat_map(generate_word).collect()
}

/// Asserts that `solution` holds the reference's digest of its nonce, and returns that nonce.
fn assert_valid_solution<'a>(header: &[u8], solution: &'a Solution, description: &str) -> &'a [u8] {
    let (nonce, digest) = solution.proof.split_at(64);
    let expected = hash_squeeze_twice(&[&header[..32], nonce].concat());
    assert_eq!(digest, expected, "{description}");
    let upper_half = get_algorithm().info().convert_byte_order(solution.digest);
    assert_eq!(upper_half, expected[..32], "{description}");
    nonce
}

#[test]
fn digests_match_vectors() {
    check_algorithm_vectors(registry::get_catalog(), include_str!("vectors/algorithms.jsonl"));
}

#[test]
fn header_without_counter_is_hashed_as_it_is() {
    let (algorithm, mut rng) = (get_algorithm(), Rng::with_seed(0));
    for (description, mut hasher) in create_distinct_hashers(algorithm, &Context::default()) {
        for _ in 0..200 {
            let header = generate_header(&mut rng, 24);
            let solution = hasher.compute_solution(&header).unwrap();
            assert_eq!(assert_valid_solution(&header, &solution, &description), &header[32..]);
            let digest = algorithm.solver().expand_digest(&header, solution.digest).unwrap();
            assert_eq!(digest, hash_squeeze_twice(&header));
        }
    }
}

#[test]
fn counter_yields_valid_solution_with_the_same_nonce_prefix() {
    let (algorithm, mut rng) = (get_algorithm(), Rng::with_seed(1));
    let known_header = algorithm.create_known_answer().unwrap().header;
    for (description, mut hasher) in create_distinct_hashers(algorithm, &Context::default()) {
        for header in (0..200).map(|_| generate_header(&mut rng, 25)).chain([known_header.clone()])
        {
            let solution = hasher.compute_solution(&header).unwrap();
            assert_eq!(
                assert_valid_solution(&header, &solution, &description)[..32],
                header[32..64]
            );
        }
    }
}

#[test]
fn different_counters_yield_different_nonces() {
    let mut hasher = get_algorithm().create_reference_hasher().unwrap();
    let counters = (0..32).map(|bit| 1 << bit).chain([0, 0xffff, u32::MAX]);
    let compute_nonce = |counter| {
        let header = HEADER_LAYOUT.replace_nonce(&[0; 100], counter);
        hasher.compute_solution(&header).unwrap().proof[..64].to_vec()
    };
    assert_eq!(counters.map(compute_nonce).collect::<HashSet<_>>().len(), 35);
}

#[test]
fn header_of_another_length_is_refused() {
    for length in [0, 95, 97, 99, 101] {
        let error = get_algorithm().hash_header(&vec![0; length], &Context::default()).unwrap_err();
        assert!(error.to_string().contains("96 or 100"), "{error}");
    }
}

#[test]
fn blocked_rounds_equal_the_plain_rounds() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..20 {
        let [mut expected, mut actual] = [from_fn(|_| ScalarWord(rng.u64(..))); 2];
        apply_full_round(Scalar, 3, &mut expected);
        apply_partial_rounds(Scalar, &mut expected);
        apply_blocked_rounds(Scalar, &mut actual);
        let canonicalize = |word| Scalar.canonicalize(word);
        assert_eq!(actual.map(canonicalize), expected.map(canonicalize));
    }
}

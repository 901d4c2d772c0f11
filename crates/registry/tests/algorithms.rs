//! Checks of every algorithm, and the vectors of the chains that no family crate owns.

use adit_core::{Algorithm, JobFormat, Level, top_word};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use registry::{find_algorithm, get_catalog};
use test_vectors::{check_algorithm_vectors, create_distinct_hashers};

#[test]
fn digests_match_vectors() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/algorithms.jsonl"));
}

#[test]
fn digests_match_real_blocks() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/blocks.jsonl"));
}

#[test]
fn every_algorithm_reproduces_its_known_answer() {
    for algorithm in get_catalog().iter() {
        let known = algorithm.create_known_answer().unwrap();
        assert_eq!(
            algorithm.hash_header(&known.header, &known.context),
            Ok(known.digest),
            "{algorithm}"
        );
    }
}

/// Whether `algorithm` is a CryptoNight that takes seconds a hash under an emulator.
fn is_large_cryptonight(algorithm: Algorithm) -> bool {
    algorithm.info().job_format == JobFormat::CryptoNoteBlob
        && algorithm.solver().get_cpu_memory(Level::SCALAR).scratch_bytes > 512 << 10
}

/// Compares each level's nonce search with single scalar hashes, for the algorithms that
/// `is_selected` accepts. Half of all nonces meet the threshold, so an incorrect lane fails half of
/// the cases.
fn check_nonce_searches(is_selected: fn(Algorithm) -> bool) {
    let config = Config {
        cases: 2,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(
        bytes in prop::collection::vec(any::<u8>(), 200),
        first in prop_oneof![any::<u32>().prop_map(|nonce| nonce / 2), Just(u32::MAX - 600)],
        count in 257..600u32,
    )| {
        for algorithm in get_catalog().iter().filter(|&algorithm| is_selected(algorithm)) {
            let (layout, memory) =
                (algorithm.info().header, algorithm.solver().get_cpu_memory(Level::SCALAR));
            // RandomX has its own tests, which fill fewer caches.
            if memory.dataset.is_some() {
                continue;
            }
            let header = &bytes[..layout.typical_bytes];
            let count = match memory.scratch_bytes >> 10 {
                _ if algorithm.has_parameter("dataset") => 9,
                0..16 => count,
                16..256 => 17 + count % 8,
                _ => 3,
            };
            let algorithm = algorithm.with_parameter("dataset", "small").unwrap_or(algorithm);
            let context = algorithm.create_sample_context(32 * (1 + count as usize)).unwrap();
            let mut reference = algorithm.create_reference_hasher().unwrap();
            reference.set_context(&context);
            let is_solution = |&nonce: &u32| {
                let solution = reference.compute_solution(&layout.replace_nonce(header, nonce));
                top_word(&solution.unwrap().digest) <= 1 << 31
            };
            let expected: Vec<u32> = (first..first + count).filter(is_solution).collect();
            for (description, mut hasher) in create_distinct_hashers(algorithm, &context) {
                let mut nonces = Vec::new();
                hasher.search_nonces(header, first, count, 1 << 31, &mut nonces).unwrap();
                prop_assert_eq!(&nonces, &expected, "{}", description);
            }
        }
    });
}

#[test]
fn every_level_finds_the_same_nonces_as_single_hashes() {
    check_nonce_searches(|algorithm| !is_large_cryptonight(algorithm));
}

#[test]
fn large_cryptonight_variants_find_the_same_nonces_as_single_hashes() {
    check_nonce_searches(is_large_cryptonight);
}

#[test]
fn names_are_unique_and_match_in_any_case() {
    for algorithm in get_catalog().iter() {
        for name in algorithm.info().aliases.iter().chain([&algorithm.info().name]) {
            assert_eq!(find_algorithm(&name.to_uppercase()), Ok(algorithm));
        }
    }
    let error = find_algorithm("scypt").unwrap_err();
    assert_eq!(error.to_string(), r#"unknown algorithm "scypt"; did you mean "scrypt"?"#);
}

#[test]
fn each_name_is_either_mined_or_unsupported() {
    for name in registry::iter_coin_algorithms().chain(registry::iter_unsupported_names()) {
        let is_unsupported = registry::find_unsupported_name(name).is_some();
        let mined_name = find_algorithm(name).ok().map(|algorithm| algorithm.info().name);
        assert_eq!(mined_name, (!is_unsupported).then_some(name), "{name}");
    }
}

/// Tuning files store these labels as keys.
#[test]
fn label_shows_only_non_default_parameters() {
    for (name, key, value, expected) in [
        ("scrypt", "N_Factor", "11", "scrypt (N-factor 11)"),
        ("nscrypt", "n_factor", "11", "nscrypt"),
        ("kawpow", "dataset", "small", "kawpow (small data set)"),
        ("kawpow", "dataset", "full", "kawpow"),
    ] {
        let default = find_algorithm(name).unwrap();
        let algorithm = default.with_parameter(key, value).unwrap();
        assert_eq!(algorithm.to_string(), expected);
        assert_eq!(algorithm == default, expected == name);
        let repeated = default.with_parameter(key, value).unwrap();
        assert!(std::ptr::eq(algorithm.info(), repeated.info()), "{expected} is not interned");
    }
}

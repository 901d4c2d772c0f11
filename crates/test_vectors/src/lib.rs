//! Test helpers that check primitives and algorithms against vectors from outside Adit.

mod algorithms;
mod primitives;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub use self::algorithms::{check_algorithm_vectors, create_distinct_hashers};
pub use self::primitives::{
    HashFunction, check_against_reference, check_primitive_vectors, hash_message,
};

/// Calls `check` with `case_count` seeded random messages of `length` bytes.
pub fn for_each_random_message(case_count: u32, length: usize, check: &dyn Fn(&[u8])) {
    let config = Config {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let result =
        TestRunner::new(config).run(&prop::collection::vec(any::<u8>(), length), |message| {
            check(&message);
            Ok(())
        });
    result.unwrap();
}

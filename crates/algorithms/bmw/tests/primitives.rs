//! Each primitive against test vectors.

use adit_bmw::{Bmw256, Bmw512};
use test_vectors::{check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "bmw256", hash_message::<Bmw256, 200>);
    check_primitive_vectors(vectors, "bmw512", hash_message::<Bmw512, 200>);
}

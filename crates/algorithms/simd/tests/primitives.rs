//! Each primitive against test vectors.

use adit_simd::Simd512;
use test_vectors::{check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "simd512", hash_message::<Simd512, 200>);
}

//! Each primitive against test vectors and a reference crate.

use adit_cubehash::{CubeHash256, CubeHash512};
use test_vectors::{check_against_reference, check_primitive_vectors, hash_message};

fn hash_with_reference<const BITS: i32>(message: &[u8]) -> Vec<u8> {
    let mut hasher =
        cubehash::CubeHashBest::new(cubehash::CubeHashParams { revision: 2, hash_len_bits: BITS });
    hasher.update(message);
    hasher.finalize()
}

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "cubehash256", hash_message::<CubeHash256, 200>);
    check_primitive_vectors(vectors, "cubehash512", hash_message::<CubeHash512, 200>);
}

#[test]
fn digests_match_reference_crate() {
    check_against_reference(hash_message::<CubeHash256, 200>, hash_with_reference::<256>);
    check_against_reference(hash_message::<CubeHash512, 200>, hash_with_reference::<512>);
}

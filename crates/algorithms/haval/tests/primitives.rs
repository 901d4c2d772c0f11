//! Each primitive against test vectors.

use adit_haval::Haval256;
use test_vectors::{check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "haval256-5", hash_message::<Haval256, 200>);
}

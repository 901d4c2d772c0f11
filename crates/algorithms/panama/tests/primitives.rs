//! Each primitive against test vectors.

use adit_panama::Panama;
use test_vectors::{check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "panama", hash_message::<Panama, 200>);
}

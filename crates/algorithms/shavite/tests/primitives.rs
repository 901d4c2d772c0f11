//! Each primitive against test vectors.

use adit_shavite::{Shavite256, Shavite512};
use test_vectors::{check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "shavite256", hash_message::<Shavite256, 80>);
    check_primitive_vectors(vectors, "shavite512", hash_message::<Shavite512, 80>);
}

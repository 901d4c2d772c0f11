//! Each primitive against test vectors.

use adit_hamsi::{Hamsi256, Hamsi512};
use test_vectors::{check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "hamsi256", hash_message::<Hamsi256, 200>);
    check_primitive_vectors(vectors, "hamsi512", hash_message::<Hamsi512, 200>);
}

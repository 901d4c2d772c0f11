//! Each primitive against test vectors and a reference crate.

use adit_blake::{Blake256, Blake512};
use blake_hash::Digest;
use test_vectors::{check_against_reference, check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "blake256", hash_message::<Blake256, 200>);
    check_primitive_vectors(vectors, "blake512", hash_message::<Blake512, 200>);
}

#[test]
fn digests_match_reference_crate() {
    check_against_reference(hash_message::<Blake256, 200>, |message| {
        blake_hash::Blake256::digest(message).to_vec()
    });
    check_against_reference(hash_message::<Blake512, 200>, |message| {
        blake_hash::Blake512::digest(message).to_vec()
    });
}

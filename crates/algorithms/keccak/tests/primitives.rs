//! Each primitive against test vectors and a reference crate.

use adit_keccak::{Keccak256, Keccak512};
use sha3::Digest;
use test_vectors::{check_against_reference, check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "keccak256", hash_message::<Keccak256, 200>);
    check_primitive_vectors(vectors, "keccak512", hash_message::<Keccak512, 200>);
}

#[test]
fn digests_match_reference_crate() {
    check_against_reference(hash_message::<Keccak256, 200>, |message| {
        sha3::Keccak256::digest(message).to_vec()
    });
    check_against_reference(hash_message::<Keccak512, 200>, |message| {
        sha3::Keccak512::digest(message).to_vec()
    });
}

//! Each primitive against test vectors and a reference crate.

use adit_sha2::{Sha256, Sha512};
use sha2::Digest;
use test_vectors::{check_against_reference, check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "sha256", hash_message::<Sha256, 200>);
    check_primitive_vectors(vectors, "sha512", hash_message::<Sha512, 200>);
}

#[test]
fn digests_match_reference_crate() {
    check_against_reference(hash_message::<Sha256, 200>, |message| {
        sha2::Sha256::digest(message).to_vec()
    });
    check_against_reference(hash_message::<Sha512, 200>, |message| {
        sha2::Sha512::digest(message).to_vec()
    });
}

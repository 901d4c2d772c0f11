//! Each primitive against test vectors and a reference crate.

use adit_jh::{Jh256, Jh512};
use jh::Digest;
use test_vectors::{check_against_reference, check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "jh256", hash_message::<Jh256, 200>);
    check_primitive_vectors(vectors, "jh512", hash_message::<Jh512, 200>);
}

#[test]
fn digests_match_reference_crate() {
    check_against_reference(hash_message::<Jh256, 200>, |message| {
        jh::Jh256::digest(message).to_vec()
    });
    check_against_reference(hash_message::<Jh512, 200>, |message| {
        jh::Jh512::digest(message).to_vec()
    });
}

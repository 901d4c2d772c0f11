//! Each primitive against test vectors and a reference crate.

use adit_shabal::Shabal512;
use shabal::Digest;
use test_vectors::{check_against_reference, check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "shabal512", hash_message::<Shabal512, 200>);
}

#[test]
fn digests_match_reference_crate() {
    check_against_reference(hash_message::<Shabal512, 200>, |message| {
        shabal::Shabal512::digest(message).to_vec()
    });
}

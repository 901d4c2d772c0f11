//! Each primitive against test vectors and a reference crate.

use adit_skein::{Skein256, Skein512};
use skein::Digest;
use test_vectors::{check_against_reference, check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "skein512", hash_message::<Skein512, 200>);
    check_primitive_vectors(vectors, "skein512-256", hash_message::<Skein256, 200>);
}

#[test]
fn digests_match_reference_crate() {
    check_against_reference(hash_message::<Skein512, 200>, |message| {
        skein::Skein512_512::digest(message).to_vec()
    });
    check_against_reference(hash_message::<Skein256, 200>, |message| {
        skein::Skein512_256::digest(message).to_vec()
    });
}

//! Each primitive against test vectors and a reference crate.

use adit_groestl::{Groestl256, Groestl512};
use groestl::Digest;
use test_vectors::{check_against_reference, check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "groestl256", hash_message::<Groestl256, 200>);
    check_primitive_vectors(vectors, "groestl512", hash_message::<Groestl512, 200>);
}

#[test]
fn digests_match_reference_crate() {
    check_against_reference(hash_message::<Groestl256, 200>, |message| {
        groestl::Groestl256::digest(message).to_vec()
    });
    check_against_reference(hash_message::<Groestl512, 200>, |message| {
        groestl::Groestl512::digest(message).to_vec()
    });
}

//! Each primitive against test vectors and a reference crate.

use adit_whirlpool::{Whirlpool, WhirlpoolT};
use test_vectors::{check_against_reference, check_primitive_vectors, hash_message};
use whirlpool::Digest;

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "whirlpool", hash_message::<Whirlpool, 200>);
    check_primitive_vectors(vectors, "whirlpool-t", hash_message::<WhirlpoolT, 200>);
}

#[test]
fn digests_match_reference_crate() {
    check_against_reference(hash_message::<Whirlpool, 200>, |message| {
        whirlpool::Whirlpool::digest(message).to_vec()
    });
}

//! Each primitive against test vectors.

use adit_fugue::{Fugue256, Fugue512};
use test_vectors::{check_primitive_vectors, hash_message};

#[test]
fn digests_match_vectors() {
    let vectors = include_str!("primitives.jsonl");
    check_primitive_vectors(vectors, "fugue256", hash_message::<Fugue256, 200>);
    check_primitive_vectors(vectors, "fugue512", hash_message::<Fugue512, 200>);
}

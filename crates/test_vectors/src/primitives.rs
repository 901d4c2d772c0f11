//! Checks of one primitive as scalar code.
//!
//! Messages have 200 bytes where the word size allows: more than one block of any primitive, which
//! few chains reach. The algorithms' vectors cover the lengths that chains use, on every backend.

use lanes::{BatchWord, Row, Scalar};
use stages::{Hash, MAX_WORDS};

use crate::for_each_random_message;

/// Returns the digest of a message.
pub type HashFunction = fn(&[u8]) -> Vec<u8>;

/// Hashes a message of `BYTES` bytes with primitive `P`.
pub fn hash_message<P: Hash<Scalar, Word: BatchWord<Scalar>>, const BYTES: usize>(
    message: &[u8],
) -> Vec<u8> {
    let words: Vec<u32> =
        message.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    let message: Vec<_> =
        words.chunks(P::Word::ROWS).map(|words| BatchWord::broadcast(Scalar, words)).collect();
    let mut rows = vec![Row::default(); MAX_WORDS];
    let digest = P::hash::<BYTES>(Scalar, &message);
    for (word, rows) in digest.as_ref().iter().zip(rows.chunks_mut(P::Word::ROWS)) {
        word.write(rows, 0);
    }
    rows.iter().flat_map(|row| row.0[0].to_le_bytes()).take(P::DIGEST_BYTES).collect()
}

#[derive(serde::Deserialize)]
struct Vector {
    primitive: String,
    input: String,
    digest: String,
}

/// Checks `hash` against each JSON line of `vectors` whose primitive is `name`. There must be one.
pub fn check_primitive_vectors(vectors: &str, name: &str, hash: HashFunction) {
    let mut vectors: Vec<Vector> =
        vectors.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    vectors.retain(|vector| vector.primitive == name);
    assert!(!vectors.is_empty(), "no vector for {name}");
    for Vector { input, digest, .. } in vectors {
        assert_eq!(hex::encode(hash(&hex::decode(input).unwrap())), digest, "{name}");
    }
}

/// Checks that `hash` equals `reference` on random 200-byte messages.
pub fn check_against_reference(hash: HashFunction, reference: HashFunction) {
    for_each_random_message(32, 200, &|message| assert_eq!(hash(message), reference(message)));
}

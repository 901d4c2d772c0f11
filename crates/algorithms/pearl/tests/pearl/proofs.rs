//! The verification of malformed proofs.

use adit_pearl::{BLOCK_HEADER_BYTES, BlockHeader, verify_proof};

use crate::{create_algorithm, create_header};

/// The offset of A's first chunk: after four dimensions and two lengths.
const FIRST_CHUNK_OFFSET: usize = 48;
const CHUNK_RECORD_BYTES: usize = 8 + 1024;

/// Returns the proof of the first tile of `m` × 8, which opens eight chunks of A and sixteen of B.
fn create_proof(m: u32) -> (BlockHeader, Vec<u8>) {
    let parameters = format!("m={m} n=8 k=2048 row_pattern=0-3 column_pattern=0-7");
    let algorithm = create_algorithm(&parameters).unwrap();
    let header = create_header(algorithm, 0, 0);
    let solution = algorithm.create_reference_hasher().unwrap().compute_solution(&header).unwrap();
    (header[..BLOCK_HEADER_BYTES].try_into().unwrap(), solution.proof)
}

#[test]
fn a_change_to_any_field_is_rejected() {
    let (block_header, proof) = create_proof(12);
    verify_proof(&block_header, &proof).unwrap();
    assert!(verify_proof(&[0; BLOCK_HEADER_BYTES], &proof).unwrap_err().contains("root"));
    // The interior of a run of equal bytes is chunk data, of which a sample suffices.
    let is_tested = |&offset: &usize| {
        let window = &proof[offset.saturating_sub(8)..proof.len().min(offset + 9)];
        offset % 509 == 0 || window.iter().any(|&byte| byte != proof[offset])
    };
    for offset in (0..proof.len()).filter(is_tested) {
        for mask in [0x01, 0x80] {
            let mut changed = proof.clone();
            changed[offset] ^= mask;
            assert!(verify_proof(&block_header, &changed).is_err(), "byte {offset} ^ {mask:#x}");
        }
    }
}

#[test]
fn truncated_extended_and_oversized_proofs_are_rejected() {
    let (block_header, mut proof) = create_proof(12);
    for length in (0..proof.len()).rev().step_by(13).chain(0..64) {
        assert!(verify_proof(&block_header, &proof[..length]).is_err(), "{length} bytes");
    }
    proof.push(0);
    assert!(verify_proof(&block_header, &proof).unwrap_err().contains("not the proof"));
    proof.resize(5 << 20, 0);
    assert!(verify_proof(&block_header, &proof).unwrap_err().contains("the limit is"));
}

#[test]
fn a_committed_entry_must_be_from_minus_64_to_64() {
    // The tile is all of A, so A's root is the keyed hash of the opened chunks.
    let (block_header, mut proof) = create_proof(4);
    let algorithm = create_algorithm("m=4 n=8 k=2048 row_pattern=0-3 column_pattern=0-7").unwrap();
    let job_key = blake3::hash(&create_header(algorithm, 0, 0)[..128]);
    // After the chunks come the length of the leaf list, eight leaves and the leaf count.
    let root_offset = FIRST_CHUNK_OFFSET - 8 + 8 * CHUNK_RECORD_BYTES + 10 * 8;
    for (entry, is_valid) in [(64, true), (-64, true), (65, false), (-65, false), (i8::MIN, false)]
    {
        proof[FIRST_CHUNK_OFFSET + 100] = entry.cast_unsigned();
        let records = proof[FIRST_CHUNK_OFFSET..].chunks(CHUNK_RECORD_BYTES).take(8);
        let matrix: Vec<u8> = records.flat_map(|record| &record[..1024]).copied().collect();
        let root = blake3::keyed_hash(job_key.as_bytes(), &matrix);
        proof[root_offset..][..32].copy_from_slice(root.as_bytes());
        let expected =
            (!is_valid).then(|| format!("matrix A: entry {entry} is not from -64 to 64"));
        assert_eq!(verify_proof(&block_header, &proof).err(), expected);
    }
}

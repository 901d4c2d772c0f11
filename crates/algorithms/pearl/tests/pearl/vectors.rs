//! Vectors from Pearl's reference implementation.

use adit_core::{Context, Solution};
use adit_pearl::{JobCommitment, Parameters, WorkHeader};
use serde_json::Value;
use sha2::{Digest, Sha256};
use test_vectors::create_distinct_hashers;

use crate::create_algorithm;

#[test]
fn every_level_reproduces_the_vectors() {
    let lines: Vec<_> = include_str!("../vectors/algorithms.jsonl").lines().collect();
    assert_eq!(lines.len(), 5);
    for line in lines {
        let vector: Value = serde_json::from_str(line).unwrap();
        let (mut parameters, mut arguments) = (Parameters::DEFAULT, String::new());
        for (key, value) in vector["params"].as_object().unwrap() {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            parameters = parameters.with_value(key, &value).unwrap();
            arguments += &format!("{key}={value} ");
        }
        let algorithm = create_algorithm(&arguments).unwrap();
        let assert_field = |field: &str, actual: &[u8]| {
            assert_eq!(hex::encode(actual), vector[field], "{field} of {algorithm}");
        };

        let input = hex::decode(vector["input"].as_str().unwrap()).unwrap();
        let header = algorithm.solver().expand_header(&input).unwrap();
        let WorkHeader { block_header, nonce, extra_nonce } =
            WorkHeader::parse_bytes(algorithm.info(), &header).unwrap();
        assert_eq!(algorithm.solver().expand_header(&block_header).unwrap(), header);
        let job = JobCommitment::get_or_build(&parameters, &block_header);
        let attempt = job.create_attempt(extra_nonce, nonce);
        assert_field("job_key", &job.job_key);
        assert_field("a_noise_seed", &attempt.a_seed);
        assert_field("b_noise_seed", &attempt.b_seed);
        assert_field(
            "transcript",
            attempt.compute_transcript().0.map(u32::to_le_bytes).as_flattened(),
        );

        for (description, mut hasher) in create_distinct_hashers(algorithm, &Context::default()) {
            let Solution { digest, proof } = hasher.compute_solution(&header).unwrap();
            assert_eq!(hex::encode(digest), vector["digest"], "{description}");
            assert_eq!(proof.len(), vector["proof_length"], "{description}");
            assert_field("proof_sha256", &Sha256::digest(&proof));
            let expected = (digest, algorithm.solver().get_hashes_per_nonce());
            assert_eq!(algorithm.solver().verify_proof(&block_header, &proof), Ok(expected));
        }
    }
}

//! The algorithms against external test vectors and real blocks, on every supported CPU level.

use registry::{find_algorithm, get_catalog};
use test_vectors::check_algorithm_vectors;

#[test]
fn digests_match_vectors() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/algorithms.jsonl"));
}

#[test]
fn digests_match_real_blocks() {
    check_algorithm_vectors(get_catalog(), include_str!("vectors/blocks.jsonl"));
}

#[test]
fn yespower_parameters_are_validated_and_applied() {
    let algorithm = find_algorithm("yespower").unwrap();
    for (key, value) in
        [("n", "512"), ("n", "3000"), ("n", "1048576"), ("r", "7"), ("r", "33"), ("r", "")]
    {
        assert!(algorithm.with_parameter(key, value).is_err(), "{key}={value}");
    }
    let changed = algorithm.with_parameter("n", "1024").unwrap().with_parameter("r", "9").unwrap();
    assert_eq!(changed.to_string(), r#"yespower (N 1024, r 9, "")"#);
    // From Openwall's reference code, for the header 0, 1, 2, ….
    assert_eq!(
        hex::encode(changed.create_known_answer().unwrap().digest),
        "2da627b75625a9666957a8bf8c72bb8b6711534098c221753bfca26a8b53a41f"
    );
}

#[test]
fn yescrypt_parameters_are_validated_and_applied() {
    let algorithm = find_algorithm("yescrypt").unwrap();
    for (key, value) in [("n", "512"), ("r", "9"), ("r", "40"), ("pers", "abc")] {
        assert!(algorithm.with_parameter(key, value).is_err(), "{key}={value}");
    }
    let long = "a string that is longer than one block of SHA-256, which has 64 bytes";
    // From Openwall's reference code, for the header 0, 1, 2, ….
    for (values, expected) in [
        (["1024", "24", long], "558918d2ba3a28d8bbf300ac71441f5cc34b677ccef313e266fe37d1d1309036"),
        (["2048", "8", "four"], "701ddd8ada73451676d6cc8e6e0783f1cc8a717244a1ad97fabf0d623ebc0ac6"),
        (["8192", "16", ""], "2c588de94a3a44d33dca502611a70f3a93723b7b9c2babc083c76a58ad2450c6"),
    ] {
        let changed = (["n", "r", "pers"].into_iter().zip(values))
            .try_fold(algorithm, |algorithm, (key, value)| algorithm.with_parameter(key, value));
        assert_eq!(hex::encode(changed.unwrap().create_known_answer().unwrap().digest), expected);
    }
}

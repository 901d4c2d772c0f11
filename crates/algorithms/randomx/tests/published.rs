//! RandomX's published test vectors, on every backend that this CPU supports.

use adit_randomx::{Backend, Cache, DatasetView, Hasher, MONERO, MONERO_V2, compute_commitment};

const LONG_TEXT: &[u8] = b"sed do eiusmod tempor incididunt ut labore et dolore magna aliqua";

/// Checks each input against its hashes in RandomX v1 and v2.
fn check_vectors(key: &[u8], vectors: &[(&[u8], [&str; 2])]) {
    let cache = Cache::get_or_create(&MONERO, key).unwrap();
    for (version, parameters) in [&MONERO, &MONERO_V2].into_iter().enumerate() {
        let expected: Vec<_> = vectors.iter().map(|(_, hashes)| hashes[version]).collect();
        for (backend, lane_count) in
            Backend::detect_available().into_iter().zip([1, 2].into_iter().cycle())
        {
            let mut hashes = Vec::new();
            let inputs = vectors.iter().map(|(input, _)| input);
            let mut hasher = Hasher::new(parameters, backend, lane_count).unwrap();
            let record_hash = |_, hash| hashes.push(hex::encode(hash));
            hasher.hash_each(DatasetView::from_cache(&cache), inputs, record_hash).unwrap();
            assert_eq!(hashes, expected, "{backend:?}");
        }
    }
}

#[test]
fn hashes_match_for_the_first_key() {
    check_vectors(
        b"test key 000",
        &[
            (
                b"This is a test",
                [
                    "639183aae1bf4c9a35884cb46b09cad9175f04efd7684e7262a0ac1c2f0b4e3f",
                    "22ec6b861b3eb23686b2efbad69513c967ecfce80983df66c9c5b4fbfb4cdb6f",
                ],
            ),
            (
                b"Lorem ipsum dolor sit amet",
                [
                    "300a0adb47603dedb42228ccb2b211104f4da45af709cd7547cd049e9489c969",
                    "9e2c772c12fd48f93c14c97fdc89d556264d9100597023f44d9163e279012ecf",
                ],
            ),
            (
                LONG_TEXT,
                [
                    "c36d4ed4191e617309867ed66a443be4075014e2b061bcdaf9ce7b721d2b77a8",
                    "4d6b063a1a603751d525f18a171336a4002f2f06df6c17e4b25fe17e17796e42",
                ],
            ),
        ],
    );
}

#[test]
fn hashes_match_for_the_second_key() {
    let blob = "0b0b98bea7e805e0010a2126d287a2a0cc833d312cb786385a7c2f9de69d25537f584a9bc9977b\
                00000000666fd8753bf61a8631f12984e3fd44f4014eca629276817b56f32e9b68bd82f416";
    check_vectors(
        b"test key 001",
        &[
            (
                LONG_TEXT,
                [
                    "e9ff4503201c0c2cca26d285c93ae883f9b1d30c9eb240b820756f2d5a7905fc",
                    "97024134686ce27d362ea8d86d8ef16483ac272abdabd46ef13359400777fe5e",
                ],
            ),
            (
                &hex::decode(blob).unwrap(),
                [
                    "c56414121acda1713c2f2a819d8ae38aed7c80c35c2a769298d34f03833cd5f1",
                    "c8e92c5f7c1946fecf06bc382b92e3111da38ee3e6a5ad90704e1a9d8aaf6e76",
                ],
            ),
        ],
    );
}

#[test]
fn commitment_matches_the_published_value() {
    let hash = hex::decode("22ec6b861b3eb23686b2efbad69513c967ecfce80983df66c9c5b4fbfb4cdb6f");
    assert_eq!(
        hex::encode(compute_commitment(b"This is a test", &hash.unwrap().try_into().unwrap())),
        "133be717399046b03ae82ce8ddd9d1ee4d3ea7fca03a50dec09b6848cbb98e18"
    );
}

//! The mapping from heights and seed hashes to DAGs.

use adit_core::{Algorithm, AlgorithmError, Epoch};

fn get_algorithms() -> [Algorithm; 3] {
    ["ethash", "etchash", "kawpow"].map(|name| registry::find_algorithm(name).unwrap())
}

fn find_epoch(algorithm: Algorithm, height: u64) -> Epoch {
    algorithm.create_context(height).unwrap().epoch.unwrap()
}

fn find_next_epoch(epoch: Epoch) -> Option<Epoch> {
    epoch.generator.find_next_epoch(&epoch)
}

#[test]
fn sizes_match_the_ethash_specification() {
    let [ethash, ..] = get_algorithms();
    let epochs = [29_999, 30_000].map(|height| find_epoch(ethash, height));
    let sizes = epochs.map(|epoch| (epoch.cache_bytes, epoch.dataset_bytes));
    assert_eq!(sizes, [(16_776_896, 1_073_739_904), (16_907_456, 1_082_130_304)]);
}

#[test]
fn seed_hash_round_trips_to_its_epoch() {
    for algorithm in get_algorithms() {
        for height in [0, 7499, 7500, 11_699_999, 11_700_000, 11_759_999, 14_000_000] {
            let seed = algorithm.compute_epoch_seed(height).unwrap();
            let epoch = algorithm.create_epoch_context(&seed).unwrap().epoch;
            assert_eq!(epoch, Some(find_epoch(algorithm, height)), "{algorithm} at {height}");
        }
    }
    let [.., kawpow] = get_algorithms();
    let second_seed = "290decd9548b62a8d60345a988386fc84ba6bc95484008f6362f93160ef3e563";
    assert_eq!(hex::encode(kawpow.compute_epoch_seed(7500).unwrap()), second_seed);
}

#[test]
fn etchash_halves_its_epoch_number_and_skips_every_other_seed() {
    let [ethash, etchash, _] = get_algorithms();
    let before = find_epoch(etchash, 11_699_999);
    let after = find_next_epoch(before).unwrap();
    assert_eq!(
        [before, after, find_next_epoch(after).unwrap()].map(|epoch| epoch.number),
        [389, 195, 196]
    );
    assert_eq!(Ok(after.generator.compute_seed(&after)), ethash.compute_epoch_seed(11_700_000));
    let skipped_seed = ethash.compute_epoch_seed(11_730_000).unwrap();
    assert!(etchash.create_epoch_context(&skipped_seed).is_err());
}

#[test]
fn epochs_differ_by_blockchain_and_by_dag_size() {
    let [ethash, _, kawpow] = get_algorithms();
    let small = ethash.with_parameter("dataset", "small").unwrap();
    assert_ne!(find_epoch(ethash, 0), find_epoch(kawpow, 0));
    assert_ne!(find_epoch(ethash, 0), find_epoch(small, 0));
    assert_eq!(find_next_epoch(find_epoch(small, 0)), Some(find_epoch(small, 30_000)));
}

#[test]
fn excessive_heights_and_unknown_seeds_are_rejected() {
    for algorithm in get_algorithms() {
        assert!(matches!(
            algorithm.create_context(u64::MAX),
            Err(AlgorithmError::HeightOutOfRange { .. })
        ));
        assert!(matches!(
            algorithm.create_epoch_context(&[7; 32]),
            Err(AlgorithmError::UnknownSeed { .. })
        ));
    }
    let [.., kawpow] = get_algorithms();
    let last = find_epoch(kawpow, 1921 * 7500 - 1);
    assert_eq!((last.number, find_next_epoch(last)), (1920, None));
}

#[test]
fn firo_returns_to_epoch_650_permanently() {
    let firopow = registry::find_algorithm("firopow").unwrap();
    let [original, before, fixed, later] =
        [650 * 1300, 1_205_099, 1_205_100, 3_000_000].map(|height| find_epoch(firopow, height));
    assert_eq!([before.number, fixed.number], [926, 650]);
    assert_eq!([find_next_epoch(before), Some(later)], [Some(fixed); 2]);
    assert_eq!(find_next_epoch(fixed), None);
    let get_contents = |epoch: Epoch| {
        (epoch.generator.compute_seed(&epoch), epoch.cache_bytes, epoch.dataset_bytes)
    };
    assert_eq!(get_contents(fixed), get_contents(original));
}

#[test]
fn meowcoin_scales_its_sizes_but_not_its_seed_from_epoch_110() {
    let [meowpow, kawpow] =
        ["meowpow", "kawpow"].map(|name| registry::find_algorithm(name).unwrap());
    let get_sizes = |algorithm, number: u64| {
        let epoch = find_epoch(algorithm, number * 7500);
        (epoch.cache_bytes, epoch.dataset_bytes)
    };
    assert_eq!(get_sizes(meowpow, 109), get_sizes(kawpow, 109));
    assert_eq!(get_sizes(meowpow, 110), get_sizes(kawpow, 440));
    assert_eq!(meowpow.compute_epoch_seed(825_000), kawpow.compute_epoch_seed(825_000));
}

/// The kernels are generated for these limits.
#[test]
fn every_algorithm_refuses_heights_before_its_sizes_exceed_the_limits() {
    let algorithms = registry::get_catalog().iter();
    for algorithm in algorithms.filter(|algorithm| algorithm.has_generated_dataset()) {
        let small = algorithm.with_parameter("dataset", "small").unwrap();
        let (mut supported, mut refused) = (0, u64::MAX);
        while supported + 1 < refused {
            let height = supported.midpoint(refused);
            match small.create_context(height) {
                Ok(_) => supported = height,
                Err(_) => refused = height,
            }
        }
        let last = find_epoch(algorithm, supported);
        assert!(last.dataset_bytes <= 16 << 30 && last.cache_bytes <= 256 << 20, "{algorithm}");
        let sample_height = algorithm.create_sample_context(0).unwrap().height;
        assert!(refused < 20 * sample_height, "{algorithm}");
    }
}

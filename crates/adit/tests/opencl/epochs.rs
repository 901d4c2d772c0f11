//! DAGs that are generated on the device, at the reduced test size (`dataset=small`).

use super::context_changes::read_log;
use super::mock_feed::{mine_and_verify, prepare_miner};
use super::*;

const RANGE: NonceRange = (u32::MAX - 40, 37, 1 << 31);

fn find_with_small_dag(name: &str) -> Algorithm {
    registry::find_algorithm(name).unwrap().with_parameter("dataset", "small").unwrap()
}

#[test]
fn epoch_and_period_changes_work_with_a_dag_in_several_buffers() {
    let Some(mut device) =
        find_first_device("epoch_and_period_changes_work_with_a_dag_in_several_buffers")
    else {
        return;
    };
    read_log();
    // The DAG spans three buffers and part of a fourth, so that even its head (the ProgPoW cache)
    // is split.
    device.info.limits.max_buffer_bytes = 10 << 10;
    let cache_directory = tempfile::tempdir().unwrap();
    device.settings.cache_directory = Some(cache_directory.path().into());
    // Firo skips a height into another epoch, and reorganises.
    let firo_heights = [1_205_099, 1_205_101, 1_205_099, 1_205_101];
    for (name, heights) in [("firopow", firo_heights), ("etchash", [0, 1, 11_700_000, 0])] {
        let algorithm = find_with_small_dag(name);
        let mut miner = prepare_miner(&device, algorithm);
        let cached_file_count = fs::read_dir(cache_directory.path()).unwrap().count();
        let work_items = heights.map(|height| (RANGE, algorithm.create_context(height).unwrap()));
        assert_eq!(mine_and_verify(&mut *miner, algorithm, work_items, |_| false), [RANGE.1; 4]);
        assert_eq!(fs::read_dir(cache_directory.path()).unwrap().count(), cached_file_count);
    }
    // No work has the heights 1,205,100 and 1,205,102, so only a background build reaches them.
    for height in 1_205_099..=1_205_102 {
        assert_eq!(
            read_log().matches(&format!("ready for height {height}\n")).count(),
            1,
            "{height}"
        );
    }
}

#[test]
fn device_idles_during_an_epoch_whose_dag_does_not_fit() {
    let Some(mut device) = find_first_device("device_idles_during_an_epoch_whose_dag_does_not_fit")
    else {
        return;
    };
    read_log();
    device.info.limits.memory_bytes = 1 << 30;
    device.settings.worker.queue_count = Some(2);
    let (algorithm, full_size_algorithm) =
        (find_with_small_dag("ethash"), registry::find_algorithm("ethash").unwrap());
    let contexts = [algorithm, full_size_algorithm, full_size_algorithm, algorithm]
        .map(|algorithm| algorithm.create_context(0).unwrap());
    let work_items = contexts.map(|context| ((0, 5, 3 << 30), context));
    assert_eq!(
        mine_and_verify(&mut *prepare_miner(&device, algorithm), algorithm, work_items, |_| false),
        [5, 0, 0, 5]
    );
    assert_eq!(read_log().matches("takes 1024 MiB, which exceeds").count(), 1);
}

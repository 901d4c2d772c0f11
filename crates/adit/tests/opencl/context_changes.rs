//! Mining while work becomes stale, and while the block height or the scratchpad changes.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use adit_core::{ENTRY_BYTES, Work};
use devices::DeviceError;
use devices::opencl::Settings;
use tempfile::NamedTempFile;

use super::mock_feed::{mine_and_verify, prepare_miner};
use super::*;

/// Returns the first algorithm that requires `input`.
fn find_algorithm_requiring(input: ContextInput) -> Algorithm {
    registry::get_catalog()
        .iter()
        .find(|algorithm| algorithm.info().context_input == Some(input))
        .unwrap()
}

/// Returns the log of all tests. The first call starts the capture.
pub fn read_log() -> String {
    static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| {
        let file = NamedTempFile::new().unwrap();
        let writer = std::sync::Mutex::new(file.reopen().unwrap());
        tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(writer).init();
        file
    });
    String::from_utf8_lossy(&fs::read(FILE.path()).unwrap()).into_owned()
}

#[test]
fn stale_launch_is_cancelled_between_passes() {
    let Some(device) = find_first_device("stale_launch_is_cancelled_between_passes") else {
        return;
    };
    let algorithm = registry::find_algorithm("cn-pico").unwrap();
    let listing = opencl::create_generic_listing(
        algorithm,
        algorithm.create_test_context().unwrap().height,
        &Settings::default(),
    )
    .unwrap();
    assert!(listing.program.kernels.iter().any(|kernel| kernel.passes > 4));

    // Work 0 becomes stale after three passes; works 3 and 4 are stale from the start.
    let stale_check_count = AtomicU32::new(0);
    let is_stale = |work: &Work| match work.id {
        0 => stale_check_count.fetch_add(1, Ordering::Relaxed) >= 3,
        id => id > 2,
    };
    let work_items = vec![((7, 4, 3 << 30), Context::default()); 5];
    assert_eq!(
        mine_and_verify(&mut *prepare_miner(&device, algorithm), algorithm, work_items, is_stale),
        [0, 4, 4, 0, 0]
    );
    assert_eq!(stale_check_count.into_inner(), 4);
}

#[test]
fn per_height_programs_are_prebuilt_and_not_cached() {
    let Some(mut device) = find_first_device("per_height_programs_are_prebuilt_and_not_cached")
    else {
        return;
    };
    read_log();
    let cache_directory = tempfile::tempdir().unwrap();
    device.settings.cache_directory = Some(cache_directory.path().into());
    let count_cached_files = || fs::read_dir(cache_directory.path()).unwrap().count();
    let algorithm = find_algorithm_requiring(ContextInput::Height);
    let mut miner = prepare_miner(&device, algorithm);
    let initial_count = count_cached_files();

    let first_height = algorithm.create_known_answer().unwrap().context.height;
    let heights = [first_height, first_height + 1, first_height, first_height + 1];
    let work_items = heights.map(|height| ((9, 5, 1 << 31), Context::at_height(height)));
    assert_eq!(mine_and_verify(&mut *miner, algorithm, work_items, |_| false), [5; 4]);
    assert_eq!(read_log().matches(&format!("ready for height {}", first_height + 2)).count(), 1);
    assert!(initial_count > 0 && count_cached_files() == initial_count);
}

/// The nonce count of each work item in [`mine_with_scratchpad_changes`].
const NONCE_COUNT: u32 = 300;

/// Changes the scratchpad while launches are in flight, and returns the hash count of each work
/// item. The last item is already outdated when claimed, and is omitted.
fn mine_with_scratchpad_changes(device: &dyn PhysicalDevice, entry_count: usize) -> Vec<u32> {
    let algorithm = find_algorithm_requiring(ContextInput::Scratchpad);
    let create_addendum = |seed, entry_count| {
        Scratchpad::generate(seed, entry_count).unwrap().read().bytes().to_vec()
    };
    let mut scratchpad = Scratchpad::generate(5, entry_count).unwrap();
    let work_items = (0..9).map(|step| {
        let previous_snapshot = scratchpad.snapshot();
        match step {
            0 => {}
            1 | 8 => scratchpad.apply(&create_addendum(step, 7)).unwrap(),
            2 => scratchpad.undo(7 * ENTRY_BYTES).unwrap(),
            // Step 3 overflows the change log, and step 4 exceeds the buffer's capacity.
            3 => (0..40).for_each(|seed| scratchpad.apply(&create_addendum(seed, 1)).unwrap()),
            4 => scratchpad.apply(&create_addendum(step, 5000)).unwrap(),
            5 => {
                scratchpad.undo(5000 * ENTRY_BYTES).unwrap();
                scratchpad.apply(&create_addendum(step, 3)).unwrap();
            }
            // Two different scratchpads of equal length.
            _ => scratchpad = Scratchpad::generate(step, 13).unwrap(),
        }
        let snapshot = if step == 8 { previous_snapshot } else { scratchpad.snapshot() };
        ((0, NONCE_COUNT, 1 << 31), Context::from_scratchpad(snapshot))
    });
    let mut hash_counts =
        mine_and_verify(&mut *prepare_miner(device, algorithm), algorithm, work_items, |_| false);
    assert_eq!(hash_counts.pop(), Some(0));
    hash_counts
}

#[test]
fn opencl_device_uploads_only_changed_scratchpad_entries() {
    let Some(mut device) =
        find_first_device("opencl_device_uploads_only_changed_scratchpad_entries")
    else {
        return;
    };
    read_log();
    device.settings.worker.intensity = Some(Intensity::Raw(50));
    assert_eq!(mine_with_scratchpad_changes(&device, 1001), [NONCE_COUNT; 8]);
    // Uploads: the full scratchpad; 7 new entries and the 7 that they patch; those 7 again on undo.
    for (uploaded, entry_count) in [(1001, 1001), (14, 1008), (7, 1001)] {
        let [uploaded, bytes] =
            [uploaded, entry_count].map(|entry_count| entry_count * ENTRY_BYTES);
        assert!(
            read_log().contains(&format!("sent {uploaded} of the scratchpad's {bytes} bytes")),
            "{uploaded}"
        );
    }

    // A change can occur between another queue's claim and its launch, which drops that batch.
    device.settings.worker.queue_count = Some(3);
    let hash_counts = mine_with_scratchpad_changes(&device, 2002);
    assert!(hash_counts.iter().all(|&count| count >= NONCE_COUNT - 2 * 50), "{hash_counts:?}");
    assert_eq!(read_log().matches(&format!("sent {} of", 2002 * ENTRY_BYTES)).count(), 1);
}

#[test]
fn cpu_tracks_scratchpad_changes() {
    assert_eq!(
        mine_with_scratchpad_changes(&Cpu::new(1.try_into().ok(), None), 1001),
        [NONCE_COUNT; 8]
    );
}

#[test]
fn scratchpad_size_is_limited_to_total_buffer_capacity() {
    let Some(mut device) = find_first_device("scratchpad_size_is_limited_to_total_buffer_capacity")
    else {
        return;
    };
    device.info.limits.max_buffer_bytes = 1 << 18;
    let algorithm = find_algorithm_requiring(ContextInput::Scratchpad);
    let create_input = |bytes| {
        [(
            vec![1; algorithm.info().header.typical_bytes],
            algorithm.create_sample_context(bytes).unwrap(),
        )]
    };
    let largest_input = create_input(1 << 20);
    let expected = Cpu::new(None, None).compute_digests(algorithm, &largest_input).unwrap();
    assert_eq!(device.compute_digests(algorithm, &largest_input).unwrap(), expected);
    let result = device.compute_digests(algorithm, &create_input((1 << 20) + ENTRY_BYTES));
    assert!(matches!(result, Err(DeviceError::DatasetTooLarge { .. })), "{result:?}");
}

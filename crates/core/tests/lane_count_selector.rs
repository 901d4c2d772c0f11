//! The selection of a lane count by timing.

use std::time::Duration;

use adit_core::LaneCountSelector;

/// The batches from one measurement to the next, and the samples of each lane count.
const PERIOD: usize = 3000;
const SAMPLES: usize = 7;

#[test]
fn selects_fastest_lane_count_despite_preemption_and_remeasures() {
    let mut selector = LaneCountSelector::new([1, 2, 4].into_iter());
    for fastest in [2, 1, 4] {
        let mut fastest_batch_count = 0;
        for batch in 0..PERIOD {
            let is_fastest = selector.lanes() == fastest;
            fastest_batch_count += usize::from(is_fastest);
            let millis = if !is_fastest {
                22
            } else if batch < 6 {
                500
            } else {
                20
            };
            selector.record(8, Duration::from_millis(millis));
        }
        assert_eq!(fastest_batch_count, PERIOD - 2 * SAMPLES);
    }
}

use std::assert_matches;

use super::*;

const SECOND: Duration = Duration::from_secs(1);

/// Fails one share every `interval` of hashing, and returns the failure that this causes.
fn fail_shares(monitor: &mut YieldMonitor, interval: Duration) -> Failure {
    let fail_share = || {
        monitor.record_failed_share();
        monitor.detect_failure().or_else(|| {
            monitor.record_activity(Activity::Hashing, interval);
            None
        })
    };
    std::iter::repeat_with(fail_share).take(1000).flatten().next().unwrap()
}

/// Runs one failing trial after the current suspension, and returns the next one's seconds.
fn run_failing_trial(monitor: &mut YieldMonitor, now: &mut Instant, interval: Duration) -> u64 {
    let failure = fail_shares(monitor, interval);
    let duration = monitor.suspend(failure, *now).unwrap();
    assert!(monitor.get_suspension(*now + duration - SECOND).is_some());
    *now += duration;
    duration.as_secs()
}

#[test]
fn suspensions_double_and_only_sustained_yield_resets_them() {
    let (monitor, now) = (&mut YieldMonitor::default(), &mut Instant::now());
    let durations = [(); 8].map(|()| run_failing_trial(monitor, now, SECOND));
    assert_eq!(durations, [60, 120, 240, 480, 960, 1920, 3840, 3840]);

    monitor.record_activity(Activity::Hashing, SECOND * 9999);
    assert_eq!(run_failing_trial(monitor, now, SECOND), 3840);
    monitor.record_accepted_share();
    assert_eq!(run_failing_trial(monitor, now, SECOND), 3840);
    monitor.record_accepted_share();
    monitor.record_activity(Activity::Hashing, SECOND * 600);
    assert_eq!(run_failing_trial(monitor, now, SECOND), 60);
}

#[test]
fn suspension_is_proportional_to_wasted_time() {
    let (monitor, now) = (&mut YieldMonitor::default(), &mut Instant::now());
    let durations = [(); 3].map(|()| run_failing_trial(monitor, now, SECOND * 600));
    assert_eq!(durations, [8400, 16_800, MAX_SUSPENSION.as_secs()]);
}

#[test]
fn burst_of_failed_shares_is_no_failure() {
    let mut monitor = YieldMonitor::default();
    (0..64).for_each(|_| monitor.record_failed_share());
    monitor.record_activity(Activity::Interrupted, SECOND * 9999);
    monitor.record_failed_share();
    monitor.record_activity(Activity::Hashing, SECOND * 9999);
    assert_eq!(monitor.detect_failure(), None);
}

#[test]
fn build_time_counts_only_after_repeated_rebuilds() {
    for (hashing_seconds, is_failure) in [(0, true), (5, false)] {
        let mut monitor = YieldMonitor::default();
        for _ in 0..MAX_REBUILD_COUNT {
            assert_eq!(monitor.detect_failure(), None);
            monitor.record_rebuild();
            monitor.record_activity(Activity::Building, SECOND * 999);
            monitor.record_activity(Activity::Hashing, SECOND * hashing_seconds);
        }
        assert_eq!(monitor.detect_failure().is_some(), is_failure);
    }
}

#[test]
fn hashing_clears_a_hashing_failure() {
    let (mut monitor, now) = (YieldMonitor::default(), Instant::now());
    monitor.suspend(Failure::NoHashing(SECOND * 999), now);
    monitor.record_activity(Activity::Hashing, SECOND * 59);
    assert!(monitor.is_suspect());
    monitor.record_activity(Activity::Hashing, SECOND);
    assert!(!monitor.is_suspect() && monitor.get_suspension(now).is_none());
}

#[test]
fn download_timeout_grows_with_each_suspension() {
    let mut monitor = YieldMonitor::default();
    monitor.record_connecting(SECOND * 1800);
    assert_matches!(monitor.detect_failure(), Some(Failure::NoJob(_)));
    monitor.suspend(monitor.detect_failure().unwrap(), Instant::now());
    monitor.record_connecting(SECOND * 3000);
    assert!(monitor.is_slow_to_connect() && monitor.detect_failure().is_none());
}

//! Devices that hang, fail, report invalid solutions, or do not support the work.

use std::iter::repeat_n;

use engine::DeviceState::{Mining, Preparing, Restarting, Retired, WorkUnsupported};
use engine::{Command, EngineError, Hashrate, PoolState, Strategy};

use crate::harness::{RigBuilder, SECOND};
use crate::mock_device::{INVALID_SOLUTION_LIMIT, MockBehavior, NONCES_PER_LAUNCH};

#[tokio::test(start_paused = true)]
async fn hung_device_has_zero_hashrate_is_restarted_and_its_late_report_is_ignored() {
    let mut rig = RigBuilder::new(&["sha256d"], 2).start().await;
    rig.run_for(20).await;
    rig.devices[1].lock_state().launch_behaviors.push_back(MockBehavior::Hang);
    rig.run_for(10).await;
    let hashrates = [0, 1].map(|device| rig.stats.devices[device].hashrates.five_seconds);
    assert_eq!(hashrates, [NONCES_PER_LAUNCH.into(), 0.0].map(|hashrate| Some(Hashrate(hashrate))));
    assert_eq!(10 + rig.wait_for_state(1, Restarting).await, 60);
    rig.wait_for_share(1).await;

    rig.devices[1].resume_hung_threads();
    rig.wait_until("the old thread ends", |rig| rig.devices[1].lock_state().worker_count == 1)
        .await;
    let stats = rig.finish().await;
    let (device, state) = (&stats.devices[1], rig.devices[1].lock_state());
    assert_eq!((state.late_report_count, device.solution_count), (1, state.solutions.len() as u64));
    assert!(device.last_error.as_ref().unwrap().message.contains("watchdog timeout"));
    assert_eq!([stats.devices[0].restart_count, device.restart_count], [0, 1]);
}

#[tokio::test(start_paused = true)]
async fn slow_launches_dataset_builds_and_pauses_are_not_hangs() {
    let mut rig = RigBuilder::new(&["sha256d"], 1).start().await;
    let slow_launch =
        |seconds| repeat_n(MockBehavior::DelayLaunch, seconds).chain([MockBehavior::Hash]);
    rig.devices[0].lock_state().launch_behaviors.extend(slow_launch(40).chain(slow_launch(200)));
    rig.run_for(250).await;
    rig.devices[0].lock_state().launch_behaviors.extend((0..6).flat_map(|_| {
        [MockBehavior::ReportBuildProgress]
            .into_iter()
            .chain(repeat_n(MockBehavior::DelayLaunch, 290))
    }));
    rig.run_for(1500).await;
    assert_eq!(rig.stats.devices[0].state, Preparing);
    rig.wait_for_share(0).await;
    rig.send_command(Command::Pause).await;
    rig.run_for(2000).await;
    rig.send_command(Command::Resume).await;
    rig.wait_for_share(0).await;
    assert_eq!(rig.finish().await.devices[0].restart_count, 0);
}

#[tokio::test(start_paused = true)]
async fn stopped_process_restarts_no_device() {
    let mut rig = RigBuilder::new(&["sha256d"], 1).start().await;
    rig.run_for(5).await;
    tokio::time::advance(SECOND * 200).await;
    rig.devices[0].lock_state().launch_behaviors.push_back(MockBehavior::DelayLaunch);
    rig.run_for(5).await;
    assert_eq!(rig.finish().await.devices[0].restart_count, 0);
}

#[tokio::test(start_paused = true)]
async fn hung_kernel_build_is_restarted_after_5_minutes_and_then_after_10() {
    let builder = RigBuilder::new(&["sha256d"], 1);
    builder.devices[0].lock_state().creation_behaviors.extend([MockBehavior::Hang; 2]);
    let mut rig = builder.start().await;
    for expected_seconds in [301, 601] {
        rig.wait_for_state(0, Preparing).await;
        assert_eq!(rig.wait_for_state(0, Restarting).await, expected_seconds);
    }
    rig.wait_for_share(0).await;
}

#[tokio::test(start_paused = true)]
async fn slow_kernel_build_is_not_restarted_while_it_makes_progress() {
    let builder = RigBuilder::new(&["sha256d"], 1);
    builder.devices[0].lock_state().creation_behaviors.push_back(MockBehavior::Hang);
    let mut rig = builder.start().await;
    for _ in 0..4 {
        rig.run_for(290).await;
        rig.devices[0].lock_state().build_step_count += 1;
    }
    rig.devices[0].resume_hung_threads();
    rig.wait_for_share(0).await;
    let stats = rig.finish().await;
    assert!(stats.devices[0].restart_count == 0 && stats.pools[0].errors.is_empty());
}

#[tokio::test(start_paused = true)]
async fn hung_thread_beside_a_working_one_restarts_the_device() {
    let mut rig = RigBuilder::new(&["sha256d"], 1).start().await;
    rig.devices[0].lock_state().launch_behaviors.push_back(MockBehavior::HangOneThread);
    assert_eq!(rig.wait_for_state(0, Restarting).await, 301);
    assert!(rig.stats.devices[0].shares.accepted > 150);
    rig.wait_until("a restart", |rig| rig.stats.devices[0].restart_count == 1).await;
    rig.wait_for_share(0).await;
}

#[tokio::test(start_paused = true)]
async fn failing_device_is_retired_after_exponential_backoff() {
    for behavior in [
        MockBehavior::Fail,
        MockBehavior::Panic,
        MockBehavior::ReportInvalidSolutions(INVALID_SOLUTION_LIMIT),
        MockBehavior::Hang,
    ] {
        let builder = RigBuilder::new(&["sha256d"], 2);
        builder.devices[1].lock_state().launch_behaviors.extend([behavior; 6]);
        let mut rig = builder.start().await;
        rig.wait_for_state(1, Retired).await;
        let start_times: Vec<_> =
            rig.devices[1].lock_state().created_workers.iter().map(|&(_, time)| time).collect();
        assert_eq!((start_times.len(), rig.stats.devices[1].restart_count), (6, 5), "{behavior:?}");
        for (pair, delay_seconds) in start_times.windows(2).zip([1, 2, 4, 8, 16]) {
            assert!(pair[1] - pair[0] >= SECOND * delay_seconds, "{behavior:?}");
        }
        let invalid_count =
            if behavior == MockBehavior::ReportInvalidSolutions(INVALID_SOLUTION_LIMIT) {
                6 * INVALID_SOLUTION_LIMIT
            } else {
                0
            };
        assert_eq!(rig.stats.devices[1].invalid_solution_count, u64::from(invalid_count));
        rig.wait_for_share(0).await;

        rig.send_command(Command::EnableDevice(1)).await;
        rig.wait_for_share(1).await;
        assert_eq!(rig.finish().await.devices[0].restart_count, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn rare_failures_and_invalid_solutions_never_retire_a_device() {
    let mut builder = RigBuilder::new(&["sha256d"], 1);
    builder.settings.watchdog.max_restarts = 1;
    builder.settings.watchdog.recovery_time = SECOND * 30;
    let mut rig = builder.start().await;
    for _ in 0..10 {
        rig.devices[0]
            .lock_state()
            .launch_behaviors
            .extend([MockBehavior::ReportInvalidSolutions(1), MockBehavior::Fail]);
        rig.wait_for_state(0, Restarting).await;
        rig.wait_for_state(0, Mining).await;
        rig.run_for(35).await;
    }
    let stats = rig.finish().await;
    assert_eq!((stats.devices[0].restart_count, stats.devices[0].invalid_solution_count), (10, 10));
}

#[tokio::test(start_paused = true)]
async fn run_ends_when_no_device_is_left() {
    for (behavior, attempt_count) in [(MockBehavior::Fail, 6), (MockBehavior::FailAllocation, 1)] {
        let builder = RigBuilder::new(&["sha256d"], 1);
        builder.devices[0].lock_state().creation_behaviors.extend([behavior; 9]);
        let mut rig = builder.start().await;
        assert!(matches!(rig.wait_for_error().await, EngineError::NoDeviceLeft));
        assert_eq!(rig.devices[0].lock_state().created_workers.len(), attempt_count);
    }
}

#[tokio::test(start_paused = true)]
async fn allocation_failure_after_a_hang_is_retried() {
    let mut rig = RigBuilder::new(&["sha256d"], 1).start().await;
    rig.devices[0].lock_state().launch_behaviors.push_back(MockBehavior::Hang);
    rig.devices[0].lock_state().creation_behaviors.push_back(MockBehavior::FailAllocation);
    rig.wait_for_share(0).await;
    assert_eq!(rig.finish().await.devices[0].restart_count, 2);
}

#[tokio::test(start_paused = true)]
async fn device_whose_dataset_does_not_fit_idles_until_the_next_job() {
    let mut rig = RigBuilder::new(&["sha256d"], 2).start().await;
    rig.devices[1].lock_state().launch_behaviors.push_back(MockBehavior::RejectWork);
    rig.run_for(150).await;
    assert_eq!((rig.stats.devices[1].state, rig.stats.devices[1].hash_count), (WorkUnsupported, 0));
    rig.pools[0].send_job(4, true);
    rig.wait_for_share(1).await;
    assert_eq!(rig.finish().await.devices[1].restart_count, 0);
}

#[tokio::test(start_paused = true)]
async fn device_idles_on_an_unsupported_algorithm_and_mines_the_other() {
    let mut builder = RigBuilder::new(&["sha256d", "keccak"], 3);
    builder.settings.strategy = Strategy::Rotate(SECOND * 100);
    builder.devices[1].lock_state().unsupported_algorithm =
        registry::find_algorithm("sha256d").ok();
    builder.devices[2].lock_state().creation_behaviors.push_back(MockBehavior::FailAllocation);
    let mut rig = builder.start().await;
    for _round in 0..2 {
        rig.wait_until("the first pool's turn", |rig| rig.get_active_pool() == Some(0)).await;
        rig.run_for(90).await;
        let states: Vec<_> = rig.stats.devices.iter().map(|device| device.state).collect();
        assert_eq!(states, [Mining, WorkUnsupported, WorkUnsupported]);
        rig.wait_for_share(1).await;
        rig.wait_for_share(2).await;
    }
    assert!(rig.finish().await.devices.iter().all(|device| device.restart_count == 0));
    assert_eq!([1, 2].map(|mock| rig.devices[mock].lock_state().created_workers.len()), [2, 3]);
}

#[tokio::test(start_paused = true)]
async fn pool_that_no_device_supports_fails_over() {
    let builder = RigBuilder::new(&["sha256d", "keccak"], 1);
    builder.devices[0].lock_state().creation_behaviors.push_back(MockBehavior::FailAllocation);
    let mut rig = builder.start().await;
    rig.wait_for_share(0).await;
    assert_eq!((rig.get_active_pool(), rig.stats.pools[0].state), (Some(1), PoolState::Down));
}

#[tokio::test(start_paused = true)]
async fn shutdown_does_not_wait_for_a_hung_driver() {
    let builder = RigBuilder::new(&["sha256d"], 2);
    builder.devices[0].lock_state().creation_behaviors.push_back(MockBehavior::Hang);
    builder.devices[1].lock_state().launch_behaviors.push_back(MockBehavior::Hang);
    let mut rig = builder.start().await;
    rig.advance_second().await;
    let stop_time = rig.stats.elapsed;
    assert!(rig.finish().await.elapsed - stop_time < SECOND * 2);
    assert!(rig.devices.iter().all(|mock| mock.lock_state().is_hung));
}

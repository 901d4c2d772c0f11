//! Pools that yield nothing are suspended, and healthy ones are not.

use std::assert_matches;
use std::iter::repeat_n;

use engine::{Command, EngineError, PoolFailureKind, PoolState, Strategy};

use crate::defective_pools::{Defect, create_rejecting_node, create_trickling_pool, set_defect};
use crate::harness::{Rig, RigBuilder, SECOND};
use crate::in_memory_pool::PoolFault;
use crate::mock_device::MockBehavior;

/// Returns a builder whose first pool has `defect`.
fn create_builder(pool_count: usize, defect: Defect) -> RigBuilder {
    let builder = RigBuilder::new(&vec!["sha256d"; pool_count], 1);
    set_defect(&builder.pools, &builder.devices, 0, Some(defect));
    builder
}

/// Whether the first pool's latest error is the reason for a suspension.
fn has_yield_error(rig: &Rig) -> bool {
    let prefixes = ["no share was accepted", "no device has hashed", "no job after"];
    let error = rig.stats.pools[0].errors.last();
    error.is_some_and(|error| prefixes.iter().any(|prefix| error.message.starts_with(prefix)))
}

#[tokio::test(start_paused = true)]
async fn defective_pool_loses_its_time_to_a_healthy_one_under_every_strategy() {
    use Strategy::{Failover, Quota, Rotate, RoundRobin};
    for strategy in [Failover, RoundRobin, Rotate(SECOND * 60), Quota] {
        for defect in Defect::ALL {
            let mut builder = create_builder(2, defect);
            builder.settings.strategy = strategy;
            builder.settings.give_up_after = Some(SECOND * 10);
            builder.settings.watchdog.min_hang_timeout = SECOND * 9999;
            let mut rig = builder.start().await;
            let is_wasted = rig.record_wasted_seconds(1400).await;
            let wasted = is_wasted[700..].iter().filter(|&&is_wasted| is_wasted).count();
            assert!(wasted <= 90, "{strategy:?}, {defect:?}: {wasted} s of the last 700");
            let healthy = &rig.finish().await.pools[1];
            assert!(healthy.errors.is_empty(), "{strategy:?}, {defect:?}: {healthy:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn retry_intervals_double_and_a_repaired_pool_is_used_again() {
    let mut rig = create_builder(2, Defect::OversizedDataset).start().await;
    for expected_seconds in [60, 120, 240] {
        assert!(
            (30..=32).contains(
                &rig.wait_until("failover", |rig| rig.get_active_pool() == Some(1)).await
            )
        );
        assert!(has_yield_error(&rig) && rig.stats.pools[0].state == PoolState::Down);
        assert_eq!(
            rig.wait_until("a retry", |rig| rig.get_active_pool() == Some(0)).await,
            expected_seconds
        );
    }
    rig.wait_until("failover", |rig| rig.get_active_pool() == Some(1)).await;
    set_defect(&rig.pools, &rig.devices, 0, None);
    rig.send_command(Command::SwitchToPool(0)).await;
    rig.run_for(100).await;
    assert!(rig.get_active_pool() == Some(0) && rig.stats.pools[0].shares.accepted > 50);
}

#[tokio::test(start_paused = true)]
async fn single_defective_pool_is_reconnected_and_mined_until_it_recovers() {
    let mut rig = create_builder(1, Defect::RejectsShares).start().await;
    rig.run_for(200).await;
    assert_eq!((rig.get_active_pool(), rig.pools[0].lock_server().connections.len()), (Some(0), 3));
    set_defect(&rig.pools, &rig.devices, 0, None);
    assert!(rig.wait_for_share(0).await < 10);
    assert_eq!(rig.stats.pools[0].state, PoolState::Alive);
}

#[tokio::test(start_paused = true)]
async fn defective_pools_count_toward_giving_up() {
    for defect in Defect::ALL {
        let mut builder = create_builder(2, defect);
        set_defect(&builder.pools, &builder.devices, 1, Some(Defect::RejectsShares));
        builder.settings.give_up_after = Some(SECOND * 120);
        let mut rig = builder.start().await;
        assert_matches!(rig.wait_for_error().await, EngineError::NoPool(_));
        let seconds = rig.control.get_stats().elapsed.as_secs();
        assert!((120..240).contains(&seconds), "{defect:?}: {seconds} s");
    }
}

#[tokio::test(start_paused = true)]
async fn pause_long_build_stale_shares_and_absent_shares_suspend_no_pool() {
    let mut builder = RigBuilder::new(&["sha256d"; 2], 1);
    builder.settings.give_up_after = Some(SECOND * 10);
    let mut rig = builder.start().await;
    for behavior in [MockBehavior::ReportBuildProgress, MockBehavior::ReportNoSolutions] {
        rig.devices[0].lock_state().launch_behaviors.extend(repeat_n(behavior, 300));
        rig.run_for(310).await;
    }
    for command in [Command::Pause, Command::DisableDevice(0), Command::Resume] {
        rig.send_command(command).await;
        rig.run_for(60).await;
    }
    rig.send_command(Command::EnableDevice(0)).await;
    for defect in [Some(Defect::ExpiresJobs), None].repeat(5) {
        set_defect(&rig.pools, &rig.devices, 0, defect);
        rig.run_for(12).await;
    }
    let stats = rig.finish().await;
    assert!(stats.pools[0].shares.stale > 20 && stats.pools[0].errors.is_empty(), "{stats:?}");
    assert!(rig.pools[1].lock_server().connections.is_empty());
}

#[tokio::test(start_paused = true)]
async fn endless_scratchpad_download_blocks_no_fallback_and_is_aborted() {
    let mut builder = RigBuilder::new(&["sha256d"; 2], 1);
    builder.pool_settings[0] = create_trickling_pool().into();
    builder.settings.watchdog.min_hang_timeout = SECOND * 9999;
    let mut rig = builder.start().await;
    assert!(rig.wait_until("failover", |rig| rig.get_active_pool() == Some(1)).await <= 30);
    rig.wait_for_share(0).await;
    assert_eq!(rig.stats.pools[0].state, PoolState::Connecting);
    rig.record_wasted_seconds(1800).await;
    assert!(has_yield_error(&rig) && rig.stats.pools[0].state == PoolState::Down);
}

#[tokio::test(start_paused = true)]
async fn rejected_payout_address_ends_the_run_only_without_another_pool() {
    let mut builder = RigBuilder::new(&["sha256d"], 1);
    builder.pool_settings.push(create_rejecting_node().into());
    let mut rig = builder.start().await;
    rig.pools[0].inject_fault(PoolFault::Restart { downtime: SECOND * 5, can_resume: false });
    rig.run_for(20).await;
    let errors = &rig.stats.pools[1].errors;
    assert!(errors.iter().any(|error| error.message.contains("payout address")), "{errors:?}");
    rig.wait_for_share(0).await;
    rig.send_command(Command::DisablePool(0)).await;
    assert_matches!(rig.wait_for_error().await, EngineError::PayoutRejected { .. });

    let mut builder = RigBuilder::new(&[], 1);
    builder.pool_settings = vec![create_rejecting_node().into(); 2];
    assert_matches!(
        builder.start().await.wait_for_error().await,
        EngineError::PayoutRejected { .. }
    );
}

#[tokio::test(start_paused = true)]
async fn statistics_name_each_defect_until_the_pool_recovers() {
    for (defect, expected_kind) in [
        (Defect::RejectsShares, PoolFailureKind::SharesRejected),
        (Defect::ExpiresJobs, PoolFailureKind::NoAcceptedShare),
        (Defect::OversizedDataset, PoolFailureKind::UnusableJobs),
    ] {
        let mut rig = create_builder(1, defect).start().await;
        let get_kind = |rig: &Rig| rig.stats.pools[0].failure.as_ref().map(|failure| failure.kind);
        rig.wait_until("the failure", |rig| get_kind(rig) == Some(expected_kind)).await;
        set_defect(&rig.pools, &rig.devices, 0, None);
        rig.wait_for_share(0).await;
        assert_eq!(get_kind(&rig), None, "{defect:?}");
        rig.finish().await;
    }
}

//! Pool selection strategies and pool outages.

use devices::WorkerConfig;
use engine::{EngineError, PoolState, Strategy};

use crate::harness::{Rig, RigBuilder, SECOND};
use crate::in_memory_pool::PoolFault;
use crate::mock_device::{MockBehavior, MockDevice, NONCES_PER_LAUNCH};

fn create_outage(seconds: u32) -> PoolFault {
    PoolFault::Restart { downtime: SECOND * seconds, can_resume: false }
}

fn list_worker_algorithms(mock: &MockDevice) -> Vec<&'static str> {
    mock.lock_state().created_workers.iter().map(|(algorithm, _)| algorithm.info().name).collect()
}

fn count_launches(rig: &Rig) -> Vec<u64> {
    rig.stats
        .pools
        .iter()
        .map(|pool| pool.hash_count as u64 / u64::from(NONCES_PER_LAUNCH))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn failover_skips_down_pools_at_once_and_failback_waits_for_stability() {
    let builder = RigBuilder::new(&["sha256d", "sha256d", "keccak"], 1);
    builder.pools[1].inject_fault(create_outage(999));
    let mut rig = builder.start().await;
    assert_eq!((rig.get_active_pool(), rig.stats.pools[2].state), (Some(0), PoolState::Standby));
    rig.pools[0].inject_fault(create_outage(3));
    rig.deliver_messages().await;
    assert_eq!(rig.get_active_pool(), Some(2));
    rig.run_for(2).await;
    assert_eq!(count_launches(&rig), [1, 0, 1]);

    rig.wait_until("the first pool is back", |rig| rig.stats.pools[0].state == PoolState::Alive)
        .await;
    assert!(
        (60..=61)
            .contains(&rig.wait_until("failback", |rig| rig.get_active_pool() == Some(0)).await)
    );
    rig.run_for(20).await;
    assert_eq!(rig.stats.pools[2].state, PoolState::Standby);
    let fallback = rig.finish().await.pools[2].shares;
    assert!(fallback.accepted > 0 && fallback.stale + fallback.lost == 0, "{fallback:?}");
    assert_eq!(list_worker_algorithms(&rig.devices[0]), ["sha256d", "keccak", "sha256d"]);
}

#[tokio::test(start_paused = true)]
async fn stalled_pool_fails_over() {
    let mut rig = RigBuilder::new(&["sha256d"; 2], 1).start().await;
    rig.pools[0].inject_fault(PoolFault::Stall);
    assert!(rig.wait_until("failover", |rig| rig.get_active_pool() == Some(1)).await < 30);
    assert!(rig.finish().await.pools[0].shares.lost > 0);
}

#[tokio::test(start_paused = true)]
async fn workers_are_kept_between_equal_worker_configs_and_recreated_otherwise() {
    let mut builder = RigBuilder::new(&["sha256d"; 3], 2);
    builder.settings.strategy = Strategy::Rotate(SECOND * 10);
    let create_worker_config =
        |size| Some(WorkerConfig { worksize: Some(size), ..Default::default() });
    builder.pool_settings[0].worker_configs = vec![create_worker_config(64); 2];
    builder.pool_settings[1].worker_configs = vec![create_worker_config(64); 2];
    builder.pool_settings[2].worker_configs = vec![create_worker_config(128), None];
    let mut rig = builder.start().await;
    rig.wait_until("the second pool's turn", |rig| rig.get_active_pool() == Some(1)).await;
    rig.run_for(5).await;
    assert_eq!(
        rig.devices.iter().map(|p| list_worker_algorithms(p).len()).collect::<Vec<_>>(),
        [1, 1]
    );
    rig.wait_until("the first pool's next turn", |rig| rig.get_active_pool() == Some(0)).await;
    rig.run_for(5).await;
    assert_eq!(
        rig.devices.iter().map(|p| list_worker_algorithms(p).len()).collect::<Vec<_>>(),
        [3, 2]
    );
    let [_, both, one] = count_launches(&rig)[..] else { panic!() };
    assert!(both >= 20 && (9..=11).contains(&one), "{both}, {one}");
}

#[tokio::test(start_paused = true)]
async fn round_robin_does_not_fail_back() {
    let mut builder = RigBuilder::new(&["sha256d"; 2], 1);
    builder.settings.strategy = Strategy::RoundRobin;
    let mut rig = builder.start().await;
    rig.pools[0].inject_fault(create_outage(1));
    rig.run_for(150).await;
    assert_eq!(rig.get_active_pool(), Some(1));
    rig.pools[1].inject_fault(create_outage(1));
    rig.advance_second().await;
    assert_eq!(rig.get_active_pool(), Some(0));
}

#[tokio::test(start_paused = true)]
async fn hashes_follow_the_quotas_and_no_share_is_lost_to_a_switch() {
    for (second_algorithm, max_worker_count) in [("sha256d", 1), ("keccak", 10)] {
        let mut builder = RigBuilder::new(&["sha256d", second_algorithm], 1);
        builder.settings.strategy = Strategy::Quota;
        builder.pool_settings[0].config.quota = 3;
        let mut rig = builder.start().await;
        rig.run_for(960).await;
        let launch_counts = count_launches(&rig);
        assert!(
            launch_counts[0].abs_diff(720) <= 60 && launch_counts[1].abs_diff(240) <= 60,
            "{launch_counts:?}"
        );
        assert!(list_worker_algorithms(&rig.devices[0]).len() <= max_worker_count);
        let stats = rig.finish().await;
        assert_eq!(stats.sum_shares().accepted, stats.devices[0].solution_count);
    }
}

#[tokio::test(start_paused = true)]
async fn mining_resumes_after_a_long_outage() {
    let mut rig = RigBuilder::new(&["sha256d"], 1).start().await;
    rig.pools[0].inject_fault(create_outage(100_000));
    tokio::time::sleep(SECOND * 3000).await;
    rig.pools[0].clear_faults();
    assert!(rig.wait_until("a job", |rig| rig.stats.pools[0].job_count == 2).await <= 31);
    rig.wait_for_share(0).await;
    let pool = &rig.finish().await.pools[0];
    assert!((100..120).contains(&pool.failure_count) && pool.errors.len() <= 3, "{pool:?}");
    assert_eq!(pool.errors.iter().map(|error| error.count).sum::<u64>(), pool.failure_count);
    assert_eq!(pool.failure, None);
}

#[tokio::test(start_paused = true)]
async fn give_up_timeout_counts_from_the_last_work() {
    let mut builder = RigBuilder::new(&["sha256d"; 2], 1);
    builder.settings.give_up_after = Some(SECOND * 40);
    let mut rig = builder.start().await;
    rig.pools[0].inject_fault(create_outage(999));
    rig.run_for(100).await;
    rig.pools[1].inject_fault(create_outage(999));
    assert!(matches!(rig.wait_for_error().await, EngineError::NoPool(_)));
    // The shutdown may wait one second for the device.
    assert!((141..=142).contains(&rig.control.get_stats().elapsed.as_secs()));
}

#[tokio::test(start_paused = true)]
async fn shares_queued_in_an_outage_are_submitted_only_if_the_subscription_resumes() {
    for can_resume in [true, false] {
        let mut rig = RigBuilder::new(&["sha256d"; 2], 8).start().await;
        for mock in &rig.devices {
            mock.lock_state().launch_behaviors.push_back(MockBehavior::DelayLaunch);
        }
        rig.pools[0].inject_fault(PoolFault::Restart { downtime: SECOND * 3, can_resume });
        rig.deliver_messages().await;
        rig.run_for(2).await;
        let queued_count = rig.stats.pools[0].shares.pending;
        assert!(queued_count > 0 && rig.get_active_pool() == Some(1), "{:?}", rig.stats.pools[0]);
        rig.run_for(5).await;
        let shares = rig.finish().await.pools[0].shares;
        let (accepted, lost) = if can_resume { (queued_count, 0) } else { (0, queued_count) };
        assert_eq!((shares.accepted, shares.lost + shares.stale), (accepted, lost));
    }
}

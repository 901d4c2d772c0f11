//! Several mining groups in one engine.

use std::assert_matches;

use engine::DeviceState::{Disabled, Mining, Retired};
use engine::{Command, CommandError, EngineError, Hashrate, PoolState};

use crate::harness::{Rig, RigBuilder, SECOND};
use crate::in_memory_pool::{MockPool, PoolFault};
use crate::mock_device::{MockBehavior, NONCES_PER_LAUNCH};

const OUTAGE: PoolFault =
    PoolFault::Restart { downtime: SECOND.saturating_mul(9999), can_resume: false };

/// Group 0 mines sha256d at pools 0 and 1 with devices 0 and 1. Group 1 mines keccak at pools 2
/// and 3 with device 2.
fn create_builder() -> RigBuilder {
    let mut builder = RigBuilder::new(&["sha256d", "sha256d", "keccak", "keccak"], 3);
    builder.group_sizes = vec![(2, 2)];
    builder
}

fn list_active_pools(rig: &Rig) -> Vec<usize> {
    (0..rig.stats.pools.len()).filter(|&index| rig.stats.pools[index].active).collect()
}

#[tokio::test(start_paused = true)]
async fn each_group_has_its_own_algorithm_hashrate_and_shares() {
    let mut rig = create_builder().start().await;
    rig.run_for(20).await;
    let algorithms = rig.stats.groups.iter().map(|group| group.algorithm.unwrap().info().name);
    assert_eq!(algorithms.collect::<Vec<_>>(), ["sha256d", "keccak"]);
    let hashrates = [0, 1].map(|group_index| rig.stats.sum_hashrates(group_index).ten_seconds);
    assert_eq!(hashrates, [2, 1].map(|count| Some(Hashrate((count * NONCES_PER_LAUNCH).into()))));
    for (group_index, prefix) in
        ["sha256d: 6 H/s (gpu0 3 H/s", "keccak: gpu2 3 H/s"].iter().enumerate()
    {
        let line = rig.stats.format_status_line(group_index);
        let accepted = rig.stats.pools[2 * group_index].shares.accepted;
        let suffix = format!("; {accepted} accepted, 0 rejected");
        assert!(line.starts_with(prefix) && line.ends_with(&suffix), "{line}");
    }

    let stats = rig.finish().await;
    for (group_index, pool_index) in [(0, 0), (1, 2)] {
        let solution_count: u64 =
            stats.list_devices(group_index).map(|device| device.solution_count).sum();
        assert!(solution_count > 0);
        assert_eq!(stats.pools[pool_index].shares.accepted, solution_count);
    }
}

#[tokio::test(start_paused = true)]
async fn failover_and_outage_in_one_group_do_not_affect_the_other() {
    let mut rig = create_builder().start().await;
    for (failed_pool, expected_pools) in [(0, vec![1, 2]), (1, vec![2])] {
        rig.pools[failed_pool].inject_fault(OUTAGE);
        rig.run_for(20).await;
        assert_eq!(list_active_pools(&rig), expected_pools);
    }
    assert_eq!(rig.stats.devices[2].hash_count, u128::from(40 * NONCES_PER_LAUNCH));
    assert_eq!(rig.stats.pools[3].state, PoolState::Standby);
    let stats = rig.finish().await;
    assert!(stats.pools[1].shares.accepted > 0);
    assert_eq!(stats.pools[2].shares.accepted, stats.devices[2].solution_count);
    assert_eq!(rig.pools[2].lock_server().connections.len(), 1);
    assert_eq!(rig.devices[2].lock_state().created_workers.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn commands_use_flat_indices_that_stay_stable_when_a_pool_is_added() {
    let mut rig = create_builder().start().await;
    rig.pools.push(MockPool::new(4, "sha256d", 0));
    let config = rig.pools[4].create_config();
    let add_pool =
        |group_index| Command::AddPool { group_index, pool: Box::new(config.clone().into()) };
    for (command, expected_pools) in [
        (add_pool(0), [0, 2]),
        (Command::SwitchToPool(4), [2, 4]),
        (Command::DisablePool(2), [3, 4]),
        (Command::DisableDevice(2), [3, 4]),
    ] {
        rig.send_command(command).await;
        rig.run_for(3).await;
        assert_eq!(list_active_pools(&rig), expected_pools);
    }
    let pools: Vec<_> =
        rig.stats.pools.iter().map(|pool| (pool.group_index, pool.priority)).collect();
    assert_eq!(pools, [(0, 1), (0, 2), (1, 0), (1, 1), (0, 0)]);
    assert_eq!([0, 1, 2].map(|index| rig.stats.devices[index].state), [Mining, Mining, Disabled]);
    for (command, expected_error) in [
        (Command::DisablePool(3), CommandError::LastEnabledPool),
        (add_pool(2), CommandError::NoSuchGroup(2)),
    ] {
        assert_eq!(rig.control.send_command(command).await.unwrap_err(), expected_error);
    }
    rig.finish().await;
}

#[tokio::test(start_paused = true)]
async fn run_ends_only_when_no_group_can_mine() {
    let mut builder = create_builder();
    builder.settings.give_up_after = Some(SECOND * 10);
    builder.settings.watchdog.max_restarts = 0;
    builder.devices[2].lock_state().launch_behaviors.push_back(MockBehavior::Fail);
    let mut rig = builder.start().await;
    rig.wait_for_state(2, Retired).await;
    rig.run_for(30).await;
    rig.wait_for_share(0).await;
    rig.pools[..2].iter().for_each(|pool| pool.inject_fault(OUTAGE));
    assert_matches!(rig.wait_for_error().await, EngineError::NoPool(_));
}

#[tokio::test(start_paused = true)]
async fn group_recovers_after_its_give_up_timeout_while_another_mines() {
    let mut builder = create_builder();
    builder.settings.give_up_after = Some(SECOND * 10);
    let mut rig = builder.start().await;
    rig.pools[2..].iter().for_each(|pool| pool.inject_fault(OUTAGE));
    rig.run_for(30).await;
    assert_eq!(list_active_pools(&rig), [0]);
    rig.pools[2].clear_faults();
    rig.wait_for_share(2).await;
    assert_eq!(list_active_pools(&rig), [0, 2]);
    rig.finish().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "gpu0 is in mining groups 0 and 1"]
async fn device_in_two_groups_is_rejected() {
    let mut builder = create_builder();
    builder.devices[2] = builder.devices[0].clone();
    builder.start().await;
}

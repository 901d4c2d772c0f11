//! The statistics snapshot and the commands.

use engine::DeviceState::{Disabled, Mining, Paused, Stopped};
use engine::{Command, CommandError, Hashrate, PoolState};

use crate::harness::{Rig, RigBuilder, SECOND};
use crate::in_memory_pool::MockPool;
use crate::mock_device::NONCES_PER_LAUNCH;

/// Returns which devices hash after their running launches have ended.
async fn detect_hashing_devices(rig: &mut Rig) -> [bool; 2] {
    rig.advance_second().await;
    let before = rig.stats.clone();
    rig.run_for(3).await;
    [0, 1].map(|device| rig.stats.devices[device].hash_count > before.devices[device].hash_count)
}

#[tokio::test(start_paused = true)]
async fn snapshot_has_hashrates_and_share_statistics_and_no_password() {
    let mut rig = RigBuilder::new(&["sha256d", "keccak"], 2).start().await;
    rig.run_for(190).await;
    let (hashrates, expected) =
        (rig.stats.sum_hashrates(0), Some(Hashrate(2.0 * f64::from(NONCES_PER_LAUNCH))));
    assert_eq!(
        [hashrates.five_seconds, hashrates.ten_seconds, hashrates.one_minute],
        [expected; 3]
    );
    assert_eq!(hashrates.fifteen_minutes, None);

    let (pool, accepted) = (&rig.stats.pools[0], rig.stats.sum_shares().accepted as f64);
    let difficulty = pool.difficulty.unwrap();
    assert_eq!(accepted, rig.pools[0].lock_server().validator.received.len() as f64);
    assert!((pool.accepted_difficulty / difficulty - accepted).abs() < 1e-6);
    assert!((pool.effective_hash_count - 4.0 * accepted).abs() < 1e-6);
    assert!((pool.effective_hash_count / pool.hash_count as f64 - 1.0).abs() < 0.2);
    assert!(
        pool.best_difficulties.len() == 10 && pool.best_difficulties.is_sorted_by(|a, b| a >= b)
    );
    assert!(
        pool.best_difficulties[9] > 10.0 * difficulty
            && pool.last_share_difficulty == Some(difficulty)
    );
    assert_eq!(pool.uptime.map(|uptime| uptime.as_secs()), Some(190));
    assert!(rig.stats.devices.iter().all(|device| device.last_share_time.is_some()));
    let fallback = &rig.stats.pools[1];
    assert_eq!((fallback.priority, fallback.algorithm.info().name), (1, "keccak"));
    assert!(!format!("{:?}", rig.stats).contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn snapshots_are_published_every_second_despite_an_idle_reader() {
    let mut rig = RigBuilder::new(&["sha256d"], 1).start().await;
    let (mut reader, _never_reads) = (rig.control.clone(), rig.control.clone());
    let mut times = Vec::new();
    for _ in 0..5 {
        times.push(reader.wait_for_stats().await.unwrap().elapsed);
    }
    assert_eq!([times[3] - times[2], times[4] - times[3]], [SECOND; 2]);
    rig.finish().await;
    assert_eq!(reader.wait_for_stats().await.unwrap().devices[0].state, Stopped);
    assert!(reader.wait_for_stats().await.is_none());
    assert_eq!(reader.send_command(Command::Pause).await.unwrap_err(), CommandError::EngineStopped);
}

#[tokio::test(start_paused = true)]
async fn paused_and_disabled_devices_keep_their_workers() {
    let mut rig = RigBuilder::new(&["sha256d"], 2).start().await;
    for (command, states) in [
        (Command::DisableDevice(1), [Mining, Disabled]),
        (Command::Pause, [Paused, Disabled]),
        (Command::Resume, [Mining, Disabled]),
        (Command::EnableDevice(1), [Mining, Mining]),
    ] {
        rig.send_command(command).await;
        assert_eq!(detect_hashing_devices(&mut rig).await, states.map(|state| state == Mining));
        assert_eq!([0, 1].map(|device| rig.stats.devices[device].state), states);
    }
    let error = rig.control.send_command(Command::DisableDevice(2)).await.unwrap_err();
    assert_eq!(error, CommandError::NoSuchDevice(2));
    assert!(rig.devices.iter().all(|mock| mock.lock_state().created_workers.len() == 1));
}

#[tokio::test(start_paused = true)]
async fn pools_are_added_switched_disabled_and_removed_without_losing_a_share() {
    let mut rig = RigBuilder::new(&["sha256d"; 2], 2).start().await;
    rig.pools.push(MockPool::new(2, "keccak", 0));
    for (command, active) in [
        (
            Command::AddPool {
                group_index: 0,
                pool: Box::new(rig.pools[2].create_config().into()),
            },
            0,
        ),
        (Command::SwitchToPool(2), 2),
        (Command::DisablePool(2), 0),
        (Command::RemovePool(0), 1),
        (Command::EnablePool(2), 2),
        (Command::DisablePool(1), 2),
    ] {
        rig.send_command(command).await;
        rig.run_for(20).await;
        assert_eq!(rig.get_active_pool(), Some(active));
    }
    for (command, error) in [
        (Command::RemovePool(2), CommandError::LastEnabledPool),
        (Command::EnablePool(0), CommandError::NoSuchPool(0)),
        (Command::SwitchToPool(3), CommandError::NoSuchPool(3)),
    ] {
        assert_eq!(rig.control.send_command(command).await.unwrap_err(), error);
    }
    let pools: Vec<_> = rig.stats.pools.iter().map(|pool| (pool.state, pool.priority)).collect();
    assert_eq!(pools, [(PoolState::Removed, 1), (PoolState::Disabled, 2), (PoolState::Alive, 0)]);
    assert!(rig.pools[0].lock_server().connections.iter().all(|line| line.close_time.is_some()));
    let stats = rig.finish().await;
    assert_eq!(
        stats.sum_shares().accepted,
        stats.devices.iter().map(|device| device.solution_count).sum::<u64>()
    );
}

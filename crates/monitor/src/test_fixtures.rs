//! Synthetic statistics of a GPU rig, for tests.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use devices::WorkerConfig;
use devices::opencl::{DeviceInfo, DeviceLimits, DeviceType, Intensity, Settings};
use devices::sensors::Readings;
use engine::*;

use crate::history::RigHistory;
use crate::identity::Identity;

/// Contains metacharacters of every output format.
pub const SPECIAL_CHARACTERS: &str = "a|b,c=d\\\"<i>\n\0\x1b[2J";

pub fn create_identity() -> Identity {
    let status_interval = Duration::from_secs(15);
    Identity {
        host_name: "rig7".into(),
        worker_id: SPECIAL_CHARACTERS.into(),
        status_interval,
        catalog: registry::get_catalog(),
    }
}

pub fn create_stats(device_count: u8) -> Stats {
    let algorithm = registry::find_algorithm("x11").unwrap();
    let pool = PoolStats {
        group_index: 0,
        url: "stratum+tcp://pool.example:3333".into(),
        user: SPECIAL_CHARACTERS.into(),
        algorithm,
        state: PoolState::Alive,
        active: true,
        priority: 0,
        quota: 1,
        job_count: 9,
        shares: ShareCounts { accepted: 100, rejected: 2, ..Default::default() },
        accepted_difficulty: 50.0,
        rejected_difficulty: 1.0,
        hash_count: 4000,
        effective_hash_count: 3000.0,
        effective_share_count: 100,
        difficulty: Some(0.5),
        last_share_time: Some(SystemTime::now()),
        last_share_difficulty: Some(0.5),
        best_difficulties: vec![77.0, 9.5],
        tls: false,
        ip: None,
        round_trip_time: Some(Duration::from_millis(31)),
        uptime: Some(Duration::from_secs(590)),
        failure_count: 1,
        failure: None,
        diagnosis: None,
        errors: vec![ErrorRecord {
            first_time: SystemTime::UNIX_EPOCH,
            time: SystemTime::now(),
            count: 12,
            message: SPECIAL_CHARACTERS.into(),
        }],
    };
    Stats {
        elapsed: Duration::from_secs(600),
        paused: false,
        strategy: Strategy::Failover,
        groups: vec![GroupStats { algorithm: Some(algorithm) }],
        devices: (0..device_count).map(create_gpu_stats).collect(),
        pools: vec![pool],
    }
}

/// Two GPUs mine x11 at 2 MH/s each, and the CPU mines rx/0 at 8 kH/s.
pub fn create_two_group_stats() -> Stats {
    let (mut stats, algorithm) = (create_stats(2), registry::find_algorithm("rx/0").unwrap());
    stats.groups.push(GroupStats { algorithm: Some(algorithm) });
    stats.pools.push(PoolStats {
        group_index: 1,
        url: "stratum+tcp://xmr.example:4444".into(),
        algorithm,
        shares: ShareCounts { accepted: 25, ..Default::default() },
        effective_share_count: 25,
        ..stats.pools[0].clone()
    });
    stats.devices.push(DeviceStats {
        group_index: 1,
        label: "cpu".into(),
        pci_address: None,
        opencl: None,
        opencl_settings: None,
        hashrates: create_hashrates(8e3),
        hash_count: 4_800_000,
        sensors: Readings::default(),
        ..create_gpu_stats(0)
    });
    stats
}

/// Records `stats` three times, one second apart.
pub fn create_history(stats: &Stats) -> RigHistory {
    let (mut stats, mut history) = (stats.clone(), RigHistory::default());
    for _ in 0..3 {
        stats.elapsed += Duration::from_secs(1);
        history.record_snapshot(&stats);
    }
    history
}

fn create_hashrates(hashes_per_second: f64) -> Hashrates {
    let hashrate = Some(Hashrate(hashes_per_second));
    Hashrates {
        five_seconds: hashrate,
        ten_seconds: hashrate,
        one_minute: hashrate,
        fifteen_minutes: None,
        recent: hashrate,
        average: hashrate,
    }
}

fn create_gpu_stats(index: u8) -> DeviceStats {
    let name = "Card".to_owned();
    let pci_address = format!("{:x}:00", index + 10).parse().ok();
    let device_info = DeviceInfo {
        name: name.clone(),
        chip: "Chip".into(),
        vendor: String::new(),
        platform: String::new(),
        driver_version: String::new(),
        opencl_version: String::new(),
        pci_address,
        limits: DeviceLimits {
            kind: DeviceType::Gpu,
            compute_units: 36,
            memory_bytes: 8 << 30,
            max_buffer_bytes: 2 << 30,
            max_group_size: 256,
        },
        local_bytes: 0,
        nvidia_capability: None,
    };
    DeviceStats {
        group_index: 0,
        label: format!("gpu{index}"),
        name,
        pci_address,
        opencl: Some(Arc::new(device_info)),
        opencl_settings: Some(Settings {
            worker: WorkerConfig { intensity: Some(Intensity::Exponent(20)), ..Default::default() },
            ..Default::default()
        }),
        state: DeviceState::Mining,
        enabled: true,
        hashrates: create_hashrates(2e6),
        hash_count: 1_200_000_000,
        sensors: Readings {
            celsius: Some(68.0),
            watts: Some(200.0),
            fan_percent: Some(55.0),
            fan_rpm: Some(1800.0),
            core_mhz: Some(1400.0),
            memory_mhz: Some(2000.0),
        },
        solution_count: 53,
        shares: ShareCounts { accepted: 50, ..Default::default() },
        invalid_solution_count: 3,
        above_target_count: 0,
        dropped_solution_count: 0,
        last_share_time: None,
        restart_count: 1,
        last_error: None,
    }
}

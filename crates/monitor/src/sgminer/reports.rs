//! The read-only commands. sgminer clients expect 0 for an unknown value.

use devices::opencl::Intensity;
use engine::{DeviceState, DeviceStats, Hashrates, PoolState, PoolStats, Stats, Strategy};

use super::reply::{Record, Reply, record};
use crate::derived_stats::{
    FIRST_GROUP, collect_best_share_difficulties, get_algorithm_name, get_intensity,
    iter_group_indices, iter_listed_pools, sum_comparable_pools, to_unix_seconds,
};
use crate::identity::{Identity, VERSION};

/// A report that takes no parameter.
pub type Report = fn(&Stats, &Identity) -> Reply;

pub fn find_report(name: &str) -> Option<Report> {
    Some(match name {
        "summary" => report_summary,
        "groups" => report_groups,
        "devs" => report_devices,
        "pools" => report_pools,
        "version" => report_version,
        "config" => report_config,
        "gpucount" => report_gpu_count,
        "devdetails" => report_device_details,
        "coin" => report_coin,
        _ => return None,
    })
}

fn report_summary(stats: &Stats, identity: &Identity) -> Reply {
    let fields = create_summary_record(stats, FIRST_GROUP, identity);
    Reply::success(11, "Summary").with_section("SUMMARY", [fields])
}

/// Adit's extension: the fields of `summary` for each mining group.
fn report_groups(stats: &Stats, identity: &Identity) -> Reply {
    let create_record = |index| {
        let algorithm = get_algorithm_name(stats, index).unwrap_or_default();
        let names = record! {"GROUP" => index, "Algorithm" => algorithm};
        [names, create_summary_record(stats, index, identity)].concat()
    };
    Reply::success(11, &format!("{} Group(s)", stats.groups.len()))
        .with_section("GROUPS", iter_group_indices(stats).map(create_record))
}

fn create_summary_record(stats: &Stats, group_index: usize, identity: &Identity) -> Record {
    let shares = stats.sum_group_shares(group_index);
    let to_per_minute = |count: f64| count * 60.0 / stats.elapsed.as_secs_f64().max(1.0);
    let sum_pools = |get_value| sum_comparable_pools(stats, group_index, get_value);
    let iter_devices = || stats.list_devices(group_index);
    let accepted_difficulty = sum_pools(|pool| pool.accepted_difficulty);
    let rejected_difficulty = sum_pools(|pool| pool.rejected_difficulty);
    let counts = record! {
        "Found Blocks" => shares.blocks,
        "Getworks" => stats.list_pools(group_index).map(|pool| pool.job_count).sum::<u64>(),
        "Accepted" => shares.accepted,
        "Rejected" => shares.rejected,
        "Hardware Errors" => iter_devices().map(|device| device.invalid_solution_count).sum::<u64>(),
        "Utility" => to_per_minute(shares.accepted as f64),
        "Stale" => shares.stale,
        "Total MH" => iter_devices().map(|device| device.hash_count).sum::<u128>() as f64 / 1e6,
        "Work Utility" => to_per_minute(accepted_difficulty + rejected_difficulty),
        "Difficulty Accepted" => accepted_difficulty,
        "Difficulty Rejected" => rejected_difficulty,
        "Best Share" => collect_best_share_difficulties(stats, group_index).first().unwrap_or(&0.0),
    };
    let elapsed = record! {"Elapsed" => stats.elapsed.as_secs()};
    [elapsed, create_hashrate_fields(stats.sum_hashrates(group_index), identity), counts].concat()
}

/// Clients read either the `5s` field or the one named after their configured status interval, so
/// both are included.
fn create_hashrate_fields(hashrates: Hashrates, identity: &Identity) -> Record {
    let interval_seconds = identity.status_interval.as_secs();
    let mut windows =
        vec![("av".to_owned(), hashrates.average), ("5s".to_owned(), hashrates.five_seconds)];
    windows.extend(
        (interval_seconds != 5).then(|| (format!("{interval_seconds}s"), hashrates.recent)),
    );
    let format_in_unit = |(unit, hashes_per_unit): (&'static str, f64)| {
        windows.iter().flat_map(move |(window, hashrate)| {
            let hashrate =
                hashrate.or(hashrates.average).map_or(0.0, |hashrate| hashrate.0.round());
            record! {format!("{unit} {window}") => hashrate / hashes_per_unit}
        })
    };
    [("MHS", 1e6), ("KHS", 1e3)].into_iter().flat_map(format_in_unit).collect()
}

fn report_devices(stats: &Stats, identity: &Identity) -> Reply {
    let records = stats
        .devices
        .iter()
        .enumerate()
        .map(|device| create_device_record(device, stats, identity));
    Reply::success(9, &format!("{} GPU(s)", stats.devices.len())).with_section("DEVS", records)
}

pub fn report_gpu(index: usize, stats: &Stats, identity: &Identity) -> Option<Reply> {
    let record = create_device_record((index, stats.devices.get(index)?), stats, identity);
    Some(Reply::success(17, &format!("GPU{index}")).with_section("GPU", [record]))
}

fn create_device_record(
    (index, device): (usize, &DeviceStats),
    stats: &Stats,
    identity: &Identity,
) -> Record {
    let round_reading = |reading: Option<f64>| reading.unwrap_or(0.0).round() as i64;
    let status_fields = record! {
        "GPU" => index,
        "Enabled" => if device.enabled { "Y" } else { "N" },
        "Status" => match device.state {
            DeviceState::Restarting => "Sick",
            DeviceState::Retired => "Dead",
            _ => "Alive",
        },
        "Temperature" => device.sensors.celsius.unwrap_or(0.0),
        "Fan Speed" => round_reading(device.sensors.fan_rpm),
        "Fan Percent" => round_reading(device.sensors.fan_percent),
        "GPU Clock" => round_reading(device.sensors.core_mhz),
        "Memory Clock" => round_reading(device.sensors.memory_mhz),
    };
    let (exponent, per_shader, raw) = match get_intensity(device) {
        None => ("D".to_owned(), 0, 0),
        Some(Intensity::Exponent(value)) => (value.to_string(), 0, 0),
        Some(Intensity::PerShader(value)) => ("0".to_owned(), value, 0),
        Some(Intensity::Raw(value)) => ("0".to_owned(), 0, value),
    };
    let counts = record! {
        "Accepted" => device.shares.accepted,
        "Rejected" => device.shares.rejected,
        "Hardware Errors" => device.invalid_solution_count,
        "Intensity" => exponent,
        "XIntensity" => per_shader,
        "RawIntensity" => raw,
        "Last Share Time" => device.last_share_time.map_or(0, to_unix_seconds),
        "Total MH" => device.hash_count as f64 / 1e6,
        "Device Elapsed" => stats.elapsed.as_secs(),
        "Group" => device.group_index,
        "Algorithm" => get_algorithm_name(stats, device.group_index).unwrap_or_default(),
    };
    [status_fields, create_hashrate_fields(device.hashrates, identity), counts].concat()
}

fn report_pools(stats: &Stats, _: &Identity) -> Reply {
    let create_record = |(index, pool): (usize, &PoolStats)| {
        record! {
            "POOL" => index,
            "Name" => pool.url.rsplit('/').next(),
            "URL" => pool.url,
            "Algorithm" => pool.algorithm.info().name,
            "Status" => match pool.state {
                PoolState::Alive | PoolState::Standby => "Alive",
                PoolState::Connecting | PoolState::Down => "Dead",
                PoolState::Disabled | PoolState::Removed => "Disabled",
            },
            "Priority" => pool.priority,
            "Quota" => pool.quota,
            "Getworks" => pool.job_count,
            "Accepted" => pool.shares.accepted,
            "Rejected" => pool.shares.rejected,
            "Stale" => pool.shares.stale,
            "User" => pool.user,
            "Last Share Time" => pool.last_share_time.map_or(0, to_unix_seconds),
            "Difficulty Accepted" => pool.accepted_difficulty,
            "Difficulty Rejected" => pool.rejected_difficulty,
            "Last Share Difficulty" => pool.last_share_difficulty.unwrap_or(0.0),
            "Stratum Active" => pool.active,
            "Best Share" => pool.best_difficulties.first().unwrap_or(&0.0),
            "Group" => pool.group_index,
        }
    };
    let message = format!("{} Pool(s)", iter_listed_pools(stats).count());
    Reply::success(7, &message).with_section("POOLS", iter_listed_pools(stats).map(create_record))
}

fn report_version(_: &Stats, _: &Identity) -> Reply {
    let fields =
        record! {"Miner" => format!("adit {VERSION}"), "SGMiner" => VERSION, "API" => "4.0"};
    Reply::success(22, "Adit versions").with_section("VERSION", [fields])
}

fn report_config(stats: &Stats, identity: &Identity) -> Reply {
    let fields = record! {
        "GPU Count" => stats.devices.len(),
        "Pool Count" => iter_listed_pools(stats).count(),
        "Strategy" => match stats.strategy {
            Strategy::Failover => "Failover",
            Strategy::RoundRobin => "Round Robin",
            Strategy::Rotate(_) => "Rotate",
            Strategy::Quota => "Load Balance",
        },
        "Log Interval" => identity.status_interval.as_secs(),
    };
    Reply::success(33, "Adit config").with_section("CONFIG", [fields])
}

fn report_gpu_count(stats: &Stats, _: &Identity) -> Reply {
    Reply::success(20, "GPU count").with_section("GPUS", [record! {"Count" => stats.devices.len()}])
}

fn report_device_details(stats: &Stats, _: &Identity) -> Reply {
    let create_record = |(index, device): (usize, &DeviceStats)| {
        record! {
            "DEVDETAILS" => index,
            "Name" => if device.opencl.is_some() { "GPU" } else { "CPU" },
            "ID" => index,
            "Kernel" => get_algorithm_name(stats, device.group_index).unwrap_or_default(),
            "Model" => device.name,
            "Device Path" => device.pci_address.map(|pci| pci.to_string()).unwrap_or_default(),
        }
    };
    let records = stats.devices.iter().enumerate().map(create_record);
    Reply::success(69, "Device Details").with_section("DEVDETAILS", records)
}

fn report_coin(stats: &Stats, _: &Identity) -> Reply {
    let fields =
        record! {"Hash Method" => get_algorithm_name(stats, FIRST_GROUP).unwrap_or_default()};
    Reply::success(78, "Adit coin").with_section("COIN", [fields])
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::test_fixtures;

    #[test]
    fn summary_describes_the_first_group_and_groups_describes_each() {
        let (stats, identity) =
            (test_fixtures::create_two_group_stats(), test_fixtures::create_identity());
        let select_fields = |report: Report, section: &str, names: &[&str]| -> Value {
            let reply: Value = report(&stats, &identity).to_json().parse().unwrap();
            let select = |record: &Value| -> Value {
                names.iter().map(|&name| record[name].clone()).collect()
            };
            reply[section].as_array().unwrap().iter().map(select).collect()
        };
        let totals = ["KHS 5s", "Total MH", "Accepted"];
        assert_eq!(select_fields(report_summary, "SUMMARY", &totals), json!([[4e3, 2400.0, 100]]));
        assert_eq!(
            select_fields(report_groups, "GROUPS", &totals),
            json!([[4e3, 2400.0, 100], [8.0, 4.8, 25]])
        );
        assert_eq!(
            select_fields(report_devices, "DEVS", &["Group", "Algorithm"]),
            json!([[0, "x11"], [0, "x11"], [1, "rx/0"]])
        );
        assert!(report_groups(&stats, &identity).to_text().contains("|GROUP=1,Algorithm=rx/0,"));
    }

    #[test]
    fn gpu_report_includes_sensors_and_hashrates() {
        let text =
            report_gpu(1, &test_fixtures::create_stats(2), &test_fixtures::create_identity())
                .unwrap()
                .to_text();
        let expected = "|GPU=1,Enabled=Y,Status=Alive,Temperature=68.0,Fan Speed=1800,\
            Fan Percent=55,GPU Clock=1400,Memory Clock=2000,MHS av=2.0,MHS 5s=2.0,MHS 15s=2.0,\
            KHS av=2000.0,KHS 5s=2000.0,KHS 15s=2000.0,Accepted=50,Rejected=0,Hardware Errors=3,\
            Intensity=20,";
        assert!(text.contains(expected), "{text}");
    }
}

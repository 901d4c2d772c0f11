//! The JSON documents of the XMRig HTTP API.

use devices::opencl::Intensity;
use engine::{DeviceStats, Hashrates, PoolStats, Stats};
use serde_json::{Value, json};

use crate::derived_stats::{
    FIRST_GROUP, collect_best_share_difficulties, collect_recent_errors,
    estimate_effective_hashrate, get_algorithm_name, get_intensity, iter_group_indices,
    iter_listed_pools, list_device_labels, sum_comparable_pools, to_unix_seconds,
};
use crate::history::RigHistory;
use crate::identity::{Identity, VERSION};

/// Builds `/2/summary`. XMRig's fields describe the first mining group, and `groups` repeats them
/// for every group.
pub fn build_summary(
    stats: &Stats,
    identity: &Identity,
    history: &RigHistory,
    is_restricted: bool,
) -> Value {
    let groups: Vec<_> = iter_group_indices(stats)
        .map(|index| build_group(stats, index, history.groups[index].max_hashrate))
        .collect();
    let first_group = &groups[FIRST_GROUP];
    let cpu = stats.devices.iter().find(|device| device.opencl.is_none());
    let errors = collect_recent_errors(stats).into_iter().map(|(source, incident)| {
        let text = format!("{source}: {}", incident.message);
        json!({"count": incident.count, "last_seen": to_unix_seconds(incident.time), "text": text})
    });
    let mut results = first_group["results"].clone();
    results["error_log"] = errors.collect();
    json!({
        "id": identity.worker_id,
        "worker_id": identity.worker_id,
        "uptime": stats.elapsed.as_secs(),
        "version": VERSION,
        "kind": "miner",
        "ua": format!("adit/{VERSION}"),
        "algo": first_group["algo"],
        "algorithms": identity.catalog.iter().map(|algorithm| algorithm.info().name).collect::<Vec<_>>(),
        "paused": stats.paused,
        "restricted": is_restricted,
        "donate_level": 0,
        "cpu": {"brand": cpu.map_or("", |cpu| &cpu.name)},
        "hashrate": first_group["hashrate"],
        "results": results,
        "connection": first_group["connection"],
        "groups": groups,
    })
}

/// `max_hashrate` is the group's maximum 10 s hashrate so far.
fn build_group(stats: &Stats, group_index: usize, max_hashrate: Option<f64>) -> Value {
    let shares = stats.sum_group_shares(group_index);
    let pool = stats.find_active_pool(group_index);
    let average_share_seconds = stats.elapsed.as_secs().checked_div(shares.accepted).unwrap_or(0);
    let best = collect_best_share_difficulties(stats, group_index);
    let best = best.into_iter().chain(std::iter::repeat(0.0)).take(10);
    let hash_count = sum_comparable_pools(stats, group_index, |pool| pool.effective_hash_count);
    let job_difficulty = number_to_json(pool.and_then(|pool| pool.difficulty).unwrap_or(0.0));
    json!({
        "algo": get_algorithm_name(stats, group_index),
        "devices": list_device_labels(stats, group_index),
        "hashrate": {
            "total": hashrates_to_json(stats.sum_hashrates(group_index)),
            "highest": max_hashrate,
            "implied": estimate_effective_hashrate(stats, group_index).map(|estimate| estimate.hashrate.0),
        },
        "results": {
            "diff_current": job_difficulty,
            "shares_good": shares.accepted,
            "shares_total": shares.accepted + shares.rejected,
            "avg_time": average_share_seconds,
            "hashes_total": number_to_json(hash_count.round()),
            "best": best.map(number_to_json).collect::<Vec<_>>(),
        },
        "connection": {
            "pool": pool.and_then(|pool| pool.url.rsplit('/').next()).unwrap_or_default(),
            "ip": pool.and_then(|pool| pool.ip).map(|ip| ip.to_string()),
            "uptime": pool.and_then(|pool| pool.uptime).unwrap_or_default().as_secs(),
            "ping": pool.and_then(|pool| pool.round_trip_time).unwrap_or_default().as_millis() as u64,
            "failures": stats.list_pools(group_index).map(|pool| pool.failure_count).sum::<u64>(),
            "tls": pool.filter(|pool| pool.tls).map(|_| "TLS"),
            "algo": pool.map(|pool: &PoolStats| pool.algorithm.info().name),
            "diff": job_difficulty,
            "accepted": shares.accepted,
            "rejected": shares.rejected,
            "error_log": [],
        },
    })
}

/// Converts `/2/summary` to `/1/summary` by adding the hashrates of the first group's devices.
pub fn add_thread_hashrates(mut summary: Value, stats: &Stats) -> Value {
    summary["hashrate"]["threads"] =
        stats.list_devices(FIRST_GROUP).map(|device| hashrates_to_json(device.hashrates)).collect();
    summary
}

/// Builds `/2/backends`: one backend for each device type and mining group, and a disabled one for
/// a type without devices. Each device is reported as one thread.
pub fn build_backends(stats: &Stats) -> Value {
    let mut backends = Vec::new();
    for (backend_type, is_opencl) in [("cpu", false), ("opencl", true)] {
        let mut stats = stats.clone();
        stats.devices.retain(|device| device.opencl.is_some() == is_opencl);
        let is_enabled = !stats.devices.is_empty();
        let is_listed = |&group_index: &usize| match is_enabled {
            true => stats.list_devices(group_index).next().is_some(),
            false => group_index == FIRST_GROUP,
        };
        backends.extend(iter_group_indices(&stats).filter(is_listed).map(|group_index| {
            let devices = stats.devices.iter().enumerate();
            let devices = devices.filter(|(_, device)| device.group_index == group_index);
            json!({
                "type": backend_type,
                "enabled": is_enabled,
                "group": group_index,
                "algo": get_algorithm_name(&stats, group_index),
                "hashrate": hashrates_to_json(stats.sum_hashrates(group_index)),
                "threads": devices.map(build_thread).collect::<Value>(),
            })
        }));
    }
    backends.into()
}

/// Builds `/2/config`. It contains only values that the other documents also expose.
pub fn build_config(stats: &Stats, identity: &Identity) -> Value {
    let pool_to_json = |(_, pool): (usize, &PoolStats)| json!({"url": pool.url, "algo": pool.algorithm.info().name, "tls": pool.tls});
    let pools: Value = iter_listed_pools(stats).map(pool_to_json).collect();
    json!({"api": {"worker-id": identity.worker_id}, "pools": pools})
}

/// Builds the document for the JSON log: the summary and the backends.
pub fn build_log_document(stats: &Stats, identity: &Identity, history: &RigHistory) -> Value {
    let mut summary = build_summary(stats, identity, history, true);
    if let Some(fields) = summary.as_object_mut() {
        fields.retain(|name, _| !["algorithms", "restricted"].contains(&&**name));
    }
    json!({"summary": summary, "backends": build_backends(stats)})
}

fn build_thread((index, device): (usize, &DeviceStats)) -> Value {
    let hashrate = hashrates_to_json(device.hashrates);
    let Some(device_info) = &device.opencl else { return json!({"hashrate": hashrate}) };
    let round_reading = |reading: Option<f64>| reading.map(|reading| reading.round() as i64);
    let bus_id = device.pci_address.map(|address| {
        format!("{:02x}:{:02x}.{:x}", address.bus, address.device, address.function)
    });
    json!({
        "index": index,
        "intensity": get_intensity(device).map_or(0, |intensity| {
            let (Intensity::Exponent(value) | Intensity::PerShader(value) | Intensity::Raw(value)) =
                intensity;
            value
        }),
        "worksize": device.opencl_settings.as_ref().and_then(|settings| settings.worker.worksize).unwrap_or(0),
        "hashrate": hashrate,
        "name": device_info.chip,
        "board": device_info.name,
        "bus_id": bus_id.as_deref().unwrap_or("n/a"),
        "cu": device_info.limits.compute_units,
        "global_mem": device_info.limits.memory_bytes,
        "health": {
            "temperature": round_reading(device.sensors.celsius),
            "power": round_reading(device.sensors.watts),
            "clock": round_reading(device.sensors.core_mhz),
            "mem_clock": round_reading(device.sensors.memory_mhz),
            "rpm": round_reading(device.sensors.fan_rpm),
        },
    })
}

fn hashrates_to_json(rates: Hashrates) -> Value {
    let round_to_hundredths = |hashrate: engine::Hashrate| (hashrate.0 * 100.0).round() / 100.0;
    json!(
        [rates.ten_seconds, rates.one_minute, rates.fifteen_minutes]
            .map(|hashrate| hashrate.map(round_to_hundredths))
    )
}

/// Clients expect an integer. Only the small fractional difficulties of Bitcoin Stratum, and values
/// that exceed 64 bits, are output as floats.
fn number_to_json(value: f64) -> Value {
    let is_integer = (value >= 100.0 || value.fract() == 0.0) && value < u64::MAX as f64;
    if is_integer { json!(value as u64) } else { json!(value) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_fixtures::{create_history, create_identity, create_two_group_stats};

    #[test]
    fn summary_and_backends_keep_groups_apart() {
        let stats = create_two_group_stats();
        let document = build_log_document(&stats, &create_identity(), &create_history(&stats));
        for (pointer, expected) in [
            ("/summary/algo", json!("x11")),
            ("/summary/hashrate/total/0", json!(4e6)),
            ("/summary/results/shares_good", json!(100)),
            ("/summary/results/hashes_total", json!(3000)),
            ("/summary/groups/0/hashrate/highest", json!(4e6)),
            ("/summary/groups/1/algo", json!("rx/0")),
            ("/summary/groups/1/devices", json!(["cpu"])),
            (
                "/summary/groups/1/hashrate",
                json!({"total": [8e3, 8e3, null], "highest": 8e3, "implied": 6e3}),
            ),
            ("/summary/groups/1/connection/pool", json!("xmr.example:4444")),
            ("/summary/groups/1/results/shares_good", json!(25)),
            ("/backends/0/algo", json!("rx/0")),
            ("/backends/0/hashrate/0", json!(8e3)),
            ("/backends/1/algo", json!("x11")),
            ("/backends/1/hashrate/0", json!(4e6)),
        ] {
            assert_eq!(document.pointer(pointer), Some(&expected), "{pointer}");
        }
        let summary = add_thread_hashrates(document["summary"].clone(), &stats);
        assert_eq!(summary["hashrate"]["threads"], json!([[2e6, 2e6, null], [2e6, 2e6, null]]));
    }

    #[test]
    fn gpus_of_two_groups_are_two_backends() {
        let mut stats = create_two_group_stats();
        stats.devices[1].group_index = 1;
        let backends = build_backends(&stats);
        let summarize = |it: &Value| json!([it["type"], it["group"], it["hashrate"][0]]);
        assert_eq!(
            backends.as_array().unwrap().iter().map(summarize).collect::<Value>(),
            json!([["cpu", 1, 8e3], ["opencl", 0, 2e6], ["opencl", 1, 2e6]])
        );
    }

    #[test]
    fn hash_total_beyond_64_bits_is_a_float() {
        let mut stats = create_two_group_stats();
        stats.pools[0].effective_hash_count = 3e24;
        assert_eq!(build_group(&stats, 0, None)["results"]["hashes_total"], json!(3e24));
    }

    #[test]
    fn gpus_are_reported_as_threads_of_the_opencl_backend() {
        let backends = build_backends(&crate::test_fixtures::create_stats(2));
        assert_eq!((&backends[0]["type"], &backends[0]["enabled"]), (&json!("cpu"), &json!(false)));
        assert_eq!(backends[1]["hashrate"], json!([4e6, 4e6, null]));
        let expected_thread = json!({
            "index": 1, "intensity": 20, "worksize": 0, "hashrate": [2e6, 2e6, null],
            "name": "Chip", "board": "Card", "bus_id": "0b:00.0", "cu": 36, "global_mem": 8u64 << 30,
            "health": {"temperature": 68, "power": 200, "clock": 1400, "mem_clock": 2000, "rpm": 1800},
        });
        assert_eq!(backends[1]["threads"][1], expected_thread);
    }
}

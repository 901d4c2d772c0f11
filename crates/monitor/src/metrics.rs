//! Metrics in the Prometheus text exposition format. An unknown value has no sample.

use std::time::SystemTime;

use engine::{DeviceStats, PoolState, PoolStats, Stats};

use crate::derived_stats::{
    estimate_effective_hashrate, get_algorithm_name, has_several_groups, iter_group_indices,
    iter_listed_pools, to_unix_seconds,
};
use crate::escape::escape_control_characters;
use crate::identity::{Identity, VERSION};

/// A metric's name, help text and getter for the rig, a device or a pool. Counters end in `_total`.
type Metric<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

const RIG_METRICS: &[Metric<Stats>] = &[
    ("uptime_seconds", "Time since mining started", |stats| Some(stats.elapsed.as_secs_f64())),
    ("paused", "Whether a command has paused the rig", |stats| Some(stats.paused.into())),
];

const DEVICE_METRICS: &[Metric<DeviceStats>] = &[
    ("hashes_total", "Hashes since the last change of algorithm", |device| {
        Some(device.hash_count as f64)
    }),
    ("hashes_per_second", "Hashrate over the status interval", |device| {
        Some(device.hashrates.recent?.0)
    }),
    (
        "wrong_finds_total",
        "Invalid solutions (hardware errors) that failed CPU verification",
        |device| Some(device.invalid_solution_count as f64),
    ),
    (
        "dropped_finds_total",
        "Solutions dropped because they were found faster than they can be submitted",
        |device| Some(device.dropped_solution_count as f64),
    ),
    ("restarts_total", "Restarts after a failure", |device| Some(device.restart_count as f64)),
    ("temperature_celsius", "Chip temperature", |device| device.sensors.celsius),
    ("power_watts", "Power draw", |device| device.sensors.watts),
    ("fan_ratio", "Fan speed, from 0 to 1", |device| Some(device.sensors.fan_percent? / 100.0)),
    ("core_clock_hertz", "Core clock frequency", |device| Some(device.sensors.core_mhz? * 1e6)),
    ("memory_clock_hertz", "Memory clock frequency", |device| {
        Some(device.sensors.memory_mhz? * 1e6)
    }),
];

const POOL_METRICS: &[Metric<PoolStats>] = &[
    ("up", "Whether the pool has a current job", |pool| {
        Some((pool.state == PoolState::Alive).into())
    }),
    ("active", "Whether devices are mining the pool's jobs", |pool| Some(pool.active.into())),
    ("hashes_total", "Hashes for the pool since it last changed the algorithm", |pool| {
        Some(pool.hash_count as f64)
    }),
    ("implied_hashes_total", "Expected hash count of the accepted shares", |pool| {
        Some(pool.effective_hash_count)
    }),
    ("jobs_total", "Jobs received", |pool| Some(pool.job_count as f64)),
    ("blocks_total", "Accepted shares that are blocks", |pool| Some(pool.shares.blocks as f64)),
    ("failures_total", "Connections that were closed or refused", |pool| {
        Some(pool.failure_count as f64)
    }),
    ("difficulty", "Share difficulty of the current job, in the pool's units", |pool| {
        pool.difficulty
    }),
    ("round_trip_seconds", "Round-trip time of the last share submission", |pool| {
        Some(pool.round_trip_time?.as_secs_f64())
    }),
    ("last_share_timestamp_seconds", "Unix time of the last accepted share", |pool| {
        pool.last_share_time.map(|time: SystemTime| to_unix_seconds(time) as f64)
    }),
];

pub fn render_metrics(stats: &Stats, identity: &Identity) -> String {
    let add_group_label = |labels: String, group_index: usize| match has_several_groups(stats) {
        true if labels.is_empty() => format!("mining_group=\"{group_index}\""),
        true => format!("mining_group=\"{group_index}\",{labels}"),
        false => labels,
    };
    let devices: Vec<_> = stats
        .devices
        .iter()
        .map(|device| {
            (add_group_label(format_label("device", &device.label), device.group_index), device)
        })
        .collect();
    let pools: Vec<_> = iter_listed_pools(stats)
        .map(|(index, pool)| {
            let labels = format!("pool=\"{index}\",{}", format_label("url", &pool.url));
            (add_group_label(labels, pool.group_index), pool)
        })
        .collect();

    let algorithms: Vec<_> = iter_group_indices(stats)
        .map(|index| get_algorithm_name(stats, index).unwrap_or_default())
        .collect();
    let rig_info = [
        format_label("version", VERSION),
        format_label("worker", &identity.worker_id),
        format_label("algorithm", &algorithms.join("+")),
    ];
    let format_group_labels =
        |index: usize| add_group_label(format_label("algorithm", algorithms[index]), index);
    let group_info = iter_group_indices(stats).map(|index| (format_group_labels(index), 1.0));
    let group_hashrates = iter_group_indices(stats).filter_map(|index| {
        Some((format_group_labels(index), stats.sum_hashrates(index).recent?.0))
    });
    let effective_hashrates = iter_group_indices(stats).filter_map(|index| {
        let estimate = estimate_effective_hashrate(stats, index)?;
        Some((add_group_label(String::new(), index), estimate.hashrate.0))
    });
    let pool_info = pools.iter().map(|(labels, pool)| {
        (format!("{labels},{}", format_label("algorithm", pool.algorithm.info().name)), 1.0)
    });
    let device_info = devices.iter().map(|(labels, device)| {
        let pci = device.pci_address.map(|pci| pci.to_string()).unwrap_or_default();
        (
            format!(
                "{labels},{},{}",
                format_label("name", &device.name),
                format_label("pci", &pci)
            ),
            1.0,
        )
    });
    let states = devices
        .iter()
        .map(|(labels, device)| (format!("{labels},state=\"{}\"", device.state), 1.0));
    let shares = pools.iter().flat_map(|(labels, PoolStats { shares, .. })| {
        [
            ("accepted", shares.accepted),
            ("rejected", shares.rejected),
            ("stale", shares.stale),
            ("lost", shares.lost),
        ]
        .map(|(result, count)| (format!("{labels},result=\"{result}\""), count as f64))
    });
    [
        format_family("info", "Version, worker ID and algorithms", [(rig_info.join(","), 1.0)]),
        format_families("", RIG_METRICS, &[(String::new(), stats)]),
        format_family("group_info", "The mining group's current algorithm", group_info),
        format_family(
            "group_hashes_per_second",
            "Hashrate over the status interval",
            group_hashrates,
        ),
        format_family(
            "implied_hashes_per_second",
            "Effective average hashrate, estimated from accepted shares",
            effective_hashrates,
        ),
        format_family("device_info", "Device name and PCI address", device_info),
        format_family("device_state", "Current device state", states),
        format_families("device_", DEVICE_METRICS, &devices),
        format_family("pool_info", "The pool's current algorithm", pool_info),
        format_family("pool_shares_total", "Shares by result", shares),
        format_families("pool_", POOL_METRICS, &pools),
    ]
    .concat()
}

fn format_families<T>(
    prefix: &str,
    metrics: &[Metric<T>],
    labeled_sources: &[(String, &T)],
) -> String {
    let format_metric = |(name, help, get_value): &Metric<T>| {
        let samples = labeled_sources
            .iter()
            .filter_map(|(labels, source)| Some((labels.clone(), get_value(source)?)));
        format_family(&format!("{prefix}{name}"), help, samples)
    };
    metrics.iter().map(format_metric).collect()
}

fn format_family(
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (String, f64)>,
) -> String {
    let metric_type = if name.ends_with("_total") { "counter" } else { "gauge" };
    let header = format!("# HELP adit_{name} {help}.\n# TYPE adit_{name} {metric_type}\n");
    samples.into_iter().fold(header, |text, (labels, value)| match labels.is_empty() {
        true => text + &format!("adit_{name} {value}\n"),
        false => text + &format!("adit_{name}{{{labels}}} {value}\n"),
    })
}

fn format_label(name: &str, value: &str) -> String {
    format!(
        "{name}=\"{}\"",
        escape_control_characters(value).replace('\\', "\\\\").replace('"', "\\\"")
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_fixtures;

    #[test]
    fn series_of_several_groups_have_a_group_label() {
        let mut stats = test_fixtures::create_two_group_stats();
        stats.devices[0].hash_count = 10u128.pow(24);
        let text = render_metrics(&stats, &test_fixtures::create_identity());
        for line in [
            r#"algorithm="x11+rx/0"} 1"#,
            r#"adit_group_info{mining_group="1",algorithm="rx/0"} 1"#,
            r#"adit_group_hashes_per_second{mining_group="0",algorithm="x11"} 4000000"#,
            r#"adit_group_hashes_per_second{mining_group="1",algorithm="rx/0"} 8000"#,
            r#"adit_implied_hashes_per_second{mining_group="0"} 3000000"#,
            r#"adit_implied_hashes_per_second{mining_group="1"} 6000"#,
            r#"adit_device_hashes_total{mining_group="0",device="gpu0"} 1000000000000000000000000"#,
            r#"adit_pool_up{mining_group="1",pool="1",url="stratum+tcp://xmr.example:4444"} 1"#,
        ] {
            assert!(text.contains(&format!("{line}\n")), "{line} is not in {text}");
        }
    }

    #[test]
    fn sensors_use_base_units_and_label_values_are_escaped() {
        let text =
            render_metrics(&test_fixtures::create_stats(1), &test_fixtures::create_identity());
        for line in [
            r#"worker="a|b,c=d\\\"<i>\\n\\0\\u{1b}[2J",algorithm="x11"} 1"#,
            "\nadit_device_fan_ratio{device=\"gpu0\"} 0.55",
            "\nadit_device_core_clock_hertz{device=\"gpu0\"} 1400000000",
            "\nadit_implied_hashes_per_second 1500000",
            "result=\"rejected\"} 2",
        ] {
            assert!(text.contains(&format!("{line}\n")), "{line} is not in {text}");
        }
    }
}

//! The periodic status line and the final summary of each mining group.

use tracing::{info, warn};

use crate::stats::{DeviceState, DeviceStats, Hashrates, ShareCounts, Stats};
use crate::units::{Efficiency, Hashrate};

#[derive(Default)]
pub(crate) struct StatusLog {
    /// The total at the previous status line.
    dropped_solution_count: u64,
}

impl StatusLog {
    pub fn log_status(&mut self, stats: &Stats) {
        (0..stats.groups.len()).for_each(|index| info!("{}", stats.format_status_line(index)));
        let dropped_count = stats.devices.iter().map(|device| device.dropped_solution_count).sum();
        if dropped_count > std::mem::replace(&mut self.dropped_solution_count, dropped_count) {
            warn!(
                "solutions are dropped because the share queue is full; raise the pool's difficulty"
            );
        }
    }
}

pub(crate) fn log_summary(stats: &Stats) {
    let seconds = stats.elapsed.as_secs_f64();
    for index in 0..stats.groups.len() {
        let text = format_group(stats, index, |hashrates| hashrates.average, |_| String::new());
        info!("stopped after {seconds:.1} s: {text}");
    }
}

impl Stats {
    /// Formats a group's recent hashrates, its devices' states and sensors, and its share counts.
    pub fn format_status_line(&self, group_index: usize) -> String {
        format_group(self, group_index, |hashrates| hashrates.recent, format_device_status)
    }
}

/// Formats each device's hashrate and details, after their total if there are several, and then the
/// counts. If there are several groups, the text begins with the algorithm.
fn format_group(
    stats: &Stats,
    group_index: usize,
    select_window: fn(Hashrates) -> Option<Hashrate>,
    format_details: fn(&DeviceStats) -> String,
) -> String {
    let get_hashrate = |hashrates| select_window(hashrates).unwrap_or(Hashrate(0.0));
    let format_device = |device: &DeviceStats| {
        format!("{} {}{}", device.label, get_hashrate(device.hashrates), format_details(device))
    };
    let devices: Vec<_> = stats.list_devices(group_index).map(format_device).collect();
    let hashrates = match &devices[..] {
        [device] => device.clone(),
        _ => format!("{} ({})", get_hashrate(stats.sum_hashrates(group_index)), devices.join(", ")),
    };
    let text = format!("{hashrates}; {}", format_counts(stats, group_index));
    match stats.groups[group_index].algorithm {
        Some(algorithm) if stats.groups.len() > 1 => format!("{algorithm}: {text}"),
        _ => text,
    }
}

/// Formats the sensor readings, and the state unless it is [`DeviceState::Mining`].
fn format_device_status(device: &DeviceStats) -> String {
    let parts = [
        device.sensors.celsius.map(|celsius| format!(" {celsius:.0} °C")),
        device.sensors.watts.map(|watts| format!(" {watts:.0} W")),
        device.compute_hashes_per_joule().map(|efficiency| format!(" {}", Efficiency(efficiency))),
        (device.state != DeviceState::Mining).then(|| format!(" [{}]", device.state)),
    ];
    parts.into_iter().flatten().collect()
}

fn format_counts(stats: &Stats, group_index: usize) -> String {
    let ShareCounts { accepted, rejected, stale, lost, blocks, .. } =
        stats.sum_group_shares(group_index);
    let sum_devices =
        |get_count: fn(&DeviceStats) -> u64| stats.list_devices(group_index).map(get_count).sum();
    let restart_count = sum_devices(|device| device.restart_count);
    let optional_counts = [
        (stale, "stale"),
        (lost, "lost"),
        (sum_devices(|device| device.dropped_solution_count), "dropped"),
        (sum_devices(|device| device.invalid_solution_count), "wrong"),
        (restart_count, if restart_count == 1 { "restart" } else { "restarts" }),
        (blocks, if blocks == 1 { "block" } else { "blocks" }),
    ];
    let nonzero_counts = optional_counts.into_iter().filter(|&(count, _)| count > 0);
    nonzero_counts
        .fold(format!("{accepted} accepted, {rejected} rejected"), |line, (count, label)| {
            format!("{line}, {count} {label}")
        })
}

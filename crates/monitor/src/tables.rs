//! Statistics formatted as text tables, for the dashboard and the web page.

use std::time::{Duration, SystemTime};

use engine::{DeviceStats, Difficulty, Efficiency, ErrorRecord, Hashrate, PoolStats, Stats};

use crate::derived_stats::{
    collect_best_share_difficulties, estimate_effective_hashrate, get_current_hashrate,
    has_several_groups, iter_group_indices, iter_listed_pools, list_device_labels,
};
use crate::earning::{EarningState, Status, describe_pool_state, get_device_status};
use crate::escape::escape_control_characters;

const UNKNOWN_PLACEHOLDER: &str = "-";

/// Columns are in descending order of priority. The second column is colored by the row's status.
pub struct Table {
    pub title: &'static str,
    pub columns: Vec<&'static str>,
    pub rows: Vec<(Status, Vec<String>)>,
}

/// A heading, and a function that formats a cell or returns `None` if the value is unknown.
type Column<T> = (&'static str, fn(&T) -> Option<String>);

/// Omits columns in which every value is unknown, such as the sensor readings of a CPU.
fn build_table<'a, T: 'a>(
    title: &'static str,
    items: impl Iterator<Item = (Status, &'a T)>,
    columns: &[Column<T>],
) -> Table {
    let items: Vec<_> = items.collect();
    let has_known_value =
        |(_, format_cell): &&Column<T>| items.iter().any(|(_, item)| format_cell(item).is_some());
    let columns: Vec<_> = columns.iter().filter(has_known_value).collect();
    let format_cells = |item| {
        columns.iter().map(move |(_, format_cell)| format_optional(format_cell(item))).collect()
    };
    Table {
        title,
        rows: items.iter().map(|&(status, item)| (status, format_cells(item))).collect(),
        columns: columns.iter().map(|(heading, _)| *heading).collect(),
    }
}

/// With several mining groups, inserts the algorithm of each row's device as column `index`.
fn insert_algorithm_column(mut table: Table, stats: &Stats, index: usize) -> Table {
    if has_several_groups(stats) {
        table.columns.insert(index, "Algorithm");
        for ((_, cells), device) in table.rows.iter_mut().zip(&stats.devices) {
            cells.insert(index, format_algorithm(stats, device.group_index));
        }
    }
    table
}

const DEVICE: Column<DeviceStats> = ("Device", |device| to_cell(&device.label));
const STATE: Column<DeviceStats> = ("State", |device| to_cell(device.state));
const TEMPERATURE: Column<DeviceStats> =
    ("Temp", |device| format_reading(device.sensors.celsius, " °C"));
const POWER: Column<DeviceStats> = ("Power", |device| format_reading(device.sensors.watts, " W"));
const FAN: Column<DeviceStats> = ("Fan", |device| format_reading(device.sensors.fan_percent, "%"));
const NAME: Column<DeviceStats> = ("Name", |device| to_cell(&device.name));
const ACCEPTED: Column<PoolStats> = ("Accepted", |pool| to_cell(pool.shares.accepted));
const REJECTED: Column<PoolStats> = ("Rejected", |pool| to_cell(pool.shares.rejected));
const PING: Column<PoolStats> =
    ("Ping", |pool| to_cell(format!("{} ms", pool.round_trip_time?.as_millis())));

/// One row for each mining group, with the values of [`format_totals`].
pub fn build_group_table(stats: &Stats) -> Table {
    let totals: Vec<_> =
        iter_group_indices(stats).map(|index| format_totals(stats, index)).collect();
    // Only the last total is optional.
    let longest_totals = totals.iter().max_by_key(|totals| totals.len()).into_iter().flatten();
    let columns: Vec<_> =
        ["Algorithm", "State"].into_iter().chain(longest_totals.map(|(name, _)| *name)).collect();
    let create_row = |(group_index, totals): (usize, Vec<(&str, String)>)| {
        let (status, state) = EarningState::from_stats(stats, group_index).describe_briefly();
        let mut cells = vec![format_algorithm(stats, group_index), state.to_owned()];
        cells.extend(totals.into_iter().map(|(_, value)| value));
        cells.resize(columns.len(), UNKNOWN_PLACEHOLDER.to_owned());
        (status, cells)
    };
    let rows = totals.into_iter().enumerate().map(create_row).collect();
    Table { title: "Groups", columns, rows }
}

pub fn build_device_table(stats: &Stats) -> Table {
    insert_algorithm_column(build_table_of_devices(stats, stats.devices.iter()), stats, 3)
}

pub fn build_group_device_table(stats: &Stats, group_index: usize) -> Table {
    build_table_of_devices(stats, stats.list_devices(group_index))
}

fn build_table_of_devices<'a>(
    stats: &Stats,
    devices: impl Iterator<Item = &'a DeviceStats>,
) -> Table {
    let columns: &[Column<DeviceStats>] = &[
        DEVICE,
        STATE,
        ("Rate", |device| to_cell(format_optional(get_current_hashrate(device.hashrates)))),
        TEMPERATURE,
        POWER,
        ("Efficiency", |device| to_cell(Efficiency(device.compute_hashes_per_joule()?))),
        ("Wrong", |device| to_cell(device.invalid_solution_count)),
        ("Shares", |device| to_cell(device.shares.accepted)),
        ("Restarts", |device| to_cell(device.restart_count)),
        FAN,
        NAME,
    ];
    build_table("Devices", add_device_status(stats, devices), columns)
}

pub fn build_hashrate_table(stats: &Stats) -> Table {
    let columns: &[Column<DeviceStats>] = &[
        DEVICE,
        STATE,
        ("10 s", |device| to_cell(format_optional(device.hashrates.ten_seconds))),
        ("60 s", |device| to_cell(format_optional(device.hashrates.one_minute))),
        ("15 min", |device| to_cell(format_optional(device.hashrates.fifteen_minutes))),
        ("Average", |device| to_cell(format_optional(device.hashrates.average))),
    ];
    let table = build_table("Hash rates", add_device_status(stats, stats.devices.iter()), columns);
    insert_algorithm_column(table, stats, 2)
}

pub fn build_health_table(stats: &Stats) -> Table {
    let columns: &[Column<DeviceStats>] = &[
        DEVICE,
        STATE,
        ("Temp", |device| to_cell(format_optional(TEMPERATURE.1(device)))),
        POWER,
        FAN,
        ("Core", |device| format_reading(device.sensors.core_mhz, " MHz")),
        ("Memory", |device| format_reading(device.sensors.memory_mhz, " MHz")),
        ("PCI", |device| to_cell(device.pci_address?)),
        NAME,
        ("Last failure", |device| to_cell(&device.last_error.as_ref()?.message)),
    ];
    build_table("Health", add_device_status(stats, stats.devices.iter()), columns)
}

pub fn build_pool_table(stats: &Stats) -> Table {
    let columns: &mut [Column<PoolStats>] = &mut [
        ACCEPTED,
        REJECTED,
        ("Difficulty", |pool| to_cell(Difficulty(pool.difficulty?))),
        PING,
        ("Last share", |pool| to_cell(format_age(pool.last_share_time?))),
        ("Algorithm", |pool| to_cell(pool.algorithm)),
    ];
    if has_several_groups(stats) {
        // The algorithm then has priority over the counts.
        columns.rotate_right(1);
    }
    build_table_of_pools("Pools", stats, columns)
}

pub fn build_result_table(stats: &Stats) -> Table {
    let columns: &[Column<PoolStats>] = &[
        ACCEPTED,
        REJECTED,
        ("Stale", |pool| to_cell(pool.shares.stale)),
        ("Lost", |pool| to_cell(pool.shares.lost)),
        ("Blocks", |pool| to_cell(pool.shares.blocks)),
        ("Best", |pool| to_cell(Difficulty(*pool.best_difficulties.first()?))),
    ];
    build_table_of_pools("Results", stats, columns)
}

pub fn build_connection_table(stats: &Stats) -> Table {
    let columns: &[Column<PoolStats>] = &[
        ("Up for", |pool| to_cell(format_duration(pool.uptime?))),
        PING,
        ("Failures", |pool| to_cell(pool.failure_count)),
        ("TLS", |pool| to_cell(if pool.tls { "yes" } else { "no" })),
        ("Address", |pool| to_cell(pool.ip?)),
        ("Jobs", |pool| to_cell(pool.job_count)),
        ("User", |pool| to_cell(&pool.user)),
    ];
    build_table_of_pools("Connections", stats, columns)
}

pub fn build_error_table(errors: &[(&str, &ErrorRecord)]) -> Table {
    let create_row = |(source, error): &(&str, &ErrorRecord)| {
        let cells = vec![
            format_age(error.time),
            escape_control_characters(source),
            error.count.to_string(),
            escape_control_characters(&error.message),
        ];
        (Status::Warning, cells)
    };
    let rows = errors.iter().map(create_row).collect();
    Table { title: "Recent problems", columns: vec!["When", "Where", "Count", "What"], rows }
}

/// Returns the name and value of each total of a mining group, in descending order of priority.
pub fn format_totals(stats: &Stats, group_index: usize) -> Vec<(&'static str, String)> {
    let shares = stats.sum_group_shares(group_index);
    let effective_hashrate = estimate_effective_hashrate(stats, group_index).map(|estimate| {
        format!("{} ±{:.0}%", estimate.hashrate, 100.0 * estimate.relative_standard_error)
    });
    // Only devices with a power sensor count towards the efficiency.
    let metered_devices = stats
        .list_devices(group_index)
        .filter_map(|device| Some((device.hashrates.recent?.0, device.sensors.watts?)));
    let (hashrate, watts) = metered_devices
        .fold((0.0, 0.0), |sum, (hashrate, watts)| (sum.0 + hashrate, sum.1 + watts));
    let mut totals = vec![
        ("Rate", format_optional(get_current_hashrate(stats.sum_hashrates(group_index)))),
        ("Average", format_optional::<Hashrate>(stats.sum_hashrates(group_index).average)),
        ("By shares", format_optional(effective_hashrate)),
        ("Accepted", shares.accepted.to_string()),
        ("Rejected", shares.rejected.to_string()),
        (
            "Best share",
            format_optional(
                collect_best_share_difficulties(stats, group_index)
                    .first()
                    .copied()
                    .map(Difficulty),
            ),
        ),
    ];
    if watts > 0.0 {
        totals.push(("Power", format!("{watts:.0} W, {}", Efficiency(hashrate / watts))));
    }
    totals
}

/// Formats the algorithms, the uptime and the paused state.
pub fn format_headline(stats: &Stats) -> String {
    let algorithms: Vec<_> =
        iter_group_indices(stats).map(|index| format_algorithm(stats, index)).collect();
    let paused = if stats.paused { " · PAUSED" } else { "" };
    format!("{} · up {}{paused}", algorithms.join(" + "), format_duration(stats.elapsed))
}

/// Formats a group's algorithm and devices, as in `kawpow on gpu0, gpu1`.
pub fn format_group_title(stats: &Stats, group_index: usize) -> String {
    let devices = list_device_labels(stats, group_index).join(", ");
    format!("{} on {devices}", format_algorithm(stats, group_index))
}

pub fn format_algorithm(stats: &Stats, group_index: usize) -> String {
    format_optional(stats.groups[group_index].algorithm)
}

fn add_device_status<'a>(
    stats: &Stats,
    devices: impl Iterator<Item = &'a DeviceStats>,
) -> impl Iterator<Item = (Status, &'a DeviceStats)> {
    devices.map(move |device| (get_device_status(stats, device), device))
}

/// Builds a row for each listed pool: its address, its state, and `columns`.
fn build_table_of_pools(
    title: &'static str,
    stats: &Stats,
    columns: &[Column<PoolStats>],
) -> Table {
    let pools = || iter_listed_pools(stats).map(|(_, pool)| pool);
    let mut table = build_table(title, pools().map(|pool| (Status::Neutral, pool)), columns);
    table.columns.splice(..0, ["Pool", "State"]);
    for ((status, cells), pool) in table.rows.iter_mut().zip(pools()) {
        let (pool_status, state) = describe_pool_state(stats, pool);
        let address = pool.url.trim_start_matches("stratum+tcp://");
        *status = pool_status;
        cells.splice(..0, [escape_control_characters(address), state.to_owned()]);
    }
    table
}

fn to_cell(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

fn format_optional<T: ToString>(value: Option<T>) -> String {
    value.map_or(UNKNOWN_PLACEHOLDER.to_owned(), |value| {
        escape_control_characters(&value.to_string())
    })
}

fn format_reading(value: Option<f64>, unit: &str) -> Option<String> {
    value.map(|value| format!("{value:.0}{unit}"))
}

fn format_age(time: SystemTime) -> String {
    format!("{} ago", format_duration(time.elapsed().unwrap_or_default()))
}

pub fn format_duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d {:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

//! The JSON documents that the page polls. Their types are in the page's api.js.

use std::cmp::Reverse;
use std::time::{Duration, UNIX_EPOCH};

use engine::{DeviceState, DeviceStats, Hashrate, PoolState, PoolStats, Stats};
use serde_json::{Value, json};

use crate::day_history::BUCKET_DURATION;
use crate::derived_stats::{
    FIRST_GROUP, collect_recent_errors, iter_group_indices, iter_listed_pools,
};
use crate::earning::{EarningState, EarningSummary, Status};
use crate::history::{History, RigHistory};
use crate::identity::{Identity, VERSION};
use crate::tables::{self, Table};

/// The longest interval between two samples of the recent history that a chart connects.
const MAX_RECENT_INTERVAL: Duration = Duration::from_secs(10);

/// Builds `/page.json`. The fields of the first mining group are at its top level. Only if the
/// client `may_control` the rig do rows list their commands.
pub fn build_document(
    stats: &Stats,
    identity: &Identity,
    history: &RigHistory,
    may_control: bool,
) -> Value {
    let build_group = |index: usize| build_group(stats, index, &history.groups[index], may_control);
    let list_pool_rows = |has_commands: bool| {
        iter_listed_pools(stats).map(move |(index, pool)| {
            create_row_fields(index, has_commands.then(|| list_pool_commands(pool)))
        })
    };
    let mut document = build_group(FIRST_GROUP);
    document["other_groups"] = iter_group_indices(stats).skip(1).map(build_group).collect();
    document["others"] = json!([
        table_to_json(tables::build_pool_table(stats), list_pool_rows(may_control)),
        table_to_json(tables::build_result_table(stats), list_pool_rows(false)),
        build_error_table(stats),
    ]);
    document["worker"] = json!(identity.worker_id);
    document["version"] = json!(VERSION);
    document["headline"] = json!(tables::format_headline(stats));
    document["uptime"] = json!(stats.elapsed.as_secs_f64());
    document["paused"] = json!(stats.paused);
    document["may_control"] = json!(may_control);
    document
}

/// Builds `/history.json`, with a chart of the last 24 hours for each mining group.
pub fn build_history_document(histories: &[History]) -> Value {
    let charts = histories.iter().map(|history| build_chart(history, BUCKET_DURATION));
    json!({"groups": charts.collect::<Value>()})
}

fn build_group(stats: &Stats, group_index: usize, history: &History, may_control: bool) -> Value {
    let devices = stats.devices.iter().enumerate();
    let device_rows =
        devices.filter(|(_, device)| device.group_index == group_index).map(|(index, device)| {
            create_row_fields(index, may_control.then(|| list_device_commands(device)))
        });
    let summary = EarningSummary::from_stats(stats, group_index);
    let mut group = build_chart(history, MAX_RECENT_INTERVAL);
    group["title"] = json!(tables::format_group_title(stats, group_index));
    group["totals"] = json!(tables::format_totals(stats, group_index));
    group["devices"] =
        table_to_json(tables::build_group_device_table(stats, group_index), device_rows);
    group["state"] = json!({
        "is_mining": !matches!(summary.state, EarningState::NotEarning(..)),
        "tone": get_tone(summary.status),
        "headline": summary.headline,
        "details": summary.details,
    });
    group
}

/// The page connects only samples that are at most `max_interval` apart.
fn build_chart(history: &History, max_interval: Duration) -> Value {
    let samples = history.samples.iter().map(|sample| {
        json!({
            "time": sample.elapsed.as_secs_f64(),
            "rates": sample.device_hashrates,
            "implied": sample.effective_hashrate,
        })
    });
    let axis_maximum = history.compute_axis_maximum();
    let ticks = [axis_maximum, Hashrate(axis_maximum.0 / 2.0), Hashrate(0.0)];
    json!({
        "algorithm": history.algorithm.map(|algorithm| algorithm.to_string()),
        "samples": samples.collect::<Value>(),
        "max_interval": max_interval.as_secs_f64(),
        "ceiling": axis_maximum.0,
        "ticks": ticks.map(|hashrate| hashrate.to_string()),
        "span": tables::format_duration(history.get_duration()),
    })
}

/// Sorts by first occurrence, so that a repetition moves no row.
fn build_error_table(stats: &Stats) -> Value {
    let mut errors = collect_recent_errors(stats);
    errors.sort_by_key(|(_, error)| Reverse(error.first_time));
    let row_fields = errors.iter().map(|(_, error)| {
        let first_time = error.first_time.duration_since(UNIX_EPOCH).unwrap_or_default();
        json!({"key": first_time.as_nanos().to_string()})
    });
    table_to_json(tables::build_error_table(&errors), row_fields)
}

fn list_pool_commands(pool: &PoolStats) -> &'static [&'static str] {
    match pool.state {
        PoolState::Disabled => &["switch_pool", "enable_pool", "remove_pool"],
        _ if pool.active && pool.priority == 0 => &["disable_pool"],
        _ => &["switch_pool", "disable_pool"],
    }
}

/// Enabling a retired device restarts it.
fn list_device_commands(device: &DeviceStats) -> &'static [&'static str] {
    match device.enabled && device.state != DeviceState::Retired {
        true => &["disable_device"],
        false => &["enable_device"],
    }
}

/// `index` is that of the row's pool or device in [`Stats`], which its `commands` take.
fn create_row_fields(index: usize, commands: Option<&[&str]>) -> Value {
    json!({"key": index.to_string(), "commands": commands.unwrap_or_default()})
}

/// Adds each row's tone and cells to its object in `row_fields`.
fn table_to_json(table: Table, row_fields: impl Iterator<Item = Value>) -> Value {
    let rows = table.rows.into_iter().zip(row_fields).map(|((status, cells), mut row)| {
        row["tone"] = json!(get_tone(status));
        row["cells"] = json!(cells);
        row
    });
    json!({"title": table.title, "columns": table.columns, "rows": rows.collect::<Value>()})
}

fn get_tone(status: Status) -> &'static str {
    match status {
        Status::Ok => "good",
        Status::Neutral => "quiet",
        Status::Warning => "warning",
        Status::Error => "bad",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_fixtures::{create_history, create_identity, create_two_group_stats};

    #[test]
    fn each_group_has_its_own_totals_devices_and_chart() {
        let stats = create_two_group_stats();
        let document = build_document(&stats, &create_identity(), &create_history(&stats), false);
        let summarize = |group: &Value| {
            let device_count = group["devices"]["rows"].as_array().unwrap().len();
            json!([
                group["title"],
                group["totals"][0][1],
                group["samples"][0]["rates"],
                device_count
            ])
        };
        assert_eq!(summarize(&document), json!(["x11 on gpu0, gpu1", "4 MH/s", [2e6, 2e6], 2]));
        let cpu_group = &document["other_groups"][0];
        assert_eq!(summarize(cpu_group), json!(["rx/0 on cpu", "8 kH/s", [8e3], 1]));
        assert_eq!((&document["ceiling"], &cpu_group["ceiling"]), (&json!(5e6), &json!(1e4)));
    }

    #[test]
    fn commands_need_control_and_take_flat_indices() {
        let mut stats = create_two_group_stats();
        (stats.pools[0].state, stats.devices[2].enabled) = (PoolState::Removed, false);
        let list_commands = |may_control| {
            let history = create_history(&stats);
            let document = build_document(&stats, &create_identity(), &history, may_control);
            let tables = [&document["others"][0], &document["other_groups"][0]["devices"]];
            json!(tables.map(|table| [&table["rows"][0]["key"], &table["rows"][0]["commands"]]))
        };
        assert_eq!(list_commands(true), json!([["1", ["disable_pool"]], ["2", ["enable_device"]]]));
        assert_eq!(list_commands(false), json!([["1", []], ["2", []]]));
    }
}

//! Statistics that several front ends derive from a snapshot.

use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use devices::opencl::Intensity;
use engine::{DeviceStats, ErrorRecord, Hashrate, Hashrates, PoolState, PoolStats, Stats};

/// The mining group that a field describes if its format has room for only one algorithm.
pub const FIRST_GROUP: usize = 0;

/// The hashrate estimated from accepted shares.
pub struct EffectiveHashrate {
    pub hashrate: Hashrate,
    /// The standard deviation due to share variance alone, as a fraction of `hashrate`.
    pub relative_standard_error: f64,
}

/// Covers the same period as the average hashrate. Returns `None` before the first accepted share.
pub fn estimate_effective_hashrate(stats: &Stats, group_index: usize) -> Option<EffectiveHashrate> {
    let sum_pools = |get_value| sum_comparable_pools(stats, group_index, get_value);
    let share_count = sum_pools(|pool| pool.effective_share_count as f64);
    let hash_count = sum_pools(|pool| pool.hash_count as f64);
    let average = stats.sum_hashrates(group_index).average;
    let average = average.filter(|_| share_count > 0.0 && hash_count > 0.0)?;
    let hashrate = Hashrate(average.0 * sum_pools(|pool| pool.effective_hash_count) / hash_count);
    Some(EffectiveHashrate { hashrate, relative_standard_error: share_count.sqrt().recip() })
}

/// Sums a hash count or a difficulty over the pools of a group that have its current algorithm.
pub fn sum_comparable_pools(
    stats: &Stats,
    group_index: usize,
    get_value: fn(&PoolStats) -> f64,
) -> f64 {
    // An empty `sum` of floats would be -0.0.
    iter_comparable_pools(stats, group_index).fold(0.0, |sum, pool| sum + get_value(pool))
}

fn iter_comparable_pools(stats: &Stats, group_index: usize) -> impl Iterator<Item = &PoolStats> {
    let algorithm = stats.groups[group_index].algorithm;
    stats.list_pools(group_index).filter(move |pool| Some(pool.algorithm) == algorithm)
}

/// Returns the 5 s hashrate, or the average during the first 5 s.
pub fn get_current_hashrate(rates: Hashrates) -> Option<Hashrate> {
    rates.five_seconds.or(rates.average)
}

pub fn get_algorithm_name(stats: &Stats, group_index: usize) -> Option<&'static str> {
    stats.groups[group_index].algorithm.map(|algorithm| algorithm.info().name)
}

pub fn iter_group_indices(stats: &Stats) -> Range<usize> {
    0..stats.groups.len()
}

pub fn has_several_groups(stats: &Stats) -> bool {
    stats.groups.len() > 1
}

pub fn list_device_labels(stats: &Stats, group_index: usize) -> Vec<&str> {
    stats.list_devices(group_index).map(|device| &*device.label).collect()
}

/// Iterates over the pools that have not been removed, with their indices.
pub fn iter_listed_pools(stats: &Stats) -> impl Iterator<Item = (usize, &PoolStats)> {
    stats.pools.iter().enumerate().filter(|(_, pool)| pool.state != PoolState::Removed)
}

/// Returns a group's best share difficulties for its current algorithm, in descending order.
pub fn collect_best_share_difficulties(stats: &Stats, group_index: usize) -> Vec<f64> {
    let pools = iter_comparable_pools(stats, group_index);
    let mut best: Vec<_> = pools.flat_map(|pool| &pool.best_difficulties).copied().collect();
    best.sort_by(|a, b| b.total_cmp(a));
    best
}

/// Returns the 10 most recent pool and device errors, newest first, each with its pool URL or
/// device label.
pub fn collect_recent_errors(stats: &Stats) -> Vec<(&str, &ErrorRecord)> {
    let pool_errors =
        stats.pools.iter().flat_map(|pool| pool.errors.iter().map(|error| (&*pool.url, error)));
    let device_errors = stats
        .devices
        .iter()
        .filter_map(|device| Some((&*device.label, device.last_error.as_ref()?)));
    let mut errors: Vec<_> = pool_errors.chain(device_errors).collect();
    errors.sort_by_key(|(_, incident)| std::cmp::Reverse(incident.time));
    errors.truncate(10);
    errors
}

/// Returns `None` if the intensity is automatic.
pub fn get_intensity(device: &DeviceStats) -> Option<Intensity> {
    device.opencl_settings.as_ref()?.worker.intensity
}

pub fn to_unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn effective_hashrate_scales_average_by_accepted_work_of_current_algorithm() {
        let mut stats = crate::test_fixtures::create_stats(1);
        let mut other_pool = stats.pools[0].clone();
        (other_pool.algorithm, other_pool.effective_hash_count) =
            (registry::find_algorithm("scrypt").unwrap(), 1.0);
        other_pool.best_difficulties = vec![1e9];
        stats.pools.push(other_pool);
        let other_group_pool =
            PoolStats { group_index: 1, hash_count: 1, ..stats.pools[0].clone() };
        stats.pools.push(other_group_pool);
        assert_eq!(collect_best_share_difficulties(&stats, 0), [77.0, 9.5]);
        let EffectiveHashrate { hashrate, relative_standard_error } =
            estimate_effective_hashrate(&stats, 0).unwrap();
        assert_eq!((hashrate, relative_standard_error), (Hashrate(1.5e6), 0.1));

        stats.pools[0].effective_share_count = 0;
        assert!(estimate_effective_hashrate(&stats, 0).is_none());
    }
}

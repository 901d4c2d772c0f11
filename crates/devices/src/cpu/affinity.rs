//! Ranks logical CPUs for the affinity of threads whose scratchpads should stay in the caches.

use std::collections::{HashMap, HashSet};

use platform::{CpuCache, LogicalCpu};

/// Intel's and AMD's L2 caches of at least this size are exclusive of the L3 cache.
const MIN_EXCLUSIVE_L2_BYTES: u64 = 1 << 20;

/// The working set of one thread in each cache level.
#[derive(Clone, Copy)]
pub(crate) struct CacheFootprint {
    pub l2_bytes: u64,
    pub last_level_bytes: u64,
}

/// Returns the indices of `cpus` in order of preference, and the number of threads whose footprints
/// fit the caches. Idle cores come before SMT siblings, and dies fill evenly.
pub(crate) fn rank_cpus(cpus: &[LogicalCpu], footprint: CacheFootprint) -> (Vec<usize>, usize) {
    let mut unassigned: Vec<_> =
        cpus.iter().map(|cpu| (cpu, compute_die_cache_bytes(cpu, cpus))).collect();
    let (mut ranked, mut cached_thread_count) = (Vec::<&LogicalCpu>::new(), 0);
    let mut thread_counts = HashMap::<&CpuCache, u64>::new();
    loop {
        let cost = |&(cpu, die_bytes): &(&LogicalCpu, u64)| {
            let count_threads =
                |cache: &CpuCache| thread_counts.get(cache).map_or(1, |others| others + 1);
            let exceeds_l2 =
                |cache: &CpuCache| count_threads(cache) * footprint.l2_bytes > cache.bytes;
            let die_footprint_bytes =
                cpu.caches.last().map_or(1, count_threads) * footprint.last_level_bytes;
            let exceeds_cache =
                die_footprint_bytes > die_bytes || cpu.caches.get(1).is_some_and(exceeds_l2);
            (
                exceeds_cache,
                cpu.caches.first().map(count_threads),
                (die_footprint_bytes << 16) / die_bytes.max(1),
            )
        };
        let Some(((exceeds_cache, ..), best_index)) = unassigned.iter().map(cost).zip(0..).min()
        else {
            return (ranked.iter().map(|cpu| cpu.index).collect(), cached_thread_count.max(1));
        };
        let (cpu, _) = unassigned.remove(best_index);
        cpu.caches.iter().for_each(|cache| *thread_counts.entry(cache).or_default() += 1);
        cached_thread_count += usize::from(!exceeds_cache);
        ranked.push(cpu);
    }
}

/// Returns the capacity of the last-level cache of `cpu`, plus that of the exclusive L2 caches
/// below it.
fn compute_die_cache_bytes(cpu: &LogicalCpu, cpus: &[LogicalCpu]) -> u64 {
    let Some(last) = cpu.caches.last() else { return u64::MAX };
    let neighbours = cpus.iter().filter(|other| other.caches.last() == Some(last));
    let is_exclusive = |cache: &&CpuCache| *cache != last && cache.bytes >= MIN_EXCLUSIVE_L2_BYTES;
    let exclusive_caches: HashSet<_> =
        neighbours.filter_map(|other| other.caches.get(1)).filter(is_exclusive).collect();
    last.bytes + exclusive_caches.iter().map(|cache| cache.bytes).sum::<u64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANDOMX: CacheFootprint =
        CacheFootprint { l2_bytes: 256 << 10, last_level_bytes: 2 << 20 };

    /// Describes dies of `core_count` cores, whose two SMT threads have adjacent indices.
    fn create_cpus(dies_mib: &[u64], core_count: usize, l2_kib: u64) -> Vec<LogicalCpu> {
        let cpu = |index: usize| {
            let (core, die) = (index / 2, index / 2 / core_count);
            let levels = [(1, core, 32), (2, core, l2_kib), (3, die, dies_mib[die] << 10)];
            let cache = |(level, owner, kib): (u8, usize, u64)| CpuCache {
                level,
                shared_cpu_list: owner.to_string(),
                bytes: kib << 10,
            };
            LogicalCpu { index, caches: levels.map(cache).into() }
        };
        (0..dies_mib.len() * core_count * 2).map(cpu).collect()
    }

    #[test]
    fn threads_spread_over_dies_and_cores_before_smt_siblings() {
        assert_eq!(
            rank_cpus(&create_cpus(&[32, 32], 2, 512), RANDOMX),
            (vec![0, 4, 2, 6, 1, 5, 3, 7], 8)
        );
    }

    #[test]
    fn each_cache_level_limits_the_thread_count() {
        let count = |dies_mib, core_count, kib| {
            rank_cpus(&create_cpus(dies_mib, core_count, kib), RANDOMX).1
        };
        assert_eq!(count(&[16], 8, 512), 8);
        assert_eq!(count(&[16, 96], 8, 512), 8 + 16);
        assert_eq!(count(&[20], 8, 256), 8);
        assert_eq!(count(&[11], 8, 1024), 9);
        assert_eq!(count(&[1], 2, 512), 1);
    }

    #[test]
    fn unknown_cache_topology_does_not_limit_the_thread_count() {
        let cpus = [3, 5].map(|index| LogicalCpu { index, caches: Vec::new() });
        assert_eq!(rank_cpus(&cpus, RANDOMX), (vec![3, 5], 2));
    }
}

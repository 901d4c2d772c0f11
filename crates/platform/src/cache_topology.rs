//! The CPU's cache topology, from Linux's sysfs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const SYSFS_CPU_DIRECTORY: &str = "/sys/devices/system/cpu";

/// One cache. Each CPU that shares it lists an equal one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CpuCache {
    /// 1 for L1, and so on.
    pub level: u8,
    /// The CPUs that share it, as sysfs formats them.
    pub shared_cpu_list: String,
    /// The size.
    pub bytes: u64,
}

/// Returns the total size of the last-level caches of all dies. `None` on other systems.
pub fn read_last_level_cache_bytes() -> Option<u64> {
    read_last_level_bytes_in(Path::new(SYSFS_CPU_DIRECTORY))
}

fn read_last_level_bytes_in(cpus: &Path) -> Option<u64> {
    let caches: BTreeSet<_> = list_entries(cpus).flat_map(|cpu| read_caches_in(&cpu)).collect();
    let last = caches.last()?.level;
    Some(caches.iter().filter(|cache| cache.level == last).map(|cache| cache.bytes).sum())
}

/// Reads one CPU's cache of each level, from the first to the last.
#[cfg(target_os = "linux")]
pub fn read_caches(cpu_index: usize) -> Vec<CpuCache> {
    read_caches_in(&Path::new(SYSFS_CPU_DIRECTORY).join(format!("cpu{cpu_index}")))
}

fn read_caches_in(cpu: &Path) -> Vec<CpuCache> {
    let mut caches: Vec<_> =
        list_entries(&cpu.join("cache")).filter_map(|c| read_cache(&c)).collect();
    caches.sort();
    // The first level has one for data and one for code.
    caches.dedup_by_key(|cache| cache.level);
    caches
}

fn list_entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn read_cache(cache: &Path) -> Option<CpuCache> {
    let read = |name| Some(fs::read_to_string(cache.join(name)).ok()?.trim().to_owned());
    let kib: u32 = read("size")?.strip_suffix('K')?.parse().ok()?;
    let (level, shared_cpu_list) = (read("level")?.parse().ok()?, read("shared_cpu_list")?);
    Some(CpuCache { level, shared_cpu_list, bytes: u64::from(kib) << 10 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_cache_is_counted_once() {
        let cpus = tempfile::tempdir().unwrap();
        assert_eq!(read_last_level_bytes_in(cpus.path()), None);
        for (cpu, die, size) in [(0, "0-1", "98304K"), (1, "0-1", "98304K"), (2, "2", "32768K")] {
            for (level, shared, size) in [("2", &*cpu.to_string(), "1024K"), ("3", die, size)] {
                let cache = cpus.path().join(format!("cpu{cpu}/cache/index{level}"));
                fs::create_dir_all(&cache).unwrap();
                for (name, text) in [("level", level), ("shared_cpu_list", shared), ("size", size)]
                {
                    fs::write(cache.join(name), format!("{text}\n")).unwrap();
                }
            }
        }
        assert_eq!(read_last_level_bytes_in(cpus.path()), Some(128 << 20));
    }
}

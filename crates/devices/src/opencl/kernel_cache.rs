//! The on-disk cache of compiled kernels. A file holds a checksum, followed by the driver's binary.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::cache_eviction::evict_files;
use super::device_info::DeviceInfo;

/// The total size of the binaries, above which the least recently used are evicted.
const MAX_CACHE_BYTES: u64 = 512 << 20;

/// Returns `adit/kernels` in the user's cache directory, or `None` without a home directory.
pub fn get_default_cache_directory() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("adit").join("kernels"))
}

/// The location of one binary in the cache.
pub(super) struct CacheEntry<'a> {
    directory: &'a Path,
    key: String,
}

impl<'a> CacheEntry<'a> {
    pub fn new(
        directory: &'a Path,
        device_info: &DeviceInfo,
        options: &CStr,
        source: &str,
    ) -> Self {
        let DeviceInfo { platform, chip, name, driver_version, opencl_version, .. } = device_info;
        let options = options.to_string_lossy();
        Self::from_key_parts(
            directory,
            &[platform, chip, name, driver_version, opencl_version, &options, source],
        )
    }

    fn from_key_parts(directory: &'a Path, parts: &[&str]) -> Self {
        Self { directory, key: hex::encode(Sha256::digest(parts.join("\0"))) }
    }

    fn path(&self) -> PathBuf {
        self.directory.join(&self.key).with_extension("bin")
    }

    /// Includes the key, so that a file under another entry's name counts as corrupt.
    fn compute_checksum(&self, binary: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.key).chain_update(binary).finalize().into()
    }

    /// Returns the binary if it exists and its checksum matches. Drivers crash on corrupt binaries.
    pub fn load(&self) -> Option<Vec<u8>> {
        let file = fs::read(self.path()).ok()?;
        match file.split_first_chunk() {
            Some((checksum, binary)) if *checksum == self.compute_checksum(binary) => {
                self.record_use();
                Some(binary.to_vec())
            }
            _ => {
                tracing::warn!("{} is damaged, and will be rebuilt", self.path().display());
                None
            }
        }
    }

    /// Sets the modification time, by which eviction is ordered. The cache may be read-only.
    fn record_use(&self) {
        let file = File::options().write(true).open(self.path());
        if let Err(error) = file.and_then(|file| file.set_modified(SystemTime::now())) {
            tracing::debug!("cannot set the time of {}: {error}", self.path().display());
        }
    }

    /// Replaces the file atomically, as other devices and processes may be reading it.
    pub fn store(&self, binary: &[u8]) -> io::Result<()> {
        fs::create_dir_all(self.directory)?;
        let mut file = NamedTempFile::new_in(self.directory)?;
        file.write_all(&self.compute_checksum(binary))?;
        file.write_all(binary)?;
        file.persist(self.path())?;
        evict_files(self.directory, MAX_CACHE_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn binary_loads_only_if_intact_and_under_its_own_key() {
        let directory = tempfile::tempdir().unwrap();
        let entry = CacheEntry::from_key_parts(directory.path(), &["driver 1", "source"]);
        let other = CacheEntry::from_key_parts(directory.path(), &["driver ", "1source"]);
        entry.store(b"binary").unwrap();
        assert_eq!(entry.load().unwrap(), b"binary");
        assert_eq!(other.load(), None);
        fs::copy(entry.path(), other.path()).unwrap();
        assert_eq!(other.load(), None);

        let original = fs::read(entry.path()).unwrap();
        for offset in 0..original.len() {
            let mut flipped = original.clone();
            flipped[offset] ^= 1;
            for corrupt in [&flipped, &original[..offset]] {
                fs::write(entry.path(), corrupt).unwrap();
                assert_eq!(entry.load(), None);
            }
        }
    }

    /// Creates a sparse file that was last modified `age_minutes` ago.
    fn create_file(path: &Path, bytes: u64, age_minutes: u64) {
        let file = File::options().create(true).truncate(false).write(true).open(path).unwrap();
        file.set_len(bytes).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_mins(age_minutes)).unwrap();
    }

    #[test]
    fn store_evicts_the_least_recently_used_binaries() {
        let directory = tempfile::tempdir().unwrap();
        let entries = ["loaded", "oldest", "older", "old", "new"]
            .map(|source| CacheEntry::from_key_parts(directory.path(), &[source]));
        let [loaded, oldest, older, old, new] = &entries;
        loaded.store(b"binary").unwrap();
        create_file(&loaded.path(), fs::metadata(loaded.path()).unwrap().len(), 40);
        for (entry, age_minutes) in [(oldest, 30), (older, 20), (old, 10)] {
            create_file(&entry.path(), MAX_CACHE_BYTES / 3, age_minutes);
        }
        assert!(loaded.load().is_some());
        new.store(b"binary").unwrap();
        assert_eq!(entries.map(|entry| entry.path().exists()), [true, false, true, true, true]);
    }

    #[test]
    fn store_removes_stale_temporary_files_and_no_others() {
        let directory = tempfile::tempdir().unwrap();
        let files = [(".tmpAb12Cd", 90), (".tmpEf34Gh", 1), ("other.bin", 90)];
        let paths = files.map(|(name, age_minutes)| {
            let path = directory.path().join(name);
            create_file(&path, MAX_CACHE_BYTES + 1, age_minutes);
            path
        });
        let entry = CacheEntry::from_key_parts(directory.path(), &["source"]);
        entry.store(b"binary").unwrap();
        assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
        assert!(entry.load().is_some());
    }

    #[test]
    fn concurrent_eviction_causes_only_cache_misses() {
        let directory = tempfile::tempdir().unwrap();
        let use_cache = |thread_index: u8| {
            for round in 0..50 {
                let entry = CacheEntry::from_key_parts(
                    directory.path(),
                    &[&format!("{thread_index} {round}")],
                );
                let binary = [round; 968];
                entry.store(&binary).unwrap();
                evict_files(directory.path(), 3000).unwrap();
                assert!(entry.load().is_none_or(|loaded| loaded == binary));
            }
        };
        thread::scope(|scope| (0..4).for_each(|index| drop(scope.spawn(move || use_cache(index)))));
        assert!((1..=3).contains(&fs::read_dir(directory.path()).unwrap().count()));
    }
}

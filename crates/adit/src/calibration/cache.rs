//! The file that keeps calibrated hashrates between runs.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use adit_core::Algorithm;
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};
use tracing::warn;

const FORMAT_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct CacheFile {
    version: u32,
    /// Hashrates change between releases, so those of another one are discarded.
    adit: String,
    /// Hashes per second, by device and then by algorithm.
    devices: BTreeMap<String, BTreeMap<String, f64>>,
}

pub(super) struct HashrateCache {
    /// `None` without a home directory.
    path: Option<PathBuf>,
    file: CacheFile,
    /// The device keys and algorithms that this process has measured.
    measured: HashSet<(String, String)>,
}

impl HashrateCache {
    /// Reads `adit/calibration.json` in the user's cache directory.
    pub fn read_default() -> Self {
        let directory = etcetera::choose_base_strategy().ok().map(|base| base.cache_dir());
        Self::read_file(directory.map(|directory| directory.join("adit").join("calibration.json")))
    }

    /// A file that cannot be used counts as empty.
    fn read_file(path: Option<PathBuf>) -> Self {
        let adit = env!("CARGO_PKG_VERSION").to_owned();
        let mut file = CacheFile { version: FORMAT_VERSION, adit, devices: BTreeMap::new() };
        if let Some(path) = &path {
            match parse_file(path) {
                Ok(stored) if (stored.version, &stored.adit) == (file.version, &file.adit) => {
                    file = stored;
                }
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    warn!("ignoring the calibration in {}: {error}", path.display());
                }
                _ => {}
            }
        }
        Self { path, file, measured: HashSet::new() }
    }

    /// With `ignore_stored`, returns only what this process has measured.
    pub fn get_hashrate(
        &self,
        device_key: &str,
        algorithm: Algorithm,
        ignore_stored: bool,
    ) -> Option<f64> {
        let key = (device_key.to_owned(), algorithm.to_string());
        let hashrate = *self.file.devices.get(&key.0)?.get(&key.1)?;
        (hashrate > 0.0 && (!ignore_stored || self.measured.contains(&key))).then_some(hashrate)
    }

    pub fn set_hashrate(&mut self, device_key: &str, algorithm: Algorithm, hashrate: f64) {
        let hashrates = self.file.devices.entry(device_key.to_owned()).or_default();
        hashrates.insert(algorithm.to_string(), hashrate);
        self.measured.insert((device_key.to_owned(), algorithm.to_string()));
    }

    /// Replaces the file by renaming, so that another process never reads a part of it.
    pub fn write_file(&self) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let temporary_path = path.with_extension(format!("{}.part", std::process::id()));
        fs::write(&temporary_path, serde_json::to_vec_pretty(&self.file)?)?;
        fs::rename(temporary_path, path)
    }
}

fn parse_file(path: &Path) -> io::Result<CacheFile> {
    Ok(serde_json::from_reader(BufReader::new(File::open(path)?.take(MAX_FILE_BYTES)))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashrate_is_kept_only_for_its_device_format_and_release() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("adit").join("calibration.json");
        let algorithm = registry::find_algorithm("rx/0").unwrap();
        let read_hashrate = |device_key, ignore_stored| {
            let cache = HashrateCache::read_file(Some(path.clone()));
            cache.get_hashrate(device_key, algorithm, ignore_stored)
        };
        let mut cache = HashrateCache::read_file(Some(path.clone()));
        cache.set_hashrate("cpu", algorithm, 1250.5);
        cache.write_file().unwrap();
        assert_eq!(cache.get_hashrate("cpu", algorithm, true), Some(1250.5));
        assert_eq!(read_hashrate("cpu", false), Some(1250.5));
        assert_eq!((read_hashrate("cpu", true), read_hashrate("gpu0", false)), (None, None));

        let valid = fs::read_to_string(&path).unwrap();
        for invalid in [
            valid.replace("\"version\": 1", "\"version\": 2"),
            valid.replace(env!("CARGO_PKG_VERSION"), "0.0.1"),
            valid.replace("1250.5", "-1"),
            valid[..valid.len() / 2].to_owned(),
            " ".repeat(MAX_FILE_BYTES as usize) + &valid,
        ] {
            fs::write(&path, invalid).unwrap();
            assert_eq!(read_hashrate("cpu", false), None);
        }
    }
}

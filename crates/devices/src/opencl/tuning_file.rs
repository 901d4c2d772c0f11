//! The tuner's stored results: JSON keyed by device and driver, kernel dialect, and algorithm.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use adit_core::Algorithm;
use codegen::{KernelDialect, TuningOverrides};
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::device_info::DeviceInfo;
use super::dialect::get_dialect_name;
use super::text_file;
use crate::error::DeviceError;

const VERSION: u64 = 1;
const MAX_FILE_MEBIBYTES: u64 = 4;
/// A hash's duration is proportional to the lookup gap, so a huge gap would hang the known-answer
/// test.
const MAX_LOOKUP_GAP: u32 = 256;

type Object = Map<String, Value>;

/// Returns `adit/tuning.json` in the user's configuration directory, or `None` without a home
/// directory.
pub fn get_default_tuning_path() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.config_dir().join("adit").join("tuning.json"))
}

/// The settings of one algorithm on one device that differ from the defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tuning {
    #[serde(rename = "stages", skip_serializing_if = "TuningOverrides::is_empty")]
    pub stages: TuningOverrides,
    #[serde(rename = "lookup_gap", skip_serializing_if = "Option::is_none")]
    pub lookup_gap: Option<NonZero<u32>>,
    #[serde(rename = "queues", skip_serializing_if = "Option::is_none")]
    pub queue_count: Option<NonZero<u32>>,
    /// The nonce count of a launch.
    #[serde(rename = "nonces", skip_serializing_if = "Option::is_none")]
    pub nonce_count: Option<NonZero<u32>>,
}

impl Tuning {
    /// The keys of an entry that Adit rewrites. All others are preserved.
    const KEYS: [&str; 4] = ["stages", "lookup_gap", "queues", "nonces"];
}

/// The JSON key path of an entry.
pub(super) struct KeyPath([String; 4]);

impl KeyPath {
    pub fn new(
        device_info: &DeviceInfo,
        kernel_dialect: KernelDialect,
        algorithm: Algorithm,
    ) -> Self {
        let DeviceInfo { name, driver_version, limits, .. } = device_info;
        // Rounded, since a display reduces the memory that one of two identical GPUs reports.
        let gibibytes = limits.memory_bytes.saturating_add(1 << 29) >> 30;
        let unit_count = limits.compute_units;
        let device =
            format!("{name}, {unit_count} units, {gibibytes} GiB, driver {driver_version}");
        Self([
            "devices".to_owned(),
            device,
            get_dialect_name(kernel_dialect),
            algorithm.to_string(),
        ])
    }
}

/// A tuning file's contents at the time it was read.
#[derive(Debug)]
pub struct TuningFile {
    path: PathBuf,
    root: Object,
}

impl TuningFile {
    /// Reads `path`. A missing or blank file has no entries.
    pub fn read(path: &Path) -> Result<Self, DeviceError> {
        let root = read_root(path).map_err(|error| create_file_error(path, error))?;
        Ok(Self { path: path.into(), root })
    }

    /// Returns the entry at `key_path`, or the defaults if there is none.
    pub(super) fn get(&self, key_path: &KeyPath) -> Result<Tuning, DeviceError> {
        let [first, rest @ ..] = &key_path.0;
        let entry = rest.iter().fold(self.root.get(first), |parent, key| parent?.get(key));
        let reason = match entry.map_or(Ok(Tuning::default()), Tuning::deserialize) {
            Ok(Tuning { lookup_gap: Some(gap), .. }) if gap.get() > MAX_LOOKUP_GAP => {
                format!("lookup_gap {gap} exceeds the maximum of {MAX_LOOKUP_GAP}")
            }
            Ok(tuning) => return Ok(tuning),
            Err(error) => error.to_string(),
        };
        Err(create_file_error(
            &self.path,
            format!("the entry for {} is damaged: {reason}", key_path.0[3]),
        ))
    }

    /// Rereads the file and replaces one entry. A default `tuning` removes the entry.
    pub(super) fn store(&self, key_path: &KeyPath, tuning: &Tuning) -> Result<(), DeviceError> {
        rewrite_file(&self.path, key_path, tuning)
            .map_err(|error| create_file_error(&self.path, error))
    }
}

fn create_file_error(path: &Path, reason: impl ToString) -> DeviceError {
    DeviceError::File { role: "tuning file", path: path.into(), reason: reason.to_string() }
}

fn read_root(path: &Path) -> io::Result<Object> {
    let text = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        Ok(metadata) if !metadata.is_file() => {
            return Err(io::Error::other("the path is not a regular file"));
        }
        _ => text_file::read_text(path, MAX_FILE_MEBIBYTES)?,
    };
    if text.trim().is_empty() {
        return Ok(Object::from_iter([("version".to_owned(), VERSION.into())]));
    }
    let root: Object = serde_json::from_str(&text)
        .map_err(|error| io::Error::other(format!("it is damaged: {error}")))?;
    match root.get("version").and_then(Value::as_u64) {
        Some(VERSION) => Ok(root),
        Some(other) => Err(format!("it has version {other}, and this Adit reads only {VERSION}")),
        None => Err("it has no version number".to_owned()),
    }
    .map_err(io::Error::other)
}

fn rewrite_file(path: &Path, key_path: &KeyPath, tuning: &Tuning) -> io::Result<()> {
    // Resolves symbolic links, so that the rename does not replace one.
    let path = &path.canonicalize().or_else(|_| std::path::absolute(path))?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // The file itself is replaced, so a lock on it would not exclude a second writer.
    let lock = File::create(path.with_added_extension("lock"))?;
    lock.lock()?;
    let mut root = read_root(path)?;
    set_entry(&mut root, &key_path.0, serde_json::from_value(serde_json::to_value(tuning)?)?)?;
    let permissions = fs::metadata(path).or_else(|_| lock.metadata())?.permissions();
    // The lock permits a fixed name, so killed processes cannot accumulate temporary files.
    let temporary_path = path.with_added_extension("tmp");
    fs::remove_file(&temporary_path).or_else(|error| match error.kind() {
        ErrorKind::NotFound => Ok(()),
        _ => Err(error),
    })?;
    let mut file = File::create_new(&temporary_path)?;
    file.set_permissions(permissions)?;
    writeln!(file, "{}", serde_json::to_string_pretty(&root)?)?;
    file.sync_all()?;
    fs::rename(temporary_path, path)
}

/// Sets the entry at the key path `keys`, and removes any objects that become empty.
fn set_entry(parent: &mut Object, keys: &[String], entry: Object) -> io::Result<()> {
    let Some((key, remaining_keys)) = keys.split_first() else {
        parent.retain(|key, _| !Tuning::KEYS.contains(&key.as_str()));
        parent.extend(entry);
        return Ok(());
    };
    let child = parent.entry(key).or_insert(Object::new().into()).as_object_mut();
    let child = child.ok_or_else(|| io::Error::other(format!("{key:?} is not an object")))?;
    set_entry(child, remaining_keys, entry)?;
    if child.is_empty() {
        parent.remove(key);
    }
    Ok(())
}

#[cfg(test)]
mod tests;

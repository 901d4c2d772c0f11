//! Bounds the size of the kernel cache.
//!
//! A file's modification time is the time of its last use. No lock is needed: files are only
//! renamed into place and unlinked, and a process that misses one rebuilds the kernel.

use std::cmp::Reverse;
use std::fs;
use std::io;
use std::path::Path;
use std::time::Duration;

/// A temporary file is written within milliseconds, so one of this age belongs to a dead process.
const MAX_TEMPORARY_FILE_AGE: Duration = Duration::from_hours(1);

/// Removes stale temporary files, and the least recently used binaries in excess of `max_bytes`.
/// Files with other names are neither counted nor removed.
pub(super) fn evict_files(directory: &Path, max_bytes: u64) -> io::Result<()> {
    let mut binaries = Vec::new();
    for entry in fs::read_dir(directory)?.flatten() {
        // Another process may have removed the file since the listing.
        let Ok(metadata) = entry.metadata() else { continue };
        let (name, modified) = (entry.file_name(), metadata.modified()?);
        let name = name.to_string_lossy();
        if is_binary_name(&name) {
            binaries.push((Reverse(modified), entry.path(), metadata.len()));
        } else if name.starts_with(".tmp")
            && modified.elapsed().is_ok_and(|age| age > MAX_TEMPORARY_FILE_AGE)
        {
            remove_file(&entry.path());
        }
    }
    binaries.sort();
    let mut total_bytes = 0u64;
    for (_, path, bytes) in binaries {
        total_bytes = total_bytes.saturating_add(bytes);
        if total_bytes > max_bytes {
            remove_file(&path);
        }
    }
    Ok(())
}

fn is_binary_name(name: &str) -> bool {
    name.strip_suffix(".bin").is_some_and(|key| hex::decode_to_slice(key, &mut [0; 32]).is_ok())
}

/// Failure is expected if another process removed the file first, or has it open on Windows.
fn remove_file(path: &Path) {
    if let Err(error) = fs::remove_file(path) {
        tracing::debug!("cannot evict {}: {error}", path.display());
    }
}

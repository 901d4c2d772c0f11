//! Stores found blocks on disk until their node has accepted or rejected them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tracing::{info, warn};

use super::rpc::MAX_REPLY_BYTES;
use crate::config::pool_config::PoolConfig;
use crate::config::protocol_selection::NodeApi;

const EXTENSION: &str = "hex";
const REJECTED_EXTENSION: &str = "refused";
/// Limits on the rejected blocks of one node, so that a wrong algorithm cannot fill the disk.
const MAX_REJECTED_COUNT: usize = 1000;
const MAX_REJECTED_BYTES: u64 = 1 << 30;

/// A block in the encoding that is submitted to the node.
pub(super) struct StoredBlock {
    pub hex: String,
    path: Option<PathBuf>,
}

/// Each node has its own directory, so that no block is submitted to another blockchain.
pub(super) struct BlockStore {
    directory: Option<PathBuf>,
}

impl BlockStore {
    pub fn new(config: &PoolConfig, api: NodeApi) -> Self {
        let node = format!("{}-{}", api.name(), config.url.format_file_name());
        Self { directory: config.block_directory.as_ref().map(|directory| directory.join(node)) }
    }

    /// A write error is only logged: it must not prevent the submission.
    pub fn save_block(&self, name: &str, hex: String) -> StoredBlock {
        let path = self.directory.as_ref().and_then(|directory| {
            let path = directory.join(name).with_extension(EXTENSION);
            let written = write_block_file(directory, &path, &hex);
            match &written {
                Ok(()) => info!("found a block, and saved it in {}", path.display()),
                Err(error) => warn!("cannot save the found block in {}: {error}", path.display()),
            }
            written.ok().map(|()| path)
        });
        StoredBlock { hex, path }
    }

    /// Loads the pending blocks of earlier runs.
    pub fn load_blocks(&self) -> Vec<StoredBlock> {
        let list_blocks = |directory| list_files(directory, EXTENSION);
        let mut files = self.directory.as_deref().map(list_blocks).unwrap_or_default();
        files.sort();
        let load_block = |path: PathBuf| {
            let log_read_error =
                |error: &_| warn!("cannot use the block in {}: {error}", path.display());
            let hex = read_block_file(&path).inspect_err(log_read_error).ok()?;
            info!("resubmitting the block in {}", path.display());
            Some(StoredBlock { hex, path: Some(path) })
        };
        files.into_iter().filter_map(load_block).collect()
    }
}

impl StoredBlock {
    /// Deletes or archives the file after the node's result, so that the block is not resubmitted.
    pub fn finish_submission(self, accepted: bool) {
        let Some(path) = self.path else { return };
        let outcome = match accepted {
            true => fs::remove_file(&path),
            false => archive_rejected_block(&path),
        };
        if let Err(error) = outcome {
            warn!("cannot remove {}: {error}", path.display());
        }
    }
}

fn list_files(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|actual| actual == extension)).collect()
}

/// Renames `file` to an unused name with [`REJECTED_EXTENSION`].
fn archive_rejected_block(path: &Path) -> io::Result<()> {
    let mut destination = path.with_extension(REJECTED_EXTENSION);
    let mut copy_number = 1;
    while destination.try_exists()? {
        copy_number += 1;
        destination = path.with_extension(format!("{copy_number}.{REJECTED_EXTENSION}"));
    }
    fs::rename(path, &destination)?;
    info!("archived the rejected block in {}", destination.display());
    path.parent().map_or(Ok(()), prune_rejected_blocks)
}

/// Deletes the oldest rejected blocks beyond [`MAX_REJECTED_COUNT`] or [`MAX_REJECTED_BYTES`].
fn prune_rejected_blocks(directory: &Path) -> io::Result<()> {
    let read_metadata = |path: PathBuf| {
        let metadata = fs::metadata(&path).ok()?;
        Some((metadata.modified().ok()?, metadata.len(), path))
    };
    let paths = list_files(directory, REJECTED_EXTENSION);
    let mut files: Vec<_> = paths.into_iter().filter_map(read_metadata).collect();
    files.sort();
    let mut total_bytes = 0;
    for (index, (_, byte_count, path)) in files.iter().rev().enumerate() {
        total_bytes += byte_count;
        if index >= MAX_REJECTED_COUNT || total_bytes > MAX_REJECTED_BYTES {
            warn!(
                "deleting {}: rejected blocks exceed {MAX_REJECTED_COUNT} files or \
                 {MAX_REJECTED_BYTES} bytes",
                path.display()
            );
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn write_block_file(directory: &Path, path: &Path, hex: &str) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    let partial = path.with_extension("part");
    let mut output = File::create(&partial)?;
    output.write_all(hex.as_bytes())?;
    output.sync_all()?;
    fs::rename(partial, path)
}

fn read_block_file(path: &Path) -> io::Result<String> {
    if fs::metadata(path)?.len() > MAX_REPLY_BYTES as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let text = fs::read_to_string(path)?;
    hex::decode(text.trim()).map_err(io::Error::other)?;
    Ok(text.trim().to_owned())
}

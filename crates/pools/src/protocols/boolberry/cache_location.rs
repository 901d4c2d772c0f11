//! Which file holds a pool's scratchpad, so that one blockchain's never replaces another's.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use adit_core::Snapshot;
use tracing::{info, warn};

use super::cache_file;
use super::cache_file::FileError;
use super::chain::{BlockRef, Chain};
use crate::config::url::PoolUrl;

/// Versions of the shared file, each identified by its tip.
#[derive(Default)]
struct SharedFileTips {
    /// The version that was loaded, until its blockchain is verified.
    unverified: Option<BlockRef>,
    /// The version that this pool may replace: verified, written by it, or corrupt.
    replaceable: Option<BlockRef>,
}

pub(super) struct CacheLocation {
    /// The configured file. It belongs to the first blockchain that writes it.
    shared_path: PathBuf,
    /// Used instead if it exists, or if the shared file may hold another blockchain.
    pool_path: PathBuf,
    tips: Mutex<SharedFileTips>,
}

impl CacheLocation {
    pub fn new(shared_path: PathBuf, url: &PoolUrl) -> Self {
        let pool_path = shared_path.with_added_extension(url.format_file_name());
        Self { shared_path, pool_path, tips: Mutex::default() }
    }

    /// Reads the pool's file, or else the shared one, and logs the result.
    pub fn load_chain(&self) -> Option<Chain> {
        let path = if self.pool_path.exists() { &self.pool_path } else { &self.shared_path };
        let (result, file) = (cache_file::read_chain(path), path.display());
        match &result {
            Ok(chain) => {
                info!("loaded the scratchpad of block {} from {file}", chain.tip.height);
                self.lock_tips().unverified = Some(chain.tip);
            }
            Err(FileError::Io(error)) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => {
                warn!("cannot use the scratchpad in {file}: {error}");
                if matches!(error, FileError::Truncated | FileError::Corrupt) {
                    self.lock_tips().replaceable = cache_file::read_tip(path).ok();
                }
            }
        }
        result.ok()
    }

    /// Records that the loaded file holds this pool's blockchain.
    pub fn claim_loaded_file(&self) {
        let mut tips = self.lock_tips();
        tips.replaceable = tips.unverified.take().or(tips.replaceable);
    }

    /// Writes `chain`, whose scratchpad is `snapshot`. Returns the selected path and the result.
    pub fn save_chain(&self, chain: &Chain, snapshot: &Snapshot) -> (&Path, Result<(), FileError>) {
        if !self.pool_path.exists() && self.may_replace_shared_file(chain) {
            let result = cache_file::write_chain(&self.shared_path, chain, snapshot);
            if result.is_ok() {
                self.lock_tips().replaceable = Some(chain.tip);
            }
            // A concurrent writer may be on another blockchain.
            if !matches!(result, Err(FileError::Locked)) {
                return (&self.shared_path, result);
            }
        }
        (&self.pool_path, cache_file::write_chain(&self.pool_path, chain, snapshot))
    }

    /// Reads the file's header on each call, since another pool or process may have written it.
    fn may_replace_shared_file(&self, chain: &Chain) -> bool {
        let Ok(tip) = cache_file::read_tip(&self.shared_path) else { return true };
        self.lock_tips().replaceable == Some(tip) || chain.iter_blocks().any(|block| block == tip)
    }

    fn lock_tips(&self) -> MutexGuard<'_, SharedFileTips> {
        self.tips.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! Schedules the reads and writes of the scratchpad cache file, which run on blocking threads.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use adit_core::AlgorithmError;
use etcetera::BaseStrategy;
use tokio::task::{JoinHandle, spawn_blocking};
use tracing::{debug, warn};

use super::cache_file::FileError;
use super::cache_location::CacheLocation;
use super::chain::{BlockRef, Chain, Source};
use crate::config::pool_config::PoolConfig;

/// Replaying an hour of addenda is fast, and more frequent writes would wear a rig's flash drive.
const SAVE_INTERVAL: Duration = Duration::from_hours(1);

/// Returns `adit/scratchpad` in the user's cache directory, or `None` without a home directory.
pub fn default_scratchpad_cache() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("adit").join("scratchpad"))
}

/// The tip and time of the last load or write attempt, whether or not the write succeeded.
type SaveState = Option<(BlockRef, Instant)>;

pub(crate) struct Cache {
    location: Option<Arc<CacheLocation>>,
    loaded: bool,
    reader: Option<JoinHandle<Option<Chain>>>,
    writer: Option<JoinHandle<()>>,
    saved: Arc<Mutex<SaveState>>,
}

impl Cache {
    pub fn new(config: &PoolConfig) -> Self {
        let path = config.scratchpad_cache.clone();
        let location = path.map(|path| Arc::new(CacheLocation::new(path, &config.url)));
        Self { location, loaded: false, reader: None, writer: None, saved: Arc::default() }
    }

    /// Returns the file's chain the first time that this completes. Cancel-safe.
    pub async fn load_once(&mut self) -> Option<Chain> {
        let location = self.location.clone().filter(|_| !self.loaded)?;
        let chain =
            self.reader.get_or_insert_with(|| spawn_blocking(move || location.load_chain())).await;
        self.loaded = true;
        chain.ok()?.inspect(|chain| *lock_state(&self.saved) = Some((chain.tip, Instant::now())))
    }

    /// Makes the next [`Self::refresh`] write.
    pub fn expire(&mut self) {
        self.saved = Arc::default();
    }

    /// Starts a write if one is due.
    pub fn refresh(&mut self, chain: &Chain) {
        self.save_if_older(chain, SAVE_INTERVAL);
    }

    /// Returns after `chain` has been written, or the write has failed.
    pub async fn flush(&mut self, chain: &Chain) {
        self.wait_for_writer().await;
        self.save_if_older(chain, Duration::ZERO);
        self.wait_for_writer().await;
    }

    async fn wait_for_writer(&mut self) {
        if let Some(writer) = self.writer.take() {
            let _already_reported = writer.await;
        }
    }

    fn save_if_older(&mut self, chain: &Chain, age: Duration) {
        let Some(location) = self.location.clone() else { return };
        match chain.source {
            Source::UnverifiedFile => return,
            Source::VerifiedFile => location.claim_loaded_file(),
            Source::Pool => {}
        }
        let idle = self.writer.as_ref().is_none_or(JoinHandle::is_finished);
        let due =
            lock_state(&self.saved).is_none_or(|(tip, at)| tip != chain.tip && at.elapsed() >= age);
        if !(idle && due) {
            return;
        }
        let (chain, snapshot) = (chain.clone(), chain.scratchpad.snapshot());
        let saved = Arc::clone(&self.saved);
        self.writer = Some(spawn_blocking(move || {
            let (path, result) = location.save_chain(&chain, &snapshot);
            let file = path.display();
            match result {
                Ok(()) => debug!("saved the scratchpad of block {} in {file}", chain.tip.height),
                // An addendum changed the scratchpad, so the write is still due.
                Err(FileError::Algorithm(AlgorithmError::Outdated)) => return,
                Err(error) => warn!("cannot save the scratchpad in {file}: {error}"),
            }
            *lock_state(&saved) = Some((chain.tip, Instant::now()));
        }));
    }
}

fn lock_state(saved: &Mutex<SaveState>) -> MutexGuard<'_, SaveState> {
    saved.lock().unwrap_or_else(PoisonError::into_inner)
}

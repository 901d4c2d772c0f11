//! Chooses the thread count and interleaving of an algorithm whose scratchpads compete for the
//! last-level cache.
//!
//! Cache sizes alone do not predict the best choice: yespower streams its table and gains from
//! every thread, while CryptoNight can lose once its scratchpads overflow the cache, and a virtual
//! machine reports a cache that it shares. So the candidates are measured when an algorithm's
//! first worker starts.

use std::sync::{Mutex, PoisonError};

use adit_core::{Algorithm, Level};
use tracing::debug;

use crate::error::DeviceError;

/// Thread counts below the maximum that are measured.
const REDUCED_THREAD_COUNT_STEPS: usize = 3;
/// Hashrate ratio by which a candidate must beat an earlier one, so that noise removes no thread.
const MIN_IMPROVEMENT: f64 = 1.02;

/// The thread count, and the scratch memory in which each thread interleaves hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ThreadLayout {
    pub thread_count: usize,
    /// A thread interleaves as many hashes as fit, and at least one.
    pub bytes_per_thread: u64,
}

/// The constraints on the choice of a [`ThreadLayout`].
#[derive(Clone, Copy)]
pub(crate) struct LayoutConstraints {
    /// At least one.
    pub max_thread_count: usize,
    /// Whether the user gave `--threads`.
    pub is_thread_count_fixed: bool,
    /// Whether the algorithm is designed to run inside the cache.
    pub is_cache_bound: bool,
    /// Scratch memory of one hash.
    pub lane_bytes: u64,
    /// Total size of the last-level caches, if known.
    pub cache_bytes: Option<u64>,
    /// Memory that all threads together may allocate.
    pub usable_bytes: u64,
}

impl LayoutConstraints {
    /// Returns the layouts that may be the fastest, in order of preference: interleaving is reduced
    /// before the thread count. There is only one if the cache holds two hashes for every thread.
    fn list_candidates(self) -> Vec<ThreadLayout> {
        let Self { max_thread_count, lane_bytes, cache_bytes, usable_bytes, .. } = self;
        let with_all_threads = |bytes: u64| ThreadLayout {
            thread_count: max_thread_count,
            bytes_per_thread: bytes.min(usable_bytes / max_thread_count as u64),
        };
        let cache_bytes_per_thread = cache_bytes.unwrap_or(0) / max_thread_count as u64;
        if !self.is_cache_bound || cache_bytes_per_thread >= 2 * lane_bytes {
            return vec![with_all_threads(cache_bytes_per_thread)];
        }
        let mut candidates = vec![with_all_threads(2 * lane_bytes), with_all_threads(lane_bytes)];
        if !self.is_thread_count_fixed {
            let cached_thread_count =
                cache_bytes.map_or(max_thread_count / 4, |bytes| (bytes / lane_bytes) as usize);
            let excess = max_thread_count - cached_thread_count.clamp(1, max_thread_count);
            candidates.extend((1..=REDUCED_THREAD_COUNT_STEPS).map(|step| ThreadLayout {
                thread_count: max_thread_count - excess * step / REDUCED_THREAD_COUNT_STEPS,
                bytes_per_thread: lane_bytes,
            }));
        }
        candidates.dedup();
        candidates
    }
}

/// The algorithm, level and candidates of one measurement.
type SelectionKey = (Algorithm, Level, Vec<ThreadLayout>);

/// Selects layouts and caches them, so that an algorithm switch or a restart repeats no measurement.
#[derive(Default)]
pub(crate) struct LayoutSelector(Mutex<Vec<(SelectionKey, ThreadLayout)>>);

impl LayoutSelector {
    /// Returns the fastest layout within `constraints`. `measure` returns a layout's hashrate.
    pub fn select_layout(
        &self,
        algorithm: Algorithm,
        level: Level,
        constraints: LayoutConstraints,
        measure: impl FnMut(ThreadLayout) -> Result<f64, DeviceError>,
    ) -> Result<ThreadLayout, DeviceError> {
        // The lock is not held while measuring: the watchdog may abandon a thread that hangs there.
        let lock_cache = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (algorithm, level, constraints.list_candidates());
        if let Some((_, layout)) = lock_cache().iter().find(|(cached_key, _)| *cached_key == key) {
            return Ok(*layout);
        }
        let layout = select_fastest(&key.2, measure)?;
        lock_cache().push((key, layout));
        Ok(layout)
    }
}

/// Returns the fastest of `candidates`, which must not be empty. A single one is not measured.
fn select_fastest(
    candidates: &[ThreadLayout],
    mut measure: impl FnMut(ThreadLayout) -> Result<f64, DeviceError>,
) -> Result<ThreadLayout, DeviceError> {
    let (mut best_layout, mut best_hashrate) = (candidates[0], 0.0);
    for &layout in candidates.iter().filter(|_| candidates.len() > 1) {
        let hashrate = measure(layout)?;
        debug!("cpu: {layout:?} gives {hashrate:.0} H/s");
        if hashrate > best_hashrate * MIN_IMPROVEMENT {
            (best_layout, best_hashrate) = (layout, hashrate);
        }
    }
    Ok(best_layout)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;
    /// yespower on 16 threads with 32 MiB of cache.
    const YESPOWER: LayoutConstraints = LayoutConstraints {
        max_thread_count: 16,
        is_thread_count_fixed: false,
        is_cache_bound: true,
        lane_bytes: 8 * MIB,
        cache_bytes: Some(32 * MIB),
        usable_bytes: 4096 * MIB,
    };

    /// Each candidate's thread count and lane count.
    fn list_layouts(constraints: LayoutConstraints) -> Vec<(usize, u64)> {
        let count_lanes = |layout: &ThreadLayout| layout.bytes_per_thread / constraints.lane_bytes;
        constraints.list_candidates().iter().map(|it| (it.thread_count, count_lanes(it))).collect()
    }

    #[test]
    fn interleaving_is_reduced_before_thread_count() {
        assert_eq!(list_layouts(YESPOWER), [(16, 2), (16, 1), (12, 1), (8, 1), (4, 1)]);
        let with_cache = |cache_bytes| list_layouts(LayoutConstraints { cache_bytes, ..YESPOWER });
        assert_eq!(with_cache(Some(512 * MIB)), [(16, 4)]);
        assert_eq!(with_cache(Some(128 * MIB)), [(16, 2), (16, 1)]);
        assert_eq!(with_cache(Some(MIB)), [(16, 2), (16, 1), (11, 1), (6, 1), (1, 1)]);
        assert_eq!(with_cache(None), list_layouts(YESPOWER));
    }

    #[test]
    fn explicit_thread_count_and_other_algorithms_keep_all_threads() {
        let fixed = LayoutConstraints { is_thread_count_fixed: true, ..YESPOWER };
        assert_eq!(list_layouts(fixed), [(16, 2), (16, 1)]);
        assert_eq!(
            list_layouts(LayoutConstraints { is_cache_bound: false, ..YESPOWER }),
            [(16, 0)]
        );
    }

    #[test]
    fn interleaving_stays_within_usable_memory() {
        let constraints = LayoutConstraints { usable_bytes: 128 * MIB, ..YESPOWER };
        assert_eq!(list_layouts(constraints), [(16, 1), (12, 1), (8, 1), (4, 1)]);
    }

    #[test]
    fn threads_are_removed_only_for_a_clear_gain() {
        let select_thread_count = |hashrates: [f64; 5]| {
            let mut hashrates = hashrates.into_iter();
            let layout =
                select_fastest(&YESPOWER.list_candidates(), |_| Ok(hashrates.next().unwrap()));
            layout.unwrap().thread_count
        };
        assert_eq!(select_thread_count([100.0, 104.0, 80.0, 55.0, 30.0]), 16);
        assert_eq!(select_thread_count([100.0, 100.0, 101.0, 101.5, 60.0]), 16);
        assert_eq!(select_thread_count([60.0, 80.0, 90.0, 100.0, 70.0]), 8);
    }

    #[test]
    fn candidates_are_measured_once_per_algorithm_and_constraints() {
        let selector = LayoutSelector::default();
        let count_measurements = |name, constraints| {
            let (algorithm, mut count) = (registry::find_algorithm(name).unwrap(), 0);
            let layout = selector.select_layout(algorithm, Level::SCALAR, constraints, |layout| {
                count += 1;
                Ok(if layout.thread_count == 8 { 2.0 } else { 1.0 })
            });
            assert_eq!(layout.unwrap().thread_count, 8);
            count
        };
        assert_eq!(count_measurements("yespower", YESPOWER), 5);
        assert_eq!(count_measurements("cn/0", YESPOWER), 5);
        assert_eq!(count_measurements("yespower", YESPOWER), 0);
        let less_memory = LayoutConstraints { usable_bytes: 128 * MIB, ..YESPOWER };
        assert_eq!(count_measurements("yespower", less_memory), 4);
    }

    #[test]
    fn single_candidate_is_not_measured() {
        let layout = ThreadLayout { thread_count: 2, bytes_per_thread: 0 };
        assert_eq!(select_fastest(&[layout], |_| panic!("measured")).unwrap(), layout);
    }
}

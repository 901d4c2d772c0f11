//! The nonce allocator. It splits a job into disjoint nonce ranges, and saves the position in each
//! job so that a repeated job repeats no nonce.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use adit_core::{Algorithm, Batch, Work};
use pools::Job;

use crate::log_limiter::LogLimiter;

/// The number of earlier jobs per pool whose cursors are kept. An older job is stale.
pub(super) const MAX_SAVED_CURSORS: usize = 1024;

/// The pool and job from which a `Work` was created.
#[derive(Clone)]
pub(crate) struct WorkOrigin {
    pub pool_index: usize,
    pub job: Arc<Job>,
    /// The index of the header among the job's headers, for example its extranonce2.
    pub roll: u64,
}

/// The algorithm and first header of a job, which stay equal when it is sent again with another id
/// or difficulty.
type JobKey = (Algorithm, Option<Vec<u8>>);

/// A position in a job's nonce space.
#[derive(Clone, Copy, Default)]
struct Cursor {
    roll: u64,
    /// The number of that header's nonces that have been allocated.
    allocated_count: u64,
}

struct ActiveJob {
    pool_index: usize,
    job: Arc<Job>,
    key: JobKey,
    cursor: Cursor,
    /// The work at the cursor. `None` once the job is exhausted.
    work: Option<Arc<Work>>,
}

#[derive(Default)]
pub(super) struct NonceAllocator {
    active_job: Option<ActiveJob>,
    /// By pool index, so that a pool with frequent jobs does not evict the current job of another.
    saved_cursors: BTreeMap<usize, VecDeque<(JobKey, Cursor)>>,
    /// The origin of each `Work` that a device may still report.
    origins: Vec<(Weak<Work>, WorkOrigin)>,
    work_count: u64,
    exhaustion_limiter: LogLimiter,
}

impl NonceAllocator {
    /// Replaces the current job, which is given with its pool index.
    pub fn set_job(&mut self, job: Option<(usize, Arc<Job>)>) {
        if let Some(previous) = self.active_job.take() {
            let saved_cursors = self.saved_cursors.entry(previous.pool_index).or_default();
            saved_cursors.truncate(MAX_SAVED_CURSORS);
            saved_cursors.push_front((previous.key, previous.cursor));
        }
        if let Some((pool_index, job)) = job {
            let key = (job.algorithm, job.header(0));
            let saved = self.saved_cursors.values_mut().find_map(|saved_cursors| {
                saved_cursors.remove(saved_cursors.iter().position(|(saved, _)| *saved == key)?)
            });
            let cursor = saved.map(|(_, cursor)| cursor).unwrap_or_default();
            self.activate_job(ActiveJob { pool_index, job, key, cursor, work: None });
        }
    }

    /// Returns the next nonce range, of at least one nonce and at most `requested_nonce_count`.
    pub fn allocate_batch(&mut self, requested_nonce_count: u32) -> Option<Batch> {
        // Devices would drop the batches of a withdrawn job as fast as they could claim them.
        let active_job =
            self.active_job.as_mut().filter(|active_job| !active_job.job.is_withdrawn());
        let ActiveJob { job, cursor, work, .. } = active_job?;
        let remaining_count = count_nonces_per_header(job) - cursor.allocated_count;
        let count = u64::from(requested_nonce_count.max(1)).min(remaining_count);
        let first = job.nonces().start() + cursor.allocated_count as u32;
        let batch = Batch { work: work.clone()?, first, count: count as u32 };
        cursor.allocated_count += count;
        if let Some(active_job) = self.active_job.take_if(|_| count == remaining_count) {
            self.activate_job(active_job);
        }
        Some(batch)
    }

    /// Whether `work` belongs to the current job.
    pub fn is_current(&self, work: &Work) -> bool {
        let pair = self.active_job.as_ref().zip(self.find_origin(work));
        pair.is_some_and(|(active_job, origin)| Arc::ptr_eq(&active_job.job, &origin.job))
    }

    pub fn find_origin(&self, work: &Work) -> Option<&WorkOrigin> {
        let entry = self.origins.iter().find(|(saved, _)| std::ptr::eq(saved.as_ptr(), work));
        entry.map(|(_, origin)| origin)
    }

    pub fn get_work_count(&self) -> u64 {
        self.work_count
    }

    pub fn prune_origins(&mut self) {
        self.origins.retain(|(work, _)| work.strong_count() > 0);
    }

    /// Returns the number of saved cursors and of origins.
    #[cfg(test)]
    pub fn count_entries(&self) -> (usize, usize) {
        (self.saved_cursors.values().map(VecDeque::len).sum(), self.origins.len())
    }

    fn activate_job(&mut self, mut active_job: ActiveJob) {
        self.prune_origins();
        let ActiveJob { pool_index, job, cursor, work, .. } = &mut active_job;
        if cursor.allocated_count >= count_nonces_per_header(job) {
            *cursor = Cursor { roll: cursor.roll + 1, allocated_count: 0 };
        }
        *work = job.header(cursor.roll).map(|header| {
            self.work_count += 1;
            let work = Arc::new(Work {
                id: self.work_count,
                header,
                context: job.context.clone(),
                target: job.target,
            });
            let origin =
                WorkOrigin { pool_index: *pool_index, job: Arc::clone(job), roll: cursor.roll };
            self.origins.push((Arc::downgrade(&work), origin));
            work
        });
        if work.is_none() {
            let line = format_args!("job {} has no nonces left; idle until the next job", job.name);
            self.exhaustion_limiter.log_warning(line);
        }
        self.active_job = Some(active_job);
    }
}

fn count_nonces_per_header(job: &Job) -> u64 {
    let nonces = job.nonces();
    u64::from(nonces.end() - nonces.start()) + 1
}

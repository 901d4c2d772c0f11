//! Protocol-independent jobs and shares, and the set of jobs that a pool still accepts shares for.

use std::any::Any;
use std::collections::VecDeque;
use std::fmt::Debug;
use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock, Weak};

use adit_core::{Algorithm, Context, Digest, Target};
use serde_json::Value;

/// A sequence of headers, and the target for their shares.
#[derive(Debug)]
pub struct Job {
    /// The pool's job id, sanitized for logging.
    pub name: String,
    /// The algorithm.
    pub algorithm: Algorithm,
    /// The context that its headers are hashed in.
    pub context: Context,
    /// The share difficulty, in the pool's units.
    pub difficulty: f64,
    /// The share target.
    pub target: Target,
    pub(crate) content: Box<dyn JobContent>,
    network_target: Option<Target>,
    lease: Weak<Lease>,
}

/// The protocol-specific data from which a job's headers are built.
pub(crate) trait JobContent: DynEq + Debug + Send + Sync {
    /// The job id as received, string or number.
    fn id(&self) -> &Value;

    /// See [`Job::header`].
    fn header(&self, roll: u64) -> Option<Vec<u8>>;

    /// See [`Job::nonces`].
    fn nonces(&self) -> RangeInclusive<u32> {
        0..=u32::MAX
    }

    /// The difficulty factor, or `None` if a difficulty is an expected hash count.
    fn difficulty_factor(&self) -> Option<f64>;

    /// Bytes that identify the parent block, if the job has any.
    fn parent(&self) -> Option<&[u8]>;
}

/// [`PartialEq`] for trait objects.
pub(crate) trait DynEq: Any {
    fn dyn_eq(&self, other: &dyn Any) -> bool;
}

impl<T: Any + PartialEq> DynEq for T {
    fn dyn_eq(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl dyn JobContent {
    pub fn downcast_ref<T: JobContent>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.dyn_eq(other)
    }

    /// Converts `target` to a difficulty, in the pool's units.
    pub fn difficulty_of(&self, target: Target) -> f64 {
        match self.difficulty_factor() {
            Some(factor) => target.difficulty(factor),
            None => target.difficulty(1.0) * adit_core::hashes_per_difficulty(1.0),
        }
    }
}

impl Job {
    /// Returns the header with index `roll`, or `None` if `roll` exceeds the range that the pool
    /// allows. Every job has header 0, and two jobs with equal header 0 have all headers equal.
    pub fn header(&self, roll: u64) -> Option<Vec<u8>> {
        self.content.header(roll)
    }

    /// The nonces that the pool allows in each header.
    pub fn nonces(&self) -> RangeInclusive<u32> {
        self.content.nonces()
    }

    /// The block target, if the job specifies one.
    pub fn network_target(&self) -> Option<Target> {
        self.network_target
    }

    /// Converts `target` to a difficulty, in the pool's units.
    pub fn difficulty_of(&self, target: Target) -> f64 {
        self.content.difficulty_of(target)
    }

    /// Whether the pool has invalidated it, or its connection has closed and cannot be resumed.
    pub fn is_withdrawn(&self) -> bool {
        self.lease.strong_count() == 0
    }

    pub(crate) fn is_for_block_of(&self, other: &Self) -> bool {
        self.content.parent().is_some_and(|parent| other.content.parent() == Some(parent))
    }

    fn has_same_work_as(&self, other: &Self) -> bool {
        self.content.equals(&*other.content)
            && (self.algorithm, &self.context) == (other.algorithm, &other.context)
    }
}

/// A nonce whose digest has been checked against its job's target.
#[derive(Clone, Debug)]
pub struct Share {
    /// The job.
    pub job: Arc<Job>,
    /// The index of the header, as passed to [`Job::header`].
    pub roll: u64,
    /// The nonce.
    pub nonce: u32,
    /// The digest of that header with that nonce.
    pub digest: Digest,
    /// As in [`adit_core::Solution`].
    pub proof: Vec<u8>,
    /// The caller's index of the device that found it.
    pub device_index: usize,
}

impl Share {
    /// The highest difficulty that this share would meet, in its pool's units.
    pub fn difficulty(&self) -> f64 {
        self.job.difficulty_of(Target::from_digest(&self.digest))
    }

    /// The hashed header, including the nonce.
    pub(crate) fn header(&self) -> Option<Vec<u8>> {
        Some(
            self.job
                .algorithm
                .info()
                .header
                .replace_nonce(&self.job.header(self.roll)?, self.nonce),
        )
    }

    /// Whether it meets the network's target too.
    pub fn is_block(&self) -> bool {
        self.job.network_target().is_some_and(|target| target.is_met_by(&self.digest))
    }
}

/// The fields of a job, before it is added to [`LiveJobs`].
pub(crate) struct JobSpec {
    pub algorithm: Algorithm,
    pub context: Context,
    pub difficulty: f64,
    pub target: Target,
    pub network_target: Option<Target>,
    pub content: Box<dyn JobContent>,
}

/// Alive while the pool accepts shares for some work. A repeated job shares it.
struct Lease;

/// The jobs that the pool still accepts shares for, oldest first.
#[derive(Default)]
pub(crate) struct LiveJobs(VecDeque<(Arc<Job>, Arc<Lease>)>);

impl LiveJobs {
    /// Adds a job. At most `limit` stay live: the new one, and those for which
    /// `is_retained(old, new)` is true.
    pub fn start(
        &mut self,
        name: String,
        JobSpec { algorithm, context, difficulty, target, network_target, content }: JobSpec,
        limit: usize,
        is_retained: impl Fn(&Job, &Job) -> bool,
    ) -> Arc<Job> {
        let lease = Weak::new();
        let mut job =
            Job { name, algorithm, context, difficulty, target, network_target, content, lease };
        let repeated = self.0.iter().find(|(live, _)| live.has_same_work_as(&job));
        let lease = repeated.map_or_else(|| Arc::new(Lease), |(_, lease)| Arc::clone(lease));
        job.lease = Arc::downgrade(&lease);
        self.0.retain(|(live, _)| live.content.id() != job.content.id() && is_retained(live, &job));
        if self.0.len() == limit {
            self.0.pop_front();
        }
        let job = Arc::new(job);
        self.0.push_back((Arc::clone(&job), lease));
        job
    }

    pub fn withdraw_all(&mut self) {
        self.0.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Checks the target of the live job, since a pool may repeat a job with a higher difficulty.
    pub fn accepts_share(&self, share: &Share) -> bool {
        let mut same = self.0.iter().filter(|(live, _)| live.has_same_work_as(&share.job));
        same.any(|(live, _)| live.target.is_met_by(&share.digest))
    }
}

/// Returns a random per-process value that separates the work of rigs which receive the same job.
pub(crate) fn get_process_entropy() -> u64 {
    static ENTROPY: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
    *ENTROPY
}

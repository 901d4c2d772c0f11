//! The interface between a pool protocol and the transport.

use std::any::Any;
use std::time::{Duration, Instant};

use crate::config::dialer::BoxFuture;
use crate::config::pool_config::PoolConfig;
use crate::error::PoolError;
use crate::event::{DropReason, Event};
use crate::job::Share;
use crate::resume_state::{ClosedSession, ResumeState};

/// The miner's side of one connection, as a sans-I/O state machine: bytes and time in, bytes and
/// events out. It does its own framing, and must not be polled after it returns an error.
pub trait Session: Any + Send {
    /// Takes bytes from the pool, split at any offset. Drain [`Self::poll`] before the next call.
    fn receive(&mut self, bytes: &[u8]);

    /// Takes the end of the stream. Returns `Ok` if a last message remains for [`Self::poll`].
    fn receive_eof(&mut self) -> Result<(), PoolError>;

    /// Returns the next event, or `None` until more bytes arrive or [`Self::deadline`] passes.
    fn poll(&mut self, now: Instant) -> Result<Option<Event>, PoolError>;

    /// When [`Self::poll`] must be called even if no bytes arrive.
    fn deadline(&self) -> Instant;

    /// The bytes that are queued for sending.
    fn output(&self) -> &[u8];

    /// Removes the first `byte_count` bytes of [`Self::output`], which have been written.
    fn consume_output(&mut self, byte_count: usize);

    /// Queues `share` for sending, unless the pool would no longer accept it.
    fn submit(&mut self, share: Share, now: Instant) -> Result<(), DropReason>;

    /// Requests a share difficulty, which the pool may ignore.
    fn suggest_difficulty(&mut self, difficulty: f64);

    /// Excludes a `suspension` of the process, which ended at `now`, from all timeouts and rates.
    fn discount_suspension(&mut self, suspension: Duration, now: Instant);

    /// The number of submitted shares whose result has not been returned by [`Self::poll`].
    fn pending_share_count(&self) -> usize;

    /// The round-trip time of the latest share.
    fn round_trip(&self) -> Option<Duration>;

    /// Whether the pool has answered the first request in this protocol.
    fn is_protocol_confirmed(&self) -> bool;

    /// The previous connection's state, until the first job shows which of its jobs are valid.
    fn resume_state_mut(&mut self) -> &mut Option<ResumeState>;

    /// Ends the session after its connection has closed.
    fn close(self: Box<Self>, now: Instant) -> ClosedSession;
}

/// Creates the sessions of one pool, and owns any state that outlives a connection.
pub(crate) trait Protocol: Send {
    /// Loads persistent state. Runs before each [`Self::open_session`], and must be cancel-safe.
    fn load_state(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }

    /// Returns a session whose first request is ready to be sent.
    fn open_session(
        &mut self,
        config: PoolConfig,
        resume_state: Option<ResumeState>,
        now: Instant,
    ) -> Box<dyn Session>;

    /// Runs after `session` has returned `event`.
    fn on_event(&mut self, _session: &dyn Session, _event: &Event) {}

    /// Runs before `session` is closed because of `error`.
    fn on_disconnect(&mut self, _session: &dyn Session, _error: &PoolError) {}

    /// Saves persistent state, including that of the open `session`.
    fn save_state(&mut self, _session: Option<&dyn Session>) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

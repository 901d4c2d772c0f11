//! A session for callers that do their own I/O.

use std::ops::{Deref, DerefMut};
use std::time::Instant;

use crate::config::pool_config::PoolConfig;
use crate::config::protocol_selection::select_dialect;
use crate::protocols::create_protocol;
use crate::session;

/// A session of the pool protocol that a [`PoolConfig`] selects.
pub struct BoxedSession(Box<dyn session::Session>);

impl BoxedSession {
    /// Opens a session, whose first request is ready to be sent.
    pub fn new(config: PoolConfig, now: Instant) -> Self {
        let dialect = select_dialect(&config);
        Self(create_protocol(dialect, &config).open_session(config, None, now))
    }
}

impl Deref for BoxedSession {
    type Target = dyn session::Session;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl DerefMut for BoxedSession {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.0
    }
}

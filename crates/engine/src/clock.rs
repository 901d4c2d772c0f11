//! The Tokio runtime's clock, for threads outside the runtime.

use tokio::runtime::Handle;
use tokio::time::Instant;

/// It stops when a test pauses the runtime's clock, so all threads agree on timeouts.
#[derive(Clone)]
pub(crate) struct Clock(Handle);

impl Clock {
    pub fn from_current_runtime() -> Self {
        Self(Handle::current())
    }

    pub fn now(&self) -> Instant {
        let _guard = self.0.enter();
        Instant::now()
    }
}

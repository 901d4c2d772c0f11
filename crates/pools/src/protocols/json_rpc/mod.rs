//! The session of every protocol that sends one JSON-RPC message per line.

pub(crate) mod handler;
mod liveness;
pub(crate) mod session;
pub(crate) mod state;

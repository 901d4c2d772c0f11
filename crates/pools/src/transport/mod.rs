//! TCP, SOCKS5, TLS, line framing, and the driver that connects a stream to a session.

pub(crate) mod connection;
pub(crate) mod dial;
pub(crate) mod lines;
mod socks;
pub(crate) mod tcp;
mod tls;

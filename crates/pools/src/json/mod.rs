//! JSON-RPC parsing and serialization, shared by the pool protocols and the node clients.

pub(crate) mod fields;
pub(crate) mod message;
pub(crate) mod parser;

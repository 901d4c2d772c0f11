//! Solo mining against the user's own node, over HTTP.

mod api;
mod block_store;
mod block_template;
mod candidate;
mod getwork;
mod monerod;
pub(crate) mod node;
mod rpc;

pub(crate) use monerod::is_monerod;

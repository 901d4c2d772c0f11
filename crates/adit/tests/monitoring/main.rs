//! The APIs, the page, the dashboard and the log of the `adit` binary.

#![cfg(unix)]

mod apis;
mod fleet;
mod groups;
mod harness;
#[cfg(target_os = "linux")]
mod output;
#[path = "../support/mod.rs"]
mod support;
mod third_party_clients;

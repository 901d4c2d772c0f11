//! The OpenCL bindings, which contain all of this crate's `unsafe` code.
//!
//! Every object owns one reference to its handle, and no destructor blocks or panics: a lost device
//! must not terminate the process.

#![allow(unsafe_code)]

#[macro_use]
mod api;
mod buffer;
mod context;
mod mirrored_buffer;
mod program;
mod queue;

pub use api::ClApi;
pub use buffer::ClBuffer;
pub use context::{ClContext, DeviceId};
pub use mirrored_buffer::MirroredBuffer;
pub use program::{ClKernel, ClProgram};
pub use queue::{ClEvent, ClQueue};

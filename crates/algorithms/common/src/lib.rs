//! Padding, constants and containers that several hash families share.

pub mod columns;
pub mod padding;
pub mod pi;
pub mod prime_roots;
pub mod ring_buffer;

//! Blocked and failing log outputs, and fatal signals.

mod blocked;
mod fatal_signals;
mod fixture;

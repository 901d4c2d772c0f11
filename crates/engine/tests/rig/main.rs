//! Runs the real engine and pool client in virtual time, between mock devices and mock pools that
//! validate every share with independent code.

mod control;
mod defective_pools;
mod groups;
mod harness;
mod hash_units;
mod in_memory_pool;
mod mock_device;
mod pool_yield;
mod sensors;
mod share_validator;
mod simulation;
mod strategies;
mod watchdog;

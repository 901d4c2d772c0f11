//! Quantus's protocol.

#![no_main]

const SCENARIOS: &[(&str, &str)] = &[("quantus", "pool.example:1")];

libfuzzer_sys::fuzz_target!(|input: &[u8]| adit_fuzz::run_target(SCENARIOS, input));

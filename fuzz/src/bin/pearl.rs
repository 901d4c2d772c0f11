//! Pearl's dialects, with base and final targets.

#![no_main]

const SCENARIOS: &[(&str, &str)] =
    &[("pearlhash", "pool.example:1"), ("pearlhash", "stratum-final+tcp://pool.example:1")];

libfuzzer_sys::fuzz_target!(|input: &[u8]| adit_fuzz::run_target(SCENARIOS, input));

//! Stratum v1 in the Bitcoin family.

#![no_main]

const SCENARIOS: &[(&str, &str)] = &[("scrypt", "eu.pool.example:1")];

libfuzzer_sys::fuzz_target!(|input: &[u8]| adit_fuzz::run_target(SCENARIOS, input));

//! CryptoNote's JSON-RPC, and Boolberry's.

#![no_main]

const SCENARIOS: &[(&str, &str)] = &[("cn/0", "pool.example:1"), ("wildkeccak", "pool.example:1")];

libfuzzer_sys::fuzz_target!(|input: &[u8]| adit_fuzz::run_target(SCENARIOS, input));

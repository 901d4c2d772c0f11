//! The replies of getblocktemplate, getwork and monerod.

#![no_main]

const SCENARIOS: &[(&str, &str)] = &[
    ("scrypt", "http://node.example"),
    ("credits", "http://node.example"),
    ("cn/0", "http://node.example"),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| adit_fuzz::run_target(SCENARIOS, input));

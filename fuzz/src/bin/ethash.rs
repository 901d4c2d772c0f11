//! KawPow's Stratum, EthereumStratum with its fallback, eth-proxy, and Zano's and Epic's protocols.

#![no_main]

const SCENARIOS: &[(&str, &str)] = &[
    ("kawpow", "pool.example:1"),
    ("etchash", "pool.example:1"),
    ("ethash", "stratum1+tcp://pool.example:1"),
    ("progpowz", "pool.example:1"),
    ("progpow-epic", "pool.example:1"),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| adit_fuzz::run_target(SCENARIOS, input));

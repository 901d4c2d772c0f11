//! Representative config files of other miners.

use serde_json::{Value, json};

use crate::{
    SAMPLE_DIRECTORY, assert_contains_all, assert_json_subset, create_directory, load_config_json,
};

fn load_sample(name: &str) -> (Value, String) {
    load_config_json(SAMPLE_DIRECTORY, &format!("-c {name}"))
}

fn load_file(text: &str) -> (Value, String) {
    load_config_json(create_directory(&[("file", text)]), "-c file")
}

#[test]
fn sgminer_saved_file_is_imported() {
    let (actual, log) = load_sample("sgminer-saved.conf");
    let build_pool = |url, user, pass| {
        json!({"url": url, "user": user, "pass": pass, "algorithm": "scrypt", "worksize": "256",
            "intensity": "13,18,d", "xintensity": null, "rawintensity": null,
            "lookup-gap": "2,2,2", "thread-concurrency": "8192,24000,0"})
    };
    let pools = [
        build_pool("stratum+tcp://eu.pool.example:3333", "WALLET.rig1", "c=LTC,d=64"),
        build_pool("stratum+tcp://us.pool.example:3333", "WALLET.rig1b", "x"),
    ];
    let expected = json!({"pools": pools, "status-interval": "15", "shares": "0",
        "temp-cutoff": "92,92,88", "opencl-platform": "0",
        "api-listen": true, "api-port": "4028", "api-allow": "W:127.0.0.1"});
    assert_json_subset(&actual, expected);
    assert_contains_all(&log, &["ignoring auto-fan, gpu-engine, gpu-fan, kernel-path"]);
    assert_eq!(log.lines().count(), 1, "{log}");
}

#[test]
fn sgminer_profiles_and_priorities_are_imported() {
    let (actual, log) = load_sample("sgminer-profiles.conf");
    let pools = json!([
        {"url": "stratum+tcp://x11.pool.example:3336", "user": "WALLET.b", "algorithm": "x11",
            "intensity": "19,17", "worksize": "128"},
        {"url": "stratum+tcp://x13.pool.example:4337", "user": "WALLET.c", "algorithm": "x13",
            "rawintensity": "65536", "xintensity": null, "intensity": null},
        {"url": "stratum+tcp://x13.pool.example:3337", "user": "WALLET.a", "algorithm": "x13",
            "xintensity": "64", "intensity": null},
    ]);
    assert_json_subset(&actual, json!({"pools": pools, "failover-switch-delay": "30"}));
    assert_contains_all(&log, &["ignoring events, failover-only, gpu-memclock"]);
}

#[test]
fn sgminer_quotas_are_imported() {
    let (actual, log) = load_sample("sgminer-quota.conf");
    let build_pool = |url, user, pass, quota| {
        json!({"url": url, "user": user, "pass": pass, "quota": quota, "algorithm": "keccak",
            "intensity": "9", "no-extranonce": true})
    };
    let pools = [
        build_pool("stratum+tcp://a.pool.example:5200", "account.rig1", "PASSWORD", "3"),
        build_pool("stratum+tcp://b.pool.example:9171", "WALLET+0.05", "", "1"),
    ];
    assert_json_subset(&actual, json!({"pools": pools, "load-balance": true, "devices": "0,2"}));
    assert_contains_all(
        &log,
        &["sgminer-quota.conf:11: gpu-thread: ", "did you mean gpu-threads?"],
    );
}

#[test]
fn xmr_stak_files_load_from_any_file_or_their_directory() {
    let (actual, log) = load_sample("xmr-stak/config.txt");
    let sizes = json!({"algorithm": "cn/2", "rawintensity": "880+848,432", "gpu-threads": "2,1",
        "worksize": "8,16"});
    let pools = json!([
        {"url": "stratum+ssl://main.pool.example:9000", "user": "WALLET", "rig-id": "shed",
            "nicehash": null},
        {"url": "stratum+tcp://backup.pool.example:3333", "user": "WALLET+20000", "rig-id": null,
            "nicehash": true},
    ]);
    assert_json_subset(&actual, json!({"pools": [sizes, sizes]}));
    let expected = json!({"pools": pools, "opencl-devices": "0,1", "opencl-platform": "1",
        "status-interval": "120", "give-up-after": null, "http-port": "16000"});
    assert_json_subset(&actual, expected);
    assert!(!log.contains("gpu_threads_conf"), "{log}");

    let all = "xmr-stak/config.txt --poolconf xmr-stak/pools.txt --amd xmr-stak/amd.txt";
    for other in ["xmr-stak", "xmr-stak/pools.txt", all] {
        assert_eq!(load_sample(other).0, actual, "{other}");
    }
}

#[test]
fn xmrig_6_file_is_imported() {
    let (actual, log) = load_sample("xmrig-6.json");
    let pools = json!([
        {"url": "stratum+ssl://xmr.pool.example:443", "user": "WALLET", "algorithm": "rx/0",
            "rig-id": "shed", "keepalive": true, "rawintensity": null},
        {"url": "stratum+tcp://cn.pool.example:4444", "user": "WALLET2", "algorithm": "cn/2",
            "rawintensity": "960", "gpu-threads": "2", "worksize": "8", "pass": null},
    ]);
    let expected = json!({"pools": pools, "threads": "2", "opencl-devices": "0",
        "opencl-platform": "AMD", "no-cpu": null, "no-gpu": null, "randomx-mode": "auto",
        "http-port": "18088", "http-access-token": "TOKEN", "http-no-restricted": null,
        "api-worker-id": "shed"});
    assert_json_subset(&actual, expected);
    assert_contains_all(&log, &["ignoring autosave, donate-level, "]);
    assert_eq!(log.lines().count(), 1, "{log}");
}

#[test]
fn xmrig_2_file_is_imported() {
    let pool = json!({"url": "stratum+tcp://cn.pool.example:5555", "user": "WALLET.rig2",
        "algorithm": "cn/1", "rawintensity": "768,512", "keepalive": true});
    let expected = json!({"pools": [pool], "opencl-devices": "0,1", "no-cpu": true,
        "http-port": null, "api-port": null, "status-interval": "30"});
    assert_json_subset(&load_sample("xmrig-amd-2.json").0, expected);
}

#[test]
fn wild_keccak_file_is_imported() {
    let (actual, log) = load_sample("wildkeccak.json");
    let pool = json!({"url": "stratum+tcp://bbr.pool.example:7777", "user": "WALLET",
        "algorithm": "wildkeccak", "intensity": "17"});
    assert_json_subset(&actual, json!({"pools": [pool], "devices": "0", "quiet": true}));
    assert_contains_all(&log, &["ignoring scratchpad"]);

    let load_with_keys =
        |keys| load_file(&format!(r#"{{"url": "a:1", "user": "u", "threads": 2, {keys}}}"#)).0;
    let on_gpus = load_with_keys(r#""algo": "wildkeccak_ocl", "device": 1"#);
    assert_json_subset(&on_gpus, json!({"devices": "1,2", "threads": null}));
    assert_json_subset(
        &load_with_keys(r#""algo": "wildkeccak""#),
        json!({"no-gpu": true, "threads": "2"}),
    );
}

#[test]
fn legacy_xmr_stak_file_defaults_to_cn_0() {
    let (actual, _) = load_file(
        r#""pool_address": "a:1", "wallet_address": "w", "giveup_limit": 3, "retry_time": 10,
        "cpu_threads_conf": [{"affine_to_cpu": 0}, {"affine_to_cpu": 1}],"#,
    );
    let pool = json!({"url": "stratum+tcp://a:1", "user": "w", "algorithm": "cn/0"});
    assert_json_subset(&actual, json!({"pools": [pool], "threads": "2", "give-up-after": "30"}));
}

#[test]
fn xmrig_sections_select_the_devices() {
    let pools = r#""pools": [{"algo": "cn/r", "url": "a:1", "user": "u", "socks5": 9050}]"#;
    for (sections, expected) in [
        (r#""opencl": {"enabled": false, "platform": "AMD"}"#, json!({"no-gpu": true})),
        (r#""opencl": {"enabled": true, "cn": false}"#, json!({"no-gpu": true})),
        (
            r#""opencl": {"enabled": false}, "cuda": {"enabled": true}"#,
            json!({"no-gpu": null, "opencl-platform": "NVIDIA"}),
        ),
        (r#""cpu": {"enabled": false}"#, json!({"no-cpu": true})),
        (r#""cpu": {"cn/r": "a", "a": "cn/r"}"#, json!({"no-cpu": null, "threads": null})),
        (r#""cpu": {"*": {"threads": 3}}"#, json!({"threads": "3"})),
        (r#""tls": {"enabled": false}"#, json!({"pools": [{"proxy": "127.0.0.1:9050"}]})),
    ] {
        assert_json_subset(&load_file(&format!("{{{sections}, {pools}}}")).0, expected);
    }
}

#[test]
fn xmrig_backends_are_booleans_or_objects_in_any_order() {
    let pools = r#""pools": [{"algo": "cn/r", "url": "a:1", "user": "u"}]"#;
    for bits in 0..32 {
        let [cpu, opencl, cuda, as_object, is_reversed] =
            [1, 2, 4, 8, 16].map(|bit| bits & bit != 0);
        let mut keys = [("cpu", cpu), ("opencl", opencl), ("cuda", cuda)].map(|(name, enabled)| {
            let value = if as_object { json!({"enabled": enabled}) } else { json!(enabled) };
            format!("\"{name}\": {value}")
        });
        if is_reversed {
            keys.reverse();
        }
        let expected = json!({
            "no-cpu": (!cpu).then_some(true),
            "no-gpu": (!opencl && !cuda).then_some(true),
            "opencl-platform": (cuda && !opencl).then_some("NVIDIA"),
        });
        assert_json_subset(&load_file(&format!("{{{}, {pools}}}", keys.join(", "))).0, expected);
    }
    let first = format!(r#"{{"cpu": false, "opencl": true, {pools}}}"#);
    let directory = create_directory(&[("first", &first), ("second", r#"{"cuda": false}"#)]);
    let (actual, _) = load_config_json(directory, "-c first -c second");
    assert_json_subset(&actual, json!({"no-cpu": true, "no-gpu": null}));
}

#[test]
fn includes_merge_into_the_enclosing_table() {
    let directory = create_directory(&[
        ("rig/main", r#"{"includes": ["parts/pools"], "pools": [{"url": "b:2", "user": "b"}]}"#),
        (
            "rig/parts/pools",
            r#"{"pools": [{"pool-url": "a:1", "include": "login"}], "nfactor": 11}"#,
        ),
        ("rig/parts/login", r#"{"pool-user": "a", "pool-algorithm": "x11"}"#),
    ]);
    let pools = json!([
        {"user": "a", "algorithm": "x11", "nfactor": null},
        {"user": "b", "algorithm": "scrypt", "nfactor": "11"},
    ]);
    assert_json_subset(&load_config_json(directory, "-c rig/main").0, json!({"pools": pools}));
}

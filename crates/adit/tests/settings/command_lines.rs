//! Other miners' command lines, with and without config files.

use serde_json::{Value, json};

use crate::{
    SAMPLE_DIRECTORY, assert_contains_all, assert_json_subset, create_directory, load_config_json,
    run_adit,
};

fn load_flags(flags: &str) -> Value {
    load_config_json(SAMPLE_DIRECTORY, flags).0
}

#[test]
fn sgminer_flags_are_imported() {
    let actual = load_flags(
        "-k darkcoin-mod -o stratum+tcp://a.pool.example:3336 -u W1 -p x \
         -o b.pool.example:3336 -u W2 -p y -I 18,19 -w 64 -g 2 -T",
    );
    let build_pool = |url, user, pass| {
        json!({"url": url, "user": user, "pass": pass, "algorithm": "x11", "intensity": "18,19",
            "worksize": "64", "gpu-threads": "2"})
    };
    let pools = [
        build_pool("stratum+tcp://a.pool.example:3336", "W1", "x"),
        build_pool("stratum+tcp://b.pool.example:3336", "W2", "y"),
    ];
    assert_json_subset(&actual, json!({"pools": pools, "text-only": true}));

    let actual =
        load_flags("-o a:1 -u a -U 2;b:2 -u b --priority 0 --pool-intensity 9 -d 0-2 -d 5 -l 7");
    let pools = json!([
        {"user": "b", "quota": "2", "intensity": "9", "algorithm": "scrypt"},
        {"user": "a", "intensity": null},
    ]);
    assert_json_subset(
        &actual,
        json!({"pools": pools, "devices": "0,1,2,5", "status-interval": "7"}),
    );
}

#[test]
fn sgminer_profile_flags_are_imported() {
    let (actual, log) = load_config_json(
        SAMPLE_DIRECTORY,
        "--profile-name light --profile-kernel darkcoin-mod --profile-intensity 19 \
         --profile-name heavy --profile-algorithm x13 --profile-xintensity 64 --profile-gpu-fan 70 \
         --default-profile light -u u -o a:1 -o b:2 --pool-profile heavy \
         -o c:3 --pool-rawintensity 512 --pool-profile 1 -o d:4 --pool-profile lost -a quark -w 64",
    );
    let light = json!({"algorithm": "x11", "intensity": "19", "worksize": "64"});
    let heavy =
        json!({"algorithm": "x13", "xintensity": "64", "intensity": null, "worksize": "64"});
    let tuned = json!({"algorithm": "x13", "rawintensity": "512", "xintensity": null});
    assert_json_subset(&actual, json!({"pools": [light, heavy, tuned, light]}));
    assert_contains_all(&log, &["ignoring --gpu-fan", "--pool-profile: unknown profile"]);

    let actual =
        load_flags("-u u -o a:1 --profile-algorithm x15 --profile-name default --profile-device 1");
    assert_json_subset(&actual, json!({"pools": [{"algorithm": "x15"}], "devices": "1"}));
    assert_contains_all(
        &run_adit(SAMPLE_DIRECTORY, "config -u u -o a:1 --pool-profile", 2).1,
        &["missing value"],
    );
}

#[test]
fn flags_can_select_profiles_from_a_file() {
    let load_pools =
        |flags| load_flags(&format!("-c sgminer-profiles.conf {flags}"))["pools"].take();
    let [x13, x15] = ["x13", "x15"].map(|name| json!({"algorithm": name}));
    assert_json_subset(&load_pools("-o a:1 -u u --pool-profile heavy"), json!([x13]));
    assert_json_subset(&load_pools("--default-profile heavy"), json!([x13, x13, x13]));
    assert_json_subset(
        &load_pools("--profile-algorithm x15 --default-profile 0"),
        json!([x15, x13, x13]),
    );
}

#[test]
fn sgminer_pool_flags_apply_to_one_pool() {
    let (actual, log) = load_config_json(
        SAMPLE_DIRECTORY,
        "-a x11 -u u --pool-intensity 9 --pool-url a:1 --pool-device 1 --pool-name first \
         --pool-url b:2 --pool-kernel x13 --pool-device 0 --pool-no-extranonce --pool-backup \
         --pool-url c:3 --pool-state disabled",
    );
    let pools = json!([
        {"algorithm": "x11", "intensity": "9", "no-extranonce": null, "devices": "1"},
        {"algorithm": "x13", "intensity": null, "no-extranonce": true, "devices": "0"},
    ]);
    assert_json_subset(&actual, json!({"pools": pools, "devices": null}));
    assert_contains_all(&log, &["ignoring --pool-backup"]);
}

#[test]
fn difficulty_multiplier_is_converted_to_a_factor() {
    let assert_factors = |multiplier, expected: [Option<&str>; 5]| {
        let pools = "-u u -o a:1 -a keccak -o b:2 -a quark -o c:3 -a x11 -o d:4 -a rx/0 \
                     -o e:5 -a keccak --difficulty-factor 7";
        let (actual, log) = load_config_json(
            SAMPLE_DIRECTORY,
            &format!("{pools} --difficulty-multiplier {multiplier}"),
        );
        let pools = expected.map(|factor| json!({"difficulty-factor": factor}));
        assert_json_subset(&actual, json!({"pools": pools}));
        log
    };
    let log = assert_factors("0.5", [Some("512"), Some("512"), Some("2"), None, Some("7")]);
    assert_contains_all(&log, &["--difficulty-multiplier: ignored for pool 4"]);
    assert_factors("0.00390625", [Some("65536"), Some("65536"), Some("256"), None, Some("7")]);
    assert_factors(
        "0.00001",
        [Some("25600000"), Some("25600000"), Some("100000"), None, Some("7")],
    );
    assert_factors("2", [Some("128"), Some("128"), Some("0.5"), None, Some("7")]);
    assert_factors("1024", [Some("0.25"), Some("0.25"), Some("0.0009765625"), None, Some("7")]);
    assert_factors("0.0", [None, None, None, None, Some("7")]);
    for multiplier in ["-2", "1e-320", "inf", "NaN"] {
        let flags = format!("config -a x11 -o a:1 -u u --difficulty-multiplier {multiplier}");
        assert_contains_all(
            &run_adit(SAMPLE_DIRECTORY, &flags, 2).1,
            &["gives pool 1 the difficulty factor"],
        );
    }

    let file = r#"{"pools": [{"url": "a:1", "user": "u"}], "difficulty-multiplier": "256"}"#;
    let (actual, _) = load_config_json(create_directory(&[("old.conf", file)]), "-c old.conf");
    assert_json_subset(
        &actual,
        json!({"pools": [{"algorithm": "scrypt", "difficulty-factor": "256"}]}),
    );
}

#[test]
fn xmrig_flags_are_imported() {
    let (actual, log) = load_config_json(
        SAMPLE_DIRECTORY,
        "-a rx/0 -o xmr.pool.example:443 -u WALLET -k --tls --donate-level=1 -t 2",
    );
    let pool = json!({"url": "stratum+ssl://xmr.pool.example:443", "algorithm": "rx/0", "keepalive": true});
    assert_json_subset(&actual, json!({"pools": [pool], "threads": "2"}));
    assert_contains_all(&log, &["ignoring --donate-level"]);

    let actual = load_flags(
        "--no-cpu --opencl --opencl-platform=1 --coin=RVN -o rvn.pool.example:6060 -u W.rig1",
    );
    let pool = json!({"user": "W.rig1", "algorithm": "kawpow"});
    assert_json_subset(&actual, json!({"pools": [pool], "no-cpu": true, "opencl-platform": "1"}));

    let actual =
        load_flags("-a cryptonight-lite -o a:1 -O u:123 --variant 1 -r 5 -B --cpu-priority 2 -t3");
    assert_eq!(
        load_flags("-a rx/0 -o a:1 -u u -l no/directory/log")["log-file"],
        "no/directory/log"
    );
    let pool = json!({"algorithm": "cn-lite/1", "user": "u", "pass": "123", "rig-id": null});
    assert_json_subset(&actual, json!({"pools": [pool], "threads": "3"}));
}

#[test]
fn xmr_stak_flags_are_imported() {
    let flags = "--currency cryptonight_v7 -O cn.pool.example:9000 -u WALLET -p x -r shed --noCPU";
    let pool = json!({"url": "stratum+ssl://cn.pool.example:9000", "user": "WALLET",
        "algorithm": "cn/1", "rig-id": "shed"});
    assert_json_subset(&load_flags(flags), json!({"pools": [pool], "no-cpu": true}));

    let actual = load_flags("--currency monero -o a:1 -u w -r 7 --noAMD --noNVIDIA -i 80");
    assert_eq!(actual["http-port"], "80");
    assert_json_subset(
        &actual,
        json!({"pools": [{"algorithm": "rx/0", "rig-id": "7"}], "no-gpu": true}),
    );
}

#[test]
fn cpuminer_flags_are_imported() {
    let actual = load_flags("-a scrypt -o http://127.0.0.1:19443 -O u:p --coinbase-addr=ADDRESS");
    let node = json!({"url": "http://127.0.0.1:19443", "user": "u", "pass": "p",
        "coinbase-addr": "ADDRESS"});
    assert_json_subset(&actual, json!({"pools": [node]}));

    let actual =
        load_flags("-a wildkeccak_ocl -o a:1 -u w -k http://a/pad -l pad -i 18 -T 30 -r -1 -d 1");
    let pool = json!({"algorithm": "wildkeccak", "scratchpad-cache": "pad", "intensity": "18"});
    assert_json_subset(&actual, json!({"pools": [pool], "devices": "1", "text-only": null}));
    assert_json_subset(
        &load_flags("-c wildkeccak.json -l pad"),
        json!({"pools": [{"scratchpad-cache": "pad"}]}),
    );
}

#[test]
fn ambiguous_short_flag_error_lists_the_long_flags() {
    let get_error_log = |flags| run_adit(SAMPLE_DIRECTORY, &format!("config -a x11 {flags}"), 2).1;
    assert_contains_all(
        &get_error_log("-o a:1 -u u -i 500"),
        &["-i", "--intensity or --http-port"],
    );
    assert_contains_all(&get_error_log("-O a:1 -u u"), &["-O", "--tls-url or --userpass"]);
}

#[test]
fn flags_override_the_file() {
    let pool = json!({"user": "me", "algorithm": "quark", "intensity": "12", "xintensity": null,
        "rawintensity": null});
    let actual = load_flags("-u me -c sgminer-profiles.conf -a quark -I 12");
    assert_json_subset(&actual, json!({"pools": [pool, pool, pool]}));

    let actual = load_flags("-c sgminer-quota.conf --round-robin -d cpu");
    assert_json_subset(
        &actual,
        json!({"round-robin": true, "load-balance": null, "devices": "cpu"}),
    );
    assert_json_subset(
        &load_flags("-c wildkeccak.json --debug"),
        json!({"debug": true, "quiet": null}),
    );
    assert_json_subset(&load_flags("-c xmrig-amd-2.json -d cpu"), json!({"no-cpu": null}));
}

#[test]
fn command_line_pool_replaces_file_pools_and_inherits_no_password() {
    let pool = json!({"url": "stratum+tcp://own:1", "algorithm": "scrypt", "pass": null});
    assert_json_subset(
        &load_flags("-c sgminer-saved.conf -o own:1 -u me"),
        json!({"pools": [pool]}),
    );
    assert_json_subset(
        &load_flags("-c xmrig-6.json -o own:1 -u me"),
        json!({"pools": [{"algorithm": "rx/0"}]}),
    );
}

#[test]
fn action_flags_do_not_mine() {
    let pool = "-a sha256d -o 127.0.0.1:1 -u u -p secret -d cpu -t 1";
    let capture_stdout = |flag| run_adit(SAMPLE_DIRECTORY, &format!("{pool} {flag}"), 0).0;
    assert_contains_all(&capture_stdout("--dry-run"), &["[[pools]]", "pass = \"<hidden>\""]);
    assert_contains_all(&capture_stdout("-n"), &["cpu: "]);
    assert_contains_all(&capture_stdout("--benchmark"), &["sha256d", "H/s"]);
    assert_contains_all(&capture_stdout("--version"), &[env!("CARGO_PKG_VERSION")]);
    assert_contains_all(&capture_stdout("-h"), &["--config <FILE>"]);
    let log = run_adit(SAMPLE_DIRECTORY, &format!("{pool} --no-cpu"), 1).1;
    assert_contains_all(&log, &["no GPU", "--no-cpu"]);
}

#[test]
fn ignored_sgminer_kernel_flags_log_their_replacement() {
    let flags = "-k darkcoin-mod -o a:1 -u me --hamsi-expand-big 4 --kernelfile mine";
    assert_contains_all(
        &load_config_json(SAMPLE_DIRECTORY, flags).1,
        &["--hamsi-expand-big", "`adit tune`", "--kernel-override"],
    );
}

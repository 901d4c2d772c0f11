//! Adit's native TOML format.

use std::fs;

use serde_json::json;

use crate::{
    SAMPLE_DIRECTORY, SAMPLE_NAMES, assert_contains_all, assert_json_subset, create_directory,
    load_config_json, run_adit,
};

#[test]
fn pool_settings_override_the_top_level() {
    let text = r#"
        version = 1
        algorithm = "yespower"
        user = "all"
        tls = true
        devices = ["cpu", 0]
        param = ["n=4096", "r=16"]
        [[pools]]
        url = "a:1"
        param = "r=8"
        [[pools]]
        url = "b:2"
        user = 2
        tls = false
    "#;
    let pools = json!([
        {"url": "stratum+ssl://a:1", "user": "all", "param": ["n=4096", "r=8"]},
        {"url": "stratum+tcp://b:2", "user": "2", "param": ["n=4096", "r=16"]},
    ]);
    let (actual, log) = load_config_json(create_directory(&[("adit.toml", text)]), "-c adit.toml");
    assert_json_subset(&actual, json!({"pools": pools, "devices": "cpu,0"}));
    assert_eq!(log, "");
}

#[test]
fn the_files_in_the_manual_and_the_package_load() {
    let page = include_str!("../../../../docs/settings.md");
    let example = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    for text in [example, include_str!("../../../../packaging/adit.toml")] {
        let (actual, _) =
            load_config_json(create_directory(&[("adit.toml", text)]), "-c adit.toml");
        assert_eq!(actual["pools"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn every_sample_round_trips_through_toml() {
    for name in SAMPLE_NAMES {
        let (printed, _) =
            run_adit(SAMPLE_DIRECTORY, &format!("config -c {name} --with-secrets"), 0);
        assert_contains_all(&printed, &["url = \"stratum+"]);
        let reloaded =
            load_config_json(create_directory(&[("adit.toml", &printed)]), "-c adit.toml");
        assert_eq!(
            reloaded,
            (load_config_json(SAMPLE_DIRECTORY, &format!("-c {name}")).0, String::new()),
            "{printed}"
        );
    }
}

#[test]
fn secrets_are_redacted_by_default_and_a_redacted_file_is_rejected() {
    let flags = "-a scrypt -o socks5:me:hunter1@proxy:1|a:1 -u u -p hunter2 \
                 -o https://node.example/hunter3 -O rpc:hunter4 --http-access-token hunter5";
    for command in ["config", "config --json", "--dry-run"] {
        let (stdout, log) = run_adit(SAMPLE_DIRECTORY, &format!("{command} {flags}"), 0);
        assert!(stdout.contains("proxy:1") && !(stdout + &log).contains("hunter"), "{command}");
    }
    let (printed, _) = run_adit(SAMPLE_DIRECTORY, &format!("config {flags}"), 0);
    let (_, log) = run_adit(create_directory(&[("adit.toml", &printed)]), "config -c adit.toml", 1);
    assert_contains_all(&log, &["replace <hidden> with the secret"]);
}

#[test]
fn each_format_mines_and_is_not_modified() {
    for (algorithm, text) in [
        ("x11", "algorithm = 'x11'\n[[pools]]\nurl = 'URL'\nuser = 'u'"),
        (
            "x11",
            r#"{"pools": [{"url": "URL", "userpass": "u:p"}], "kernel": "darkcoin-mod",
            "events": [{"on": "idle", "runcmd": "touch ran"}], "monitor": "touch ran"}"#,
        ),
        (
            "cn-pico",
            r#"{"autosave": true, "pools": [{"url": "URL", "user": "u", "algo": "cn-pico"}]}"#,
        ),
        ("cn-pico", r#""currency": "turtlecoin", "pool_address": "URL", "wallet_address": "u","#),
    ] {
        let difficulty = if algorithm == "x11" { 1e-8 } else { 2.0 };
        let url =
            mock_pool::start(registry::find_algorithm(algorithm).unwrap(), difficulty).unwrap();
        let text = text.replace("URL", &url.to_string());
        let directory = create_directory(&[("file", &text)]);
        let (_, log) = run_adit(&directory, "-c file -d cpu -t 1 --shares 2 --time-limit 300", 0);
        assert_contains_all(&log, &["2 accepted, 0 rejected"]);
        assert_eq!(fs::read_to_string(directory.path().join("file")).unwrap(), text);
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }
}

#[test]
fn algorithm_parameters_apply_to_mining() {
    let algorithm = [("n", "1024"), ("r", "8"), ("pers", "coin")]
        .into_iter()
        .try_fold(registry::find_algorithm("yespower").unwrap(), |algorithm, (key, value)| {
            algorithm.with_parameter(key, value)
        });
    let url = mock_pool::start(algorithm.unwrap(), 8.0 / adit_core::hashes_per_difficulty(65536.0))
        .unwrap();
    let flags = format!(
        "-a yespower --param-n 1024 -o {url} -u u --param r=8 --param-key coin -d cpu -t 1 \
         --shares 4 --time-limit 300"
    );
    assert_contains_all(
        &run_adit(SAMPLE_DIRECTORY, &flags, 0).1,
        &["(N 1024, r 8, \"coin\")", "4 accepted, 0 rejected"],
    );
    assert_contains_all(
        &run_adit(SAMPLE_DIRECTORY, "demo -a x11 --param-n 1024", 1).1,
        &["has no parameter \"n\""],
    );
}

#[test]
fn login_in_the_url_and_parameter_in_the_name_apply_to_mining() {
    let algorithm = registry::find_algorithm("scrypt").unwrap().with_parameter("n_factor", "4");
    let address = mock_pool::start(algorithm.unwrap(), 1e-3).unwrap().authority();
    let flags =
        format!("-a scrypt:16 -P stratum://u.rig:x@{address} --disable-gpu --cpu-threads 1");
    let (_, log) = run_adit(SAMPLE_DIRECTORY, &format!("{flags} --shares 2 --time-limit 300"), 0);
    assert_contains_all(&log, &["(N-factor 4)", "2 accepted, 0 rejected"]);
}

#[test]
fn tuning_flags_are_config_keys() {
    let directory =
        create_directory(&[("adit.toml", "no-tuning = true\nkernel-override = 'mine.cl'")]);
    let flags = "-c adit.toml -a x11 -o a:1 -u me";
    let (actual, _) = load_config_json(&directory, flags);
    assert_json_subset(&actual, json!({"no-tuning": true, "kernel-override": "mine.cl"}));
    let (actual, _) = load_config_json(&directory, &format!("{flags} --tuning-file mine.json"));
    assert_eq!((actual.get("no-tuning"), &actual["tuning-file"]), (None, &json!("mine.json")));
}

//! No mistake in a TLS or proxy setting results in a plain or direct connection.

use serde_json::json;

use crate::{
    SAMPLE_DIRECTORY, assert_contains_all, assert_json_subset, create_directory, load_config_json,
    run_adit,
};

/// A file in each foreign format, with `KEY` for one more entry of its pool.
const TEMPLATES: [&str; 4] = [
    r#"{"pools": [{"url": "a:1", "user": "u", KEY}]}"#,
    r#"{"pools": [{"url": "a:1", "user": "u", "algo": "rx/0", KEY}]}"#,
    r#""currency": "monero", "pool_list": [{"pool_address": "a:1", "wallet_address": "u", KEY}],"#,
    r#"{"algo": "scrypt", "url": "a:1", "user": "u", KEY}"#,
];

#[test]
fn sgminers_socks_proxy_applies_to_every_pool_without_its_own() {
    let flags = "-a x11 -u u -o a:1 -o socks5:own:1|b:2 -o c:3 --socks-proxy all:1 -o d:4";
    let pools = ["all:1", "socks5:own:1", "all:1", "all:1"].map(|proxy| json!({"proxy": proxy}));
    assert_json_subset(&load_config_json(SAMPLE_DIRECTORY, flags).0, json!({"pools": pools}));
}

#[test]
fn a_misspelt_key_or_unusable_value_in_a_file_is_an_error() {
    let misspelt_keys = "tsl tlss ssl use_tsl useSSL enable-tls tls-fingerpint fingerprint proxi \
                         porxy proxyUrl sock5 socks-porxy sockproxy";
    let misspelt = misspelt_keys.split(' ').map(|key| (key, "\"p:1\""));
    let unusable = [
        ("tls", r#"{"enabled": true}"#),
        ("use_tls", "\"ture\""),
        ("tls-fingerprint", "[]"),
        ("tls_fingerprint", "\"abc\""),
        ("proxy", r#"{"host": "p", "port": 1}"#),
        ("socks-proxy", "[]"),
        ("socks5", "\"0.0.0.0\""),
    ];
    for (key, value) in misspelt.chain(unusable) {
        // At the top level, a `tls` object is XMRig's server configuration.
        for template in TEMPLATES.iter().filter(|template| key != "tls" || template.contains('[')) {
            let text = template.replace("KEY", &format!("\"{key}\": {value}"));
            let (_, log) = run_adit(create_directory(&[("file", &text)]), "config -c file", 1);
            assert_contains_all(
                &log.to_lowercase(),
                &[&format!("file:1: {}: ", key.to_lowercase())],
            );
        }
    }
    for key in ["tls", "tls-fingerprint", "proxy"] {
        let (_, log) =
            run_adit(create_directory(&[("file", &format!("{key} = ''"))]), "config -c file", 1);
        assert_contains_all(&log, &[&format!("file:1: {key}: the value is empty")]);
    }
}

#[test]
fn unrelated_and_unset_keys_are_accepted() {
    let keys = r#""accesslog": 1, "users": 2, "ttl": 3, "ssl": false, "socks5": null, "_tls": "note",
        "tls-fingerprint": "", "donate-over-proxy": 1, "tls_secure_algo": true"#;
    for template in TEMPLATES {
        let (actual, _) = load_config_json(
            create_directory(&[("file", &template.replace("KEY", keys))]),
            "-c file",
        );
        assert_json_subset(
            &actual,
            json!({"pools": [{"url": "stratum+tcp://a:1", "proxy": null}]}),
        );
    }
}

#[test]
fn a_misspelt_or_empty_flag_is_an_error() {
    for flag in ["--tsl", "-ssl", "-proxy=p:1", "-socks5=p:1", "--tls=", "--socks5=", "--proxy="] {
        let (_, log) = run_adit(SAMPLE_DIRECTORY, &format!("config -a x11 -o a:1 -u u {flag}"), 2);
        assert_contains_all(&log, &[flag.split('=').next().unwrap()]);
    }
}

#[test]
fn api_configured_for_tls_listens_only_on_loopback() {
    let load_config = |tls: &str, flags: &str| {
        let text = format!(
            r#"{{"tls": {tls}, "pools": [{{"url": "a:1", "user": "u", "algo": "rx/0"}}],
            "http": {{"enabled": true, "host": "0.0.0.0", "port": 8080, "access-token": "T"}}}}"#
        );
        let files = [("file", &*text), ("second", r#"{"tls": {"enabled": true}}"#)];
        load_config_json(create_directory(&files), &format!("-c file {flags}"))
    };
    for (tls, flags) in [
        (r#"{"enabled": true}"#, ""),
        (r#"{"cert": "cert.pem", "cert_key": "key.pem"}"#, ""),
        ("true", ""),
        ("\"rig.example\"", ""),
        ("true", "--http-host ::"),
        ("false", "--tls-gen rig.example"),
        ("null", "--tls-cert cert.pem"),
        ("false", "-c second"),
    ] {
        let (actual, log) = load_config(tls, flags);
        let pools = json!([{"url": "stratum+tcp://a:1"}]);
        assert_json_subset(
            &actual,
            json!({"http-host": "127.0.0.1", "http-port": "8080", "pools": pools}),
        );
        assert_contains_all(&log, &["listens only on 127.0.0.1"]);
    }
    for tls in [r#"{"enabled": false, "cert": "cert.pem"}"#, "false", "null"] {
        assert_eq!(load_config(tls, "").0["http-host"], "0.0.0.0", "{tls}");
    }
}

#[test]
fn a_top_level_tls_switch_without_an_api_applies_to_the_pools() {
    let text = r#"{"tls": true, "pools": [{"url": "a:1", "user": "u", "algo": "rx/0"}]}"#;
    let (actual, log) = load_config_json(create_directory(&[("file", text)]), "-c file");
    assert_json_subset(&actual, json!({"pools": [{"url": "stratum+ssl://a:1"}]}));
    assert_eq!(log, "");
}

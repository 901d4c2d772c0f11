//! A password or a cookie file reaches only the login that it was given for.

use serde_json::json;

use crate::{assert_contains_all, assert_json_subset, create_directory, load_config_json};

const FILES: [(&str, &str); 10] = [
    (
        "top.toml",
        "user = 'rpc'\npass = 'P'\n[[pools]]\nurl = 'a:1'\n[[pools]]\nurl = 'b:2'\nuser = 'W'",
    ),
    ("pool.toml", "[[pools]]\nurl = 'a:1'\nuser = 'rpc'\npass = 'P'"),
    ("shared.toml", "pass = 'P'\n[[pools]]\nurl = 'a:1'\nuser = 'rpc'"),
    ("password.toml", "pass = 'P'"),
    (
        "user.toml",
        "user = 'rpc'\n[[pools]]\nurl = 'a:1'\n[[pools]]\nurl = 'b:2'\nuser = 'W'\npass = 'Q'",
    ),
    ("sgminer", r#"{"userpass": "rpc:P", "pools": [{"url": "a:1"}, {"url": "b:2", "user": "W"}]}"#),
    ("xmrig", r#"{"pools": [{"url": "a:1", "user": "rpc", "pass": "P", "tls": false}]}"#),
    ("xmr-stak", r#""pool_address": "a:1", "wallet_address": "rpc", "pool_password": "P","#),
    ("cpuminer", r#"{"algo": "scrypt", "url": "a:1", "user": "rpc", "pass": "P"}"#),
    ("including", r#"{"include": "cpuminer", "pass": "Q", "user": "W"}"#),
];

#[test]
fn a_password_is_inherited_only_with_its_user() {
    let directory = create_directory(&FILES);
    for (flags, expected) in [
        ("-u rpc -p P -o a:1 -o b:2 -u W", "rpc:P W"),
        ("-O rpc:P -o a:1 -o b:2 -u W", "rpc:P W"),
        ("-O rpc:P -u W -o a:1", "W"),
        ("-u rpc -p P -o a:1 -u rpc", "rpc:P"),
        ("-p P -o a:1 -u U -o b:2 -u V -o c:3 -u W -p Q", "U:P V:P W:Q"),
        ("-u U -o a:1 -p P -o b:2 -p Q -o c:3", "U:P U:Q U"),
        ("-c top.toml", "rpc:P W"),
        ("-c top.toml -u V", "V V"),
        ("-c top.toml -p Q -o c:3 -u V", "V:Q"),
        ("-c pool.toml -u W", "W"),
        ("-c pool.toml -u rpc", "rpc:P"),
        ("-c pool.toml -p Q", "rpc:Q"),
        ("-c shared.toml", "rpc:P"),
        ("-c shared.toml -o b:2 -u W", "W"),
        ("-c password.toml -u rpc -o a:1 -o b:2 -u W", "rpc:P W"),
        ("-c user.toml -c password.toml", "rpc:P W:Q"),
        ("-c sgminer", "rpc:P W"),
        ("-c xmrig -u W", "W"),
        ("-c xmr-stak -o b:2 -u W", "W"),
        ("-c cpuminer -o b:2 -u W", "W"),
        ("-c cpuminer -c user.toml", "rpc:P W:Q"),
        ("-c including", "W:Q"),
    ] {
        let (actual, _) = load_config_json(&directory, &format!("-a scrypt {flags}"));
        let logins = actual["pools"].as_array().unwrap().iter().map(|pool| {
            ["user", "pass"]
                .iter()
                .filter_map(|key| pool[key].as_str())
                .collect::<Vec<_>>()
                .join(":")
        });
        assert_eq!(logins.collect::<Vec<_>>().join(" "), expected, "{flags}");
    }
    let (_, log) = load_config_json(&directory, "-a scrypt -c pool.toml -u W");
    assert_contains_all(&log, &["pool.toml:4: pass: not sent"]);
}

#[test]
fn a_pool_with_its_own_user_inherits_no_cookie() {
    let directory =
        create_directory(&[("node.toml", "[[pools]]\nurl = 'http://a:1'\nrpc-cookie = 'C'")]);
    let flags = "-a scrypt --rpc-cookie C -o http://a:1 -o http://b:2 -O rpc:P";
    let pools = json!([{"rpc-cookie": "C"}, {"rpc-cookie": null, "pass": "P"}]);
    assert_json_subset(&load_config_json(&directory, flags).0, json!({"pools": pools}));
    let (actual, _) = load_config_json(&directory, "-a scrypt -c node.toml -u W");
    assert_json_subset(&actual, json!({"pools": [{"rpc-cookie": "C"}]}));
}

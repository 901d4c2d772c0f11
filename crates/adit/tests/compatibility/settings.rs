//! Subcommands, flags and config keys. Each is passed to the binary, so a hidden alias counts.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::harness::{Home, assert_exit_code, read_fixture};
use crate::snapshot::{Lines, assert_subset, describe_values, read_snapshot};

/// The keys that every config needs.
const REQUIRED_KEYS: [(&str, &str); 3] =
    [("algorithm", "scrypt"), ("url", "stratum+tcp://pool.invalid:1"), ("user", "wallet")];

/// Writes `base.toml`, with the required keys that are not in `replaced_keys`, and `extra_lines`.
fn write_base_config(home: &Home, replaced_keys: &[&str], extra_lines: &str) {
    let kept = REQUIRED_KEYS.iter().filter(|(key, _)| !replaced_keys.contains(key));
    let lines: String = kept.map(|(key, value)| format!("{key} = {value:?}\n")).collect();
    home.write_file("base.toml", format!("version = 1\n{lines}{extra_lines}"));
}

/// The expected fields of `adit config --json`, by arguments.
fn read_settings_snapshot() -> BTreeMap<String, Lines> {
    let mut expected = BTreeMap::<_, Lines>::new();
    for line in read_snapshot("settings") {
        let (arguments, field) = line.split_once(" => ").unwrap();
        expected.entry(arguments.to_owned()).or_default().insert(field.to_owned());
    }
    expected
}

#[test]
fn subcommands_accept_their_arguments() {
    let home = Home::new();
    // The parser rejects an unknown flag before it reaches `--help`.
    assert_exit_code(&mut home.create_command("bench --no-such-flag --help"), 2);
    for line in read_snapshot("commands") {
        let (commands, arguments) = line.split_once(": ").unwrap();
        for command in commands.split(',') {
            home.run_command(&format!("{command} {arguments} --help"));
        }
    }
}

#[test]
fn action_flags_run_without_mining() {
    let home = Home::new();
    write_base_config(&home, &[], "");
    let shells =
        ["bash", "elvish", "fish", "powershell", "zsh"].map(|it| format!("completions {it}"));
    let others = "-h,--help,-V,--version,help,help bench,config -h,bench -h,manual,manual tune,\
                  -n,--ndevs,-c base.toml --dry-run,--config base.toml --dry-run";
    for arguments in others.split(',').chain(shells.iter().map(String::as_str)) {
        assert_ne!(home.run_command(arguments).stdout, "", "{arguments}");
    }
}

#[test]
fn mining_flags_set_their_config_fields() {
    let home = Home::new();
    write_base_config(&home, &[], "");
    for (arguments, expected) in read_settings_snapshot() {
        let command = format!("config --json --with-secrets -c base.toml {arguments}");
        assert_subset(&expected, &describe_values(&home.run_json_command(&command)));
        home.run_command(&format!("--dry-run -c base.toml {arguments}"));
    }
}

#[test]
fn long_flags_are_config_keys() {
    let home = Home::new();
    for (arguments, expected) in read_settings_snapshot() {
        let Some(flags) = arguments.strip_prefix("--") else { continue };
        let (mut keys, mut lines) = (Vec::new(), String::new());
        for flag in flags.split(" --") {
            let (key, value) =
                flag.split_once(' ').map_or((flag, Value::Bool(true)), |(k, v)| (k, v.into()));
            lines += &format!("{key} = {value}\n");
            keys.push(match key {
                "algo" | "coin" => "algorithm",
                "userpass" => "user",
                key => key,
            });
        }
        write_base_config(&home, &keys, &lines);
        let config = home.run_json_command("config --json --with-secrets -c base.toml");
        assert_subset(&expected, &describe_values(&config));
    }
}

#[test]
fn stored_config_opens_with_every_value() {
    let home = Home::new();
    home.write_file("stored.toml", read_fixture("config.toml"));
    let expected = describe_values(&serde_json::from_slice(&read_fixture("config.json")).unwrap());
    let rewritten = home.run_command("config --with-secrets -c stored.toml").stdout;
    home.write_file("rewritten.toml", rewritten);
    for name in ["stored.toml", "rewritten.toml"] {
        let config = home.run_json_command(&format!("config --json --with-secrets -c {name}"));
        assert_subset(&expected, &describe_values(&config));
    }
}

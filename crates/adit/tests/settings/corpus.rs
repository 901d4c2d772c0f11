//! Start lines and files in the shapes that other miners and pools' guides use.
//!
//! Each `corpus/*.txt` has entries of these lines. Every setting, notice and error must be listed.
//!
//! | Line | Meaning |
//! |---|---|
//! | `$ ARGUMENTS` | Starts an entry. The arguments are split as a shell does. |
//! | `global KEY=VALUE…` | The top level of `adit config --json`. A bare `KEY` is a switch. |
//! | `pool KEY=VALUE…` | The next pool. |
//! | `notice TEXT` | A part of the next log line. |
//! | `error TEXT` | A part of the next error. The exit code is 1 or 2. |

use std::fs;
use std::process::Command;

use serde_json::{Map, Value};

const CORPUS_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/settings/corpus");

fn parse_settings(text: &str) -> Map<String, Value> {
    let parse_item = |item: String| match item.split_once('=') {
        Some((key, value)) => (key.to_owned(), value.into()),
        None => (item, true.into()),
    };
    shlex::split(text).unwrap().into_iter().map(parse_item).collect()
}

/// Returns a description of the mismatch, if there is one.
fn check_entry(entry: &str) -> Option<String> {
    let (arguments, expectations) = entry.split_once('\n').unwrap();
    let list_lines = |prefix| expectations.lines().filter_map(move |it| it.strip_prefix(prefix));
    let output = Command::new(env!("CARGO_BIN_EXE_adit"))
        .args(["config", "--json", "--with-secrets"])
        .args(shlex::split(arguments).unwrap())
        .current_dir(CORPUS_DIRECTORY)
        .env("RIG_NAME", "shed")
        .env_remove("UNSET_VARIABLE")
        .output()
        .unwrap();
    let [stdout, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());

    let mut expected: Map<_, _> = list_lines("global ").flat_map(parse_settings).collect();
    expected.insert("pools".into(), list_lines("pool ").map(parse_settings).collect());
    let has_expected_result = match list_lines("error ").next() {
        Some(_) => matches!(output.status.code(), Some(1 | 2)) && stdout.is_empty(),
        None => output.status.success() && stdout.parse().ok() == Some(Value::Object(expected)),
    };
    let messages: Vec<_> = list_lines("notice ").chain(list_lines("error ")).collect();
    let has_expected_log = log.lines().count() == messages.len()
        && log.lines().zip(messages).all(|(line, message)| line.contains(message));
    (!has_expected_result || !has_expected_log)
        .then(|| format!("$ {}\n--- {}\n{stdout}{log}", entry.trim(), output.status))
}

#[track_caller]
fn check_corpus(name: &str) {
    let text = fs::read_to_string(format!("{CORPUS_DIRECTORY}/{name}.txt")).unwrap();
    let entries: Vec<_> = text.split("\n$ ").skip(1).map(|entry| format!("{entry}\n")).collect();
    assert!(entries.len() >= 8, "{name}");
    let mismatches: Vec<_> = entries.iter().filter_map(|entry| check_entry(entry)).collect();
    assert!(mismatches.is_empty(), "\n{}", mismatches.join("\n"));
}

macro_rules! define_corpus_tests {
    ($($name:ident),+) => {$(
        #[test]
        fn $name() {
            check_corpus(stringify!($name));
        }
    )+};
}

define_corpus_tests!(
    xmrig,
    srbminer,
    lolminer,
    rigel,
    trex,
    teamredminer,
    ethminer,
    cpuminer,
    mistakes
);

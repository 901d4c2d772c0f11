//! An error names its origin and cause, and contains no password.

use crate::{SAMPLE_DIRECTORY, assert_contains_all, create_directory, run_adit};

#[track_caller]
fn get_error_log(files: &[(&str, &str)]) -> String {
    let (_, log) = run_adit(create_directory(files), "config -c file", 1);
    assert!(!log.contains("hunter2"), "{log}");
    log
}

#[test]
fn an_error_names_file_line_and_key() {
    for (text, expected) in [
        (
            "user = 'u'\nalgoritm = 'x11'",
            "file:2: algoritm: unknown setting; did you mean algorithm?",
        ),
        ("\npasss = 'hunter2'", "file:2: passs: unknown setting; did you mean pass?"),
        ("version = 2", "file:1: version: unsupported format version; expected 1"),
        ("\n\nthreads = 'many'", "file:3: threads: invalid digit"),
        ("tls = 'maybe'", "file:1: tls: expected true or false"),
        ("[[pools]]\nurl = 'a:1'\nshares = 2", "file:3: shares: this setting is global"),
        ("[[pools]]\nuser = 'u'", "file:2: user: this pool has no url"),
        ("coin = 'ltc'\n[[pools]]\nurl = 'a:1'", "file:3: url: pool 1: no user"),
        ("\npass = hunter2", "file:2: at column 8: "),
        ("{\n\"pass\": \"hunter2\" : }", "file:2: at column 19: "),
        ("{\n\"userpass\": \"hunter2\"}", "file:2: userpass: expected USER:PASS"),
        ("{\n\"url\": \"u:hunter2@a\"}", "file:2: url: the URL must be"),
        ("{\"url\": \"a:1\",\n\"proxy\": \"u:hunter2@\"}", "file:2: proxy: a proxy must be SOCKS5"),
        ("{\n\"pass\": [\"hunter2\"]}", "file:2: pass: expected a single value"),
        ("{\n\"pools\": [3]}", "file:2: pools: expected a list of tables"),
        ("{\n\"kernel\": \"darkcoim\"}", "file:2: kernel: unknown algorithm \"darkcoim\"; did you"),
        ("{\n\"kernel\": \"blakecoin\"}", "file:2: kernel: Adit does not mine blakecoin"),
        ("\n\"currency\": \"ryo\",", "file:2: currency: Adit does not mine ryo"),
        (
            "{\"include\": \"http://127.0.0.1:1/hunter2\"}",
            "file:1: include: URL includes are unsupported",
        ),
        ("{\"include\": \"gone\"}", "file:1: include: cannot read \"gone\""),
    ] {
        assert_contains_all(&get_error_log(&[("file", text)]), &[expected]);
    }
    assert_contains_all(&get_error_log(&[]), &["error: file: "]);
}

#[test]
fn an_include_cycle_is_an_error() {
    let files = [("file", r#"{"include": "sub/next"}"#), ("sub/next", r#"{"include": "../file"}"#)];
    assert_contains_all(&get_error_log(&files), &["next:1: include: ", "includes itself"]);
}

#[test]
fn file_limits_are_enforced() {
    let repeat_item = |item: &str, count| vec![item; count].join(",");
    for (text, expected) in [
        (" ".repeat((1 << 20) + 1), "larger than 1 MiB"),
        (format!("{{\"a\": {}{}}}", "[".repeat(17), "]".repeat(17)), "more than 16 levels"),
        (format!("{{\"a\": {}", "[".repeat(100_000)), "nesting depth"),
        (format!("a = {}", "[".repeat(100_000)), "file:1: "),
        (format!("{} = 1", ["a"; 100_000].join(".")), "file:1: "),
        (format!("{{\"a\": [{}]}}", repeat_item("0", 20_000)), "more than 20000 values"),
        (format!("{{\"includes\": [{}]}}", repeat_item("\"empty\"", 33)), "more than 32 includes"),
        (
            format!("{{\"pools\": [{}]}}", repeat_item("{\"url\": \"a:1\"}", 101)),
            "more than 100 pools",
        ),
    ] {
        assert_contains_all(&get_error_log(&[("file", &text), ("empty", "{}")]), &[expected]);
    }
}

#[test]
fn a_command_line_error_contains_no_secret() {
    for (flags, code, expected) in [
        ("-a x11 --pas=hunter2", 2, "--pas: unknown setting; did you mean --pass?"),
        ("-a x11 -p my hunter2", 2, "-p: followed by an unexpected argument"),
        ("-a x11 -O hunter2", 2, "--userpass: expected USER:PASS"),
        ("-a x11 -o", 2, "--url: missing value"),
        ("-a cn/gpu -o a:1 -u u -p hunter2", 1, "Adit does not mine cn/gpu"),
    ] {
        let (_, log) = run_adit(SAMPLE_DIRECTORY, &format!("config {flags}"), code);
        assert!(log.contains(expected) && !log.contains("hunter2"), "{log}");
    }
}

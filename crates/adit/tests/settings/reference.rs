//! The completions and man pages that the flags generate.

use crate::{SAMPLE_DIRECTORY, assert_contains_all, run_adit};

#[test]
fn each_shell_completes_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "PowerShell", "elvish"] {
        let (script, _) = run_adit(SAMPLE_DIRECTORY, &format!("completions {shell}"), 0);
        assert_contains_all(&script, &["selftest", "tls-fingerprint", "with-secrets"]);
    }
}

#[test]
fn adit_and_each_command_have_a_man_page() {
    assert_contains_all(
        &run_adit(SAMPLE_DIRECTORY, "manual", 0).0,
        &[".TH adit 1", r"\-\-config", r"adit\-demo(1)"],
    );
    assert_contains_all(
        &run_adit(SAMPLE_DIRECTORY, "manual demo", 0).0,
        &[".TH adit-demo 1", r"\-\-seconds"],
    );
    assert_contains_all(&run_adit(SAMPLE_DIRECTORY, "manual dmeo", 1).1, &["unknown command"]);
}

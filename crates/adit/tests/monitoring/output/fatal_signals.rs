//! A fatal signal leaves a message, and ends the process.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
use serde_json::Value;

use super::fixture::*;
use crate::harness::wait_until;
use crate::support::{has_opencl, report_skipped_test};

#[test]
fn each_fatal_signal_is_logged_and_ends_the_process() {
    let signals = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS];
    let names = ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS"];
    for (signal, name) in signals.into_iter().zip(names) {
        let (reader, writer) = io::pipe().unwrap();
        let mut miner = Miner::start("", |command| command.stderr(writer));
        wait_until("a log line", || !miner.read_log().is_empty());
        assert_eq!(miner.stop_with_signal(signal).signal(), Some(signal));
        for log in [io::read_to_string(reader).unwrap(), miner.read_log()] {
            let expected = format!("ERROR fatal signal {name}, instruction pointer 0x");
            assert!(log.contains(&expected), "{log}");
        }
    }
}

#[test]
fn unread_stderr_does_not_block_the_json_report() {
    let (_reader, writer) = create_full_pipe();
    let mut miner = Miner::start("--log-json", |command| command.stderr(writer));
    miner.wait_for_shares();
    assert_eq!(miner.stop_with_signal(SIGSEGV).signal(), Some(SIGSEGV));
    let log = miner.read_log();
    let report: Value = log.lines().find(|line| line.contains("SIGSEGV")).unwrap().parse().unwrap();
    assert_eq!(report["level"], "error");
    assert_eq!(report["time"].as_str().unwrap().len(), "2027-01-08T12:00:00.000+00:00".len());
}

#[test]
fn terminal_is_restored_before_the_report() {
    for is_stopped in [false, true] {
        let pty = Pty::open();
        let mut miner = Miner::start("", |command| pty.attach(command));
        pty.output.wait_for_text("Devices");
        if is_stopped {
            pty.suspend_output();
        }
        assert_eq!(miner.stop_with_signal(SIGBUS).signal(), Some(SIGBUS));
        assert!(!pty.is_raw() && miner.read_log().contains("fatal signal SIGBUS"));
        if !is_stopped {
            let output = pty.output.wait_for_text("fatal signal SIGBUS");
            assert!(output.rsplit_once("\x1b[?1049l").unwrap().1.contains("fatal signal"));
        }
    }
}

#[test]
fn handlers_of_an_opencl_driver_do_not_hide_the_report() {
    if !has_opencl() {
        return report_skipped_test(
            "handlers_of_an_opencl_driver_do_not_hide_the_report",
            "an OpenCL device",
        );
    }
    let arguments = "demo -a sha256d --devices 0,cpu --threads 1 --seconds 100 --log-file log";
    let mut miner = Miner::spawn(arguments, |command| command.stderr(Stdio::null()));
    miner.wait_for_shares();
    assert_eq!(miner.stop_with_signal(SIGABRT).signal(), Some(SIGABRT));
    assert!(miner.read_log().contains("fatal signal SIGABRT"));
}

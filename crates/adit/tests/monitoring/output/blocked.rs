//! Mining continues, and SIGTERM ends it, whatever the state of an output.

use std::fs::File;
use std::io;
use std::process::Command;

use libc::SIGTERM;

use super::fixture::*;
use crate::harness::{run_to_success, wait_until};

#[test]
fn unread_stderr_blocks_neither_mining_nor_the_log_file_nor_sigterm() {
    let (_reader, writer) = create_full_pipe();
    let mut miner = Miner::start("", |command| command.stderr(writer));
    miner.wait_for_shares();
    assert!(miner.stop_with_signal(SIGTERM).success());
    assert!(miner.read_log().contains("stopped after"));
}

#[test]
fn stderr_that_recovers_receives_every_line_in_order() {
    let (reader, writer) = create_full_pipe();
    let mut miner = Miner::start("", |command| command.stderr(writer));
    miner.wait_for_shares();
    let stderr = std::thread::spawn(|| io::read_to_string(reader).unwrap());
    assert!(miner.stop_with_signal(SIGTERM).success());
    assert_eq!(stderr.join().unwrap().trim_start(), miner.read_log());
}

#[test]
fn closed_stderr_is_reported_once_and_mining_continues() {
    let (_, writer) = io::pipe().unwrap();
    let mut miner = Miner::start("", |command| command.stderr(writer));
    wait_until("the warning", || miner.read_log().contains("cannot write to standard error"));
    miner.wait_for_shares();
    assert!(miner.stop_with_signal(SIGTERM).success());
    assert_eq!(miner.read_log().matches("cannot write to").count(), 1);
}

#[test]
fn ctrl_s_suspends_only_the_terminal_output() {
    let pty = Pty::open();
    let mut miner = Miner::start("--text-only", |command| pty.attach(command));
    pty.output.wait_for_text("share accepted");
    pty.send_keys(b"\x13");
    miner.wait_for_shares();
    miner.wait_for_shares();
    assert!(miner.stop_with_signal(SIGTERM).success());
    assert!(!pty.output.get_text().contains("stopped after"));
}

#[test]
fn terminal_stopped_before_the_dashboard_opens_blocks_nothing() {
    // With `--quiet` no line is queued, so the first blocked write is the dashboard's.
    for flags in ["--shares 2", "--shares 2 --quiet"] {
        let pty = Pty::open();
        pty.suspend_output();
        assert!(Miner::start(flags, |command| pty.attach(command)).wait_for_exit().success());
        assert!(!pty.is_raw());
    }
}

#[test]
fn terminal_stopped_under_the_dashboard_blocks_nothing() {
    let pty = Pty::open();
    let mut miner = Miner::start("", |command| pty.attach(command));
    pty.output.wait_for_text("Devices");
    pty.suspend_output();
    miner.wait_for_shares();
    assert!(pty.is_raw());
    assert!(miner.stop_with_signal(SIGTERM).success());
    assert!(!pty.is_raw());
}

#[test]
fn fifo_without_a_reader_blocks_nothing_and_loses_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("fifo");
    run_to_success(Command::new("mkfifo").arg(&path));
    let (reader, writer) = io::pipe().unwrap();
    let flags = format!("--log-file {}", path.display());
    let mut miner = Miner::start(&flags, |command| command.stderr(writer));
    let stderr = Capture::start(reader);
    wait_for_shares(|| stderr.get_text());
    let fifo = Capture::start(File::open(&path).unwrap());
    assert!(miner.stop_with_signal(SIGTERM).success());
    wait_until("the same lines in both", || {
        fifo.get_text() == stderr.wait_for_text("stopped after")
    });
}

#[test]
fn full_disk_is_reported_once() {
    let (reader, writer) = io::pipe().unwrap();
    let mut miner =
        Miner::start("--log-file /dev/full --shares 2", |command| command.stderr(writer));
    let stderr = io::read_to_string(reader).unwrap();
    assert!(miner.wait_for_exit().success());
    assert_eq!(stderr.matches("WARN cannot write to log file /dev/full: ").count(), 1, "{stderr}");
}

#[test]
fn log_file_resumes_on_a_new_line_with_the_dropped_count() {
    let (reader, writer) = io::pipe().unwrap();
    let mut miner = Miner::start("", |command| command.stderr(writer));
    let stderr = Capture::start(reader);
    miner.wait_for_shares();
    miner.set_limit(libc::RLIMIT_FSIZE as _, miner.read_log().len() as u64 + 5);
    stderr.wait_for_text("cannot write to log file");
    wait_for_shares(|| stderr.get_text());
    miner.set_limit(libc::RLIMIT_FSIZE as _, u64::MAX);
    stderr.wait_for_text("is writable again");
    assert!(miner.stop_with_signal(SIGTERM).success());

    let log = miner.read_log();
    let stderr = stderr.wait_for_text(log.lines().last().unwrap());
    assert_eq!(stderr.matches("cannot write to").count(), 1, "{stderr}");
    let notice = log.lines().find(|line| line.contains("WARN dropped")).unwrap();
    let dropped_count: usize = notice[20..].split_whitespace().nth(2).unwrap().parse().unwrap();
    let is_missing = |line: &&str| !line.contains("log file") && !log.contains(line);
    assert!((1..=dropped_count).contains(&stderr.lines().filter(is_missing).count()), "{log}");
}

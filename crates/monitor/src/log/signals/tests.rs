//! Real faults, each in a child process that runs one test of this executable.

use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::AtomicPtr;

use tracing_subscriber::prelude::*;

use super::*;
use crate::log::Log;
use crate::log::flush::wait_while;

const LOG_FILE_VARIABLE: &str = "ADIT_TEST_CHILD_LOG_FILE";
const INVALID_ADDRESS: usize = 0x18;

struct ChildOutput {
    status: ExitStatus,
    stderr: String,
    log_file: String,
}

/// Runs the current test again in a child process, where this starts the log and calls `body`.
fn run_in_child(stderr: Stdio, body: impl FnOnce()) -> ChildOutput {
    if let Some(path) = std::env::var_os(LOG_FILE_VARIABLE) {
        // SAFETY: the limit is a valid `rlimit`.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        let log = Log::start(LogFormat::Plain).unwrap();
        log.add_file(path.as_ref()).unwrap();
        tracing_subscriber::registry().with(log).init();
        body();
        std::process::exit(0);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).stderr(stderr);
    let output = command.env(LOG_FILE_VARIABLE, file.path()).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    ChildOutput { status: output.status, stderr, log_file: io::read_to_string(file).unwrap() }
}

fn read_address(address: usize) {
    // SAFETY: a volatile read outside Rust's allocations; the tests expect it to trap.
    unsafe { ptr::without_provenance::<u8>(address).read_volatile() };
}

fn overflow_stack(depth: u64) -> u64 {
    if black_box(true) { black_box(overflow_stack(depth + 1)) } else { depth }
}

/// Installs `handler` as a driver does, and waits until it is wrapped.
fn install_driver_handler(number: c_int, handler: Handler) {
    set_handler(number, handler);
    let address = get_action(number).sa_sigaction;
    let signal = FatalSignal::find(number).unwrap();
    let is_unwrapped = || signal.driver_action.get().is_none();
    wait_while(Duration::from_secs(60), is_unwrapped);
    wait_while(Duration::from_secs(1), || get_action(number).sa_sigaction == address);
    assert!(!is_unwrapped());
}

/// LLVM's behavior: restores the handler that it replaced, and returns.
extern "C" fn restore_previous_handler(number: c_int, _: *mut siginfo_t, _: *mut c_void) {
    set_handler(number, handle_fatal_signal);
}

#[test]
fn fault_is_reported_with_its_addresses_after_the_queued_lines() {
    let output = run_in_child(Stdio::piped(), || {
        (0..100).for_each(|index| tracing::info!("line {index}"));
        install_driver_handler(SIGSEGV, restore_previous_handler);
        tracing::info!("last line");
        read_address(INVALID_ADDRESS);
    });
    assert_eq!((output.status.signal(), &output.stderr), (Some(SIGSEGV), &output.log_file));
    let lines: Vec<_> = output.stderr.lines().map(|line| &line[20..]).collect();
    assert_eq!((lines.len(), lines[100]), (102, " INFO last line"));
    let expected = "ERROR fatal signal SIGSEGV, fault address 0x18, instruction pointer 0x";
    assert!(lines[101].starts_with(expected), "{}", lines[101]);
}

#[test]
fn stack_overflow_keeps_the_message_of_the_rust_runtime() {
    let output = run_in_child(Stdio::piped(), || _ = overflow_stack(0));
    assert!(output.stderr.contains("has overflowed its stack"), "{}", output.stderr);
    assert!(output.log_file.contains("fatal signal SIG"));
    assert!(matches!(output.status.signal(), Some(SIGSEGV | SIGBUS)));
}

#[test]
fn panic_and_stack_overflow_do_not_block_on_a_full_stderr() {
    let (_reader, writer) = io::pipe().unwrap();
    let output = run_in_child(writer.into(), || {
        tracing::info!("{}", "x".repeat(200_000));
        thread::spawn(|| panic!("device failure")).join().unwrap_err();
        overflow_stack(0);
    });
    assert!(output.log_file.contains("device failure"));
    assert!(output.log_file.contains("fatal signal SIG"));
    assert!(matches!(output.status.signal(), Some(SIGSEGV | SIGBUS)));
}

#[test]
fn abort_is_reported_despite_a_driver_handler() {
    let output = run_in_child(Stdio::piped(), || {
        install_driver_handler(SIGABRT, restore_previous_handler);
        std::process::abort();
    });
    assert!(output.stderr.contains("fatal signal SIGABRT"), "{}", output.stderr);
    assert_eq!(output.status.signal(), Some(SIGABRT));
}

#[test]
#[cfg(target_os = "linux")]
fn driver_handler_resumes_after_a_fault_and_exit_flushes_the_log() {
    static PAGE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    extern "C" fn unprotect_page(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
        // SAFETY: `PAGE` is the mapping created below.
        unsafe { libc::mprotect(PAGE.load(SeqCst), 1, libc::PROT_READ) };
    }
    let output = run_in_child(Stdio::piped(), || {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping affects no existing memory.
        PAGE.store(unsafe { libc::mmap(ptr::null_mut(), 1, 0, flags, -1, 0) }, SeqCst);
        install_driver_handler(SIGSEGV, unprotect_page);
        read_address(PAGE.load(SeqCst).addr());
        (0..1000).for_each(|_| tracing::info!("resumed"));
    });
    assert!(output.status.success(), "{}", output.stderr);
    assert_eq!(output.log_file.matches("resumed").count(), 1000);
}

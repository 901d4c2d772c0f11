//! Reports a fatal signal, then ends the process by that signal.
//!
//! OpenCL drivers install handlers over Adit's: PoCL resumes after a kernel's division by zero,
//! and LLVM restores the previous handlers and returns. A hardware fault recurs after that and is
//! reported, but `abort` and `kill` do not. So a second handler is installed over the driver's. It
//! forwards hardware faults to the driver, and reports all other signals.

#![allow(unsafe_code)]

mod report;
#[cfg(test)]
mod tests;

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{io, mem, ptr, thread};

use libc::{SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP, siginfo_t};

use super::flush::{FATAL_SIGNAL, flush_sinks, has_fatal_signal};
use super::line::LogFormat;
use super::signal_mask::{block_write_signals, change_signal_mask};

/// After this long, the process ends even if a write of the report is still blocked.
const REPORT_TIMEOUT_SECONDS: u32 = 4;
/// Drivers install handlers at any time: when they are loaded, or in their first build.
const DRIVER_POLL_INTERVAL: Duration = Duration::from_millis(100);

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

struct FatalSignal {
    number: c_int,
    name: &'static str,
    /// The action at startup. For SIGSEGV and SIGBUS, Rust's stack overflow handler.
    initial_action: OnceLock<libc::sigaction>,
    /// The first action that a driver installed.
    driver_action: OnceLock<libc::sigaction>,
}

static FATAL_SIGNALS: [FatalSignal; 7] = [
    FatalSignal::new(SIGSEGV, "SIGSEGV"),
    FatalSignal::new(SIGBUS, "SIGBUS"),
    FatalSignal::new(SIGILL, "SIGILL"),
    FatalSignal::new(SIGFPE, "SIGFPE"),
    FatalSignal::new(SIGABRT, "SIGABRT"),
    FatalSignal::new(SIGTRAP, "SIGTRAP"),
    FatalSignal::new(SIGSYS, "SIGSYS"),
];

impl FatalSignal {
    const fn new(number: c_int, name: &'static str) -> Self {
        Self { number, name, initial_action: OnceLock::new(), driver_action: OnceLock::new() }
    }

    fn find(number: c_int) -> Option<&'static Self> {
        FATAL_SIGNALS.iter().find(|signal| signal.number == number)
    }

    /// Whether the faulting instruction runs again when a handler returns.
    fn is_restartable(&self) -> bool {
        matches!(self.number, SIGSEGV | SIGBUS | SIGILL | SIGFPE)
    }
}

/// Installs the handlers. `format` is that of the report.
pub fn install_handlers(format: LogFormat) -> io::Result<()> {
    extern "C" fn flush_log() {
        flush_sinks();
    }
    report::set_format(format);
    for signal in &FATAL_SIGNALS {
        signal.initial_action.get_or_init(|| get_action(signal.number));
        set_handler(signal.number, handle_fatal_signal);
    }
    // Adit ends with `_exit`, but a driver may call `exit`.
    // SAFETY: `flush_log` is a function without arguments that lives as long as the process.
    unsafe { libc::atexit(flush_log) };
    let own_handlers =
        FATAL_SIGNALS.each_ref().map(|signal| get_action(signal.number).sa_sigaction);
    thread::Builder::new().name("signal-monitor".to_owned()).spawn(move || {
        while !has_fatal_signal() {
            FATAL_SIGNALS.iter().zip(own_handlers).for_each(wrap_driver_handler);
            thread::sleep(DRIVER_POLL_INTERVAL);
        }
    })?;
    Ok(())
}

fn wrap_driver_handler((signal, own_handler): (&FatalSignal, libc::sighandler_t)) {
    let action = get_action(signal.number);
    // A second driver may chain to the wrapper, so forwarding faults to it could recurse.
    if action.sa_sigaction != own_handler
        && (signal.driver_action.set(action).is_ok() || !signal.is_restartable())
    {
        set_handler(signal.number, handle_signal_before_driver);
    }
}

extern "C" fn handle_signal_before_driver(
    number: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) {
    // SAFETY: the kernel passes a valid `info`, or a driver forwards it.
    let is_fault = unsafe { info.as_ref() }.is_some_and(report::is_hardware_fault);
    let signal = FatalSignal::find(number).filter(|signal| is_fault && signal.is_restartable());
    let action = signal.and_then(|signal| signal.driver_action.get());
    if !action.is_some_and(|action| call_handler(action, number, info, context)) {
        handle_fatal_signal(number, info, context);
    }
}

extern "C" fn handle_fatal_signal(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    if FATAL_SIGNAL.compare_exchange(0, number, SeqCst, SeqCst).is_err() {
        // Another thread is reporting a signal, and will end the process.
        thread::sleep(Duration::from_secs((2 * REPORT_TIMEOUT_SECONDS).into()));
        raise_fatal_signal();
    }
    block_write_signals();
    // Another thread must take the alarm: this alternate stack may not hold a second signal frame.
    change_signal_mask(libc::SIG_BLOCK, &[SIGALRM]);
    set_handler(SIGALRM, handle_termination);
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(REPORT_TIMEOUT_SECONDS) };
    if let Some(signal) = FatalSignal::find(number) {
        // SAFETY: the kernel passes a valid `info` and `context`, or a driver forwards them.
        let state = unsafe { info.as_ref().zip(context.cast::<libc::ucontext_t>().as_ref()) };
        report::write_report(signal.name, state);
        if let Some(action) = signal.initial_action.get() {
            // On a stack overflow, Rust's handler prints its message and calls `abort`.
            set_handler(SIGABRT, handle_termination);
            call_handler(action, number, info, context);
        }
    }
    raise_fatal_signal();
}

extern "C" fn handle_termination(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
    raise_fatal_signal();
}

/// Ends the process by the default action of the signal in `FATAL_SIGNAL`.
fn raise_fatal_signal() -> ! {
    let number = FATAL_SIGNAL.load(SeqCst);
    // SAFETY: restoring the default action has no preconditions.
    unsafe { libc::signal(number, libc::SIG_DFL) };
    change_signal_mask(libc::SIG_UNBLOCK, &[number]);
    // SAFETY: neither call has preconditions. `raise` returns in process 1 of a container.
    unsafe {
        libc::raise(number);
        libc::_exit(128 + number)
    }
}

/// Returns false if `action` has no handler function.
fn call_handler(
    action: &libc::sigaction,
    number: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) -> bool {
    let address = action.sa_sigaction;
    if address == libc::SIG_DFL || address == libc::SIG_IGN {
        return false;
    }
    // SAFETY: `address` was an installed handler, and `SA_SIGINFO` gives its signature.
    unsafe {
        match action.sa_flags & libc::SA_SIGINFO {
            0 => mem::transmute::<usize, extern "C" fn(c_int)>(address)(number),
            _ => mem::transmute::<usize, Handler>(address)(number, info, context),
        }
    }
    true
}

fn get_action(number: c_int) -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and a null new action changes nothing.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(number, ptr::null(), &mut action);
        action
    }
}

/// The handler runs on the alternate stack that Rust gives each of its threads.
fn set_handler(number: c_int, handler: Handler) {
    // SAFETY: all zeros is a valid `sigaction`, and `handler` has the `SA_SIGINFO` signature.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(number, &action, ptr::null_mut());
    }
}

//! Writes the log line of a fatal signal. It runs in a signal handler: it takes no lock, does not
//! allocate, and makes only async-signal-safe system calls.

use std::fmt;
use std::io::{Cursor, Write};
use std::os::fd::RawFd;
use std::sync::OnceLock;
use std::time::Duration;

use chrono::{FixedOffset, Local, SubsecRound, Timelike, Utc};
use libc::{STDERR_FILENO, siginfo_t, ucontext_t};

use crate::log::file::LogFile;
use crate::log::flush::wait_while;
use crate::log::line::LogFormat;
use crate::log::sinks::is_any_sink_draining;
use crate::terminal_mode;

/// How long the other threads get to close the dashboard and to write the queued lines.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const WRITE_TIMEOUT_MS: i32 = 500;

/// The time zone is read at startup, since reading it allocates.
static FORMAT: OnceLock<(LogFormat, FixedOffset)> = OnceLock::new();

pub fn set_format(format: LogFormat) {
    FORMAT.get_or_init(|| (format, *Local::now().offset()));
}

/// Whether the CPU raised the signal, and not `kill`, `raise` or `abort`.
pub fn is_hardware_fault(info: &siginfo_t) -> bool {
    // The codes of sent signals are at most 0 on Linux, and above 0x10000 on macOS and the BSDs.
    (1..0x10000).contains(&info.si_code)
}

/// Restores the terminal, and writes the line to standard error and the log file.
pub fn write_report(signal_name: &str, state: Option<(&siginfo_t, &ucontext_t)>) {
    wait_while(DRAIN_TIMEOUT, || terminal_mode::is_active() || is_any_sink_draining());
    if terminal_mode::is_active() {
        terminal_mode::restore_input();
        write_with_timeout(STDERR_FILENO, terminal_mode::LEAVE_SEQUENCE);
    }
    let message = fmt::from_fn(|output| {
        write!(output, "fatal signal {signal_name}")?;
        let Some((info, context)) = state else { return Ok(()) };
        if is_hardware_fault(info) {
            // SAFETY: the kernel sets `si_addr` for a hardware fault.
            write!(output, ", fault address {:#x}", unsafe { info.si_addr() }.addr())?;
        }
        get_instruction_pointer(context)
            .map_or(Ok(()), |address| write!(output, ", instruction pointer {address:#x}"))
    });
    let mut buffer = Cursor::new([0; 256]);
    format_line(&mut buffer, &message);
    let line = &buffer.get_ref()[..buffer.position() as usize];
    write_with_timeout(STDERR_FILENO, line);
    if let Some(descriptor) = LogFile::get_descriptor() {
        write_with_timeout(descriptor, line);
    }
}

/// The layout of `Line::format`, which allocates. `message` must need no JSON escapes.
fn format_line(buffer: &mut impl Write, message: &dyn fmt::Display) {
    let Some(&(format, offset)) = FORMAT.get() else { return };
    let now = Utc::now().with_timezone(&offset);
    let (date, time) = (now.date_naive(), now.time().trunc_subsecs(0));
    let millisecond = now.nanosecond() / 1_000_000;
    let _truncated = match format {
        LogFormat::Json => writeln!(
            buffer,
            r#"{{"level":"error","message":"{message}","time":"{date}T{time}.{millisecond:03}{offset}"}}"#
        ),
        _ => writeln!(buffer, "{date} {time} ERROR {message}"),
    };
}

#[allow(unreachable_code, unused_variables, reason = "each platform uses one statement")]
fn get_instruction_pointer(context: &ucontext_t) -> Option<u64> {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    return Some(context.uc_mcontext.gregs[libc::REG_RIP as usize] as u64);
    #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
    return Some(context.uc_mcontext.pc);
    #[cfg(all(target_os = "macos", target_arch = "x86_64"))]
    // SAFETY: the kernel sets `uc_mcontext` to the saved registers.
    return unsafe { context.uc_mcontext.as_ref() }.map(|registers| registers.__ss.__rip);
    #[cfg(all(target_os = "macos", target_arch = "aarch64"))]
    // SAFETY: the kernel sets `uc_mcontext` to the saved registers.
    return unsafe { context.uc_mcontext.as_ref() }.map(|registers| registers.__ss.__pc);
    None
}

/// Writes nothing unless `descriptor` becomes writable within `WRITE_TIMEOUT_MS`.
fn write_with_timeout(descriptor: RawFd, bytes: &[u8]) {
    let mut request = libc::pollfd { fd: descriptor, events: libc::POLLOUT, revents: 0 };
    // SAFETY: `request` is one valid `pollfd`, and `bytes` is valid for its length.
    unsafe {
        if libc::poll(&mut request, 1, WRITE_TIMEOUT_MS) != 0 {
            libc::write(descriptor, bytes.as_ptr().cast(), bytes.len());
        }
    }
}

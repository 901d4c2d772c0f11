//! Exit codes and process termination.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};

use engine::EngineError;

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Success = 0,
    Failure = 1,
    /// An invalid command line. Clap uses the same code.
    Usage = 2,
    NoDevice = 3,
    NoPool = 4,
    Payout = 5,
    Panic = 101,
}

/// Runs `command`, and exits with the code for its result.
pub fn exit_after(command: impl FnOnce() -> anyhow::Result<()>) -> ! {
    let code = match catch_unwind(AssertUnwindSafe(command)) {
        Ok(Err(error)) if !is_broken_pipe(&error) => {
            match error.downcast_ref::<config::Error>() {
                Some(error) => error.messages.iter().for_each(|it| tracing::error!("{it}")),
                None => tracing::error!("{error:#}"),
            }
            get_exit_code(&error)
        }
        Ok(_) => Code::Success,
        Err(_) => Code::Panic,
    };
    monitor::Log::flush();
    exit_immediately(code)
}

fn get_exit_code(error: &anyhow::Error) -> Code {
    match error.downcast_ref() {
        Some(EngineError::NoDeviceLeft) => Code::NoDevice,
        Some(EngineError::NoPool(_)) => Code::NoPool,
        Some(EngineError::PayoutRejected { .. }) => Code::Payout,
        None => Code::Failure,
    }
}

/// Skips the exit handlers of OpenCL drivers, which hang or crash if a thread is still inside one.
#[allow(unsafe_code)]
fn exit_immediately(code: Code) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code as i32) }
}

/// A closed standard output, as in `adit algorithms | head -1`, is not a failure.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

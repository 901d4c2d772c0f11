//! Acquires the terminal, and restores it on drop.

use std::io::{self, BufWriter, IsTerminal, Stderr};
use std::mem::ManuallyDrop;

use ratatui::Terminal;
use ratatui_crossterm::CrosstermBackend;
use ratatui_crossterm::crossterm::terminal;

use crate::log::tail::lock_tail;
use crate::terminal_mode;

/// Draws on standard error. A blocked write to standard output would hold the lock that the main
/// thread needs to flush it at exit.
pub struct Screen {
    /// Dropping it would panic if the terminal has hung up.
    pub terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stderr>>>>,
}

pub fn is_available() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    let are_terminals =
        [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()];
    let has_size = || terminal::size().is_ok_and(|(columns, rows)| columns > 0 && rows > 0);
    are_terminals == [true; 3] && !is_dumb && is_in_foreground() && has_size()
}

/// The kernel stops a background job that changes its terminal's attributes (SIGTTOU).
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_in_foreground() -> bool {
    // SAFETY: neither call has preconditions.
    unsafe { libc::tcgetpgrp(libc::STDIN_FILENO) == libc::getpgrp() }
}

#[cfg(not(unix))]
fn is_in_foreground() -> bool {
    true
}

impl Screen {
    /// Defers the log's lines for standard error until this is dropped. Writes nothing.
    pub fn new() -> io::Result<Self> {
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::new(io::stderr())))?;
        lock_tail().defer_stderr();
        Ok(Self { terminal: ManuallyDrop::new(terminal) })
    }
}

/// Restores the terminal, and writes the deferred log lines to the main screen.
impl Drop for Screen {
    fn drop(&mut self) {
        terminal_mode::leave(self.terminal.backend_mut(), || lock_tail().resume_stderr());
    }
}

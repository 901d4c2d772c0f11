//! Switches the terminal to raw mode and the alternate screen, and back.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use ratatui_crossterm::crossterm::{cursor, execute, terminal};

/// The escape sequence that [`leave`] writes, for use in a signal handler.
#[cfg(unix)]
pub const LEAVE_SEQUENCE: &[u8] = b"\x1b[?1049l\x1b[?25h";

static IS_ACTIVE: AtomicBool = AtomicBool::new(false);

/// Whether the terminal still has to be restored. Async-signal-safe.
pub fn is_active() -> bool {
    IS_ACTIVE.load(SeqCst)
}

/// Blocks while the terminal is stopped.
pub fn enter(output: &mut impl Write) -> io::Result<()> {
    #[cfg(unix)]
    attributes::save_attributes();
    IS_ACTIVE.store(true, SeqCst);
    terminal::enable_raw_mode()?;
    execute!(output, terminal::EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))
}

/// Undoes [`enter`], if it was called, and then calls `after_leaving` before [`is_active`] changes.
pub fn leave(output: &mut impl Write, after_leaving: impl FnOnce()) {
    if is_active() {
        restore_input();
        let _terminal_disconnected = execute!(output, terminal::LeaveAlternateScreen, cursor::Show);
    }
    after_leaving();
    IS_ACTIVE.store(false, SeqCst);
}

/// Ends raw mode. Writes nothing, so it works on a stopped terminal. Async-signal-safe on Unix.
pub fn restore_input() {
    #[cfg(unix)]
    attributes::restore_attributes();
    #[cfg(not(unix))]
    let _terminal_disconnected = terminal::disable_raw_mode();
}

/// crossterm saves the attributes too, but behind a lock that a signal handler cannot take.
#[cfg(unix)]
#[allow(unsafe_code)]
mod attributes {
    use std::sync::OnceLock;

    static SAVED: OnceLock<libc::termios> = OnceLock::new();

    pub fn save_attributes() {
        // SAFETY: all zeros is a valid `termios`.
        let mut attributes = unsafe { std::mem::zeroed() };
        // SAFETY: `attributes` is valid for writes.
        if unsafe { libc::tcgetattr(libc::STDIN_FILENO, &mut attributes) } == 0 {
            SAVED.get_or_init(|| attributes);
        }
    }

    pub fn restore_attributes() {
        if let Some(attributes) = SAVED.get() {
            // SAFETY: `attributes` came from `tcgetattr`.
            unsafe { libc::tcsetattr(libc::STDIN_FILENO, libc::TCSANOW, attributes) };
        }
    }
}

//! The log file. Opening it can block: on a FIFO without a reader, or on a stalled disk.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::mpsc::channel;
use std::thread;

use super::sink::STALL_TIMEOUT;

static FILE: OnceLock<io::Result<File>> = OnceLock::new();

/// Appends to the process's log file. A write blocks until the file is open.
pub struct LogFile;

impl LogFile {
    /// Fails if `open` fails within `STALL_TIMEOUT`. A later failure is returned by each write.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (path, (sender, finished)) = (path.to_owned(), channel::<()>());
        thread::Builder::new().name("log-open".to_owned()).spawn(move || {
            FILE.get_or_init(|| File::options().create(true).append(true).open(path));
            drop(sender);
        })?;
        let _disconnected_or_timed_out = finished.recv_timeout(STALL_TIMEOUT);
        FILE.get().map(borrow_file).transpose().map(|_| Self)
    }

    /// `None` unless the file is open. Async-signal-safe.
    #[cfg(unix)]
    pub fn get_descriptor() -> Option<std::os::fd::RawFd> {
        FILE.get()?.as_ref().ok().map(std::os::fd::AsRawFd::as_raw_fd)
    }
}

fn borrow_file(result: &io::Result<File>) -> io::Result<&File> {
    result.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))
}

impl Write for LogFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        borrow_file(FILE.wait())?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

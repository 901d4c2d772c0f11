//! The syslog output, over a Unix datagram socket.

use std::io::{self, Write};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use tracing::Level;

use super::line::Line;

const USER_FACILITY: u8 = 1 << 3;

/// Sends each write as one datagram. Blocks while the daemon's receive queue is full.
pub struct Syslog {
    socket: UnixDatagram,
    /// Each datagram is sent to this path instead of over a connected socket, so that logging
    /// continues after the daemon restarts.
    path: PathBuf,
}

impl Syslog {
    pub fn open(path: &Path) -> io::Result<Self> {
        path.metadata()?;
        Ok(Self { socket: UnixDatagram::unbound()?, path: path.to_owned() })
    }
}

impl Write for Syslog {
    fn write(&mut self, datagram: &[u8]) -> io::Result<usize> {
        self.socket.send_to(datagram, &self.path)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn format_datagram(line: &Line) -> String {
    let severity = match line.level {
        Level::ERROR => 3,
        Level::WARN => 4,
        Level::INFO => 6,
        _ => 7,
    };
    let (priority, process) = (USER_FACILITY | severity, std::process::id());
    let time = line.time.format("%b %e %H:%M:%S");
    format!("<{priority}>{time} adit[{process}]: {}", line.message)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::log::sink::Sink;

    #[test]
    fn stalled_daemon_blocks_no_caller_and_later_receives_every_line() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("log");
        assert!(Syslog::open(&path).is_err());
        let daemon = UnixDatagram::bind(&path).unwrap();
        daemon.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let output = Syslog::open(&path).unwrap();
        let sink = Sink::spawn("syslog".to_owned(), format_datagram, output, |_, _| {}).unwrap();
        (0..2000).for_each(|index| sink.push_line(&Line::now(Level::WARN, &index.to_string())));

        for index in 0..2000 {
            let mut buffer = [0; 100];
            let length = daemon.recv(&mut buffer).unwrap();
            let text = std::str::from_utf8(&buffer[..length]).unwrap();
            let suffix = format!(" adit[{}]: {index}", std::process::id());
            assert!(text.starts_with("<12>") && text.ends_with(&suffix), "{text}");
        }
    }
}

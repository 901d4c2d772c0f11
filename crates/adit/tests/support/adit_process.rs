//! Runs the `adit` binary as a child process, and reads its log.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

/// The timeout for the whole process. Only a hung test reaches it.
const PROCESS_TIMEOUT: Duration = Duration::from_secs(300);

/// An `adit` child process, which is killed on drop.
pub struct AditProcess {
    child: Child,
    lines: Receiver<String>,
    log: String,
    deadline: Instant,
}

impl AditProcess {
    /// `arguments` are separated by spaces.
    pub fn start(arguments: &str) -> Self {
        Self::start_with_cache(arguments, Path::new(env!("CARGO_TARGET_TMPDIR")))
    }

    /// Like `start`, but with the tuning file and the kernel caches of Adit and PoCL in
    /// `cache_directory`.
    pub fn start_with_cache(arguments: &str, cache_directory: &Path) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_adit"))
            .args(arguments.split_whitespace())
            .env("XDG_CACHE_HOME", cache_directory)
            .env("XDG_CONFIG_HOME", cache_directory)
            .env("POCL_CACHE_DIR", cache_directory.join("pocl"))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, lines) = channel();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        std::thread::spawn(move || {
            stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines, log: String::new(), deadline: Instant::now() + PROCESS_TIMEOUT }
    }

    /// Reads the log until a line contains `text`, and returns that line.
    #[track_caller]
    pub fn wait_for_log_line(&mut self, text: &str) -> String {
        let matching_line =
            std::iter::from_fn(|| self.read_line()).find(|line| line.contains(text));
        matching_line
            .unwrap_or_else(|| panic!("adit exited without logging {text:?}:\n{}", self.log))
    }

    pub fn get_id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal such as `TERM`.
    pub fn send_signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    /// Waits for the process to exit, asserts that its exit code is `expected_code`, and returns
    /// the whole log.
    #[track_caller]
    pub fn expect_exit_code(mut self, expected_code: i32) -> String {
        while self.read_line().is_some() {}
        assert_eq!(self.child.wait().unwrap().code(), Some(expected_code), "{}", self.log);
        std::mem::take(&mut self.log)
    }

    fn read_line(&mut self) -> Option<String> {
        let remaining_time = self.deadline.checked_duration_since(Instant::now());
        match remaining_time
            .map_or(Err(RecvTimeoutError::Timeout), |timeout| self.lines.recv_timeout(timeout))
        {
            Ok(line) => Some(line).inspect(|line| self.log += &format!("{line}\n")),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => {
                panic!("adit timed out after {PROCESS_TIMEOUT:?}:\n{}", self.log)
            }
        }
    }
}

impl Drop for AditProcess {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

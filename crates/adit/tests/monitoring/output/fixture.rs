//! A miner whose outputs the test controls.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};
use std::{ptr, thread};

use tempfile::TempDir;

use crate::harness::{format_mining_flags, start_pool, wait_until};

/// Dropping it kills the process.
pub struct Miner {
    child: Child,
    directory: TempDir,
}

impl Miner {
    /// Mines on the CPU, with `log` in its working directory as the log file unless `flags` has one.
    pub fn start(flags: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let log_flag = if flags.contains("--log-file") { "" } else { "--log-file log" };
        Self::spawn(
            &format!("{} {log_flag} {flags}", format_mining_flags(&start_pool())),
            configure,
        )
    }

    pub fn spawn(arguments: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_adit"));
        command.args(arguments.split_whitespace()).current_dir(&directory);
        command.env("XDG_CACHE_HOME", directory.path()).env("XDG_CONFIG_HOME", directory.path());
        let miner = Self { child: configure(&mut command).spawn().unwrap(), directory };
        miner.set_limit(libc::RLIMIT_CORE as _, 0);
        miner
    }

    fn get_log_path(&self) -> PathBuf {
        self.directory.path().join("log")
    }

    pub fn read_log(&self) -> String {
        fs::read_to_string(self.get_log_path()).unwrap_or_default()
    }

    /// Waits until the log file has two more accepted shares than it has now.
    pub fn wait_for_shares(&self) {
        wait_for_shares(|| self.read_log());
    }

    /// Sets the soft limit of `resource`.
    pub fn set_limit(&self, resource: u32, value: u64) {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is valid for reads and writes.
        unsafe { libc::prlimit(self.child.id() as _, resource as _, ptr::null(), &mut limit) };
        limit.rlim_cur = value.min(limit.rlim_max);
        // SAFETY: as above.
        unsafe { libc::prlimit(self.child.id() as _, resource as _, &limit, ptr::null_mut()) };
    }

    pub fn stop_with_signal(&mut self, signal: i32) -> ExitStatus {
        // SAFETY: `kill` has no preconditions, and the child has not been reaped.
        assert_eq!(unsafe { libc::kill(self.child.id() as _, signal) }, 0);
        self.wait_for_exit()
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the process to exit", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Miner {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// Waits until `read_log` returns two more accepted shares than it does now.
pub fn wait_for_shares(read_log: impl Fn() -> String) {
    let count_shares = || read_log().matches("share accepted").count();
    let initial_count = count_shares();
    wait_until("two accepted shares", || count_shares() >= initial_count + 2);
}

/// A pipe filled with line breaks, on which any further write blocks.
pub fn create_full_pipe() -> (PipeReader, PipeWriter) {
    let (reader, mut writer) = io::pipe().unwrap();
    // SAFETY: `F_GETPIPE_SZ` takes no argument.
    let capacity = unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_GETPIPE_SZ) };
    writer.write_all(&vec![b'\n'; capacity as usize]).unwrap();
    (reader, writer)
}

/// Collects what a background thread reads.
pub struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    pub fn start(mut input: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let (shared, mut buffer) = (Arc::clone(&bytes), [0; 4096]);
        thread::spawn(move || {
            while let Ok(byte_count @ 1..) = input.read(&mut buffer) {
                shared.lock().unwrap().extend(&buffer[..byte_count]);
            }
        });
        Self(bytes)
    }

    pub fn get_text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }

    /// Returns all output so far, once it contains `expected`.
    #[track_caller]
    pub fn wait_for_text(&self, expected: &str) -> String {
        wait_until(expected, || self.get_text().contains(expected));
        self.get_text()
    }
}

pub struct Pty {
    master: File,
    slave: File,
    pub output: Capture,
}

impl Pty {
    pub fn open() -> Self {
        let size = libc::winsize { ws_row: 30, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
        let (mut master, mut slave) = (0, 0);
        // SAFETY: the pointers are valid or null, and nothing else owns the new descriptors.
        let [master, slave] = unsafe {
            assert_eq!(
                libc::openpty(&mut master, &mut slave, ptr::null_mut(), ptr::null(), &size),
                0
            );
            [master, slave].map(|descriptor| File::from_raw_fd(descriptor))
        };
        Self { output: Capture::start(master.try_clone().unwrap()), master, slave }
    }

    /// Makes this the controlling terminal and the standard streams of `command`.
    pub fn attach<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let clone_slave = || self.slave.try_clone().unwrap();
        command.stdin(clone_slave()).stdout(clone_slave()).stderr(clone_slave());
        let start_session = || {
            // SAFETY: neither call accesses memory.
            unsafe { (libc::setsid(), libc::ioctl(0, libc::TIOCSCTTY, 0)) };
            Ok(())
        };
        // SAFETY: `start_session` makes only async-signal-safe calls.
        unsafe { command.env("TERM", "xterm").pre_exec(start_session) }
    }

    pub fn send_keys(&self, keys: &[u8]) {
        (&self.master).write_all(keys).unwrap();
    }

    /// Suspends output as Ctrl-S does, but in raw mode too.
    pub fn suspend_output(&self) {
        // SAFETY: `tcflow` has no preconditions.
        assert_eq!(unsafe { libc::tcflow(self.slave.as_raw_fd(), libc::TCOOFF) }, 0);
    }

    pub fn is_raw(&self) -> bool {
        // SAFETY: all zeros is a valid `termios`, which `tcgetattr` overwrites.
        unsafe {
            let mut attributes: libc::termios = std::mem::zeroed();
            assert_eq!(libc::tcgetattr(self.slave.as_raw_fd(), &mut attributes), 0);
            attributes.c_lflag & libc::ICANON == 0
        }
    }
}

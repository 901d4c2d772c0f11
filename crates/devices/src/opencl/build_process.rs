//! Builds a kernel in a subprocess, since NVIDIA's driver serialises the builds of one process.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Below the watchdog's build timeout, so that the kernel can still be built in this process.
const BUILD_TIMEOUT: Duration = Duration::from_mins(4);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The environment before any loader was opened: Khronos's loader truncates the variable that lists
/// its drivers, in place.
pub(super) static INITIAL_ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| std::env::vars_os().collect());

/// A command that reads a kernel's source from standard input, and writes the driver's binary to
/// standard output.
#[derive(Clone, Debug)]
pub struct BuildProcess {
    /// The executable's path.
    pub program: PathBuf,
    /// Its arguments. The device's label is appended as the last one.
    pub arguments: Vec<OsString>,
}

impl BuildProcess {
    /// Builds `source` for the device `label`. A process that runs for more than 4 minutes is
    /// killed.
    pub fn build_binary(&self, label: &str, source: &str) -> io::Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(label).envs(INITIAL_ENVIRONMENT.iter().cloned());
        run_with_timeout(&mut command, source, BUILD_TIMEOUT)
    }
}

/// Runs `command` on `input`, and returns its standard output. Its standard error is the error.
fn run_with_timeout(command: &mut Command, input: &str, timeout: Duration) -> io::Result<Vec<u8>> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let result = communicate(&mut child, input.to_owned(), timeout);
    if result.is_err() && child.kill().is_ok() {
        // A process that is blocked in a driver may not end even now, so another thread reaps it.
        let _reaper = thread::Builder::new().spawn(move || child.wait());
    }
    result
}

/// Serves each pipe on its own thread, since any of them can block for as long as `child` lives.
fn communicate(child: &mut Child, input: String, timeout: Duration) -> io::Result<Vec<u8>> {
    let stdin = child.stdin.take();
    let write_input = move || stdin.map_or(Ok(()), |mut pipe| pipe.write_all(input.as_bytes()));
    let writer = thread::Builder::new().spawn(write_input)?;
    let (stdout, stderr) = (spawn_reader(child.stdout.take())?, spawn_reader(child.stderr.take())?);
    let start = Instant::now();
    let status = loop {
        let are_pipes_closed = writer.is_finished() && stdout.is_finished() && stderr.is_finished();
        match child.try_wait()? {
            Some(status) if are_pipes_closed => break status,
            _ if start.elapsed() < timeout => thread::sleep(POLL_INTERVAL),
            _ => {
                let message = format!("the build process exceeded its timeout of {timeout:?}");
                return Err(io::Error::new(io::ErrorKind::TimedOut, message));
            }
        }
    };
    match status.success() {
        true => join_thread(writer).and(join_thread(stdout)),
        false => Err(io::Error::other(String::from_utf8_lossy(&join_thread(stderr)?))),
    }
}

fn spawn_reader(
    pipe: Option<impl Read + Send + 'static>,
) -> io::Result<JoinHandle<io::Result<Vec<u8>>>> {
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        pipe.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut bytes)).map(|_| bytes)
    })
}

fn join_thread<T>(thread: JoinHandle<io::Result<T>>) -> io::Result<T> {
    thread.join().unwrap_or_else(|_| Err(io::Error::other("a pipe thread panicked")))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// Larger than a pipe's buffer.
    const INPUT_BYTES: usize = 1 << 20;

    fn run_script(script: &str, timeout: Duration) -> io::Result<Vec<u8>> {
        run_with_timeout(Command::new("sh").args(["-c", script]), &"x".repeat(INPUT_BYTES), timeout)
    }

    #[test]
    fn output_and_errors_of_the_process_are_returned() {
        assert_eq!(run_script("cat", BUILD_TIMEOUT).unwrap().len(), INPUT_BYTES);
        let error = run_script("echo refused >&2; exit 1", BUILD_TIMEOUT).unwrap_err();
        assert_eq!(error.to_string(), "refused\n");
    }

    #[test]
    fn hung_process_is_killed_and_reaped() {
        let pid_file = tempfile::NamedTempFile::new().unwrap();
        let script = format!("echo $$ > {}; exec sleep 600", pid_file.path().display());
        let error = run_script(&script, Duration::from_secs(2)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        let pid: u32 = std::fs::read_to_string(pid_file).unwrap().trim().parse().unwrap();
        let is_gone = (0..6000).any(|_| {
            thread::sleep(POLL_INTERVAL);
            !PathBuf::from(format!("/proc/{pid}")).exists()
        });
        assert!(is_gone, "process {pid} still exists");
    }
}

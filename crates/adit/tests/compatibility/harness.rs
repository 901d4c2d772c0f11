//! Runs the binary in a temporary home directory.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const TIMEOUT: Duration = Duration::from_secs(180);
/// Mines sha256d on one thread, without loading an OpenCL driver.
pub const CPU_FLAGS: &str = "-a sha256d --devices cpu --threads 1";

/// The working directory and the XDG base directories of the commands that it creates.
pub struct Home(TempDir);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// `arguments` are separated by spaces.
    pub fn create_command(&self, arguments: &str) -> Command {
        let binary = std::env::var_os("ADIT_TEST_BINARY");
        let mut command = Command::new(binary.unwrap_or(env!("CARGO_BIN_EXE_adit").into()));
        command.args(arguments.split_whitespace()).current_dir(&self.0).stdin(Stdio::null());
        for name in ["config", "cache", "state"] {
            command.env(format!("XDG_{}_HOME", name.to_uppercase()), self.get_path(name));
        }
        command.env("POCL_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("pocl"));
        command.env("POCL_WORK_GROUP_SPECIALIZATION", "0");
        command
    }

    #[track_caller]
    pub fn run_command(&self, arguments: &str) -> Output {
        assert_exit_code(&mut self.create_command(arguments), 0)
    }

    #[track_caller]
    pub fn run_json_command(&self, arguments: &str) -> Value {
        self.run_command(arguments).stdout.parse().unwrap()
    }
}

#[track_caller]
pub fn assert_exit_code(command: &mut Command, expected_code: i32) -> Output {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(output.status.code(), Some(expected_code), "{command:?}\n{stderr}");
    Output { stdout, stderr }
}

/// A background process. Dropping it kills it.
pub struct Process {
    child: Child,
    stderr: tempfile::NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let stderr = tempfile::NamedTempFile::new().unwrap();
        let file: File = stderr.reopen().unwrap();
        Self { child: command.stderr(file).spawn().unwrap(), stderr }
    }

    pub fn read_stderr(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }

    /// Polls until `poll` returns a value. Fails if the process exits first.
    #[track_caller]
    pub fn wait_for<T>(
        &mut self,
        description: &str,
        mut poll: impl FnMut(&Self) -> Option<T>,
    ) -> T {
        let start = Instant::now();
        loop {
            if let Some(value) = poll(self) {
                return value;
            }
            let is_running = self.child.try_wait().unwrap().is_none();
            assert!(
                is_running && start.elapsed() < TIMEOUT,
                "{description}:\n{}",
                self.read_stderr()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

pub fn get_source_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compatibility").join(name)
}

pub fn read_fixture(name: &str) -> Vec<u8> {
    fs::read(get_source_path("fixtures").join(name)).unwrap()
}

/// The flags that load `opencl_shim.c`. `None`, with a notice, if there is no OpenCL device.
pub fn get_shim_flags() -> Option<&'static str> {
    static FLAGS: LazyLock<Option<String>> = LazyLock::new(|| {
        if !Home::new().run_command("devices").stdout.contains("OpenCL") {
            return None;
        }
        // Renamed when complete, so that a concurrent run never loads a partial file.
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let partial = directory.join(format!("opencl_shim.{}", std::process::id()));
        let mut compiler = Command::new("cc");
        compiler
            .args(["-shared", "-fPIC", "-o"])
            .arg(&partial)
            .arg(get_source_path("opencl_shim.c"));
        assert_exit_code(compiler.args(["-Wl,--no-as-needed", "-l:libOpenCL.so.1"]), 0);
        let library = partial.with_extension("so");
        fs::rename(partial, &library).unwrap();
        Some(format!("--opencl-loader {}", library.display()))
    });
    if FLAGS.is_none() {
        let is_required = std::env::var_os("ADIT_REQUIRE_ALL").is_some_and(|value| value == "1");
        assert!(!is_required, "no OpenCL device, and ADIT_REQUIRE_ALL=1 forbids skipping");
        let test = std::thread::current();
        // The test harness would capture `eprintln!`.
        let notice = format!("SKIPPED {}: needs an OpenCL device\n", test.name().unwrap_or(""));
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    FLAGS.as_deref()
}

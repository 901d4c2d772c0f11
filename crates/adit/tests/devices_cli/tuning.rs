//! `tune`, the tuning file and kernel overrides. All tests use work-group size 64, so that they
//! share cached builds.

use serde_json::json;
use tempfile::TempDir;

use super::*;

/// A temporary config, cache and working directory.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn create_command(&self, arguments: &str) -> Command {
        let mut command =
            create_command(&format!("{arguments} -a sha256d -d 0 --kernel-form portable"));
        let path = self.0.path();
        command.current_dir(path).env("XDG_CONFIG_HOME", path).env("XDG_CACHE_HOME", path);
        command
    }

    fn run_command(&self, arguments: &str, exit_code: i32) -> (String, String) {
        run_command(&mut self.create_command(arguments), exit_code)
    }

    fn write_file(&self, name: &str, text: &str) {
        fs::create_dir_all(self.0.path().join("adit")).unwrap();
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read_tuning_file(&self) -> String {
        fs::read_to_string(self.0.path().join("adit/tuning.json")).unwrap_or_default()
    }

    fn store_tuning(&self, entry: Value) {
        self.write_file("adit/tuning.json", &support::create_tuning_json("sha256d", entry));
    }
}

#[test]
fn tune_stores_reported_changes_and_does_not_cache_candidate_kernels() {
    require_opencl!();
    let home = Home::new();
    let (stdout, log) = home.run_command("tune -w 64 -g 1 -I 12 --seconds 0.01 --json", 0);
    assert_contains(&log, "tried sha256 fuse 0");
    assert!(!log.contains("tried queues") && !log.contains("rejected"), "{log}");
    let [line] = &parse_json_lines(&stdout)[..] else { panic!("{stdout}") };
    assert_eq!((&line["algorithm"], &line["finished"]), (&json!("sha256d"), &json!(true)));
    let get_hashrate = |key: &str| line[key].as_f64().unwrap();
    assert!(get_hashrate("hashes_per_second") >= get_hashrate("default_hashes_per_second"));
    assert_eq!(home.read_tuning_file().contains("sha256d"), line["changes"] != json!([]));
    assert!(!home.0.path().join("adit/kernels").exists());
}

#[test]
fn stored_tuning_applies_unless_overridden_or_deleted() {
    require_opencl!();
    let home = Home::new();
    let default_source = home.run_command("kernel", 0).0;
    home.store_tuning(
        json!({"stages": {"sha256": {"group_size": 64}}, "queues": 2, "nonces": 4096}),
    );
    assert_contains(&home.run_command("kernel", 0).0, "#define GROUP_SIZE 64\n");
    assert_contains(&home.run_command("kernel -w 32", 0).0, "#define GROUP_SIZE 32\n");
    assert_eq!(home.run_command("kernel --no-tuning", 0).0, default_source);
    let (source, log) = home.run_command("kernel --tuning-file other.json", 0);
    assert_eq!(source, default_source);
    assert_contains(&log, "tuning file other.json does not exist");

    let pool = mock_pool::start(registry::find_algorithm("sha256d").unwrap(), 1e-5).unwrap();
    assert_contains(
        &home.run_command(&format!("-o {pool} -u user --shares 1"), 0).1,
        "dialect, tuned,",
    );

    assert_contains(&home.run_command("tune --forget", 0).0, "deleted");
    assert_contains(&home.run_command("tune --forget", 0).0, "nothing stored");
    assert_eq!(home.run_command("kernel", 0).0, default_source);
}

#[test]
fn newer_tuning_file_version_fails_only_tune() {
    require_opencl!();
    let (home, text) = (Home::new(), r#"{"version": 2}"#);
    home.write_file("adit/tuning.json", text);
    assert_contains(&home.run_command("selftest -w 64", 0).1, "reads only 1; using the defaults");
    assert_contains(&home.run_command("tune", 1).1, "it has version 2");
    assert_eq!(home.read_tuning_file(), text);
}

#[test]
fn stored_tuning_that_fails_to_build_falls_back_to_defaults() {
    if discover(None)
        .unwrap()
        .first()
        .is_none_or(|device| !device.info.platform.contains("Portable"))
    {
        return report_skipped_test(
            "stored_tuning_that_fails_to_build_falls_back_to_defaults",
            "PoCL",
        );
    }
    let home = Home::new();
    home.store_tuning(json!({"stages": {"sha256": {"fuse": 0}}}));
    // Only unfused kernels are named `sha256`, so this macro breaks only the tuned build.
    let (_, log) = run_command(
        home.create_command("selftest -w 64").env("POCL_EXTRA_BUILD_FLAGS", "-Dsha256=0"),
        0,
    );
    assert_contains(&log, "ignoring the stored tuning of sha256d");
    assert!(!log.contains(", tuned"), "{log}");
}

#[test]
fn kernel_override_runs_only_if_it_builds_and_passes_selftest() {
    require_opencl!();
    let home = Home::new();
    let source = home.run_command("kernel -w 64", 0).0;
    let run_with_override = |text: &str, command: &str, exit_code| {
        home.write_file("override.cl", text);
        home.run_command(&format!("{command} --kernel-override override.cl"), exit_code).1
    };
    let with_bom_and_crlf = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    assert_contains(
        &run_with_override(&with_bom_and_crlf, "selftest -w 64", 0),
        "dialect, from override.cl,",
    );
    assert_contains(
        &run_with_override(&source, "selftest -w 32", 1),
        "group size 64, and this run has 32",
    );

    let no_op_source = source.replace("(ARGUMENTS) {", "(ARGUMENTS) { return;");
    assert_contains(
        &run_with_override(&no_op_source, "selftest -w 64", 1),
        "override.cl as the kernel override: wrong answer",
    );
    let log =
        run_with_override(&format!("{source}#error custom error text\n"), "selftest -w 64", 1);
    assert_contains(&log, "the build log says");
    assert_contains(&log, "custom error text");
}

//! `bench`, `hash`, `selftest`, `devices`, `kernel` and `tune`, and the flags that select devices.

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use adit_core::{ENTRY_BYTES, Level};
use devices::PhysicalDevice;
use devices::opencl::{BuildProcess, discover};
use serde_json::Value;
use support::{has_opencl, report_skipped_test};

/// Isolates the tests from the user's directories. PoCL's cache is shared between tests, even those
/// that override Adit's cache directory.
fn create_command(arguments: &str) -> Command {
    let cache_directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_adit"));
    command.args(arguments.split_whitespace());
    command
        .env("XDG_CACHE_HOME", cache_directory)
        .env("POCL_CACHE_DIR", cache_directory.join("pocl"));
    command.env("XDG_CONFIG_HOME", cache_directory);
    // Otherwise PoCL compiles each kernel up to three times.
    command.env("POCL_WORK_GROUP_SPECIALIZATION", "0");
    command
}

/// Runs `command`, asserts that it exits with `exit_code`, and returns stdout and stderr.
fn run_command(command: &mut Command, exit_code: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [stdout, log] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(exit_code), "{command:?}\n{log}");
    (stdout, log)
}

fn capture_stdout(arguments: &str) -> String {
    run_command(&mut create_command(arguments), 0).0
}

fn parse_json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}

/// Skips the calling test if there is no OpenCL device.
macro_rules! require_opencl {
    () => {
        if !has_opencl() {
            return report_skipped_test(
                std::thread::current().name().unwrap_or_default(),
                "an OpenCL device",
            );
        }
    };
}

#[test]
fn kernel_build_subprocess_returns_a_binary_or_an_error() {
    require_opencl!();
    let label = discover(None).unwrap()[0].label().to_owned();
    let arguments = vec!["build-kernel".into()];
    let builder = BuildProcess { program: env!("CARGO_BIN_EXE_adit").into(), arguments };
    let source = "__kernel void mark(__global uint *word) { *word = 1; }";
    assert!(!builder.build_binary(&label, source).unwrap().is_empty());
    assert!(builder.build_binary(&label, "#error no").is_err());
    assert!(builder.build_binary("gpu99", source).is_err());
}

#[test]
fn hash_prints_one_digest_per_line_at_every_simd_level() {
    let algorithm =
        registry::find_algorithm("scrypt").unwrap().with_parameter("n_factor", "4").unwrap();
    let headers = [[1; 80], [2; 80]];
    let expected = headers
        .map(|header| {
            hex::encode(algorithm.hash_header(&header, &Default::default()).unwrap()) + "\n"
        })
        .concat();
    let headers = headers.map(hex::encode).join(" ");
    for level in Level::detect_available() {
        let flags = format!("-d cpu --cpu-level {} --param n_factor=4", level.name());
        assert_eq!(capture_stdout(&format!("hash -a SCRYPT {flags} {headers}")), expected);
    }
}

#[test]
fn hash_accepts_context_parameters_and_variable_length_blobs() {
    let directory = tempfile::tempdir().unwrap();
    let run_hash = |flags: &str, exit_code| {
        run_command(
            create_command(&format!("hash -d cpu {flags}")).current_dir(&directory),
            exit_code,
        )
    };
    let blobs = [vec![1; 76], vec![2; 135], vec![3; 43]];
    let inputs = blobs.each_ref().map(hex::encode).join(" ");
    for (name, parameter) in [("cn/r", "height=77"), ("wildkeccak", "scratchpad=entries")] {
        let algorithm = registry::find_algorithm(name).unwrap();
        let mut context = algorithm.create_sample_context(1001 * ENTRY_BYTES).unwrap();
        context.height = 77;
        if let Some(snapshot) = &context.scratchpad {
            fs::write(directory.path().join("entries"), snapshot.read().unwrap().bytes()).unwrap();
        }
        let mut hasher = algorithm.create_reference_hasher().unwrap();
        hasher.set_context(&context);
        let lines = blobs
            .each_ref()
            .map(|blob| hex::encode(hasher.compute_solution(blob).unwrap().digest) + "\n");
        assert_eq!(
            run_hash(&format!("-a {name} --param {parameter} {inputs}"), 0).0,
            lines.concat()
        );
    }
    fs::write(directory.path().join("truncated"), [0; 33]).unwrap();
    assert_contains(
        &run_hash("-a wildkeccak --param scratchpad=truncated 00", 1).1,
        "33 bytes are not whole",
    );
}

#[test]
fn invalid_arguments_report_specific_errors() {
    for (arguments, exit_code, expected_message) in [
        ("hash -a x11 0g", 1, "header 1 is not hex"),
        ("hash -a quantus 00", 1, "96 or 100 bytes, not 1"),
        ("hash -a pearlhash 00", 1, "76, 128 or 136 bytes, not 1"),
        ("bench -a pearlhash --param k=4100", 1, "k must be a multiple of 64"),
        ("hash -a x11 00", 1, "x11 hashes 80 bytes, not 1"),
        ("hash -a x11 --param n_factor 00", 2, "not KEY=VALUE"),
        ("hash -a x11 --param n_factor=3 00", 1, "has no parameter"),
        ("hash -a x11 --param height=3 00", 1, "x11 has no parameter \"height\""),
        ("hash -a cn/r --param scratchpad=file 00", 1, "has no parameter \"scratchpad\""),
        ("hash -a cn/r 00", 1, "cn/r needs --param height=N"),
        ("hash -a cn/r --param height=-1 00", 1, "the height must be a non-negative integer"),
        ("hash -a cn/0 00", 1, "to 135 bytes, not 1"),
        ("hash -a wildkeccak 00", 1, "wildkeccak needs --param scratchpad=FILE"),
        ("hash -a wildkeccak --param scratchpad=/no/file 00", 1, "cannot use /no/file as"),
        ("bench", 2, "--algorithm"),
        ("bench -a x11,scrpyt", 1, "did you mean \"scrypt\""),
        ("bench -a x11 --seconds=-1", 2, "negative"),
        ("selftest -d 99", 3, "there is no device 99"),
        ("selftest -d ff:1f.7", 3, "no device at 0000:ff:1f.7"),
        ("selftest -d fpga", 2, "expected cpu, gpu, opencl"),
        ("selftest -t 0", 2, "--threads"),
        ("selftest --cpu-level mmx", 2, "this CPU supports scalar"),
        ("selftest -I 8,x", 2, "expected comma-separated integers"),
        ("selftest -d cpu --opencl-loader /no/such/library", 1, "cannot use /no/such/library"),
        ("devices --opencl-loader /no/such/library", 1, "cannot use /no/such/library"),
        ("kernel -a x11 -d cpu", 1, "no OpenCL device is selected"),
        ("tune -a x11 -d cpu", 1, "the CPU is not tuned"),
        ("tune -a x11 --kernel-override x", 1, "only generated kernels are tuned"),
        ("selftest -a x11 -d cpu --kernel-override x", 1, "needs an OpenCL device"),
    ] {
        let (stdout, log) = run_command(&mut create_command(arguments), exit_code);
        assert_contains(&log, expected_message);
        assert_eq!(stdout, "", "{arguments}");
    }
}

#[test]
fn cpu_passes_selftest_for_every_algorithm() {
    let stdout = capture_stdout("selftest -d cpu -t 1");
    let rows: Vec<Vec<_>> = stdout.lines().map(|row| row.split_whitespace().collect()).collect();
    let expected: Vec<_> = registry::get_catalog()
        .iter()
        .map(|algorithm| [algorithm.info().name, "cpu", "ok"])
        .collect();
    assert_eq!(rows, expected);
}

#[test]
fn hash_prints_the_whole_quantus_digest() {
    let vectors = include_str!("../../algorithms/quantus/tests/vectors/algorithms.jsonl");
    for vector in parse_json_lines(vectors) {
        let [input, proof] = ["input", "proof"].map(|key| vector[key].as_str().unwrap());
        assert_eq!(
            capture_stdout(&format!("hash -a quantus -d cpu {input}")).trim(),
            &proof[128..]
        );
    }
}

#[test]
fn hash_takes_a_pearl_vector() {
    let vectors = include_str!("../../algorithms/pearl/tests/vectors/algorithms.jsonl");
    // This one has strided patterns and offsets.
    let vector = &parse_json_lines(vectors)[2];
    let mut arguments = format!("hash -a pearlhash -d cpu {}", vector["input"]);
    for (key, value) in vector["params"].as_object().unwrap() {
        arguments += &format!(" --param {key}={value}");
    }
    assert_eq!(capture_stdout(&arguments.replace('"', "")).trim(), vector["digest"]);
}

#[test]
fn bench_prints_one_line_per_listed_algorithm() {
    let names = "sha256d,darkcoin,cn-pico,wildkeccak,pearl";
    let lines = parse_json_lines(&capture_stdout(&format!(
        "bench -a {names} -d cpu -t 2 --seconds 0.1 --json"
    )));
    assert_eq!(
        lines.iter().map(|line| &line["algorithm"]).collect::<Vec<_>>(),
        ["sha256d", "x11", "cn-pico", "wildkeccak", "pearlhash"]
    );
    for line in lines {
        assert_eq!(line["device"], "cpu");
        assert!(line["hashes_per_second"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn bench_times_each_kernel_of_an_opencl_device() {
    require_opencl!();
    let lines = parse_json_lines(&capture_stdout(
        "bench -a sha256d -d 0,cpu --seconds 0.2 --stages --json",
    ));
    let [opencl, cpu] = &lines[..] else { panic!("{lines:?}") };
    assert!(opencl["stages"][0]["nanoseconds_per_hash"].as_f64().unwrap() > 0.0);
    let name = opencl["stages"][0]["kernel"].as_str().unwrap();
    assert_contains(&capture_stdout("kernel -a sha256d -d 0"), &format!("{name}("));
    assert_eq!((&cpu["device"], &cpu["stages"]), (&"cpu".into(), &Value::Null));
}

#[test]
fn bench_reports_roofline_limit_and_runs_per_hash_for_each_kernel() {
    require_opencl!();
    let lines = parse_json_lines(&capture_stdout(
        "bench -a sha256d,quark -d 0 --seconds 0.2 --stages --json",
    ));
    let [sha256d, quark] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!(sha256d["rates"], quark["rates"]);
    assert_eq!(sha256d["stages"][0]["runs_per_hash"], 1.0);

    let mut runs_per_hash = 0.0;
    for stage in quark["stages"].as_array().unwrap() {
        let limit = &stage["limit_nanoseconds_per_hash"];
        assert!(limit.as_f64().unwrap() > 0.0, "{stage}");
        assert_eq!(&stage["loads"][stage["limited_by"].as_str().unwrap()], limit);
        runs_per_hash += stage["runs_per_hash"].as_f64().unwrap();
    }
    // A nonce runs through 9 of Quark's 12 kernels.
    assert!((runs_per_hash - 9.0).abs() < 1e-9, "{runs_per_hash}");
}

#[test]
fn bench_prints_device_throughput_once() {
    require_opencl!();
    let text = capture_stdout("bench -a sha256d,keccak -d 0 --seconds 0.2 --stages");
    let counts = [" G/s", " limit "].map(|pattern| text.matches(pattern).count());
    assert_eq!(counts, [6, 2], "{text}");
}

#[test]
fn kernel_prints_either_dialect_without_a_device() {
    assert_contains(&capture_stdout("kernel -a x11 --kernel-form nvidia"), "asm");
    let portable = capture_stdout("kernel -a x11");
    assert_contains(&portable, "kernel");
    // The only inline assembly is empty, and is compiled only for AMD.
    let assembly_lines = Vec::from_iter(portable.lines().filter(|line| line.contains("asm")));
    assert!(
        assembly_lines.iter().all(|line| line.contains(r#"__asm__ volatile("" :"#)),
        "{assembly_lines:?}"
    );
    assert_eq!(
        assembly_lines.len(),
        portable.matches("#ifdef __AMDGCN__\nstatic inline uint settled").count()
    );
}

#[test]
fn tables_that_fill_local_memory_do_not_reduce_work_group_size() {
    let portable = capture_stdout("kernel -a cn/0");
    assert_contains(portable.split("// Kernel 2 ").next().unwrap(), "#define GROUP_SIZE 256\n");
}

#[test]
fn kernel_prints_the_program_for_a_block_height() {
    let print_kernel =
        |name, height| capture_stdout(&format!("kernel -a {name} --param height={height}"));
    assert!(print_kernel("cn/r", 7) != print_kernel("cn/r", 8));
    // MeowPow's program is shorter, unless its loop is peeled.
    assert!(print_kernel("meowpow", 0).len() < print_kernel("kawpow", 0).len());
    // The KawPow program changes every 3 blocks.
    assert!(
        print_kernel("kawpow", 30) == print_kernel("kawpow", 32)
            && print_kernel("kawpow", 32) != print_kernel("kawpow", 33)
    );
    assert_contains(
        &run_command(&mut create_command("kernel -a x11 --param height=7"), 1).1,
        "height",
    );
}

#[test]
fn bench_accepts_coin_instead_of_algorithm() {
    let flags = "--coin RVN --param dataset=small -d cpu -t 1 --seconds 0.1 --json";
    assert_eq!(
        parse_json_lines(&capture_stdout(&format!("bench {flags}")))[0]["algorithm"],
        "kawpow"
    );
    assert_contains(&run_command(&mut create_command("bench -d cpu"), 2).1, "--algorithm");
}

#[test]
fn devices_lists_name_and_driver_version() {
    require_opencl!();
    let listing = capture_stdout("devices");
    for device in devices::opencl::discover(None).unwrap() {
        assert_contains(&listing, &device.info.name);
        assert_contains(&listing, &device.info.driver_version);
    }
    assert_contains(&listing, Level::detect_best().name());
}

#[test]
fn overrides_above_device_limits_are_reduced() {
    require_opencl!();
    let (stdout, log) =
        run_command(&mut create_command("selftest -a sha256d -d 0 -I 99 -w 1000000 -g 1000"), 0);
    assert_contains(&stdout, " ok");
    for setting in ["intensity", "worksize 1000000 does not fit", "gpu-threads 1000 does not fit"] {
        assert_contains(&log, setting);
    }
}

#[cfg(target_os = "linux")]
#[path = "devices_cli/tuning.rs"]
mod tuning;

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    #[test]
    fn cpu_is_used_without_opencl() {
        let empty_vendor_directory = tempfile::tempdir().unwrap();
        let run_without_opencl = |arguments, exit_code| {
            let mut command = create_command(arguments);
            command
                .env("OCL_ICD_VENDORS", empty_vendor_directory.path())
                .env_remove("OCL_ICD_FILENAMES");
            run_command(&mut command, exit_code)
        };
        assert!(run_without_opencl("devices", 0).0.starts_with("cpu: "));
        assert_contains(&run_without_opencl("selftest -a sha256d", 0).0, " cpu ");
        assert_contains(&run_without_opencl("selftest -a sha256d -d gpu", 3).1, "there is no GPU");
    }

    #[test]
    fn library_without_opencl_symbols_is_rejected_as_loader() {
        assert_contains(
            &run_command(&mut create_command("devices --opencl-loader libm.so.6"), 1).1,
            "clGetPlatformIDs",
        );
    }

    #[test]
    fn failed_build_prints_its_log_and_other_devices_continue() {
        let discovered_devices = devices::opencl::discover(None).unwrap();
        let Some(index) =
            discovered_devices.iter().position(|device| device.info.nvidia_capability.is_none())
        else {
            let test_name = "failed_build_prints_its_log_and_other_devices_continue";
            return report_skipped_test(test_name, "an OpenCL driver other than NVIDIA's");
        };
        let arguments = format!("selftest -a keccak,sha256d -d {index},cpu --kernel-form nvidia");
        let (stdout, log) = run_command(&mut create_command(&arguments), 1);
        assert_contains(&log, "clBuildProgram failed with CL_INVALID_BUILD_OPTIONS");
        assert_contains(&log, "-cl-nv-verbose");
        assert_eq!(stdout.matches(" cpu ").count(), 2);

        // Mining reports this failure with exit code 3.
        let pool = mock_pool::start(registry::find_algorithm("keccak").unwrap(), 1.0).unwrap();
        let arguments = format!("-a keccak -o {pool} -u user -d {index} --kernel-form nvidia");
        assert_contains(&run_command(&mut create_command(&arguments), 3).1, "no device is left");
    }

    fn run_selftest_with_cache(cache_directory: &Path) -> String {
        run_command(
            create_command("selftest -a sha256d -d 0 --debug")
                .env("XDG_CACHE_HOME", cache_directory),
            0,
        )
        .1
    }

    #[test]
    fn kernel_cache_is_reused_and_rebuilt_when_corrupt() {
        require_opencl!();
        let cache_directory = tempfile::tempdir().unwrap();
        let cache_hit_message = "came from the cache";
        assert!(!run_selftest_with_cache(cache_directory.path()).contains(cache_hit_message));
        assert_contains(&run_selftest_with_cache(cache_directory.path()), cache_hit_message);

        let files: Vec<_> =
            fs::read_dir(cache_directory.path().join("adit/kernels")).unwrap().collect();
        let [Ok(file)] = &files[..] else { panic!("{files:?}") };
        let contents = fs::read(file.path()).unwrap();
        fs::write(file.path(), &contents[..contents.len() / 2]).unwrap();
        assert_contains(&run_selftest_with_cache(cache_directory.path()), "is damaged");
        assert_contains(&run_selftest_with_cache(cache_directory.path()), cache_hit_message);
    }

    #[test]
    fn unwritable_kernel_cache_is_not_fatal() {
        require_opencl!();
        let regular_file = tempfile::NamedTempFile::new().unwrap();
        assert_contains(&run_selftest_with_cache(regular_file.path()), "cannot cache the kernels");
    }
}

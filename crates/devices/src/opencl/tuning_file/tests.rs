use std::thread;

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::opencl::test_support::create_device_info;

fn create_key_path(device: &str, algorithm: &str) -> KeyPath {
    KeyPath(["devices", device, "portable", algorithm].map(String::from))
}

fn create_tuning(count: u32) -> Tuning {
    Tuning { queue_count: NonZero::new(count), ..Tuning::default() }
}

fn create_file(bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("tuning.json");
    fs::write(&path, bytes).unwrap();
    (directory, path)
}

fn read_json(path: &Path) -> Value {
    fs::read_to_string(path).unwrap().parse().unwrap()
}

const SAMPLE: &str = r#"{
  "version": 1,
  "owner": "me",
  "devices": {
    "card": { "portable": { "x11": { "queues": 2, "note": "warm day" } } },
    "other card": { "note": [1], "portable": { "x11": { "queues": "of a later Adit" } } }
  }
}"#;

#[test]
fn version_1_format_round_trips() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("new/tuning.json");
    let entry = json!({ "stages": { "jh512": { "knob": 64 } }, "lookup_gap": 2, "queues": 3, "nonces": 4096 });
    let tuning = Tuning::deserialize(&entry).unwrap();
    TuningFile::read(&path).unwrap().store(&create_key_path("card", "x11"), &tuning).unwrap();
    let expected = json!({ "version": 1, "devices": { "card": { "portable": { "x11": entry } } } });
    assert_eq!(read_json(&path), expected);

    let file = TuningFile::read(&path).unwrap();
    assert_eq!(file.get(&create_key_path("card", "x11")).unwrap(), tuning);
    assert_eq!(file.get(&create_key_path("card", "x13")).unwrap(), Tuning::default());
    file.store(&create_key_path("card", "x11"), &Tuning::default()).unwrap();
    assert_eq!(read_json(&path), json!({ "version": 1 }));
}

#[test]
fn only_identical_gpus_share_a_key_path() {
    let keys = |address: &str, mebibytes: u64, driver: &str, kernel_dialect, algorithm| {
        let mut device_info = create_device_info(None, 32 << 10);
        device_info.driver_version = driver.into();
        device_info.pci_address = address.parse().ok();
        device_info.limits.memory_bytes = mebibytes << 20;
        KeyPath::new(&device_info, kernel_dialect, algorithm).0
    };
    let (scrypt, portable) = (registry::find_algorithm("scrypt").unwrap(), KernelDialect::Portable);
    let base_keys = keys("01:00.0", 8192, "5.7", portable, scrypt);
    assert_eq!(base_keys, create_key_path("Card, 36 units, 8 GiB, driver 5.7", "scrypt").0);
    assert_eq!(base_keys, keys("02:00.0", 8100, "5.7", portable, scrypt));
    for other in [
        keys("01:00.0", 4096, "5.7", portable, scrypt),
        keys("01:00.0", 8192, "5.8", portable, scrypt),
        keys(
            "01:00.0",
            8192,
            "5.7",
            KernelDialect::Nvidia { local_bytes: 1 << 16, generation: 9 },
            scrypt,
        ),
        keys("01:00.0", 8192, "5.7", portable, scrypt.with_parameter("n_factor", "11").unwrap()),
    ] {
        assert_ne!(base_keys, other);
    }
}

#[test]
fn rewrite_preserves_other_entries_and_unknown_keys() {
    let (_directory, path) = create_file(SAMPLE);
    TuningFile::read(&path)
        .unwrap()
        .store(&create_key_path("card", "x11"), &create_tuning(3))
        .unwrap();
    assert_eq!(read_json(&path), SAMPLE.replace(": 2,", ": 3,").parse::<Value>().unwrap());
}

#[test]
fn rewrite_removes_the_temporary_file_of_a_killed_process() {
    let (directory, path) = create_file(SAMPLE);
    fs::write(path.with_added_extension("tmp"), SAMPLE.repeat(2)).unwrap();
    TuningFile::read(&path)
        .unwrap()
        .store(&create_key_path("card", "x11"), &create_tuning(3))
        .unwrap();
    assert_eq!(
        TuningFile::read(&path).unwrap().get(&create_key_path("card", "x11")).unwrap(),
        create_tuning(3)
    );
    let entries = fs::read_dir(directory.path()).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name()));
    names.sort();
    assert_eq!(names, ["tuning.json", "tuning.json.lock"]);
}

#[test]
fn concurrent_writers_lose_no_entry() {
    let (_directory, path) = create_file("");
    let file = &TuningFile::read(&path).unwrap();
    let get_writer_key_path = |writer: u32| create_key_path("card", &writer.to_string());
    thread::scope(|scope| {
        for writer in 1..=8 {
            scope.spawn(move || {
                file.store(&get_writer_key_path(writer), &create_tuning(writer)).unwrap()
            });
        }
    });
    let file = TuningFile::read(&path).unwrap();
    (1..=8).for_each(|writer| {
        assert_eq!(file.get(&get_writer_key_path(writer)).unwrap(), create_tuning(writer))
    });
}

#[test]
fn byte_order_mark_and_crlf_are_accepted() {
    let text = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    let utf16_bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.into_bytes(), utf16_bytes] {
        let (_directory, path) = create_file(bytes);
        assert_eq!(
            TuningFile::read(&path).unwrap().get(&create_key_path("card", "x11")).unwrap(),
            create_tuning(2)
        );
    }
}

#[test]
fn invalid_file_is_reported_and_not_modified() {
    for (bytes, cause) in [
        (SAMPLE.as_bytes()[..60].to_vec(), "it is damaged: EOF"),
        (b"[1]".to_vec(), "it is damaged"),
        (b"[".repeat(100_000), "it is damaged"),
        (b"{}".to_vec(), "no version number"),
        (br#"{"version": 2}"#.to_vec(), "it has version 2, and this Adit reads only 1"),
        (b"{\"version\": 1, \"\xff\": 0}".to_vec(), "not text"),
        (b" ".repeat(5 << 20), "larger than 4 MiB"),
    ] {
        // The file may become corrupt during a search.
        let (_directory, path) = create_file("");
        let opened = TuningFile::read(&path).unwrap();
        fs::write(&path, &bytes).unwrap();
        let stored = opened.store(&create_key_path("card", "x11"), &create_tuning(2));
        for error in [TuningFile::read(&path).unwrap_err(), stored.unwrap_err()] {
            let message = error.to_string();
            assert!(message.contains(cause) && message.contains("tuning.json"), "{message}");
        }
        assert!(fs::read(&path).unwrap() == bytes, "{cause}");
    }
    let directory = tempfile::tempdir().unwrap();
    assert!(
        TuningFile::read(directory.path()).unwrap_err().to_string().contains("not a regular file")
    );
}

#[test]
fn invalid_entry_is_named_in_the_error() {
    for invalid_field in [r#""queues": "two""#, r#""queues": 0"#, r#""lookup_gap": 4000000000"#] {
        let (_directory, path) = create_file(SAMPLE.replace(r#""queues": 2"#, invalid_field));
        let error =
            TuningFile::read(&path).unwrap().get(&create_key_path("card", "x11")).unwrap_err();
        assert!(error.to_string().contains("the entry for x11 is damaged"), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn rewrite_preserves_symlink_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (directory, path) = create_file(SAMPLE);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let link = directory.path().join("link");
    symlink(&path, &link).unwrap();
    TuningFile::read(&link)
        .unwrap()
        .store(&create_key_path("card", "x11"), &create_tuning(3))
        .unwrap();
    assert_eq!(
        TuningFile::read(&path).unwrap().get(&create_key_path("card", "x11")).unwrap(),
        create_tuning(3)
    );
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
}

//! The tuning file. Unknown keys are ignored, so each key is shown to take effect.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::harness::{Home, assert_exit_code, get_shim_flags, read_fixture};
use crate::snapshot::{assert_type_snapshot, describe_types};

const DEFAULT_PATH: &str = "config/adit/tuning.json";
const DEVICE: &str = "Mock GPU, 2 units, 8 GiB, driver 1.0";
const NVIDIA_DIALECT: &str = "nvidia, 227 KiB";
const PORTABLE_FLAGS: &str = "-d 0 --kernel-form portable";

fn read_stored_tuning() -> Value {
    serde_json::from_slice(&read_fixture("tuning.json")).unwrap()
}

fn create_tuned_home() -> Home {
    let home = Home::new();
    home.write_file(DEFAULT_PATH, read_fixture("tuning.json"));
    home
}

/// The JSON pointer of each leaf below `value`.
fn list_leaves(value: &Value) -> Vec<String> {
    let Value::Object(fields) = value else { return vec![String::new()] };
    let prefix_leaves = |(key, field): (&String, _)| {
        list_leaves(field).iter().map(|rest| format!("/{key}{rest}")).collect::<Vec<_>>()
    };
    fields.iter().flat_map(prefix_leaves).collect()
}

#[test]
fn removing_any_stored_kernel_parameter_changes_the_kernel() {
    let Some(shim_flags) = get_shim_flags() else { return };
    let (home, stored) = (Home::new(), read_stored_tuning());
    let mut keys = BTreeSet::new();
    for (algorithm, entry) in stored["devices"][DEVICE][NVIDIA_DIALECT].as_object().unwrap() {
        let print_kernel = |tuning: &Value| {
            home.write_file(DEFAULT_PATH, tuning.to_string());
            home.run_command(&format!("kernel -a {algorithm} -d 0 {shim_flags}")).stdout
        };
        let tuned_kernel = print_kernel(&stored);
        for pointer in list_leaves(entry) {
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            let mut tuning = stored.clone();
            let parent = tuning["devices"][DEVICE][NVIDIA_DIALECT][algorithm].pointer_mut(parent);
            parent.unwrap().as_object_mut().unwrap().remove(key);
            assert!(print_kernel(&tuning) != tuned_kernel, "{algorithm}{pointer} has no effect");
            keys.insert(key.to_owned());
        }
    }
    // `lookup_gap`, and all stage parameters but `items_per_unit`, which changes only the launch.
    assert_eq!(keys.len(), 13, "{keys:?}");
}

#[test]
fn stored_launch_parameters_reach_the_driver() {
    let Some(shim_flags) = get_shim_flags() else { return };
    let home = create_tuned_home();
    let trace_launches = |algorithm: &str| {
        let flags = format!("-a {algorithm} {PORTABLE_FLAGS} {shim_flags}");
        home.run_command(&format!("bench --seconds 0.01 {flags}")).stderr
    };
    // `queues` is 3, and `nonces` is 4160.
    let trace = trace_launches("sha256d");
    assert_eq!(trace.matches("shim: queue\n").count(), 3, "{trace}");
    assert!(trace.contains("shim: launch 4160\n"), "{trace}");
    // `items_per_unit` is 384, on 2 compute units.
    let trace = trace_launches("scrypt --nfactor 4");
    let sizes = trace.lines().filter_map(|line| line.strip_prefix("shim: launch ")?.parse().ok());
    assert_eq!(sizes.max(), Some(768), "{trace}");
}

#[test]
fn tune_keeps_its_fields_and_rewrites_the_stored_file_whole() {
    let Some(shim_flags) = get_shim_flags() else { return };
    let home = create_tuned_home();
    let read_tuning = || fs::read_to_string(home.get_path(DEFAULT_PATH)).unwrap().parse::<Value>();
    let tune = format!("tune -a sha256d {PORTABLE_FLAGS} {shim_flags}");
    let mut command = home.create_command(&format!("{tune} --seconds 0.01 --time-limit 0 --json"));
    // The stored entry then beats the defaults, so its values are reported as the changes.
    let output = assert_exit_code(command.env("SHIM_FAST_GROUP_SIZE", "64"), 0);
    let result: Value = output.stdout.parse().unwrap();
    let mut observed = describe_types("", &result);
    for change in result["changes"].as_array().unwrap() {
        observed
            .insert(format!("change {} {} {}", change["stage"], change["setting"], change["to"]));
    }
    assert_type_snapshot("tune", observed);
    let mut expected = read_stored_tuning();
    assert_eq!(read_tuning().unwrap(), expected);

    home.run_command(&format!("{tune} --forget"));
    expected["devices"][DEVICE]["portable"].as_object_mut().unwrap().remove("sha256d");
    assert_eq!(read_tuning().unwrap(), expected);
}

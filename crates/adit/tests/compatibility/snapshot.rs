//! Snapshot files: sets of lines, each of which must still be observed.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::harness::get_source_path;

pub type Lines = BTreeSet<String>;

pub fn read_snapshot(name: &str) -> Lines {
    let text = fs::read_to_string(get_source_path(&format!("snapshots/{name}.txt"))).unwrap();
    text.lines().map(str::to_owned).collect()
}

/// Fails if a pinned line is not in `observed`. `ADIT_UPDATE_SNAPSHOTS` pins the new lines.
#[track_caller]
pub fn assert_snapshot(name: &str, observed: &Lines) {
    let mut pinned = read_snapshot(name);
    if std::env::var_os("ADIT_UPDATE_SNAPSHOTS").is_some() {
        pinned.extend(observed.iter().cloned());
        let text: String = pinned.iter().map(|line| format!("{line}\n")).collect();
        fs::write(get_source_path(&format!("snapshots/{name}.txt")), text).unwrap();
    }
    assert!(!pinned.is_empty(), "snapshot {name} is empty");
    assert_subset(&pinned, observed);
}

#[track_caller]
pub fn assert_subset(expected: &Lines, observed: &Lines) {
    let missing: Vec<_> = expected.difference(observed).collect();
    let added: Vec<_> = observed.difference(expected).collect();
    assert!(missing.is_empty(), "missing: {missing:#?}\nnew: {added:#?}");
}

/// One `PATH: TYPE` line for each leaf, with `[]` for any index. A leaf that is null, as an unknown
/// statistic is, pins only its path.
pub fn describe_types(root: &str, value: &Value) -> Lines {
    let mut lines = Lines::new();
    visit_leaves(root, value, false, &mut |path, leaf| {
        let type_name = match leaf {
            Value::Bool(_) => Some("boolean"),
            Value::Number(number) => Some(if number.is_f64() { "float" } else { "integer" }),
            Value::String(_) => Some("string"),
            _ => None,
        };
        lines.insert(type_name.map_or(path.to_owned(), |name| format!("{path}: {name}")));
    });
    // An array of floats may be padded with integer zeros, for as long as it is not full.
    let is_padding = |line: &String| {
        line.strip_suffix("integer").is_some_and(|path| lines.contains(&format!("{path}float")))
    };
    lines.iter().filter(|line| !is_padding(line)).cloned().collect()
}

/// Like [`assert_snapshot`], for [`describe_types`]. A line without a type matches any type.
#[track_caller]
pub fn assert_type_snapshot(name: &str, mut observed: Lines) {
    let has_path = |path: &String| {
        let is_extension = |rest: &str| rest.starts_with([':', '[', '.']);
        observed.iter().any(|line| line.strip_prefix(path).is_some_and(is_extension))
    };
    let untyped: Vec<_> = read_snapshot(name).into_iter().filter(has_path).collect();
    observed.extend(untyped);
    assert_snapshot(name, &observed);
}

/// One `PATH = VALUE` line for each leaf.
pub fn describe_values(value: &Value) -> Lines {
    let mut lines = Lines::new();
    visit_leaves("", value, true, &mut |path, leaf| _ = lines.insert(format!("{path} = {leaf}")));
    lines
}

fn visit_leaves(
    path: &str,
    value: &Value,
    has_indices: bool,
    visit: &mut impl FnMut(&str, &Value),
) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, field) in fields {
                visit_leaves(&format!("{path}.{key}"), field, has_indices, visit);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                let index = if has_indices { index.to_string() } else { String::new() };
                visit_leaves(&format!("{path}[{index}]"), item, has_indices, visit);
            }
        }
        _ => visit(path, value),
    }
}

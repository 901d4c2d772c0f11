//! XMRig's `${NAME}`, which is an environment variable or one of its own.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::tree::{Node, Value};
use crate::diagnostics::Diagnostics;

/// The keys whose values XMRig expands.
const EXPANDED_KEYS: [&str; 6] = ["user", "pass", "rig-id", "worker-id", "log-file", "loader"];

/// Expands the variables in the tree of `node`. As in XMRig, an unset one is left unchanged.
pub fn expand_variables(node: &mut Node, diagnostics: &mut Diagnostics) {
    let is_expanded = node.is_one_of(&EXPANDED_KEYS);
    match &mut node.value {
        Value::List(nodes) | Value::Table(nodes) => {
            nodes.iter_mut().for_each(|child| expand_variables(child, diagnostics));
        }
        Value::Text(text) if is_expanded => {
            let (mut expanded, mut rest) = (String::new(), text.as_str());
            while let Some((before, after)) = rest.split_once("${")
                && let Some((name, after)) = after.split_once('}')
            {
                let value = read_variable(name).map(|it| it.to_string_lossy().into_owned());
                if value.is_none() {
                    // The name may be part of a password.
                    let warning = "a variable in the value is not set, and is used literally";
                    diagnostics.add_warning(&node.origin, warning);
                }
                expanded.extend([before, &value.unwrap_or_else(|| format!("${{{name}}}"))]);
                rest = after;
            }
            *text = expanded + rest;
        }
        _ => {}
    }
}

fn read_variable(name: &str) -> Option<OsString> {
    let get_directory = |path: PathBuf| path.parent().map(Path::to_owned);
    match name {
        "XMRIG_VERSION" => Some(env!("CARGO_PKG_VERSION").into()),
        "XMRIG_KIND" => Some("miner".into()),
        "XMRIG_HOSTNAME" => hostname::get().ok(),
        "HOSTNAME" => env::var_os(name).or_else(|| hostname::get().ok()),
        "XMRIG_EXE" => env::current_exe().ok().map(Into::into),
        "XMRIG_EXE_DIR" | "XMRIG_DATA_DIR" => {
            env::current_exe().ok().and_then(get_directory).map(Into::into)
        }
        "XMRIG_CWD" => env::current_dir().ok().map(Into::into),
        "XMRIG_HOME_DIR" => env::home_dir().map(Into::into),
        "XMRIG_TEMP_DIR" => Some(env::temp_dir().into()),
        _ => env::var_os(name),
    }
}

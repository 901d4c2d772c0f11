//! Translates one key of any miner to Adit's settings.

use std::collections::HashSet;

use super::assignment::set_value;
use super::mapping::{KeyTable, Mapping, find_mapping, iter_names};
use super::transport_security::{check_transport_value, resembles_transport_key};
use super::tree::Node;
use crate::diagnostics::Diagnostics;
use crate::error::{Origin, Result};
use crate::merge::Layer;
use crate::schema::{Key, Section};

/// Groups of equivalent keys that select the hash, the login, the pools or the devices. In another
/// miner's file, an unknown key that is one edit away from a group is an error, unless the file
/// also has a key of that group.
const ESSENTIAL_KEYS: [&str; 17] = [
    "algo algorithm kernel coin currency",
    "nfactor",
    "param-n",
    "param-r",
    "param-key",
    "url pool pool_address",
    "pools pool_list",
    "enabled",
    "daemon",
    "nicehash",
    "user username wallet wallet_address userpass",
    "pass password pool_password userpass",
    "worker rig-id",
    "device devices",
    "threads cpu.max-threads-hint",
    "cpu.enabled",
    "opencl.enabled",
];

pub struct Translator<'a> {
    pub key_tables: &'static [&'static KeyTable],
    pub diagnostics: &'a mut Diagnostics,
    /// Every key that the current file sets, in lower case.
    pub file_keys: HashSet<String>,
}

impl Translator<'_> {
    /// Translates the entries of another miner's file.
    pub fn import_entries<'a>(&mut self, entries: impl IntoIterator<Item = &'a Node>) -> Layer {
        let mut layer = Layer::default();
        entries.into_iter().for_each(|entry| self.translate_key(entry, &mut layer));
        layer
    }

    /// Translates the entries of `table` whose keys are not in `excluded_keys`.
    pub fn import_entries_except(&mut self, table: &Node, excluded_keys: &[&str]) -> Layer {
        let entries = table.get_entries().iter().filter(|entry| !entry.is_one_of(excluded_keys));
        self.import_entries(entries)
    }

    /// Translates a key of any miner, or records its error. An unknown key is an error on a command
    /// line. In a file it is an error only if it resembles a key that must not be dropped.
    pub fn translate_key(&mut self, node: &Node, layer: &mut Layer) {
        let result = self.try_translate_key(node, layer);
        self.diagnostics.record_error(result);
    }

    fn try_translate_key(&mut self, node: &Node, layer: &mut Layer) -> Result<()> {
        let name = node.get_key();
        // sgminer allows this prefix on every key of a pool.
        let name = name.strip_prefix("pool-").unwrap_or(&name);
        if node.is_null() || (name.starts_with('_') && node.origin.is_file()) {
            return Ok(());
        }
        check_transport_value(name, node, node.origin.is_file())?;
        let is_essential = ESSENTIAL_KEYS.iter().any(|keys| keys.split(' ').any(|key| key == name));
        match find_mapping(self.key_tables, name)
            .or(find_native_key(name, &node.origin).map(Mapping::Direct))
        {
            Some(mapping @ Mapping::Unsupported(_)) => self.apply_mapping(mapping, node, layer),
            Some(_) if node.is_table() && !is_essential => {
                self.apply_mapping(Mapping::Ignored, node, layer)
            }
            Some(mapping) => self.apply_mapping(mapping, node, layer),
            None => self.report_unknown_key(name, node),
        }
    }

    fn report_unknown_key(&mut self, name: &str, node: &Node) -> Result<()> {
        let message = describe_unknown_key(node, iter_names(self.key_tables).chain(["pools"]));
        if !node.origin.is_file() {
            return Err(node.origin.create_error(message));
        }
        let is_misspelt = |keys: &str| {
            keys.split(' ').any(|key| strsim::damerau_levenshtein(key, name) == 1)
                && !keys.split(' ').any(|key| self.file_keys.contains(key))
        };
        let consequence = (resembles_transport_key(name) && !node.is_unset())
            .then_some("bypass TLS or a proxy")
            .or(ESSENTIAL_KEYS
                .into_iter()
                .any(is_misspelt)
                .then_some("change what is mined, or for whom"));
        let Some(consequence) = consequence else {
            self.diagnostics.add_warning(&node.origin, &message);
            return Ok(());
        };
        Err(node.origin.create_error(format!("{message} (ignoring this key could {consequence})")))
    }

    pub fn apply_mapping(
        &mut self,
        mapping: Mapping,
        node: &Node,
        layer: &mut Layer,
    ) -> Result<()> {
        match mapping {
            Mapping::Positive(key)
                if node.parse_number::<f64>().is_ok_and(|number| number <= 0.0) =>
            {
                layer.set(key, false, &node.origin);
            }
            Mapping::Direct(key) | Mapping::Positive(key) => set_value(key, node, layer)?,
            Mapping::Negated(key) => layer.set(key, !node.parse_boolean()?, &node.origin),
            Mapping::Convert(convert) => convert(node, layer)?,
            Mapping::Select(select) => self.apply_mapping(select(node), node, layer)?,
            Mapping::Ignored if !node.is_unset() => self.diagnostics.add_ignored_key(&node.origin),
            Mapping::Unsupported(reason) if !node.is_unset() => {
                self.diagnostics.add_unsupported(&node.origin, reason);
            }
            Mapping::Ignored | Mapping::Unsupported(_) | Mapping::Redundant => {}
        }
        Ok(())
    }
}

/// Translates one of Adit's native keys.
pub fn translate_native_key(node: &Node, layer: &mut Layer) -> Result<()> {
    check_transport_value(&node.get_key(), node, false)?;
    let key = find_native_key(&node.get_key(), &node.origin);
    set_value(
        key.ok_or_else(|| node.origin.create_error(describe_unknown_key(node, ["pools"])))?,
        node,
        layer,
    )
}

fn find_native_key(name: &str, origin: &Origin) -> Option<Key> {
    Key::find_by_name(name).filter(|&key| is_allowed_at(key, origin))
}

fn is_allowed_at(key: Key, origin: &Origin) -> bool {
    !origin.is_file() || key.get_definition().section != Section::Output
}

fn describe_unknown_key(
    node: &Node,
    other_names: impl IntoIterator<Item = &'static str>,
) -> String {
    let key = node.get_key();
    let compute_distance = |name: &&str| strsim::damerau_levenshtein(name, &key);
    let native_keys = Key::iter_public().filter(|&key| is_allowed_at(key, &node.origin));
    let native_names =
        native_keys.flat_map(|key| [Some(key.get_name()), key.get_definition().alias]);
    let names = native_names.flatten().chain(other_names).filter(|&name| name != key);
    match names
        .min_by_key(compute_distance)
        .filter(|it| compute_distance(it) <= key.len().div_ceil(3))
    {
        Some(name) => format!("unknown setting; did you mean {}?", node.origin.format_key(name)),
        None => "unknown setting".to_owned(),
    }
}

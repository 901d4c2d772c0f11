//! sgminer's profiles: groups of settings that pools reference by name or by index.

use super::translator::Translator;
use super::tree::{Node, Value};
use crate::error::Result;
use crate::merge::Layer;

/// sgminer writes zero for these keys if they are unset.
const ZERO_DEFAULT_KEYS: [&str; 4] = ["intensity", "xintensity", "rawintensity", "worksize"];
const STRUCTURE_KEYS: [&str; 4] = ["pools", "profiles", "profile", "default-profile"];

/// The tables of every list named `key`: each included file may add a list.
pub fn get_tables<'a>(root: &'a Node, key: &str) -> Result<Vec<&'a Node>> {
    let lists = root.get_entries().iter().filter(|entry| entry.has_key(key)).map(Node::get_tables);
    Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// The settings of a pool, a profile or the top level.
pub fn import_table(table: &Node, translator: &mut Translator) -> Layer {
    let mut layer = Layer::default();
    for entry in table.get_entries() {
        let key = entry.get_key();
        let key = key.strip_prefix("pool-").or(key.strip_prefix("profile-")).unwrap_or(&key);
        if !(STRUCTURE_KEYS.contains(&key) || ZERO_DEFAULT_KEYS.contains(&key) && entry.is_unset())
        {
            translator.translate_key(&entry.with_key(key), &mut layer);
        }
    }
    layer
}

/// One table for each profile.
#[derive(Clone, Default)]
pub struct Profiles(Vec<Node>);

impl Profiles {
    pub fn from_file(root: &Node) -> Result<Self> {
        Ok(Self(get_tables(root, "profiles")?.into_iter().cloned().collect()))
    }

    /// From `--profile-*` flags. A repeated flag starts the next profile.
    pub fn from_flags<'a>(flags: impl Iterator<Item = &'a Node>) -> Self {
        let mut tables = Vec::new();
        for flag in flags {
            match tables.last_mut() {
                Some(Node { value: Value::Table(entries), .. })
                    if !entries.iter().any(|entry| entry.has_key(&flag.origin.key)) =>
                {
                    entries.push(flag.clone());
                }
                _ => tables.push(Node {
                    origin: flag.origin.clone(),
                    value: Value::Table(vec![flag.clone()]),
                }),
            }
        }
        Self(tables)
    }

    /// These profiles, followed by those of `fallback`.
    pub fn with_fallback(&self, fallback: &Self) -> Self {
        Self(self.0.iter().chain(&fallback.0).cloned().collect())
    }

    /// The settings of the profile that `name` selects; empty without a name.
    pub fn import_selected(
        &self,
        name: Option<&Node>,
        translator: &mut Translator,
    ) -> Result<Layer> {
        let Some(name) = name else { return Ok(Layer::default()) };
        let find_by_index = || self.0.get(name.parse_number::<usize>().ok()?);
        match self.find_by_name(name.get_text()?).or_else(find_by_index) {
            _ if name.get_text()?.is_empty() => {}
            Some(table) => return Ok(import_table(table, translator)),
            None => translator.diagnostics.add_warning(&name.origin, "unknown profile"),
        }
        Ok(Layer::default())
    }

    /// The settings that apply without a `default-profile`.
    pub fn import_default(&self, translator: &mut Translator) -> Layer {
        self.find_by_name("default")
            .map_or(Layer::default(), |table| import_table(table, translator))
    }

    fn find_by_name(&self, requested: &str) -> Option<&Node> {
        self.0.iter().find(|profile| {
            let name = profile.get("name").or(profile.get("profile-name"));
            name.is_some_and(|name| {
                name.get_text().is_ok_and(|name| name.eq_ignore_ascii_case(requested))
            })
        })
    }
}

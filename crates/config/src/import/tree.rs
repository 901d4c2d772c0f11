//! The untyped syntax tree of a file or a command line.

use std::str::FromStr;

use crate::error::{Origin, Result};

/// A value with its key. The items of a list carry the list's key.
#[derive(Clone, Debug)]
pub struct Node {
    pub origin: Origin,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    /// The value of a flag that has no argument.
    Absent,
    /// A string, or the source text of a number or boolean: files have those quoted or unquoted.
    Text(String),
    List(Vec<Node>),
    Table(Vec<Node>),
}

impl Node {
    /// The key in lower case.
    pub fn get_key(&self) -> String {
        self.origin.key.to_lowercase()
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.origin.key.eq_ignore_ascii_case(key)
    }

    /// Whether the key is among `keys`. Only a long key may be in any case.
    pub fn is_one_of(&self, keys: &[&str]) -> bool {
        keys.iter()
            .any(|&key| if key.len() == 1 { self.origin.key == key } else { self.has_key(key) })
    }

    /// A table's entries; empty for any other value.
    pub fn get_entries(&self) -> &[Self] {
        if let Value::Table(entries) = &self.value { entries } else { &[] }
    }

    /// The keys of the non-null values at every depth, in lower case.
    pub fn list_keys(&self) -> Vec<String> {
        match &self.value {
            Value::List(nodes) | Value::Table(nodes) => {
                nodes.iter().flat_map(Self::list_keys).chain([self.get_key()]).collect()
            }
            Value::Null => Vec::new(),
            _ => vec![self.get_key()],
        }
    }

    /// A table's last entry with this key, unless that is null.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.get_entries().iter().rfind(|entry| entry.has_key(key)).filter(|entry| !entry.is_null())
    }

    /// A list's items. A single value is a list of one.
    pub fn get_items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            Value::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The items, all of which must be tables.
    pub fn get_tables(&self) -> Result<&[Self]> {
        match self.get_items().iter().find(|item| !item.is_table()) {
            Some(other) => Err(other.origin.create_error("expected a list of tables")),
            None => Ok(self.get_items()),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_valueless(&self) -> bool {
        matches!(self.value, Value::Absent)
    }

    pub fn is_table(&self) -> bool {
        matches!(self.value, Value::Table(_))
    }

    /// Whether the value is unset: null, false, empty, or only zeros and the placeholders `*` and
    /// `_`.
    pub fn is_unset(&self) -> bool {
        match &self.value {
            Value::Null => true,
            Value::Absent => false,
            Value::Text(text) => {
                ["false", "off", "none"].iter().any(|word| text.eq_ignore_ascii_case(word))
                    || text.chars().all(|c| "0,.-*_ ".contains(c))
            }
            Value::List(nodes) | Value::Table(nodes) => nodes.iter().all(Self::is_unset),
        }
    }

    pub fn get_text(&self) -> Result<&str> {
        match &self.value {
            Value::Text(text) => Ok(text),
            Value::Null | Value::Absent => Err(self.origin.create_error("missing value")),
            _ => Err(self.origin.create_error("expected a single value")),
        }
    }

    /// The items, separated by commas.
    pub fn join_items(&self) -> Result<String> {
        Ok(self.get_items().iter().map(Self::get_text).collect::<Result<Vec<_>>>()?.join(","))
    }

    pub fn parse_number<T: FromStr>(&self) -> Result<T> {
        self.get_text()?
            .trim()
            .parse()
            .map_err(|_| self.origin.create_error("expected a number in range"))
    }

    pub fn parse_boolean(&self) -> Result<bool> {
        if self.is_valueless() {
            return Ok(true);
        }
        let text = self.get_text()?.trim();
        (parse_boolean_word(text).or(text.is_empty().then_some(false)))
            .or(text.parse::<u32>().ok().map(|number| number != 0))
            .ok_or_else(|| self.origin.create_error("expected true or false"))
    }

    /// Another value under the same key.
    pub fn with_text(&self, text: &str) -> Self {
        Self { origin: self.origin.clone(), value: Value::Text(text.to_owned()) }
    }

    /// The same value under another key.
    pub fn with_key(&self, key: &str) -> Self {
        Self { origin: self.origin.with_key(key), value: self.value.clone() }
    }
}

pub fn parse_boolean_word(text: &str) -> Option<bool> {
    match &*text.to_lowercase() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

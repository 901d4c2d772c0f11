//! How the keys of another miner are translated.

use super::tree::Node;
use crate::error::Result;
use crate::merge::Layer;
use crate::schema::Key;

/// The reasons of [`Mapping::Unsupported`] that several miners share.
pub mod reason {
    pub const HARDWARE_CONTROL: &str =
        "control of clocks, voltages, power limits and fans is not implemented";
    pub const DUAL_MINING: &str = "mining two algorithms on one device is not implemented";
    pub const CONDITIONAL_MINING: &str = "pausing or stopping on this condition is not implemented";
    pub const DNS_OVER_HTTPS: &str = "DNS over HTTPS is not implemented";
    pub const START_SCRIPT: &str = "Adit runs no scripts";
    pub const OTHER_SENSOR: &str = "Adit limits only the core temperature of GPUs";
    pub const FORK: &str = "Adit does not change the hash at a fork; name the algorithm with -a";
    pub const LISTING: &str = "`adit algorithms` lists the algorithms";
}

/// How another miner's key is translated.
#[derive(Clone, Copy)]
pub enum Mapping {
    /// To this setting.
    Direct(Key),
    /// To this setting; a value of zero or less restores its default.
    Positive(Key),
    /// To this switch, negated.
    Negated(Key),
    /// By this function.
    Convert(fn(&Node, &mut Layer) -> Result<()>),
    /// By the mapping that this function selects for the value.
    Select(fn(&Node) -> Self),
    /// Dropped without a notice: a label, or a behaviour that Adit always has.
    Redundant,
    /// Dropped with a notice: it changes only the output, or tunes the other miner's own code.
    Ignored,
    /// An error with this reason, unless the value is unset: it would change the hash, the login,
    /// the pools, the transport or the use of resources.
    Unsupported(&'static str),
}

/// A miner's keys and long flags, except those that are the same in Adit. Lists of names are
/// space-separated, and a trailing `*` matches any suffix.
pub struct KeyTable {
    pub mappings: &'static [(&'static str, Mapping)],
    /// Each reason with its names.
    pub unsupported: &'static [(&'static str, &'static str)],
    pub redundant: &'static str,
    pub ignored: &'static str,
}

impl KeyTable {
    pub fn find_mapping(&self, key: &str) -> Option<Mapping> {
        find_mapping(&[self], key)
    }

    fn iter_patterns(&self) -> impl Iterator<Item = (&'static str, Mapping)> {
        let unsupported =
            self.unsupported.iter().map(|&(reason, names)| (names, Mapping::Unsupported(reason)));
        let lists = [(self.redundant, Mapping::Redundant), (self.ignored, Mapping::Ignored)];
        (self.mappings.iter().copied().chain(unsupported).chain(lists))
            .flat_map(|(names, mapping)| names.split_whitespace().map(move |name| (name, mapping)))
    }
}

/// The mapping of a lower-case `key`. An exact name has precedence over a pattern.
pub fn find_mapping(tables: &[&KeyTable], key: &str) -> Option<Mapping> {
    let iter_patterns = || tables.iter().flat_map(|table| table.iter_patterns());
    let matches_prefix =
        |pattern: &str| pattern.strip_suffix('*').is_some_and(|prefix| key.starts_with(prefix));
    (iter_patterns().find(|(name, _)| *name == key))
        .or_else(|| iter_patterns().find(|(pattern, _)| matches_prefix(pattern)))
        .map(|(_, mapping)| mapping)
}

/// The exact names in `tables`.
pub fn iter_names(tables: &[&KeyTable]) -> impl Iterator<Item = &'static str> {
    let patterns = tables.iter().flat_map(|table| table.iter_patterns());
    patterns.map(|(name, _)| name).filter(|name| !name.contains('*'))
}

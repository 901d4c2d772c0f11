//! The keys and long flags of all other miners.

use super::mapping::{KeyTable, iter_names};
use super::{
    cpuminer, ethminer, lolminer, rigel, sgminer, srbminer, teamredminer, trex, xmr_stak, xmrig,
};
use crate::schema::Key;

/// A key that several miners share is in the first of their tables.
pub const KEY_TABLES: [&KeyTable; 10] = [
    &sgminer::KEY_TABLE,
    &xmrig::KEY_TABLE,
    &xmr_stak::KEY_TABLE,
    &cpuminer::KEY_TABLE,
    &srbminer::KEY_TABLE,
    &lolminer::KEY_TABLE,
    &trex::KEY_TABLE,
    &rigel::KEY_TABLE,
    &teamredminer::KEY_TABLE,
    &ethminer::KEY_TABLE,
];

/// Whether `name` is a long flag of Adit or of another miner.
pub fn is_known_name(name: &str) -> bool {
    let name = name.to_lowercase();
    ["help", "version", "config"].contains(&&*name)
        || Key::find_by_name(&name).is_some()
        || iter_names(&KEY_TABLES).any(|known| known == name)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::import::mapping::{Mapping, find_mapping};

    #[test]
    fn no_name_is_listed_twice() {
        let mut names = HashSet::new();
        assert_eq!(
            Vec::from_iter(iter_names(&KEY_TABLES).filter(|&name| !names.insert(name))),
            [""; 0]
        );
    }

    #[test]
    fn no_table_drops_a_native_key() {
        for name in Key::iter_public().map(Key::get_name) {
            let is_dropped = matches!(
                find_mapping(&KEY_TABLES, name),
                Some(Mapping::Redundant | Mapping::Ignored | Mapping::Unsupported(_))
            );
            assert!(!is_dropped, "{name}");
        }
    }
}

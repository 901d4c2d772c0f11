//! A small least-recently-used cache.

use std::collections::VecDeque;

/// Returns the value of `key`, inserting the default if it is absent, and evicts the least recently
/// used entries beyond `capacity`.
pub fn get_or_insert_lru<K: PartialEq, V: Clone + Default>(
    entries: &mut VecDeque<(K, V)>,
    key: K,
    capacity: usize,
) -> V {
    let index = entries.iter().position(|(entry_key, _)| *entry_key == key);
    let value = index.and_then(|index| entries.remove(index)).map(|(_, value)| value);
    entries.truncate(capacity - 1);
    let value = value.unwrap_or_default();
    entries.push_front((key, value.clone()));
    value
}

//! Which pools each flag of a command line applies to.

use super::tree::Node;
use crate::merge::{Layer, PartialConfig};
use crate::schema::{Key, Section, Value};
use crate::setting::Setting;

pub const URL_FLAGS: [&str; 3] = ["o", "url", "pool"];
pub const ALGORITHM_FLAGS: [&str; 3] = ["a", "algo", "algorithm"];

/// The second algorithm of `-a X -o A -a Y -o B`, in which each seems to be the next pool's.
pub fn find_misplaced_algorithm(flags: &[Node]) -> Option<&Node> {
    let is_url = |flag: &Node| flag.is_one_of(&URL_FLAGS);
    let order: Vec<_> =
        flags.iter().filter(|it| it.is_one_of(&ALGORITHM_FLAGS) || is_url(it)).collect();
    let is_pair =
        |pair: &[&Node]| matches!(pair, [first, second] if !is_url(first) && is_url(second));
    let differs = |second: &&Node| second.get_text().ok() != order[0].get_text().ok();
    order.get(2).copied().filter(differs).filter(|_| order.chunks(2).all(is_pair))
}

/// Whether `setting` comes from one of sgminer's `--pool-*` flags.
pub fn has_pool_prefix(setting: &Setting) -> bool {
    setting.origin.key.starts_with("pool-")
}

/// A pool-scoped flag applies to the preceding `-o`.
pub fn add_flag(setting: Setting, partial: &mut PartialConfig) {
    if setting.key == Key::Url {
        partial.pools.push(Layer::default());
    }
    // sgminer's proxy is for all pools, at any position.
    let is_global = setting.origin.key.eq_ignore_ascii_case("socks-proxy");
    let is_for_pool = (setting.key.is_pool_scoped() && !is_global) || has_pool_prefix(&setting);
    partial
        .pools
        .last_mut()
        .filter(|_| is_for_pool)
        .unwrap_or(&mut partial.common)
        .push_flag(setting);
}

/// Applies to all pools the settings that are global in other miners, where scripts often put them
/// last: a worker name that occurs once, and with one algorithm, likewise an algorithm or launch
/// setting.
pub fn share_single_values(partial: &mut PartialConfig) {
    let count_layers =
        |key| partial.pools.iter().chain([&partial.common]).filter(|it| it.contains(key)).count();
    let has_one_algorithm = count_layers(Key::Algorithm) + count_layers(Key::Coin) <= 1
        // They must agree, so they belong in one layer.
        || (partial.pools.len() == 1 && count_layers(Key::Algorithm) == 1);
    let is_shareable = |key: &Key| match key.get_definition().section {
        Section::Algorithm | Section::Launch => has_one_algorithm,
        _ => *key == Key::RigId,
    };
    let shared_keys: Vec<_> =
        Key::iter_public().filter(is_shareable).filter(|&key| count_layers(key) == 1).collect();
    let is_shared = |it: &Setting| {
        let is_worker_flag = it.origin.key == "w" || it.origin.key.eq_ignore_ascii_case("worker");
        shared_keys.contains(&it.key)
            && !has_pool_prefix(it)
            && (it.key != Key::RigId || is_worker_flag)
    };
    for pool in &mut partial.pools {
        pool.extract_if(is_shared).into_iter().for_each(|setting| partial.common.push(setting));
    }
}

/// In `-o A -o B -u USER`, which is how Rigel names fallback pools, the flags after the last URL
/// apply to all. Otherwise the earlier pools would have no user.
pub fn share_trailing_login(partial: &mut PartialConfig) {
    // A node's credentials must reach no other host.
    let is_node = |layer: &Layer| {
        let url = layer.get(Key::Url).and_then(Setting::get_value);
        layer.contains(Key::Daemon) || matches!(url, Some(Value::Url(url)) if url.is_http())
    };
    if !partial.pools.iter().chain([&partial.common]).any(is_node)
        && !partial.common.contains(Key::User)
        && let Some((last, earlier)) = partial.pools.split_last_mut()
        && last.contains(Key::User)
        && earlier.iter().all(|pool| pool.iter().count() == 1)
    {
        for pool in earlier {
            *pool = last.clone().with_overrides(pool.clone());
        }
    }
}

/// Whether `text` ends in a port.
pub fn is_address(text: &str) -> bool {
    text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok())
}

//! sgminer: pools, the profiles that they reference, and long flags as keys.

use super::assignment::set_url;
use super::mapping::KeyTable;
use super::mapping::Mapping::{self, Convert, Direct, Ignored, Positive, Select};
use super::profiles::{Profiles, get_tables, import_table};
use super::translator::Translator;
use super::tree::{Node, parse_boolean_word};
use crate::error::Result;
use crate::merge::{Layer, PartialConfig};
use crate::schema::Key;

pub const KEY_TABLE: KeyTable = KeyTable {
    mappings: &[
        ("kernel", Select(select_kernel_mapping)),
        ("nfactor", Positive(Key::NFactor)),
        ("device", Convert(convert_devices)),
        ("gpu-platform", Convert(convert_platform)),
        ("quota", Convert(convert_quota)),
        ("priority", Convert(convert_priority)),
        ("state", Convert(convert_state)),
        ("difficulty-multiplier", Convert(convert_multiplier)),
        ("balance", Direct(Key::LoadBalance)),
        ("rotate", Positive(Key::Rotate)),
        ("log", Select(select_log_mapping)),
        ("scrypt", Convert(convert_algorithm_switch)),
        ("temp-hysteresis", Positive(Key::TempHysteresis)),
        ("no-extranonce-subscribe", Direct(Key::NoExtranonce)),
        ("socks-proxy", Direct(Key::Proxy)),
        ("api-listen", Direct(Key::ApiListen)),
        ("api-port", Direct(Key::ApiPort)),
        ("api-allow", Direct(Key::ApiAllow)),
        ("api-network", Direct(Key::ApiNetwork)),
        ("text-only", Direct(Key::TextOnly)),
        ("real-quiet", Direct(Key::Quiet)),
        ("syslog", Direct(Key::Syslog)),
    ],
    // Its saved files have clock and fan keys whether or not they were set, so those are ignored.
    unsupported: &[],
    redundant: "name poolname description no-submit-stale extranonce-subscribe",
    ignored: "gpu-engine gpu-memclock gpu-memdiff gpu-vddc gpu-powertune gpu-fan gpu-map \
        gpu-dyninterval gpu-reorder auto-fan auto-gpu temp-target temp-overheat shaders vectors \
        kernel-path kernelfile hamsi-* keccak-unroll blake-compact luffa-parallel queue scan-time \
        expiry failover-only api-mcast* api-description api-groups event* on runcmd reboot \
        reboot-delay quit quit-message monitor disable-rejecting fix-protocol incognito compact \
        more-notices net-delay no-adl no-restart no-pool-disable per-device-stats remove-disabled \
        remote-config-* sched-start sched-stop sharelog show-coindiff switcher-mode tcp-keepalive \
        verbose worktime log-show-date debug-log default-config backup",
};

pub fn import_file(
    root: &Node,
    profiles: &Profiles,
    translator: &mut Translator,
) -> Result<PartialConfig> {
    let default_profile = match root.get("default-profile") {
        None => profiles.import_default(translator),
        name => profiles.import_selected(name, translator)?,
    };
    let mut partial = PartialConfig {
        common: import_table(root, translator).with_overrides(default_profile),
        ..PartialConfig::default()
    };
    for pool in get_tables(root, "pools")? {
        let name = pool.get("profile").or(pool.get("pool-profile"));
        partial.pools.push(
            profiles
                .import_selected(name, translator)?
                .with_overrides(import_table(pool, translator)),
        );
    }
    partial.defaults.set(Key::Algorithm, "scrypt", &root.origin);
    Ok(partial)
}

/// Defaults to scrypt, as sgminer does, if `partial` has sgminer's launch sizes and no algorithm.
pub fn infer_scrypt_from_launch_sizes(partial: &mut PartialConfig, translator: &mut Translator) {
    let iter_layers = || partial.pools.iter().chain([&partial.common, &partial.default_profile]);
    let size_keys = [
        Key::Intensity,
        Key::XIntensity,
        Key::RawIntensity,
        Key::ThreadConcurrency,
        Key::LookupGap,
    ];
    let size = iter_layers().flat_map(Layer::iter).find(|setting| size_keys.contains(&setting.key));
    if let Some(size) =
        size.filter(|_| iter_layers().all(|layer| layer.get_algorithm_setting().is_none()))
    {
        translator.diagnostics.add_warning(
            &size.origin,
            "no algorithm is set; defaulting to scrypt, as sgminer does",
        );
        partial.defaults.set(Key::Algorithm, "scrypt", &size.origin);
    }
}

/// Converts a device list, which may contain index ranges or `all`.
pub fn convert_devices(node: &Node, layer: &mut Layer) -> Result<()> {
    let expand_item = |item: &str| {
        let bounds = item.split_once('-').map(|(first, last)| (first.parse::<u8>(), last.parse()));
        match bounds {
            Some((Ok(first), Ok(last))) if first <= last => {
                (first..=last).map(|index| index.to_string()).collect()
            }
            _ if ["all", "*"].contains(&&*item.to_lowercase()) => vec!["gpu".to_owned()],
            _ => vec![item.to_owned()],
        }
    };
    let items: Vec<_> =
        node.join_items()?.split(',').map(str::trim).flat_map(expand_item).collect();
    if items != [""] || !node.origin.is_file() {
        layer.set(Key::Devices, items.join(","), &node.origin);
    }
    Ok(())
}

/// In T-Rex and Rigel, `kernel` has the number of a kernel variant for each GPU.
fn select_kernel_mapping(node: &Node) -> Mapping {
    let is_variant_list = |text: &str| text.chars().all(|c| c.is_ascii_digit() || ",_".contains(c));
    if node.get_text().is_ok_and(is_variant_list) { Ignored } else { Direct(Key::Algorithm) }
}

/// `log` is sgminer's interval, lolMiner's switch, or cpuminer-gr's file.
fn select_log_mapping(node: &Node) -> Mapping {
    match node.get_text() {
        _ if node.parse_number::<f64>().is_ok() => Positive(Key::StatusInterval),
        Ok(text) if parse_boolean_word(text).is_none() => Direct(Key::LogFile),
        _ => Ignored,
    }
}

/// A switch with the name of an algorithm, as in cgminer.
fn convert_algorithm_switch(node: &Node, layer: &mut Layer) -> Result<()> {
    if node.parse_boolean()? && layer.get_algorithm_setting().is_none() {
        layer.set(Key::Algorithm, node.get_key(), &node.origin);
    }
    Ok(())
}

/// Zero is sgminer's default.
fn convert_multiplier(node: &Node, layer: &mut Layer) -> Result<()> {
    if !node.is_unset() {
        layer.set(Key::Multiplier, node.parse_number::<f64>()?.to_string(), &node.origin);
    }
    Ok(())
}

/// -1 selects no platform.
pub fn convert_platform(node: &Node, layer: &mut Layer) -> Result<()> {
    if let index @ 0.. = node.parse_number::<i32>()? {
        layer.set(Key::OpenclPlatform, index.to_string(), &node.origin);
    }
    Ok(())
}

/// `N;URL`, or Adit's `N`.
pub fn convert_quota(node: &Node, layer: &mut Layer) -> Result<()> {
    let (quota, url) = node.get_text()?.split_once(';').unzip();
    let quota = quota.unwrap_or(node.get_text()?).trim().parse::<u32>();
    let quota = quota.map_err(|_| node.origin.create_error("expected an integer, or N;URL"))?;
    if let Some(url) = url {
        set_url(url, &node.origin, layer);
    }
    layer.set(Key::Quota, quota.to_string(), &node.origin);
    Ok(())
}

fn convert_priority(node: &Node, layer: &mut Layer) -> Result<()> {
    layer.set(Key::Priority, node.parse_number::<i32>()?.to_string(), &node.origin);
    Ok(())
}

fn convert_state(node: &Node, layer: &mut Layer) -> Result<()> {
    let is_disabled = ["disabled", "hidden"].contains(&&*node.get_text()?.to_lowercase());
    layer.set(Key::Disabled, is_disabled, &node.origin);
    Ok(())
}
